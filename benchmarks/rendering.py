"""`python -m benchmarks.rendering`: a 3D wall coloured by pressure, beside Matplotlib and VTK.

All three make a picture of one size, with a colour bar. The peers are given the wall ready made.
VTK needs OpenGL, so it is also tried as on a node without it.
"""

import io
import os
import subprocess
import sys
import time

import numpy as np
import pyvista
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from benchmarks import flows
from flowtell.io.export import to_pyvista
from flowtell.reporting.drawing.scene import Scene

# With no display, and no driver for EGL to load.
BARE = {"DISPLAY": "", "__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull}
SPHERE = (
    "import pyvista as p; w = p.Plotter(off_screen=True); w.add_mesh(p.Sphere()); w.screenshot()"
)
SIZE = (1080, 780)


def ours(flow):
    pressure = flow.fields["p"]
    Scene(flow).front.field("p", pressure, "coolwarm", (pressure.min(), pressure.max()))


def matplotlibs(wall):
    order = np.argsort(wall.cell_centers().points[:, 1])
    faces, points = wall.irregular_faces, np.array(wall.points[:, ::2])
    outlines = [points[faces[i]] for i in order]
    figure = Figure(np.divide(SIZE, 100), dpi=100)
    axes = figure.subplots()
    painted = PolyCollection(outlines, array=wall["p"][order], cmap="coolwarm", antialiaseds=False)
    figure.colorbar(axes.add_collection(painted))
    axes.autoscale_view()
    figure.savefig(io.BytesIO(), format="png")


def vtks(wall):
    plotter = pyvista.Plotter(off_screen=True, window_size=list(SIZE))
    plotter.add_mesh(wall, scalars="p", cmap="coolwarm")
    plotter.screenshot()
    plotter.close()


def seconds(work, given):
    """The second time, once its libraries have started."""
    work(given)
    start = time.process_time()
    work(given)
    return f"{time.process_time() - start:.2f}"


if __name__ == "__main__":
    print("| Wall faces | flowtell (s) | Matplotlib (s) | VTK (s) |\n|--:|--:|--:|--:|")
    for flow in (flows.solved("nosepat"), flows.nose(200_000)):
        grid = to_pyvista(flow.mesh)
        grid["p"] = flow.fields["p"]
        wall = grid.extract_surface(algorithm=None)
        times = seconds(ours, flow), seconds(matplotlibs, wall), seconds(vtks, wall)
        print(f"| {wall.n_cells:,} | {' | '.join(times)} |")
    bare = subprocess.run(
        [sys.executable, "-c", SPHERE], env=os.environ | BARE, capture_output=True
    )
    print(f"Without OpenGL, VTK's process ends with status {bare.returncode}.")
