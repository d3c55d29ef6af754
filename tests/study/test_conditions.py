import pytest

from flowtell import InputError
from flowtell.features.preparation import Frame
from flowtell.io.options import ReadOptions
from flowtell.study.conditions import given_row, require_known, source_of
from tests.projects import airfoil


@pytest.mark.parametrize(("column", "nu"), [("nu", 2e-5), ("Nu", 1), ("NU", 1)])
def test_only_a_nu_column_gives_a_case_its_own_viscosity(column, nu):
    made = source_of(airfoil(), "0012", {column: "2e-5"}, ReadOptions(nu=1), {}, 1.0, 1.0)
    assert made.prepared(Frame()).flow.nu == nu


@pytest.mark.parametrize(
    ("columns", "given", "row"),
    [
        ((), {"Nu": "2e-5"}, {}),
        ((), {"nu": "2e-5"}, {"nu": "2e-5"}),
        (("nu",), {"NU": "2e-5"}, {"nu": "2e-5"}),
        (("nu",), {"nu": "2e-5", "Nu": "1e-3"}, {"nu": "2e-5"}),
        (("Nu",), {"Nu": "41"}, {"Nu": "41"}),
        (("Nu", "nu"), {"nu": "2e-5", "Nu": "41"}, {"nu": "2e-5", "Nu": "41"}),
        (("Speed",), {"speed": "3"}, {"Speed": "3"}),
    ],
)
def test_a_new_case_s_nusselt_number_is_not_its_viscosity(columns, given, row):
    assert given_row(columns, given, ReadOptions(), "a") == row


def test_a_nusselt_number_does_not_stand_in_for_a_missing_viscosity():
    with pytest.raises(InputError, match="needs each case's nu"):
        given_row(("nu",), {"Nu": "41.2"}, ReadOptions(), "a")
    with pytest.raises(InputError, match="no condition 'Nu'"):
        require_known((), {"Nu": "2e-5"})
