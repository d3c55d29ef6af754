import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import locate
from flowtell.io.readers import read_solution
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

X, Y = (axis.ravel() for axis in np.meshgrid([0.0, 1.0, 3.0], [0.0, 1.0, 2.0, 4.0]))


def lines(*rows):
    return "\n".join(" ".join(map(str, np.ravel(row).tolist())) for row in rows) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        'VARIABLES = "X" "Y"\n"U"\n"V"\nZONE I=3, J=4\n' + lines(*np.column_stack([X, Y, X, -Y])),
        'title="a"\nvariables=x,y,u,v\n# note\nzone t="Zone 1" i=3 j=4 f=block\n'
        + lines(X, Y, X, -Y),
        "VARIABLES = X Y U V\nZONE\n I=3, J=4, K=1\n DATAPACKING=BLOCK\n DT=(DOUBLE SINGLE)\n"
        + lines(X).replace(" ", ",")
        + "3*0 3*1.0D0 3*2 3*0.4E+01\n"
        + lines(X, -Y)
        + 'TEXT X=1, Y=2, T="a note"\n',
        'VARIABLES="x [mm]","y [mm]","U [m/s]","V [m/s]"\nZONE I=3, J=4, F=POINT\n'
        + lines(*np.column_stack([1e3 * X, 1e3 * Y, X, -Y])),
    ],
    ids=["rows", "blocks", "repeats", "millimetres"],
)
def test_an_ordered_zone_as_programs_write_it(tmp_path, text):
    (tmp_path / "flow.plt").write_text(text, newline="\r\n")
    flow = read(tmp_path)
    np.testing.assert_allclose(flow.volumes, [1, 2, 1, 2, 2, 4], rtol=1e-6)
    np.testing.assert_allclose(flow.fields["U"], flow.centers * [1, -1], rtol=1e-6)


def test_times_that_share_their_coordinates_and_a_named_side(tmp_path):
    text = "VARIABLES = X Y U V\nZONE I=3, J=4, F=BLOCK, STRANDID=1, SOLUTIONTIME=0.5\n"
    text += lines(X, Y, X, -Y)
    text += "ZONE I=3, J=4, F=BLOCK, STRANDID=1, SOLUTIONTIME=1.5\nVARSHARELIST=([1-2]=1)\n"
    text += lines(3 * X, -3 * Y)
    text += 'ZONE T="Floor", I=3, F=BLOCK\n' + lines(X[:3], Y[:3], X[:3], Y[:3])
    (tmp_path / "flow.dat").write_text(text)
    assert read_solution(locate(tmp_path)).series.times == [0.5, 1.5]
    for time in (0.5, 1.5):
        flow = read(tmp_path, time=time)
        np.testing.assert_allclose(flow.fields["U"], flow.centers * [2 * time, -2 * time])
        assert flow.boundaries["Floor"].areas.sum() == 3.0


def test_the_same_cells_twice_with_no_times_are_refused(tmp_path):
    zones = (f"ZONE I=3, J=4, F=BLOCK\n{lines(X, Y, s * X, -Y)}" for s in (1, 2))
    (tmp_path / "flow.dat").write_text("VARIABLES = X Y U V\n" + "".join(zones))
    with pytest.raises(InputError, match="two times or two cases"):
        read(tmp_path)


@pytest.mark.parametrize("build", [meshes.polygons, meshes.polyhedra])
def test_polygons_and_polyhedra(tmp_path, build):
    truth = meshes.smooth_flow(build(3))
    mesh, dim = truth.mesh, truth.dim
    text = f"VARIABLES = {' '.join('XYZ'[:dim] + 'UVW'[:dim])} p nut\n"
    text += f"ZONE NODES={len(mesh.points)}, FACES={len(mesh.owner)}, ELEMENTS={mesh.n_cells}, "
    text += f"ZONETYPE=FEPOLY{'GON' if dim == 2 else 'HEDRON'}, DATAPACKING=BLOCK\n"
    text += f"VARLOCATION=([{dim + 1}-{2 * dim + 2}]=CELLCENTERED) DT=({'DOUBLE ' * 8})\n"
    text += lines(mesh.points.T, *(truth.fields[name].T for name in ("U", "p", "nut")))
    text += "# node count per face\n" + lines(np.diff(mesh.face_offsets)[: None if dim == 3 else 0])
    text += lines(mesh.face_points + 1, mesh.owner + 1, mesh.neighbour + 1)
    (tmp_path / "flow.tec").write_text(text)
    writers.assert_same(read(tmp_path, nu=truth.nu), truth)
