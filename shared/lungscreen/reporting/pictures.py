"""A report's pictures: each nodule's key images, the lungs from the front, and emphysema."""

from collections.abc import Collection, Sequence

import numpy as np
from PIL import Image as Bitmap
from PIL import ImageDraw

from lungscreen.chest_findings.emphysema import EMPHYSEMA
from lungscreen.chest_findings.picture import draw_emphysema
from lungscreen.chest_findings.reading import finding_of
from lungscreen.follow_up.tracks import comparable_mm3
from lungscreen.guidelines.notes import looks_calcified, may_hold_fat
from lungscreen.imaging.resampling import resample_windowed
from lungscreen.imaging.volume import bounding_box
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.nodules.painting import painted, painted_core
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Comparison, Flag, Measurement, Nodule, Point, Result
from lungscreen.records.nodule import BENIGN_CONTENT
from lungscreen.reporting.prior_images import PriorImages
from lungscreen.reporting.report import Report
from lungscreen.reporting.tiles import (
    AXIAL,
    CORONAL,
    GAP,
    PIXELS,
    SAGITTAL,
    SOFT_TISSUE_WINDOW_HU,
    Plane,
    Tile,
    png,
    side_by_side,
    write,
)

OUTLINE = (255, 205, 40)
CORE = (0, 200, 90)
LONG_AXIS = (230, 40, 40)
SHORT_AXIS = (0, 140, 255)
LEAST_FIELD_MM = 44.0
FIELD_PER_LENGTH = 1.7
MOST_TILES = 4
MOST_NUMBERED = 12  # in the overview; more numbers would hide each other
CAPTION_LINE = 22
ABOUT_CONTENT = {*BENIGN_CONTENT, Flag.CALC_ECCENTRIC, Flag.CONTENT_OVERRULED}


def _field_mm(nodule: Nodule) -> float:
    """Then and now share it, so that a change of size shows as one."""
    longest_mm = max([nodule.long_mm, *(then.long_mm for then in nodule.history[-1:])])
    return max(LEAST_FIELD_MM, FIELD_PER_LENGTH * longest_mm)


def _on_measured_slice(nodule: Nodule) -> Point:
    return nodule.center_mm[0], nodule.center_mm[1], nodule.long_axis_mm[0][2]


def _outlined(nodule: Nodule, view: NoduleView, planes: Sequence[Plane], field_mm: float) -> list[Tile]:
    outline = painted(view, nodule.strokes).outline
    core = painted_core(view, nodule) if nodule.type == "part_solid" and nodule.core_mm else None
    tiles = []
    for plane in planes:
        center_mm = _on_measured_slice(nodule) if plane is AXIAL else nodule.center_mm
        tile = Tile(view.surroundings, plane, center_mm, field_mm)
        tile.trace(outline, OUTLINE)
        if plane is AXIAL:
            tile.rule(nodule.long_axis_mm, LONG_AXIS)
            tile.rule(nodule.short_axis_mm, SHORT_AXIS)
        if core:
            tile.trace(core, CORE)
        tiles.append(tile)
    return tiles


def _content_matters(nodule: Nodule) -> bool:
    is_stated = bool(nodule.measured_flags or ABOUT_CONTENT & set(nodule.flags))
    return is_stated or looks_calcified(nodule) or may_hold_fat(nodule)


def _sizes(nodule: Nodule, then: Measurement | None = None) -> str:
    volume_mm3 = comparable_mm3(then, nodule) if then else nodule.volume_mm3
    return f"{(then or nodule).mean_mm:.1f} mm · {volume_mm3:,} mm³"


def _as_it_was(nodule: Nodule, comparison: Comparison, prior: PriorImages) -> Bitmap.Image | None:
    title = f"Then: {comparison.date}"
    if old := prior.as_listed(nodule):
        [tile] = _outlined(old, prior.views[old.number], [AXIAL], _field_mm(nodule))
        return tile.labelled(title, _sizes(nodule, nodule.history[-1]))
    if nodule.change == "baseline" or prior.lungs is None:
        return None
    place_mm = prior.place_of(nodule, comparison)
    if not prior.lungs.grid.contains(place_mm):
        return None
    caption = _sizes(nodule, nodule.history[-1]) if nodule.history else "The same place"
    return Tile(prior.lungs, AXIAL, place_mm, _field_mm(nodule)).labelled(title, caption)


