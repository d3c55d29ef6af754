from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from flowtell.flow.boundaries import NamedFaces
from flowtell.reporting.drawing.figure import Figure
from flowtell.reporting.drawing.polygons import Polygons
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.drawing.view import PIXELS
from flowtell.reporting.flow_figures import field_figures
from tests import meshes


def tunnel():
    """A block of 3 x 2 x 2 cells on the ground, in a box of 20 cells a side."""
    points, corners = meshes.lattice(20, 3)
    x, y, z = points[corners].mean(axis=1).T
    block = (abs(x - 0.325) < 0.075) & (abs(y - 0.5) < 0.05) & (z < 0.1)
    mesh = meshes.from_corners(points, corners[~block])
    x, y, z = mesh.face_centers[mesh.boundary].T
    ends = {"inlet": x < 1e-9, "outlet": x > 1 - 1e-9}
    ends["symmetry"] = (abs(y - 0.5) > 0.5 - 1e-9) | (z > 1 - 1e-9)
    ends["wall"] = ~np.any([*ends.values()], axis=0)
    named = {kind: NamedFaces(mesh.boundary[chosen], kind) for kind, chosen in ends.items()}
    flow = meshes.smooth_flow(mesh)
    fields = flow.fields | {"U": np.tile([1.0, 0, 0], (mesh.n_cells, 1))}
    return replace(flow, fields=fields, named_boundaries=named)


@pytest.mark.parametrize("build", meshes.BUILDERS_3D)
@pytest.mark.parametrize("height", [0.37, 0.5])
def test_a_slice_tiles_its_plane(build, height):
    cut = Polygons.of_slice(build(), np.eye(3)[2], height, np.eye(3)[:2])
    outlines = (corners.T for corners in np.split(cut.corners, cut.offsets[1:-1]))
    assert sum(x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in outlines) / 2 == pytest.approx(1)


@pytest.mark.parametrize("build", [meshes.triangles, meshes.polygons])
def test_each_cell_is_drawn_where_the_axes_say(build):
    scene = Scene(meshes.smooth_flow(mesh := build()))
    ((view, places),) = scene.showing(np.vstack([mesh.centers, [0.5, 0]]))
    columns, rows = (PIXELS * places[:-1]).astype(int).T
    assert np.array_equal(view.cells[rows, columns], np.arange(mesh.n_cells))
    ticks = {text.text: text.x for text in view.frame.texts if text.anchor == "middle"}
    assert ticks["0.5"] == pytest.approx(places[-1, 0], abs=0.1)


def test_a_body_on_the_ground_is_shown_without_its_tunnel():
    scene = Scene(flow := tunnel())
    assert len(scene.subject.faces) == 3 * 2 + 2 * (3 * 2 + 2 * 2)
    side, top = scene.slices
    assert 0.45 < float(side.frame.caption.removeprefix("Slice at y = ").removesuffix(" m")) < 0.55
    assert top.frame.caption.startswith("Slice at z = 0.0")
    assert {"x (m)", "z (m)"} <= {text.text for text in side.frame.texts}
    x = side.seen(flow.centers[:, 0])
    assert 0.15 < x.min() < 0.25 < 0.45 < x.max() < 0.6
    assert (side.cells < 0).mean() > 0.1


@pytest.mark.parametrize("way", [1, -1])
def test_the_arrow_points_with_the_stream(way):
    flow = meshes.cylinder_flow()
    frame = Scene(replace(flow, fields=flow.fields | {"U": way * flow.fields["U"]})).main.frame
    (arrow,) = (shape for shape in frame.shapes if shape.fill)
    x = arrow.points[::2]
    assert way * (x[3] - x[0]) > 20


def test_a_small_range_of_values_fills_its_colour_bar():
    view = Scene(meshes.smooth_flow(mesh := meshes.triangles())).main
    figure = view.field("", np.zeros(mesh.n_cells), "OrRd", (0, 0.04), percent=True)
    assert next(text.y for text in figure.texts if text.text == "4%") == 0


@pytest.mark.parametrize("build", [*meshes.BUILDERS, lambda: meshes.hexahedra(1)])
def test_a_fluid_at_rest_is_drawn(build):
    mesh = build()
    flow = meshes.smooth_flow(mesh)
    still = replace(flow, fields={name: 0 * values for name, values in flow.fields.items()})
    titles = {figure.title for figure in field_figures(Scene(still))}
    assert titles == {"Speed (m/s)", "Kinematic pressure (m²/s²)"}


def test_the_numbers_of_one_place_do_not_hide_each_other():
    figure = Figure("", (200, 100))
    for number in "123":
        figure.badge(np.array([100.0, 5.0]), number)
    places = np.array([(text.x, text.y) for text in figure.texts])
    assert pdist(places).min() >= 19
    assert (places > 8).all()
