"""A picture of emphysema: a coronal plane with its low attenuation in colour, beside each lobe's share."""

import io

import numpy as np
from PIL import Image as Bitmap
from PIL import ImageDraw, ImageFont

from lungscreen.chest_findings.densitometry import LOW_HU, evened
from lungscreen.imaging.resampling import resample, resample_labels
from lungscreen.imaging.volume import Grid, as_point, bounding_box
from lungscreen.nodules.imagery import Region
from lungscreen.records import ChestFinding

HEIGHT = 360
PANEL_WIDTH = 250
BAR_WIDTH = 110
FULL_BAR_PERCENT = 50
PLANE_DEPTH_MM = 12.0  # enough for the smoothing
WINDOW_HU = (-1100, 0)
LOW = (0, 170, 255)
TRACK = (60, 60, 60)
TEXT = (255, 255, 255)


def _coronal(region: Region) -> Bitmap.Image:
    """The plane with the most lung in it, the head at the top."""
    lungs = region.sides.cropped(bounding_box(region.sides.values > 0, margin=4))
    width_mm, _, height_mm = lungs.grid.extent_mm
    center = lungs.grid.center_mm
    center[1] = lungs.grid.to_mm((0, np.count_nonzero(lungs.values, axis=(0, 2)).argmax(), 0))[1]
    slab = Grid((1, 1, 1), (width_mm, PLANE_DEPTH_MM, height_mm), as_point(center))
    grid = slab.respaced((height_mm / HEIGHT, PLANE_DEPTH_MM, height_mm / HEIGHT))
    hu = resample(evened(region.volume, region.volume.grid.box_of(slab)), grid)[::-1, 0]
    rgb = np.repeat(np.interp(hu, WINDOW_HU, (0, 255)).astype(np.uint8)[..., None], 3, axis=2)
    rgb[(hu < LOW_HU) & (resample_labels(lungs, grid)[::-1, 0] > 0)] = LOW
    return Bitmap.fromarray(rgb)


def draw_emphysema(finding: ChestFinding, region: Region) -> bytes:
    """A PNG, for a finding that has a value."""
    plane = _coronal(region)
    picture = Bitmap.new("RGB", (plane.width + PANEL_WIDTH, HEIGHT))
    picture.paste(plane)
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(18)
    draw.text((8, 8), "R", TEXT, font, "lt", stroke_width=2, stroke_fill="black")
    draw.text((plane.width - 8, 8), "L", TEXT, font, "rt", stroke_width=2, stroke_fill="black")

    left = plane.width + 14
    draw.text((left, 40), f"Lung below {LOW_HU} HU", LOW, font, "lm")
    shares = {lobe: density.laa_950 for lobe, density in finding.lobes.items()}
    for row, (name, percent) in enumerate([*shares.items(), ("All", finding.value or 0.0)]):
        y = 90 + 44 * row
        start = left + 48
        draw.text((left, y), name, TEXT, font, "lm")
        draw.rectangle((start, y - 8, start + BAR_WIDTH, y + 8), TRACK)
        if length := round(BAR_WIDTH * min(percent / FULL_BAR_PERCENT, 1)):
            draw.rectangle((start, y - 8, start + length, y + 8), LOW)
        draw.text((picture.width - 8, y), f"{percent:.1f} %", TEXT, font, "rm")
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()