def key_images(nodule: Nodule, view: NoduleView, then: Bitmap.Image | None = None) -> bytes:
    """The stored view in three planes, with the outlines. The axial one is the slice where the axes were measured."""
    axial, *others = _outlined(nodule, view, (AXIAL, CORONAL, SAGITTAL), _field_mm(nodule))
    tiles = [then, axial.labelled("Now", _sizes(nodule))] if then else [axial.labelled()]
    if _content_matters(nodule):
        soft = Tile(view.surroundings, AXIAL, _on_measured_slice(nodule), _field_mm(nodule), SOFT_TISSUE_WINDOW_HU)
        tiles.append(soft.labelled("Soft tissue"))
    return side_by_side([*tiles, *(tile.labelled() for tile in others)][:MOST_TILES])


def captioned(picture: Bitmap.Image, *lines: str) -> Bitmap.Image:
    page = Bitmap.new("RGB", (picture.width, picture.height + CAPTION_LINE * len(lines) + 2 * GAP))
    page.paste(picture)
    for index, line in enumerate(lines):
        write(page, (GAP, picture.height + GAP + CAPTION_LINE * index), line, "la", 16)
    return page


def overview(region: Region, nodules: Sequence[Nodule], numbered: Collection[int]) -> bytes:
    """The lungs from the front, with a ring for each nodule."""
    lungs = region.sides.cropped(bounding_box(region.sides.values > 0, margin=4))
    inside = lungs.values > 0
    grey = np.minimum(resample_windowed(region.volume, lungs.grid).values, 150)
    density = (grey * inside).sum(axis=1, dtype=np.float32)
    depth = inside.sum(axis=1)
    shade = np.clip(density / (depth + 6) * 2.2 + 0.35 * depth, 0, 255)
    scale = 2 * PIXELS / max(shade.shape)
    size = (round(shade.shape[1] * scale), round(shade.shape[0] * scale))
    picture = Bitmap.fromarray(shade[::-1].astype(np.uint8)).resize(size, Bitmap.Resampling.BICUBIC).convert("RGB")
    for nodule in nodules:
        z, _, x = (lungs.grid.to_index(nodule.center_mm) + 0.5) * scale
        y = picture.height - z
        radius = max(nodule.mean_mm / 2 / lungs.grid.spacing_mm[0] * scale, 5) + 3
        ImageDraw.Draw(picture).circle((x, y), radius, outline=OUTLINE, width=3)
        if nodule.number in numbered:
            write(picture, (x + radius + 3, y), str(nodule.number), "lm", 32)
    write(picture, (8, 8), "R", "lt", 30)
    write(picture, (picture.width - 8, 8), "L", "rt", 30)
    return png(picture)


def draw_pictures(
    result: Result, report: Report, imagery: Imagery, prior: PriorImages | None, of_every_nodule: bool
) -> dict[str, bytes]:
    """PNG files by the names that the report gives them."""
    in_full = {nodule.number for nodule in report.nodules if not nodule.in_table}
    numbered = in_full if len(result.nodules) > MOST_NUMBERED else {nodule.number for nodule in result.nodules}
    pictures = {report.overview: overview(imagery.region, result.nodules, numbered)}
    if report.emphysema_picture:
        pictures[report.emphysema_picture] = draw_emphysema(finding_of(result, EMPHYSEMA), imagery.region)
    names = {nodule.number: nodule.picture for nodule in report.nodules}
    for nodule in result.nodules:
        if of_every_nodule or nodule.number in in_full:
            then = _as_it_was(nodule, result.comparison, prior) if prior and result.comparison else None
            pictures[names[nodule.number]] = key_images(nodule, imagery.views[nodule.number], then)
    return pictures
