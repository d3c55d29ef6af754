"""A figure: pictures, shapes and text at places in pixels, from the top left of its plot.

Matplotlib gives the colours and the ticks, but does not draw. Its fonts lack most scripts, where a
browser has them all, and it takes several times as long (`python -m benchmarks.rendering`).
"""

import base64
import io
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image

from flowtell.base.arrays import Floats

INK, ACCENT, WRONG, GREY = "#1f2933", "#1769aa", "#d1495b", "#aab2bb"
Anchor = Literal["start", "middle", "end"]
# From a place to where its badge may go, the best first.
_WAYS = np.array([(0, 24), (0, -24), (20, 17), (-20, 17), (20, -17), (-20, -17), (0, 45), (0, -45)])


@dataclass(frozen=True)
class Picture:
    """WebP, in base 64, stretched over a box (x, y, width, height)."""

    box: tuple[float, float, float, float]
    data: str


@dataclass(frozen=True)
class Shape:
    """A line through points, x and y in turn; a polygon if it has a fill; or a dot at each."""

    points: list[float]
    stroke: str
    fill: str = ""
    width: float = 1.0
    dots: bool = False

    @property
    def path(self) -> str:
        """In SVG's notation."""
        pairs = (f"{x:g} {y:g}" for x, y in zip(self.points[::2], self.points[1::2], strict=True))
        if self.dots:
            return "".join(f"M{pair}h0" for pair in pairs)
        return "M" + "L".join(pairs) + "Z" * bool(self.fill)


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    anchor: Anchor = "middle"
    colour: str = INK


@dataclass
class Figure:
    """A plot of `size`, with `margins` to its left, top, right and bottom."""

    title: str
    size: tuple[int, int]
    caption: str = ""
    margins: tuple[int, int, int, int] = (12, 12, 12, 12)
    pictures: list[Picture] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The x, y, width and height of the whole."""
        (width, height), (left, top, right, bottom) = self.size, self.margins
        return -left, -top, left + width + right, top + height + bottom

    def picture(self, pixels: np.ndarray, box: tuple[float, float, float, float]) -> None:
        Image.fromarray(pixels).save(file := io.BytesIO(), "webp", quality=85, method=0)
        self.pictures.append(Picture(box, base64.b64encode(file.getvalue()).decode()))

    def line(self, points: ArrayLike, colour: str = INK, width: float = 1.0) -> None:
        self.shapes.append(Shape(_listed(points), colour, "", width))

    def polygon(self, points: ArrayLike, fill: str, stroke: str = "") -> None:
        self.shapes.append(Shape(_listed(points), stroke, fill))

    def dots(self, points: ArrayLike, colour: str, width: float) -> None:
        """Dots that fall on one pixel are drawn once."""
        pixels = np.unique(np.rint(points), axis=0)
        self.shapes.append(Shape(_listed(pixels), colour, "", width, dots=True))

    def text(self, x: float, y: float, text: str, anchor: Anchor = "middle") -> None:
        self.texts.append(Text(round(float(x), 1), round(float(y), 1), text, anchor))

    def badge(self, place: Floats, text: str) -> None:
        """A few characters on a dark disc, which points to a place and leaves it in sight."""
        taken = np.reshape([(t.x, t.y) for t in self.texts if t.colour != INK], (-1, 1, 2))
        spots = place + _WAYS * (1, 1 if place[1] > self.size[1] / 2 else -1)
        room = np.linalg.norm(spots - taken, axis=2).min(axis=0, initial=20)
        inside = ((spots > 8) & (spots < np.subtract(self.size, 8))).all(axis=1)
        self.line([place, place := spots[(room + 20 * inside).argmax()]], width=1.5)
        self.dots([place], "#ffffff", 19)
        self.dots([place], INK, 17)
        x, y = _listed(np.rint(place))
        self.texts.append(Text(x, y, text, colour="#ffffff"))

    def arrow(self, tail: Floats, head: Floats, width: float) -> None:
        """Dark with a light rim, to show on any colour."""
        along = (head - tail) / np.linalg.norm(head - tail)
        across, neck = along[::-1] * (-width, width), head - (4 + 1.5 * width) * along
        side = np.array([tail + across / 2, neck + across / 2, neck + 1.7 * across])
        other = side - np.outer([1, 1, 3.4], across)
        self.polygon([*side, head, *other[::-1]], INK, "#ffffff" * (width > 2))

    def axes(self, window: Floats, labels: tuple[str, str], *, percent: bool = False) -> None:
        """Ticks and labels, for a plot whose lower and upper corners are `window`."""
        width, height = self.size
        self.margins = (52, 24, max(self.margins[2], 16), 38)
        self.line([(0, 0), (0, height), (width, height)], GREY)
        for value in ticks(window[0, 0], window[1, 0], width // 48):
            x = placed([value, 0], window, self.size)[0]
            self.line([(x, height), (x, height + 4)], GREY)
            self.text(x, height + 13, _number(value))
        for value in ticks(window[0, 1], window[1, 1], height // 30):
            y = placed([0, value], window, self.size)[1]
            self.line([(-4, y), (0, y)], GREY)
            self.text(-7, y, _number(value, percent), "end")
        self.text(width / 2, height + 29, labels[0])
        self.text(-48, -15, labels[1], "start")

    def colour_bar(self, colours: str, low: float, high: float, *, percent: bool = False) -> None:
        (width, height), (left, top, _, bottom) = self.size, self.margins
        self.margins = (left, top, 72, bottom)
        bar = colormaps[colours](np.linspace(1, 0, 64)[:, None], bytes=True)[..., :3]
        self.picture(bar, (width + 10, 0, 10, height))
        for value in ticks(low, high, height // 26):
            y = height * (high - value) / (high - low)
            self.line([(width + 20, y), (width + 23, y)])
            self.text(width + 26, y, _number(value, percent), "start")


def placed(points: ArrayLike, window: Floats, size: tuple[int, int]) -> Floats:
    """Points in a window's coordinates, as pixels of a plot of this size."""
    shares = (np.asarray(points, float) - window[0]) / (window[1] - window[0])
    return (shares * (1, -1) + (0, 1)) * size


def ticks(low: float, high: float, count: int) -> Floats:
    """About so many round numbers in a range."""
    found = np.asarray(MaxNLocator(max(count, 2), steps=[1, 2, 5, 10]).tick_values(low, high))
    slack = 1e-9 * (high - low)
    found[np.abs(found) < slack] = 0
    return found[(found >= low - slack) & (found <= high + slack)]


def _number(value: float, percent: bool = False) -> str:
    return f"{100 * value:zg}%" if percent else f"{value:zg}"


def _listed(points: ArrayLike) -> list[float]:
    return np.round(np.asarray(points, float), 1).ravel().tolist()
