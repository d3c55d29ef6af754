import numpy as np
import pytest
import pyvista

from flowtell.io.discovery import source_files
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

KINDS = {"Front": "inlet", "Back": "outlet", "Duct": "wall"}


def assert_sides(flow, truth, has_values=True):
    for name, faces in writers.sides(truth.mesh).items():
        side = flow.boundaries[name]
        cells = flow.mesh.owner[side.faces]
        assert sorted(cells) == sorted(truth.mesh.owner[faces])
        expected = truth.fields["U"][cells] * (2.0 if has_values else 1.0)
        np.testing.assert_allclose(side.fields["U"], expected, rtol=1e-4)


@pytest.mark.parametrize("name", ["vtm", "ensight", "ensight ascii", "fluent", "cgns"])
@pytest.mark.parametrize("build", [meshes.triangles, meshes.hexahedra])
def test_every_format_names_the_same_boundaries(tmp_path, name, build):
    truth = meshes.smooth_flow(build(4))
    flow = read(writers.WRITERS[name](tmp_path, truth), nu=truth.nu)
    if name == "cgns":
        flow.boundaries["Duct"] = flow.boundaries.pop("Solid")  # its family
    assert_sides(flow, truth, has_values=name != "cgns")
    if name in ("fluent", "cgns"):
        assert {key: side.kind for key, side in flow.boundaries.items()} == KINDS


@pytest.mark.parametrize("is_legacy", [True, False])
def test_the_patches_of_an_exported_slab_with_very_thin_cells(tmp_path, is_legacy):
    truth = meshes.smooth_flow(meshes.quadrilaterals(4, stretch=1e4))
    solid, folder = writers.slab(truth), tmp_path / "VTK" / ("" if is_legacy else "a_7")
    sides = writers.sides(truth.mesh)  # A slab's first faces are the edges of its 2D mesh.
    lids = np.arange(len(truth.mesh.owner), len(solid.mesh.owner))
    for name, faces in {"Aback": lids, **sides}.items():
        file = folder / (f"{name}/{name}_7.vtk" if is_legacy else f"boundary/{name}.vtp")
        file.parent.mkdir(parents=True, exist_ok=True)
        writers.patch(solid, faces).save(file)
    writers.vtk_file(folder / ("a_7.vtk" if is_legacy else "internal.vtu"), solid)
    flow = read(tmp_path, nu=1.0)
    assert flow.boundaries.keys() == sides.keys()
    assert_sides(flow, truth)
    assert len(source_files(tmp_path)) == 5


def test_point_data_give_the_values_on_unnamed_faces():
    grid = pyvista.ImageData(dimensions=(5, 5, 1))
    grid["U"] = grid.points * [1.0, -1.0, 0.0]
    for side in read(grid).boundaries.values():
        np.testing.assert_allclose(side.fields["U"], side.centers * [1.0, -1.0])
