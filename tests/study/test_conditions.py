from flowtell.features.preparation import Frame
from flowtell.io.options import ReadOptions
from flowtell.study.conditions import source_of
from tests.projects import airfoil


def test_a_nu_column_gives_a_case_its_own_viscosity():
    made = source_of(airfoil(), "0012", {"Nu": "2e-5"}, ReadOptions(nu=1), {}, 1.0, 1.0)
    assert made.prepared(Frame()).flow.nu == 2e-5
