from dataclasses import replace

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.flow.mesh import Mesh
from flowtell.flow.physics import Physics, RotatingFrame
from flowtell.flow.terms import equation, term_values
from flowtell.io.export import write_vtu
from flowtell.io.fields.units import to_flow
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read
from flowtell.io.solution import Array, Patch, Scales, Solution, Statements
from tests import meshes
from tests.flow.test_terms import kovasznay
from tests.io import writers
from tests.io.writers import RHO, assert_same

FLOW = meshes.smooth_flow(meshes.quadrilaterals(4))
U, P, NUT = FLOW.fields.values()
ONES = np.ones(16)
SU2 = {
    "Density": RHO * ONES,
    "Momentum": RHO * U,
    "Pressure": RHO * P,
    "Laminar_Viscosity": RHO * FLOW.nu * ONES,
    "Eddy_Viscosity": RHO * NUT,
}
NU = {"nu": FLOW.nu}


def read_arrays(tmp_path, arrays, **options):
    writers.grid(FLOW, **arrays).save(tmp_path / "flow.vtu")
    return read(tmp_path / "flow.vtu", **options)


@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        (SU2, {}),
        ({"U": U, "p": RHO * P, "nut": NUT}, NU | {"rho": RHO}),
        ({"U": U, "p": RHO * P, "nut": NUT, "rho": RHO * ONES}, NU),
        ({"U": U, "U~": 2 * U, "P": ONES, "V": ONES, "K": ONES, "p": P, "nut": NUT}, NU),
        ({"u": U[:, 0], "v": U[:, 1], "P": P, "nu_t": NUT}, NU),
        ({"Vx [m/s]": U[:, 0], "Vy [m/s]": U[:, 1], "p": P, "nut": NUT}, NU),
        ({"U m/s": U[:, 0], "V m/s": U[:, 1], "p": P, "nut": NUT}, NU),
        ({"U": U, "UMean": 2 * U, "p": P, "nut": NUT}, NU),
        (
            {"x-velocity": U[:, 0], "y-velocity": U[:, 1], "Pressure [Pa]": P, "mut": NUT},
            NU | {"rho": 1},
        ),
        ({"a": U, "b": P, "c": NUT}, NU | {"fields": {"U": "a", "p": "b", "nut": "c"}}),
        ({"a": U[:, 0], "b": U[:, 1], "p": P, "nut": NUT}, NU | {"fields": {"U": "a, b"}}),
        (SU2 | {"c": RHO * NUT, "Eddy_Viscosity": ONES}, {"fields": {"mut": "c"}}),
        (SU2, {"fields": {"nut": "Eddy_Viscosity"}}),
    ],
)
def test_names_and_units(tmp_path, arrays, options):
    assert_same(read_arrays(tmp_path, arrays, **options).loaded(()), FLOW)


def test_conversions_are_reported(tmp_path):
    notes = read_arrays(tmp_path, SU2).info["fields"]
    assert notes["p"] == "Pressure (cell data), divided by the density 1.2"


def test_absolute_pressure_is_divided_by_one_density(tmp_path):
    pressure = 1e5 + 100.0 * P
    flow = read_arrays(tmp_path, SU2 | {"Pressure": pressure, "Density": RHO * pressure / 1e5})
    np.testing.assert_allclose(np.diff(flow.fields["p"]), 100.0 / RHO * np.diff(P), rtol=2e-3)


@pytest.mark.parametrize(
    ("arrays", "given", "kind"),
    [
        ({"U": U, "p": P}, None, "laminar"),
        ({"U": U, "p": P, "nut": NUT, "k": NUT}, None, "rans"),
        ({"U": U, "p": P, "nut": NUT}, "LES", "les"),
        ({"UMeanTrim": U, "pMeanTrim": P, "nutMeanTrim": NUT}, None, "les"),
        ({"U": U, "p": P, "k": NUT}, "laminar", "laminar"),
    ],
)
def test_the_kind_of_turbulence(tmp_path, arrays, given, kind):
    flow = read_arrays(tmp_path, arrays, nu=1.0, turbulence=given)
    assert flow.turbulence == kind
    assert np.array_equal(flow.fields["nut"], NUT * (kind != "laminar"))
    assert ("k" in flow.fields) == ("k" in arrays)


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"velocity": U, "pressure": P}, {}, "give rho="),
        ({"U": U, "Pressure [kPa]": P}, NU, "no pressure"),
        ({"p": P, "T": P}, NU, r"no velocity \(U\). The fields found are: T, p\."),
        ({"U": U, "p": P, "omega": ONES}, NU, "no eddy viscosity"),
        ({"U": U, "p": P}, NU | {"turbulence": "rans"}, "no eddy viscosity"),
        ({"U": P, "p": P}, NU, "1 component"),
        ({"U": U, "p": U}, NU, "3 components where one is due"),
        ({"U": U, "p": P}, {"fields": {"p": "q"}}, "no array 'q'"),
        ({"U": U, "p": P}, {"fields": {"T": "p"}}, "unknown quantity 'T'"),
        ({"U": U, "p": np.append(P[1:], np.nan)}, NU, "p is NaN or infinite in 1 of 16"),
        ({"U": U, "p": P, "nut": np.inf * NUT}, NU, "nut is NaN or infinite"),
        ({"U": U, "p": -1e15 * P}, NU, "diverged"),
        ({"U": 1e7 * U, "p": P}, NU, "diverged"),
        ({"U": np.ones_like(U), "p": ONES}, NU, "only initial conditions"),
        ({"U": U, "p": P, "visc_turbulente": NUT}, NU, "visc_turbulente seems to be one"),
        ({"U": U, "p": P, "UMean_w1": U, "UMean_w2": U}, NU, "several windows"),
        (SU2 | {"Density": ONES}, {"nu": 0.5, "rho": 998.2}, "seem dimensionless"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, arrays, options, cause):
    with pytest.raises(InputError, match=f"flow.vtu: .*{cause}"):
        read_arrays(tmp_path, arrays, **options)


