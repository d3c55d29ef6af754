import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.reading import read
from tests import meshes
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
