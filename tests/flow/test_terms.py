import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import special_ortho_group

from flowtell.flow.flow import Flow
from flowtell.flow.terms import (
    cell_imbalance,
    equation_terms,
    momentum_residual,
    term_names,
    term_values,
)
from tests import meshes

NU = 0.01


def velocity(x):
    """Free of divergence: waves that each run at right angles to their amplitude."""
    dim = x.shape[1]
    first = np.sin(x @ [2.0, 1.0, 1.0][:dim])[:, None] * [1.0, -2.0, 0.0][:dim]
    second = np.cos(x @ [-1.0, 1.0, 0.5][:dim])[:, None] * [[0.2, 0.2], [0.3, 0.2, 0.2]][dim - 2]
    return first + second + 1.0


def pressure(x):
    return np.cos(2.0 * x[:, 0]) * np.exp(x[:, -1])


def eddy_viscosity(x):
    return 0.1 + 0.05 * np.sin(2.0 * x.sum(axis=1))


def grad(function, step=1e-3):
    """The gradient, on a new last axis, by central differences of the formula itself."""

    def differences(x):
        shifts = step * np.eye(x.shape[1])
        return np.stack([function(x + s) - function(x - s) for s in shifts], -1) / (2.0 * step)

    return differences


def true_terms(x, turbulence):
    """Equations 1 and 2 as the paper writes them, with no product expanded."""

    def div(tensor):
        return np.einsum("cijj->ci", grad(tensor)(x))

    def twice_strain(x):
        return grad(velocity)(x) + grad(velocity)(x).mT

    def k(x):
        return eddy_viscosity(x) * np.sqrt(0.5 * (twice_strain(x) ** 2).sum(axis=(1, 2))) / 0.3

    terms = [
        div(lambda x: velocity(x)[:, :, None] * velocity(x)[:, None, :]),
        grad(pressure)(x),
        NU * div(grad(velocity)),
    ]
    if turbulence == "les":
        return [*terms, div(lambda x: -eddy_viscosity(x)[:, None, None] * twice_strain(x))]
    diffusion = div(lambda x: eddy_viscosity(x)[:, None, None] * grad(velocity)(x))
    return [*terms, diffusion, 2.0 / 3.0 * grad(k)(x)]


def kovasznay(reynolds=10.0):
    """Kovasznay's exact solution, in which advection, pressure and diffusion all matter."""
    mesh = meshes.triangles(80)
    x, y = mesh.centers.T
    rate = reynolds / 2.0 - np.hypot(reynolds / 2.0, 2.0 * np.pi)
    wave = np.exp(rate * x + 2j * np.pi * y)
    u = np.column_stack([1.0 - wave.real, rate / (2.0 * np.pi) * wave.imag])
    fields = {"U": u, "p": -0.5 * abs(wave) ** 2, "nut": np.zeros_like(x)}
    return Flow(mesh, fields, 1.0 / reynolds, "laminar")


def residual(flow):
    return momentum_residual(flow, term_values(flow))


@pytest.mark.parametrize("turbulence", ["rans", "les"])
@pytest.mark.parametrize(
    ("build", "n", "limit"), [(meshes.triangles, 160, 0.01), (meshes.tetrahedra, 16, 0.06)]
)
def test_every_term_is_that_of_the_papers_equation(build, n, limit, turbulence):
    mesh = build(n)
    x = mesh.centers
    fields = {"U": velocity(x), "p": pressure(x), "nut": eddy_viscosity(x)}
    found = term_values(Flow(mesh, fields, NU, turbulence))[::7]
    true = true_terms(x[::7], turbulence)
    pairs = zip(np.hsplit(found, len(true)), true, strict=True)
    errors = [np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in pairs]
    assert max(errors[:4]) < limit
    # The estimate of k has a kink wherever the strain vanishes.
    assert errors[-1] < 3.0 * limit


