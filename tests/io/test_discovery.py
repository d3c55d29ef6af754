import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import find_cases, locate, source_files
from flowtell.io.reading import read

PVTU = '<VTKFile><Piece Source="flow/0.vtu"/><Piece Source="flow_1.vtu"/></VTKFile>'


def lay_out(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(PVTU if name.endswith(".pvtu") else "")


@pytest.mark.parametrize(
    ("files", "pattern", "expected"),
    [
        ("r/n_01/flow.vtu r/n_02/flow.vtu", "r/*/flow.vtu", "n_01 n_02"),
        ("r/a/flow.vtu r/b/flow.vtu", "r", "a b"),
        ("r/n_01/flow.vtu", "r/n_*/flow.vtu", "n_01"),
        ("r/a/flow.vtu r/b/system/controlDict r/logs/a.log r/labels.csv", "r/*", "a b"),
        ("c/0012.flow c/v1.5.flow c/labels.csv c/forces.dat", "c/*", "0012 v1.5"),
        ("c/flow_1.vtu c/flow_2.vtu c/wall_3.vtu", "c/*.vtu", "flow_1 flow_2 wall_3"),
        ("a/flow.vtu a/surface_flow.vtu b/flow.vtu", "*/*.vtu", "a b"),
        ("a/VTK/a_0.vtk a/VTK/a_90.vtk b/VTK/b_7.vtk", "*/VTK/*.vtk", "a b"),
        ("ill/n_1.vtu ill/n_2.vtu well/n_1.vtu", "*/*.vtu", "ill/n_1 ill/n_2 well/n_1"),
        ("ill/a/flow.vtu well/a/flow.vtu", "*/*", "ill/a well/a"),
        ("r/a/flow.vtu r/b/c/flow.vtu", "r/**/flow.vtu", "a b/c"),
        ("c/a.cas.h5 c/a.dat.h5 c/flow.pvtu c/flow_1.vtu c/flow/0.vtu", "c/*", "a flow"),
    ],
)
def test_cases_are_named_by_what_the_wildcards_stand_for(tmp_path, files, pattern, expected):
    root = tmp_path / "[odd] root"
    lay_out(root, files)
    cases = find_cases(pattern, root)
    assert list(cases) == expected.split()
    assert all(path.exists() for path in cases.values())


def test_an_absolute_pattern_needs_no_root(tmp_path):
    lay_out(tmp_path, "a/flow.vtu")
    assert find_cases(tmp_path / "*/flow.vtu") == {"a": tmp_path / "a/flow.vtu"}


def test_no_cases_and_too_many_are_refused(tmp_path, monkeypatch):
    lay_out(tmp_path, "a.vtu b.vtu c.sim")
    with pytest.raises(InputError, match="matches no case"):
        find_cases("runs/*", tmp_path)
    with pytest.raises(InputError, match="In STAR-CCM"):
        find_cases("c*", tmp_path)
    monkeypatch.setattr("flowtell.io.discovery.cases.MAX_CASES", 1)
    with pytest.raises(InputError, match="the limit"):
        find_cases("*", tmp_path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("flow.vtu surface_flow.vtu restart_flow.dat history.csv mesh.cgns", "flow.vtu"),
        ("flow_00009.vtu flow_00010.vtu", "flow_00010.vtu"),
        ("a_internal.vtu a_aerofoil.vtp a_freestream.vtp", "a_internal.vtu"),
        ("system/controlDict VTK/a_90.vtk VTK/a_100.vtk VTK/wall/wall_100.vtk", "VTK/a_100.vtk"),
        ("flow.pvtu flow_1.vtu flow/0.vtu", "flow.pvtu"),
        ("flow.cgns flow.vtu", "flow.vtu"),
        ("walls.vtu output/volume.vtu", "output/volume.vtu"),
        ("a.cas.h5 a-0100.dat.h5 a-0200.dat.h5", "a-0200.dat.h5"),
        ("foam/constant/polyMesh/points foam/10/U", "foam"),
    ],
)
def test_the_volume_solution_is_found_in_a_run_folder(tmp_path, files, expected):
    lay_out(tmp_path, files)
    assert locate(tmp_path).path == tmp_path / expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ("naca_0012.vtu naca_2412.vtu", "holds 2 solutions"),
        ("log.txt", "holds no OpenFOAM case and no solution file"),
        ("a.cas a.dat", "In Fluent"),
        ("a.cas.h5", "Put its .dat.h5 beside it"),
    ],
)
def test_a_folder_without_one_solution_is_refused(tmp_path, files, cause):
    lay_out(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize(
    "needed",
    [
        "flow.pvtu flow_1.vtu flow/0.vtu",
        "a.cas.h5 a.dat.h5",
        "system/controlDict constant/transportProperties constant/polyMesh/points 10/U 10/p.gz",
        "processor0/constant/polyMesh/owner processor0/5/U processor1/5/U",
    ],
)
def test_source_files_are_those_that_reading_opens(tmp_path, needed):
    lay_out(tmp_path, f"{needed} 0/U notes.txt")
    assert source_files(tmp_path) == sorted(tmp_path / name for name in needed.split())
