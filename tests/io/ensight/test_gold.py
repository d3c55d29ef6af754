import numpy as np
import pytest
from vtkmodules.vtkIOEnSight import vtkGenericEnSightReader

from flowtell.base.errors import InputError
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

FLOW = meshes.smooth_flow(meshes.quadrilaterals(4))


@pytest.mark.parametrize("binary", [True, False])
def test_vtk_reads_the_same_values(tmp_path, binary):
    reader = vtkGenericEnSightReader()
    reader.SetCaseFileName(str(writers.ensight(tmp_path / "a.case", FLOW, binary)))
    reader.Update()
    velocity = reader.GetOutput().GetBlock(3).GetCellData().GetArray("velocity")
    np.testing.assert_allclose(read(tmp_path, nu=1.0).fields["U"], np.array(velocity)[:, :2], 1e-6)


def test_a_time_is_chosen(tmp_path):
    case = writers.ensight(tmp_path / "a.case", FLOW)
    (tmp_path / "flow.pressure").rename(tmp_path / "p 010")
    (tmp_path / "flow.density").replace(tmp_path / "p 020")
    writers.ensight(case, FLOW)
    times = "TIME\ntime set: 1\nnumber of steps: 2\nfilename start number: 10\n"
    times += "filename increment: 10\ntime values: 0.5\n1.5e0\n"
    case.write_text(
        case.read_text().replace("pressure flow.pressure", '1 pressure "p ***"') + times
    )
    last, first = read(case, nu=1.0, time="latest"), read(case, nu=1.0, time=0.5)
    assert (last.info["time"], first.info["time"]) == (1.5, 0.5)
    np.testing.assert_allclose(last.fields["p"], 1.0)
    np.testing.assert_allclose(first.fields["p"], FLOW.fields["p"], atol=1e-6)


def test_ensight_6_is_told_how_to_export(tmp_path):
    (tmp_path / "a.case").write_text("FORMAT\ntype: ensight\nGEOMETRY\nmodel: a.geo\n")
    with pytest.raises(InputError, match="Export unstructured EnSight Gold"):
        read(tmp_path)
