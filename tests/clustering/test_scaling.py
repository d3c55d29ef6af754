import numpy as np
import pytest
from pydantic import ValidationError

from flowtell.base.errors import InputError
from flowtell.clustering.scaling import ClusterSpace
from flowtell.clustering.settings import PAPER, ClusteringSettings
from flowtell.flow.terms import term_values
from tests import meshes

DEFAULT = ClusteringSettings()


@pytest.fixture(scope="module")
def cells():
    flow = meshes.cylinder_flow()
    return term_values(flow), flow.centers


def test_raw_rows_are_the_terms_with_or_without_the_coordinates(cells):
    assert (ClusterSpace.fit(*cells, PAPER).rows(*cells) == cells[0]).all()
    space = ClusterSpace.fit(*cells, ClusteringSettings(scaling="raw"))
    assert (space.rows(*cells) == np.hstack(cells)).all()


def test_scales_are_the_references_and_no_input_changes(cells):
    terms, centers = before = [array.copy() for array in cells]
    space = ClusterSpace.fit(*cells, DEFAULT)
    once, twice = space.rows(*cells), space.rows(2.0 * terms, centers)
    assert np.sinh(twice[:, :10]) == pytest.approx(2.0 * np.sinh(once[:, :10]))
    np.testing.assert_equal(list(cells), before)


def test_a_term_that_is_zero_in_the_reference_takes_the_units_of_the_others(cells):
    terms, centers = cells
    small, large = (ClusterSpace.fit(unit * terms, centers, DEFAULT) for unit in (1.0, 1e6))
    assert large.scales[:10] == pytest.approx(1e6 * small.scales[:10])


def test_a_flow_with_other_terms_is_refused(cells):
    with pytest.raises(InputError, match="other terms than the reference"):
        ClusterSpace.fit(*cells, DEFAULT).rows(cells[0][:, :8], cells[1])


@pytest.mark.parametrize(
    ("window", "cause"), [([[90, 99]], "No cell lies"), ([[0, 1]] * 3, "three axes")]
)
def test_a_window_that_does_not_fit_the_flow_is_refused(cells, window, cause):
    with pytest.raises(InputError, match=cause):
        ClusterSpace.fit(*cells, ClusteringSettings(window=window)).rows(*cells)


def test_a_backward_window_is_refused():
    with pytest.raises(ValidationError, match="low below high"):
        ClusteringSettings(window=[[1, 0]])