def converted(arrays, stated, patches=(), **options):
    def lazily(values):
        return {name: Array(lambda own=own: own) for name, own in values.items()}

    sides = {name: Patch(FLOW.mesh.boundary, "wall", lazily(own)) for name, own in patches}
    solution = Solution(FLOW.mesh, np.eye(3)[:2], lazily(arrays), stated, patches=sides)
    return to_flow(solution, "a case", ReadOptions(**options), ())


def test_variable_properties_are_local_but_for_the_papers_equation(tmp_path):
    density = np.linspace(1.0, 1.1, 16)
    arrays = SU2 | {"Density": density, "Momentum": density[:, None] * U}
    flow, mean = read_arrays(tmp_path, arrays), np.average(density, weights=FLOW.volumes)
    assert flow.physics.variable == ("rho", "nu")
    np.testing.assert_allclose(flow.fields["nu"], RHO * FLOW.nu / density)
    np.testing.assert_allclose(flow.fields["nut"], RHO * NUT / density)
    fields = {"U": U, "p": RHO * P / mean, "nut": RHO * NUT / mean}
    plain = replace(FLOW, fields=fields, nu=RHO * FLOW.nu / mean)
    paper = read_arrays(tmp_path, arrays, equation="paper")
    np.testing.assert_allclose(term_values(paper), term_values(plain), atol=1e-10)


def test_code_saturnes_eddy_viscosity_is_dynamic(tmp_path):
    arrays = {"Velocity": U, "Pressure": RHO * P, "TurbVisc": RHO * NUT}
    assert_same(read_arrays(tmp_path, arrays, rho=RHO, **NU), FLOW)


def test_an_eddy_viscosity_under_any_name_is_told_by_the_balance(tmp_path):
    flow = kovasznay()
    eddies = flow.nu * np.where(flow.centers[:, 0] > 0.03, 0.99, 0.1)
    arrays = {"U": flow.fields["U"], "p": flow.fields["p"], "var7": eddies}
    writers.grid(flow, **arrays).save(tmp_path / "flow.vtu")
    with pytest.raises(InputError, match="var7 seems to be one"):
        read(tmp_path / "flow.vtu", nu=flow.nu / 100)
    assert read(tmp_path / "flow.vtu", nu=flow.nu).quantities == ["var7"]


@pytest.mark.parametrize("gamma", [1.4, 1.1])
def test_energy_gives_the_pressure_of_air_if_that_balances(tmp_path, gamma):
    flow = kovasznay()
    u, p = flow.fields["U"], 100.0 + flow.fields["p"]
    energy = RHO * (p / (gamma - 1) + 0.5 * (u**2).sum(axis=1))
    arrays = {"Density": RHO + 0 * p, "Momentum": RHO * u, "Energy": energy}
    writers.grid(flow, **arrays).save(tmp_path / "flow.vtu")
    found = read(tmp_path / "flow.vtu", nu=flow.nu).fields
    assert np.allclose(found["p"], p) if gamma == 1.4 else "p" not in found


def test_a_velocity_alone_is_a_flow(tmp_path):
    flow = read_arrays(tmp_path, {"U": U, "TKE": NUT})
    assert (flow.nu, "p" in flow.fields, equation(flow)[0]) == (None, False, "advection")


def test_a_slice_keeps_its_cross_flow_and_has_no_terms(tmp_path):
    flow = read_arrays(tmp_path, {"U": np.column_stack([U, P]), "p": P}, **NU)
    assert (flow.physics.extent, equation(flow), flow.quantities) == ("slice", (), ["U_normal"])
    np.testing.assert_allclose(flow.fields["U_normal"], P)


