"""One plane through a nodule, as a radiologist expects it: the patient's right on the left, head or front on top."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import font_source_sans_pro
import numpy as np
from PIL import Image as Bitmap
from PIL import ImageDraw, ImageFont

from lungscreen.imaging.resampling import resample, resample_probability
from lungscreen.imaging.volume import Grid, Image, Volume, as_point
from lungscreen.records import Point

Colour = tuple[int, int, int]
PIXELS = 240
GAP = 4
LUNG_WINDOW_HU = (-1350, 150)
SOFT_TISSUE_WINDOW_HU = (-160, 240)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)


@dataclass(frozen=True)
class Plane:
    name: str
    normal: int  # among x, y and z
    left: str
    top: str


AXIAL = Plane("Axial", 2, "R", "A")
CORONAL = Plane("Coronal", 1, "R", "H")
SAGITTAL = Plane("Sagittal", 0, "A", "H")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_source_sans_pro.font_files_ttf["SourceSansProSemibold"], size)


def write(picture: Bitmap.Image, at: tuple[float, float], text: str, anchor: str, size: int) -> None:
    """On black, as the chest wall is white."""
    draw = ImageDraw.Draw(picture)
    left, top, right, bottom = draw.textbbox(at, text, _font(size), anchor)
    draw.rectangle((left - 2, top - 2, right + 1, bottom + 1), BLACK)
    draw.text(at, text, WHITE, _font(size), anchor)


def png(picture: Bitmap.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


class Tile:
    def __init__(
        self,
        volume: Volume,
        plane: Plane,
        center_mm: Point,
        field_mm: float,
        window_hu: tuple[int, int] = LUNG_WINDOW_HU,
    ) -> None:
        self._plane = plane
        self._pixel_mm = field_mm / PIXELS
        origin = np.array(center_mm) - (PIXELS - 1) / 2 * self._pixel_mm
        origin[plane.normal] = center_mm[plane.normal]
        counts = [1 if axis == plane.normal else PIXELS for axis in (2, 1, 0)]
        self._grid = Grid(tuple(counts), as_point(self._pixel_mm), as_point(origin))
        hu = self._upright(resample(Image(volume.hu, volume.grid), self._grid))
        self._picture = Bitmap.fromarray(np.interp(hu, window_hu, (0, 255)).astype(np.uint8)).convert("RGB")

    def _upright(self, values: np.ndarray) -> np.ndarray:
        return values.squeeze() if self._plane is AXIAL else values.squeeze()[::-1]

    def trace(self, outline: Image, colour: Colour) -> None:
        """Just outside it, so as to hide none of it."""
        inside = self._upright(resample_probability(outline, self._grid)) >= 0.5
        beside = np.logical_or.reduce([np.roll(inside, step, axis) for step in (-1, 1) for axis in (0, 1)])
        self._picture.paste(colour, mask=Bitmap.fromarray(beside != inside))

    def rule(self, ends_mm: tuple[Point, Point], colour: Colour) -> None:
        """Only in the axial plane."""
        ImageDraw.Draw(self._picture).line(self._grid.to_index(ends_mm)[:, :0:-1].ravel().tolist(), colour, 2)

    def labelled(self, title: str = "", caption: str = "") -> Bitmap.Image:
        picture = self._picture
        write(picture, (2, 2), title or self._plane.name, "lt", 18)
        if caption:
            write(picture, (2, PIXELS - 6), caption, "ls", 18)
        write(picture, (2, PIXELS / 2), self._plane.left, "lm", 14)
        write(picture, (PIXELS - 2, 2), f"{self._plane.top}↑", "rt", 14)
        bar_end = PIXELS - 2
        bar = (bar_end - 10 / self._pixel_mm - 1, PIXELS - 6, bar_end, PIXELS - 2)
        ImageDraw.Draw(picture).rectangle(bar, WHITE, BLACK)
        write(picture, (bar_end, PIXELS - 8), "10 mm", "rb", 13)
        return picture


def side_by_side(tiles: Sequence[Bitmap.Image]) -> bytes:
    strip = Bitmap.new("RGB", (len(tiles) * (PIXELS + GAP) - GAP, PIXELS), WHITE)
    for index, tile in enumerate(tiles):
        strip.paste(tile, (index * (PIXELS + GAP), 0))
    return png(strip)
