"""Draws the README's picture from two bundled flows: python examples/picture.py OUT.png"""

import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np

import flowtell
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from flowtell.reporting.canvas import drawing, png
from flowtell.reporting.views import Scene

RAW = Path(__file__).parents[1] / "data" / "01_raw"


def main(out: Path) -> None:
    wing = prepare(flowtell.read(next(iter(sorted(RAW.glob("airdef/cases/*_u+2_l-2_c0.flow"))))))
    nose = prepare(flowtell.read(RAW / "nosepat/cases/p1_healthy.flow"))
    with drawing(2.7) as figure:
        left, middle, right = figure.subplots(1, 3)
        view, speed = Scene(wing.flow.mesh).near(), np.linalg.norm(wing.flow.fields["U"], axis=1)
        view.draw(left, mpl.colormaps["viridis"](speed[view.cells] / np.quantile(speed, 0.98)))
        left.set_title("A solved flow: is this airfoil damaged?")
        panels = {
            middle: (wing, "Its regions, by the balance of terms"),
            right: (nose, "The same in a synthetic nose"),
        }
        for axes, (sample, title) in panels.items():
            clusters = ReferenceClusters.fit(sample, FeatureSettings())
            labels = clusters.on_reference(sample, ())["cluster"].labels
            view = Scene(sample.flow.mesh).main()
            view.draw(axes, mpl.colormaps["tab10"](labels[view.cells]), sample.flow.dim == 2)
            axes.set_title(title)
        for axes in (left, middle):
            axes.set_axis_off()
        out.write_bytes(png(figure))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
