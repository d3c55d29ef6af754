"""Each term against the solver that made the flow. `benchmarks.physics` has more kinds."""

from functools import cache

import numpy as np
import pytest

import flowtell
from flowtell.simulation import openfoam
from tests.flow import solved

pytestmark = [
    pytest.mark.openfoam,
    pytest.mark.skipif(not openfoam.available(), reason="OpenFOAM is not installed"),
]
QUICK = (solved.carreau, solved.hot_air, solved.rotating_zone, solved.pipe, solved.driven)


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    return cache(lambda case: flowtell.read(solved.solve(case(), tmp_path_factory.mktemp("case"))))


@pytest.mark.parametrize(("case", "plain", "addition"), [c for c in solved.CHECKS if c[0] in QUICK])
def test_a_term_balances_its_solvers_flow(flow, case, plain, addition):
    residual = solved.residual(flow(case))
    assert residual < 2.5 * solved.residual(flow(plain))
    assert solved.residual(flow(case), addition) > 2.0 * residual


def test_heat_is_diffused_as_it_is_advected(flow):
    assert solved.transport_residual(flow(solved.hot_air)) < 0.03


def test_the_remainder_in_a_filter_is_its_drag(flow):
    porous, inside = flow(solved.porous), solved.porous().zone
    remainder = flowtell.equation_terms(porous)["other_forces_x"]
    drag = -porous.nu * solved.DARCY * porous.fields["U"][:, 0]
    assert np.median((remainder / drag)[inside]) == pytest.approx(1.0, abs=0.02)
