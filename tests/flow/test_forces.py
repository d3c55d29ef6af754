"""Terms beyond the paper's, against manufactured solutions in conservative or 3D form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import special_ortho_group

from flowtell.flow.fields import TEMPERATURE, FieldKind
from flowtell.flow.flow import Flow
from flowtell.flow.physics import Axis, Diffusivity, DrivingForce, Gravity, Physics, RotatingFrame
from flowtell.flow.terms import (
    equation,
    equation_terms,
    is_checkable,
    momentum_residual,
    term_values,
    with_terms,
)
from tests import meshes
from tests.flow.test_terms import NU, eddy_viscosity, grad, kovasznay, pressure, velocity

MESH = meshes.triangles(90)
X = MESH.centers


def density(x):
    return 2.0 + np.sin(x[:, 0] + 2.0 * x[:, 1])


def expanding(x):
    return velocity(x) / density(x)[:, None]


def covariance(x):
    return velocity(x)[:, :, None] * expanding(x)[:, None, :] + np.eye(x.shape[1])


def div(function, x=X):
    return np.einsum("c...jj->c...", grad(function)(x))


def term(flow, name):
    return equation_terms(flow).filter(regex=f"^{name}").to_numpy().squeeze()


def assert_close(found, true, limit=0.02):
    assert np.linalg.norm(found - true) < limit * np.linalg.norm(true)


def flow_with(physics, turbulence="laminar", **fields):
    plain = {"U": velocity(X), "p": pressure(X), "nut": np.zeros(len(X))}
    return Flow(MESH, plain | fields, NU, turbulence, physics=physics)


def test_variable_density_and_viscosity_give_the_compressible_equation():
    def stress(x):
        slopes = grad(expanding)(x)
        strain = slopes + slopes.mT - 2 / 3 * np.einsum("cii,jk->cjk", slopes, np.eye(2))
        return (density(x) * eddy_viscosity(x))[:, None, None] * strain

    def flux(x):
        return density(x)[:, None, None] * expanding(x)[:, :, None] * expanding(x)[:, None, :]

    fields = {"U": expanding(X), "p": pressure(X) / 1.7, "rho": density(X), "nu": eddy_viscosity(X)}
    physics = Physics(density=1.7, variable=("rho", "nu"))
    flow = flow_with(physics, "les", nut=fields["nu"], U_covariance=covariance(X), **fields)
    true = {
        "advection": div(flux),
        "pressure_gradient": grad(pressure)(X),
        "laminar_diffusion": div(stress),
        "sgs_stress": -div(stress),
        "resolved_stress": div(lambda x: density(x)[:, None, None] * covariance(x)),
    }
    for name, force in true.items():
        assert_close(term(flow, name), force / density(X)[:, None])


def test_an_axisymmetric_flow_has_the_terms_of_its_3d_self():
    """The axis lies along x at y = -0.5, and the third component is the swirl."""

    def meridional(x):
        return np.column_stack([x[:, 0], np.hypot(x[:, 1] + 0.5, x[:, 2]) - 0.5])

    def solid(x):
        plane = meridional(x)
        outward = (x + np.array([0, 0.5, 0])) * [0, 1, 1] / (plane[:, 1:] + 0.5)
        along, across = velocity(plane).T[:, :, None]
        swirl = pressure(plane)[:, None] * np.cross([1, 0, 0], outward)
        return along * [1, 0, 0] + across * outward + swirl

    def stress(x):
        slopes = grad(solid)(x)
        strain = slopes + slopes.mT - 2 / 3 * np.einsum("cii,jk->cjk", slopes, np.eye(3))
        return NU * density(meridional(x))[:, None, None] * strain

    x = np.pad(X, ((0, 0), (0, 1)))
    physics = Physics(axis=Axis((1, 0, 0), (0, -0.5, 0)), diffusivities={"T": Diffusivity(1.0)})
    flow = flow_with(physics, U_normal=pressure(X), T=density(X), rho=density(X))
    advection = np.einsum("cij,cj->ci", grad(solid)(x), solid(x))
    assert_close(term(flow, "advection") + term(flow, "swirl"), advection[:, :2])
    assert_close(term(flow, "laminar_diffusion"), NU * div(grad(solid), x)[:, :2])
    assert_close(term(flow, "T_diffusion"), div(grad(lambda x: density(meridional(x))), x))
    gas = replace(flow, physics=replace(physics, variable=("rho",)))
    assert_close(term(gas, "laminar_diffusion"), (div(stress, x) / density(X)[:, None])[:, :2])


def test_rotation_makes_up_the_coriolis_and_centrifugal_forces_in_its_zone():
    omega, origin, zone = 3.0, np.array([0.2, -0.4]), X[:, 0] > 0.5

    def cross(vectors):
        return omega * vectors[:, ::-1] * [-1, 1]

    physics = Physics(frames=(RotatingFrame((0, 0, omega), (*origin, 0), "rotor"),))
    flow = flow_with(physics, U=velocity(X) + cross(X - origin), rotor=1.0 * zone)
    relative = np.einsum("cij,cj->ci", grad(velocity)(X), velocity(X))
    true = relative + 2 * cross(velocity(X)) + cross(cross(X - origin))
    assert_close((term(flow, "advection") + term(flow, "rotation"))[zone], true[zone])
    assert not term(flow, "rotation")[~zone].any()


@pytest.mark.parametrize("omitted", [0.0, 1.0])
def test_a_stratified_fluid_at_rest_balances_without_its_hydrostatic_bulk(omitted):
    height = X[:, 1]
    physics = Physics(gravity=Gravity((0, -10, 0), omitted, "T", 0.01, 300))
    hydrostatic = -10 * ((1 - omitted) * height - 0.01 * (5 * height + 2 * height**2))
    flow = flow_with(physics, U=0 * X, p=hydrostatic, T=305 + 4 * height)
    assert_close(term(flow, "buoyancy")[:, 1], 0.4 * (height - 0.5), 0.03)
    assert_close(term(flow, "pressure_gradient"), term(flow, "buoyancy"))


def test_a_driving_force_balances_a_channel():
    parabola = np.column_stack([X[:, 1] * (1 - X[:, 1]), 0 * X[:, 0]])
    driven = Physics(driving_forces=(DrivingForce((2 * NU, 0, 0)),))
    for physics, low, high in ((driven, 0.0, 0.05), (Physics(), 0.9, 1.0)):
        flow = flow_with(physics, U=parabola, p=0 * X[:, 0])
        assert low <= momentum_residual(flow, term_values(flow)) <= high


def test_other_forces_are_the_remainder():
    flow = kovasznay()
    pushed = flow.fields | {"p": flow.fields["p"] + flow.centers @ [3.0, -1.0]}
    flow = replace(flow, fields=pushed, physics=Physics(other_forces=("a magnet",)))
    assert_close(term(flow, "other_forces"), np.tile([3.0, -1.0], (flow.mesh.n_cells, 1)))
    assert not is_checkable(flow)


def test_a_scalar_is_advected_and_diffused():
    def flux(x):
        diffusivity = 0.02 + NU / 0.7 + eddy_viscosity(x) / 0.9
        return (density(x) * diffusivity)[:, None] * grad(pressure)(x)

    laws = {"T": Diffusivity(0.02, 1 / 0.7, 1 / 0.9)}
    fields = {"T": pressure(X), "rho": density(X), "nut": eddy_viscosity(X)}
    flow = flow_with(Physics(diffusivities=laws, variable=("rho",)), "rans", **fields)
    assert_close(term(flow, "T_advection"), (velocity(X) * grad(pressure)(X)).sum(axis=1))
    assert_close(term(flow, "T_diffusion"), div(flux) / density(X))
    assert with_terms(flow).quantities == ["T", "T_advection", "T_diffusion"]


def test_a_flow_has_the_terms_that_it_can():
    flow = meshes.smooth_flow(meshes.polygons(5))
    whole = equation_terms(flow)
    bare = replace(flow, nu=None, fields={name: flow.fields[name] for name in ("U", "nut")})
    assert equation(bare) == ("advection", "turbulent_diffusion", "tke_gradient")
    assert equation_terms(bare).equals(whole[list(equation_terms(bare))])
    assert equation_terms(replace(flow, physics=Physics(extent="slice"))).shape == (25, 0)


@pytest.mark.parametrize("build", [meshes.polygons, meshes.tetrahedra])
def test_all_physics_turns_and_scales_with_the_mesh(build):
    flow = meshes.smooth_flow(build())
    x, is_flat = flow.centers, flow.dim == 2
    fields = {"T": density(x), "rho": density(x), "nu": eddy_viscosity(x), "U_normal": pressure(x)}
    physics = Physics(
        gravity=Gravity((1, -2, 0.5), 0.3),
        frames=(RotatingFrame((0, 0, 2) if is_flat else (1, 2, 3), (0.3, 0.1, 0)),),
        axis=Axis((0.8, 0.6, 0), (2, -1, 0)) if is_flat else None,
        driving_forces=(DrivingForce((1, 2, 3)),),
        other_forces=("a filter",),
        diffusivities={"T": Diffusivity(0.1, 1.0, 1.0)},
        variable=("rho", "nu"),
    )
    fields |= flow.fields | {"U_covariance": covariance(x)}
    flow = replace(flow, fields=fields, physics=physics, kinds={"T": FieldKind(TEMPERATURE)})
    change = (special_ortho_group.rvs(flow.dim, random_state=0), np.full(flow.dim, 5.0), 0.1, 30.0)
    expected = equation_terms(with_terms(flow).transformed(*change))
    found = equation_terms(flow.transformed(*change))
    assert ((found - expected).abs().max() < 1e-7 * expected.abs().max()).all()