def test_the_files_k_wins_over_the_estimate():
    flow = meshes.smooth_flow(meshes.polygons())
    flow.fields["k"] = flow.centers @ [3.0, -6.0]
    terms = equation_terms(flow)
    assert terms["tke_gradient_x"].to_numpy() == pytest.approx(2.0)
    assert terms["tke_gradient_y"].to_numpy() == pytest.approx(-4.0)


def test_a_laminar_flow_has_the_rans_columns_with_zero_turbulent_terms():
    terms = equation_terms(meshes.cylinder_flow())
    assert list(terms) == term_names(meshes.smooth_flow(meshes.polygons(3), "rans"))
    assert list(terms.columns[(terms == 0.0).all()]) == [
        "turbulent_diffusion_x",
        "turbulent_diffusion_y",
        "tke_gradient_x",
        "tke_gradient_y",
    ]
    eddies = meshes.smooth_flow(meshes.hexahedra(2), "les")
    assert term_names(eddies)[-4:] == ["laminar_diffusion_z", *(f"sgs_stress_{a}" for a in "xyz")]


def test_a_uniform_stream_has_no_terms_and_no_residual():
    flow = meshes.smooth_flow(meshes.polygons())
    flow = replace(flow, fields={name: np.ones_like(v) for name, v in flow.fields.items()})
    assert not term_values(flow).any()
    assert residual(flow) == 0.0


def test_carried_terms_are_returned_and_safe_from_changes_to_the_table():
    flow = replace(meshes.cylinder_flow(), terms=np.ones((48 * 24, 10)))
    table = equation_terms(flow)
    table.iloc[0, 0] = 5.0
    assert (term_values(flow) == 1.0).all()


@pytest.mark.parametrize("build", meshes.BUILDERS)
def test_terms_turn_and_scale_with_the_mesh(build):
    flow = meshes.smooth_flow(build())
    change = (special_ortho_group.rvs(flow.dim, random_state=0), np.full(flow.dim, 5.0), 1e-3, 30.0)
    expected = replace(flow, terms=term_values(flow)).transformed(*change).terms
    found = term_values(flow.transformed(*change))
    np.testing.assert_allclose(found, expected, atol=1e-8 * abs(expected).max())


@pytest.mark.parametrize("build", meshes.BUILDERS)
def test_terms_ignore_the_order_of_cells_and_leave_the_flow_unchanged(build):
    flow = meshes.smooth_flow(build(), "les")
    before = copy.deepcopy(flow)
    other, order = meshes.shuffled(flow)
    np.testing.assert_allclose(term_values(other), term_values(flow)[order], atol=1e-9)
    np.testing.assert_equal((flow.fields, flow.mesh.points), (before.fields, before.mesh.points))


def test_an_exact_solution_balances_in_any_units():
    flow = kovasznay()
    assert residual(flow) < 0.02
    assert np.median(cell_imbalance(flow, term_values(flow))) < 0.02
    rescaled = flow.transformed(np.eye(2), np.zeros(2), 1e3, 1e-2)
    assert residual(rescaled) == pytest.approx(residual(flow))


@pytest.mark.parametrize("turbulence", ["rans", "les"])
def test_a_constant_eddy_viscosity_balances_as_the_fluids_own_would(turbulence):
    flow = kovasznay()
    fields = flow.fields | {"nut": np.full(flow.mesh.n_cells, 0.9 * flow.nu)}
    eddying = Flow(flow.mesh, fields, 0.1 * flow.nu, turbulence)
    assert residual(eddying) == pytest.approx(residual(flow), rel=0.05)


def test_the_residual_shows_a_wrong_viscosity_or_pressure_unit_but_not_one_wild_cell():
    flow = kovasznay()
    assert residual(replace(flow, nu=10.0 * flow.nu)) > 0.5
    assert residual(replace(flow, fields=flow.fields | {"p": 1e3 * flow.fields["p"]})) > 0.5
    flow.fields["p"][500] = 1e9
    assert residual(flow) < 0.03
