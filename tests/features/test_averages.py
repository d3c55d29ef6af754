from dataclasses import replace

import numpy as np
import pytest

from flowtell import equation_terms
from flowtell.features.averages import regional_averages
from flowtell.features.preparation import prepare
from flowtell.features.regions import Regions
from tests import meshes


def as_it_is(flow):
    """With its own level of pressure."""
    return replace(prepare(flow), flow=flow)


def random_regions(flow):
    labels = np.random.default_rng(0).integers(-1, 3, flow.mesh.n_cells)
    return labels, Regions.from_labels(labels, ["a", "b", "c", "empty"], flow.volumes)


@pytest.mark.parametrize("builder", meshes.BUILDERS)
def test_the_average_of_a_constant_is_that_constant(builder):
    flow = meshes.smooth_flow(builder())
    flow = replace(flow, fields=flow.fields | {"p": np.full(flow.mesh.n_cells, 7.0)})
    row = regional_averages(random_regions(flow)[1], as_it_is(flow)).row(["p"])
    assert [row["a.p"], row["b.p"], row["c.p"]] == pytest.approx([7, 7, 7])


def test_each_quantity_follows_equation_6():
    flow = meshes.smooth_flow(meshes.quadrilaterals())
    labels, regions = random_regions(flow)
    cells = equation_terms(flow).assign(
        U_y=flow.fields["U"][:, 1],
        speed=np.hypot(*flow.fields["U"].T),
        nut=flow.fields["nut"],
        centroid_x=flow.centers[:, 0],
    )[labels == 1]
    row = regional_averages(regions, as_it_is(flow)).row([*cells, "volume"])
    weights = flow.volumes[labels == 1]
    assert row["b.volume"] == pytest.approx(weights.sum())
    for name, values in cells.items():
        assert row[f"b.{name}"] == pytest.approx(np.average(values, weights=weights))


def test_an_empty_region_is_missing_not_zero():
    flow = meshes.smooth_flow(meshes.triangles())
    assert np.isnan(regional_averages(random_regions(flow)[1], as_it_is(flow)).values[3]).all()