@pytest.mark.parametrize("velocity", [{}, {"Velocity": 0 * U}])
def test_a_flat_wall_keeps_its_pressure_in_pascal(tmp_path, velocity):
    flow = read_arrays(tmp_path, {"Pressure": P, "WallShearStress": U} | velocity)
    assert (flow.physics.extent, flow.quantities) == ("surface", ["Pressure", "WallShearStress"])


def test_a_window_is_chosen_by_its_velocity(tmp_path):
    arrays = {"U": -U, "p": -P, "UMean_w1": 2 * U, "pMean_w1": 2 * P, "UMean_w2": U, "pMean_w2": P}
    flow = read_arrays(tmp_path, arrays, fields={"U": "UMean_w2"}, **NU)
    assert flow.info["time_kind"] == "mean"
    np.testing.assert_allclose(flow.fields["p"], P)


def test_a_surface_has_areas_and_its_wall_fields():
    cube = meshes.hexahedra(2)
    quads = cube.face_points.reshape(-1, 4)[cube.boundary]
    mesh = Mesh.from_polygons(cube.points, np.arange(0, quads.size + 1, 4), quads.ravel())
    np.testing.assert_allclose(mesh.centers, cube.face_centers[cube.boundary])
    assert (mesh.volumes.sum(), len(mesh.boundary)) == (pytest.approx(6.0), 0)
    arrays = {"wallShearStress": Array(lambda: mesh.centers / 3)}
    flow = to_flow(Solution(mesh, np.eye(3), arrays), "a wall", ReadOptions(), ())
    assert (flow.quantities, equation(flow), flow.boundaries) == (["wallShearStress"], (), {})


def test_the_solvers_own_means_bring_their_fluctuations(tmp_path):
    squares = np.outer(NUT, [1, 2, 0, 0.5, 0, 0])
    means = {"UMean_w1": U, "pMean_w1": P, "TMean_w1": NUT, "UPrime2Mean_w1": squares}
    write_vtu(FLOW.mesh, {"U": 2 * U, "p": 2 * P, "T": P} | means, tmp_path / "flow.vtu")
    flow = read(tmp_path / "flow.vtu", **NU)
    assert (flow.info["time_kind"], equation(flow)[-1]) == ("mean", "resolved_stress")
    for name, values in {"U": U, "p": P, "T": NUT, "U_rms": np.sqrt(3 * NUT)}.items():
        np.testing.assert_allclose(flow.fields[name], values)


def test_a_dimensionless_file_is_put_in_si_units_or_keeps_options_out():
    arrays = SU2 | {"Density": ONES, "Momentum": U, "Temperature": ONES}
    stated = Statements(scales=Scales(speed=5.0, density=1000.0, temperature=300.0))
    true = {"nu": 5.0 * RHO * FLOW.nu, "rho": 1000.0}
    for options in ({}, true):
        flow = converted(arrays, stated, **options)
        assert flow.nu == pytest.approx(true["nu"])
        np.testing.assert_allclose(flow.fields["U"], 5.0 * U)
        np.testing.assert_allclose(flow.fields["p"], 25.0 * RHO * P)
        np.testing.assert_allclose(flow.fields["Temperature"], 300.0)
    with pytest.raises(InputError, match="are dimensionless"):
        converted(arrays, Statements(scales=Scales()), nu=true["nu"])


def test_boundary_values_are_converted_as_the_cells_are():
    flow = converted(SU2, Statements(), [("side", {"Pressure": 3 * RHO * ONES, "Momentum": None})])
    side = flow.boundaries["side"]
    np.testing.assert_allclose(side.fields["p"], 3.0)
    np.testing.assert_allclose(side.fields["U"], U[FLOW.mesh.owner[side.faces]])


def test_a_relative_velocity_is_made_absolute():
    stated = Statements(physics=Physics(frames=(RotatingFrame((0, 0, 2)),)), relative_velocity=True)
    turning = 2 * FLOW.centers[:, ::-1] * [-1, 1]
    np.testing.assert_allclose(converted(SU2, stated).fields["U"], U + turning)


def test_a_viscosity_law_takes_the_strain_rate_unless_nu_is_given():
    arrays, stated = (
        {"U": FLOW.centers[:, ::-1] * [3, 0], "p": P},
        Statements(viscosity_law=np.sqrt),
    )
    np.testing.assert_allclose(converted(arrays, stated).fields["nu"], np.sqrt(3.0))
    assert not converted(arrays, stated, nu=1.0).physics.variable


def test_a_pyvista_mesh_is_read_with_all_its_fields():
    flow = read(writers.grid(FLOW, U=U, p=P, nut=NUT, dye=2 * P), **NU)
    assert_same(flow, FLOW)
    np.testing.assert_array_equal(flow.fields["dye"], 2 * P)
