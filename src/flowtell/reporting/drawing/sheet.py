"""Figures side by side in one PNG file, for `flowtell inspect`, notebooks and Kedro-Viz."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from flowtell.reporting.drawing.figure import INK, Figure

_WIDTH, _HEADING = 1120, 42
_ZOOM = 2
_ANCHORS = {"start": "lm", "middle": "mm", "end": "rm"}


def png(figures: Iterable[Figure], pages: int = 1) -> bytes:
    """The figures in rows, as so many pages side by side would set them."""
    places, (x, y, right, bottom) = [], (0, 0, 0, 0)
    for figure in figures:
        left, top, width, height = figure.box
        x, y = (0, bottom) if x + width > pages * _WIDTH else (x, y)
        places.append((figure, np.array([x - left, y + _HEADING - top])))
        x, bottom = x + width, max(bottom, y + _HEADING + height + 8)
        right = max(right, x)
    sheet = Image.new("RGB", (_ZOOM * right, _ZOOM * bottom), "white")
    for figure, origin in places:
        _draw(sheet, figure, origin)
    sheet.save(file := io.BytesIO(), "png", compress_level=1)
    return file.getvalue()


def _draw(sheet: Image.Image, figure: Figure, origin: np.ndarray) -> None:
    def pixels(*points: float) -> Any:
        return np.rint(_ZOOM * (np.reshape(points, (-1, 2)) + origin)).astype(int).ravel().tolist()

    pen, plain = ImageDraw.Draw(sheet, "RGBA"), _font("DejaVuSans.ttf", 11)
    for picture in figure.pictures:
        x, y, width, height = picture.box
        image = Image.open(io.BytesIO(base64.b64decode(picture.data)))
        sheet.paste(image.resize((int(_ZOOM * width), int(_ZOOM * height))), pixels(x, y))
    for shape in figure.shapes:
        points, width = pixels(*shape.points), round(_ZOOM * shape.width)
        if shape.dots:
            for center in zip(points[::2], points[1::2], strict=True):
                pen.circle(center, width / 2, shape.stroke)
        elif shape.fill:
            pen.polygon(points, shape.fill, shape.stroke or None)
        else:
            pen.line(points, shape.stroke, width)
    for text in figure.texts:
        pen.text(pixels(text.x, text.y), text.text, text.colour, plain, _ANCHORS[text.anchor])
    left, top = figure.box[:2]
    pen.text(pixels(left + 4, top - 36), figure.title, INK, _font("DejaVuSans-Bold.ttf", 13))
    pen.text(pixels(left + 4, top - 18), figure.caption, INK, plain)


def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(mpl.get_data_path(), "fonts", "ttf", name), _ZOOM * size)
