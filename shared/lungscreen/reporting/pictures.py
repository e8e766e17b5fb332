"""Key images, as a radiologist expects them: the patient's right on the left, the head or the front at the top."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image as Bitmap
from PIL import ImageDraw, ImageFont

from lungscreen.imaging.resampling import resample, resample_probability, resample_windowed
from lungscreen.imaging.volume import Grid, Image, as_point, bounding_box
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.nodules.painting import painted
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule

PIXELS = 240
GAP = 4
LUNG_WINDOW_HU = (-1350, 150)
OUTLINE, LONG_AXIS, SHORT_AXIS, LABEL = (255, 205, 40), (230, 40, 40), (0, 140, 255), (255, 255, 255)
# Each plane: the LPS axis that it is normal to, and the letters for its left and top edges.
PLANES = {"Axial": (2, "R", "A"), "Coronal": (1, "R", "H"), "Sagittal": (0, "A", "H")}


def _png(image: Bitmap.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


def _write(draw: ImageDraw.ImageDraw, at: tuple[float, float], text: str, anchor: str, size: int = 14) -> None:
    draw.text(at, text, LABEL, ImageFont.load_default(size), anchor, stroke_width=1, stroke_fill=(0, 0, 0))


def _plane(nodule: Nodule, view: NoduleView, name: str) -> Bitmap.Image:
    normal, left, top = PLANES[name]
    pixel_mm = max(44.0, 1.7 * nodule.long_mm) / PIXELS
    origin, counts = np.array(nodule.center_mm) - (PIXELS - 1) / 2 * pixel_mm, [PIXELS] * 3
    origin[normal], counts[normal] = nodule.long_axis_mm[0][2] if name == "Axial" else nodule.center_mm[normal], 1
    grid = Grid(tuple(counts[::-1]), as_point(pixel_mm), as_point(origin))
    hu = resample(Image(view.surroundings.hu, view.surroundings.grid), grid).squeeze()
    inside = resample_probability(view.outline, grid).squeeze() >= 0.5
    rgb = np.repeat(np.interp(hu, LUNG_WINDOW_HU, (0, 255)).astype(np.uint8)[..., None], 3, axis=2)
    beside = np.logical_or.reduce([np.roll(inside, step, axis) for step in (-1, 1) for axis in (0, 1)])
    rgb[beside != inside] = OUTLINE
    image = Bitmap.fromarray(rgb if name == "Axial" else rgb[::-1])

    draw = ImageDraw.Draw(image)
    if name == "Axial":
        for ends, colour in ((nodule.long_axis_mm, LONG_AXIS), (nodule.short_axis_mm, SHORT_AXIS)):
            draw.line(grid.to_index(ends)[:, :0:-1].ravel().tolist(), colour, 2)
    _write(draw, (5, 4), name, "lt")
    _write(draw, (5, PIXELS / 2), left, "lm", 12)
    _write(draw, (PIXELS / 2, 4), top, "mt", 12)
    draw.line([(PIXELS - 8 - 10 / pixel_mm, PIXELS - 7), (PIXELS - 8, PIXELS - 7)], LABEL, 2)
    _write(draw, (PIXELS - 8, PIXELS - 11), "10 mm", "rb", 12)
    return image


def key_images(nodule: Nodule, view: NoduleView) -> bytes:
    """Three planes side by side, with the outline; the axial one is the slice where the axes were measured."""
    strip = Bitmap.new("RGB", (3 * PIXELS + 2 * GAP, PIXELS), LABEL)
    for index, name in enumerate(PLANES):
        strip.paste(_plane(nodule, view, name), (index * (PIXELS + GAP), 0))
    return _png(strip)


def captioned(picture: Bitmap.Image, *lines: str) -> Bitmap.Image:
    page = Bitmap.new("RGB", (picture.width, picture.height + 20 * len(lines) + 2 * GAP))
    page.paste(picture)
    for index, line in enumerate(lines):
        _write(ImageDraw.Draw(page), (GAP, picture.height + GAP + 20 * index), line, "la")
    return page


def overview(region: Region, nodules: Sequence[Nodule]) -> bytes:
    """The lungs from the front, with each nodule's number."""
    lungs = region.sides.cropped(bounding_box(region.sides.values > 0, margin=4))
    inside = lungs.values > 0
    density = (np.minimum(resample_windowed(region.volume, lungs.grid).values, 150) * inside).sum(
        axis=1, dtype=np.float32
    )
    depth = inside.sum(axis=1)
    shade = np.clip(density / (depth + 6) * 2.2 + 0.35 * depth, 0, 255)
    scale = 2 * PIXELS / max(shade.shape)
    size = round(shade.shape[1] * scale), round(shade.shape[0] * scale)
    image = Bitmap.fromarray(shade[::-1].astype(np.uint8)).resize(size, Bitmap.Resampling.BICUBIC).convert("RGB")
    draw = ImageDraw.Draw(image)
    for nodule in nodules:
        z, _, x = (lungs.grid.to_index(nodule.center_mm) + 0.5) * scale
        y, radius = size[1] - z, max(nodule.mean_mm / 2 / lungs.grid.spacing_mm[0] * scale, 5) + 3
        draw.circle((x, y), radius, outline=OUTLINE, width=3)
        _write(draw, (x + radius + 3, y), str(nodule.number), "lm", 28)
    _write(draw, (8, 8), "R", "lt", 26)
    _write(draw, (size[0] - 8, 8), "L", "rt", 26)
    return _png(image)


def draw_pictures(nodules: Sequence[Nodule], imagery: Imagery) -> dict[str, bytes]:
    """PNG files by name."""
    strips = {
        f"nodule-{nodule.number}.png": key_images(nodule, painted(imagery.views[nodule.number], nodule.strokes))
        for nodule in nodules
    }
    return {"overview.png": overview(imagery.region, nodules), **strips}
