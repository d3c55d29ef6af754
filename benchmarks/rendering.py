"""`python -m benchmarks.rendering`: a 3D wall coloured by pressure, beside VTK's renderer.

VTK is given the wall ready made. It needs OpenGL, so it is also tried as on a node without it.
"""

import os
import subprocess
import sys
import time

import matplotlib as mpl
import pyvista

from benchmarks import flows
from flowtell.io.export import to_pyvista
from flowtell.reporting.canvas import drawing, png
from flowtell.reporting.views import Scene

# With no display, and no driver for EGL to load.
BARE = {"DISPLAY": "", "__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull}
SPHERE = (
    "import pyvista as p; w = p.Plotter(off_screen=True); w.add_mesh(p.Sphere()); w.screenshot()"
)


def ours(flow):
    view = Scene(flow.mesh).surface()
    colours = mpl.cm.ScalarMappable(cmap="coolwarm").to_rgba(flow.fields["p"][view.cells])
    with drawing(7.0) as figure:
        view.draw(figure.subplots(), colours)
        png(figure)


def vtks(wall, scalars="p"):
    plotter = pyvista.Plotter(off_screen=True, window_size=[1210, 770])
    plotter.add_mesh(wall, scalars=scalars, cmap="coolwarm")
    plotter.screenshot()
    plotter.close()


def seconds(work, given):
    start = time.process_time()
    work(given)
    return f"{time.process_time() - start:.2f}"


if __name__ == "__main__":
    print("| Wall faces | flowtell (s) | VTK (s) |\n|--:|--:|--:|")
    vtks(pyvista.Sphere(), None)  # Its first picture also starts OpenGL.
    for flow in (flows.solved("nosepat"), flows.nose(200_000)):
        grid = to_pyvista(flow.mesh)
        grid["p"] = flow.fields["p"]
        wall = grid.extract_surface(algorithm=None)
        print(f"| {wall.n_cells:,} | {seconds(ours, flow)} | {seconds(vtks, wall)} |")
    bare = subprocess.run(
        [sys.executable, "-c", SPHERE], env=os.environ | BARE, capture_output=True
    )
    print(f"Without OpenGL, VTK's process ends with status {bare.returncode}.")
