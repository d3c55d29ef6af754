"""A view of a mesh, which knows the cell at each pixel and so shows any values at little cost."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from matplotlib import color_sequences, colormaps
from matplotlib.colors import to_hex

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.reporting.drawing.figure import Figure

PIXELS = 2
"""Of a picture, along each pixel of a page."""

_PALETTE = np.array(color_sequences["tab20"])[[*range(0, 20, 2), *range(1, 20, 2)]]
_BLANK, _SHADOW, _OUTLINE = (241, 243, 245), (224, 228, 233), (60, 68, 78)


@dataclass(frozen=True, eq=False)
class View:
    """A picture that lacks only its colours.

    Attributes:
        frame: Its axes, arrows and caption.
        cells: (height, width) the cell that each pixel shows, or -1.
        light: In a 3D picture, how brightly each pixel is lit, from 0 to 1.
        shadow: In a slice, the pixels before or behind which more of a passage lies.
    """

    frame: Figure
    cells: Ints
    light: Floats | None = None
    shadow: Bools | None = None

    def seen(self, values: np.ndarray) -> np.ndarray:
        """A sample of the values that it shows, by their area."""
        cells = self.cells[::3, ::3]
        return values[cells[cells >= 0]]

    def field(
        self,
        title: str,
        values: Floats,
        colours: str,
        limits: tuple[float, float],
        *,
        percent: bool = False,
        meshed: bool = False,
    ) -> Figure:
        """A value for each cell, or NaN, beside a colour bar."""
        low, high = limits
        if high - low <= 1e-5 * abs(low):  # Uniform, but for rounding.
            high = low + (abs(low) or 1)
        shares = ((values - low) / (high - low)).clip(0, 1)
        levels = np.nan_to_num(255 * shares, nan=256).astype(np.int16)
        table = np.vstack([colormaps[colours](np.linspace(0, 1, 256), bytes=True)[:, :3], _BLANK])
        figure = self._figure(title, table, levels, meshed)
        figure.colour_bar(colours, low, high, percent=percent)
        return figure

    def categories(self, title: str, labels: Ints) -> Figure:
        """Each cell in the colour of its label; a negative one has none."""
        levels = np.where(labels < 0, len(_PALETTE), labels % len(_PALETTE))
        return self._figure(title, np.vstack([255 * _PALETTE, _BLANK]), levels, False)

    def place_of(self, chosen: Bools) -> Floats | None:
        """The place on the plot that is most central among some cells, if any of them shows."""
        pixels = np.argwhere(np.append(chosen, False)[self.cells])[:, ::-1]
        if not len(pixels):
            return None
        return pixels[np.abs(pixels - np.median(pixels, axis=0)).sum(axis=1).argmin()] / PIXELS

    def _figure(self, title: str, table: Floats, levels: Ints, meshed: bool) -> Figure:
        table = np.vstack([table, (255, 255, 255)]).astype(np.uint8)
        pixels = table.take(np.append(levels, -1).take(self.cells), axis=0)
        if self.light is not None:
            pixels = (pixels * self.light[..., None]).astype(np.uint8)
        else:
            if self.shadow is not None:
                pixels[self.shadow & (self.cells < 0)] = _SHADOW
            if meshed:
                lines = _edges(self.cells)
                pixels[lines] = 0.75 * pixels[lines]
            pixels[_edges(self.cells >= 0)] = _OUTLINE
        figure = replace(deepcopy(self.frame), title=title)
        figure.picture(pixels, (0, 0, *figure.size))
        return figure


def category_colour(label: int) -> str:
    return to_hex(tuple(_PALETTE[label % len(_PALETTE)]))


def usual_range(*samples: Floats) -> tuple[float, float]:
    """Limits for colours, which a few extreme cells do not stretch."""
    values = np.concatenate(samples)
    low, high = np.quantile(values, [0.003, 0.997]) if len(values) else (0, 1)
    return float(low), float(high)


def _edges(image: np.ndarray) -> Bools:
    edges = np.zeros(image.shape, bool)
    edges[1:] = image[1:] != image[:-1]
    edges[:, 1:] |= image[:, 1:] != image[:, :-1]
    return edges
