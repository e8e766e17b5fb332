"""Lobes: sheets where anatomy expects the fissures, moved to the fissures that the CT shows."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.anatomy.fissures import Fissure, follow
from lungscreen.anatomy.lungs import LEFT, RIGHT, VOXEL_MM, split_sides
from lungscreen.anatomy.morphology import dilate, erode, spread
from lungscreen.imaging.resampling import resample_grey, resample_labels
from lungscreen.imaging.volume import Patch, Volume, bounding_box
from lungscreen.records import Lobe, Location, Side

LOBES: tuple[Lobe, ...] = get_args(Lobe)
RUL, RML, RLL, LUL, LLL = range(1, 6)

# The oblique fissures are the means of those in three LIDC scans; the rest is textbook anatomy. They are given in
# units of the lung's own spread, so that a deep chest gets a flatter one: a slope along x, y and z, then how the sheet
# twists from side to side and how it sags along its length. Shares are of each lung's volume.
OBLIQUE_SHAPES = {RIGHT: (-0.13, -0.61, 0.78, -0.06, 0.07), LEFT: (-0.02, -0.77, 0.63, 0.09, 0.02)}
HORIZONTAL_NORMAL = np.array([0.0, -0.14, 0.99])
LOWER_LOBE_SHARE = {RIGHT: 0.44, LEFT: 0.49}
MIDDLE_LOBE_SHARE = 0.17
HILUM_HEIGHT = 0.5  # the share of the left lung's volume that lies below its hilum
DOUBT_MM = {True: 4.0, False: 15.0}  # by whether the fissure was seen


@dataclass(frozen=True)
class Place:
    side: Side
    lobe: Lobe
    other_lobe: Lobe | None
    location: Location  # the lobe, with the lingula apart


def _expected_oblique(side: int, points: np.ndarray) -> Fissure:
    *slope, twist, sag = OBLIQUE_SHAPES[side]
    widths = points.std(axis=0) + 1e-3
    standard = (points - points.mean(axis=0)) / widths
    along = (standard[:, 1] + standard[:, 2]) / 2**0.5
    order = np.argsort(standard @ slope + along * (twist * standard[:, 0] + sag * along))
    on_sheet = np.abs(np.linspace(0, 1, len(points)) - LOWER_LOBE_SHARE[side]) < 0.02
    return Fissure.through(points, slope / widths, LOWER_LOBE_SHARE[side]).bent_to(points[order[on_sheet]])


class Lobes:
    def __init__(self, sides: Patch, grey: Patch) -> None:
        self.sides = sides
        self.points = {side: sides.grid.to_mm(np.argwhere(sides.values == side)) for side in (RIGHT, LEFT)}
        self.oblique: dict[int, Fissure] = {}
        self.horizontal: Fissure | None = None
        for side, all_points in self.points.items():
            if not len(all_points):
                continue
            points = all_points[:: max(len(all_points) // 40_000, 1)]
            interior = erode(np.pad(sides.values == side, 1), 2)[1:-1, 1:-1, 1:-1]
            expected = _expected_oblique(side, points)
            self.oblique[side] = follow(expected, points, grey, Patch(interior.view(np.uint8), sides.grid))
            if side == RIGHT and (above := self.oblique[side].height(points) >= 0).any():
                interior[sides.values == side] &= self.oblique[side].height(all_points) > 6
                share = MIDDLE_LOBE_SHARE / (1 - LOWER_LOBE_SHARE[RIGHT])
                plane = Fissure.through(points[above], HORIZONTAL_NORMAL, share)
                self.horizontal = follow(plane, points[above], grey, Patch(interior.view(np.uint8), sides.grid))
        self._hilum_z = np.quantile(self.points[LEFT][:, 2], HILUM_HEIGHT) if LEFT in self.oblique else 0.0

    def _labels(self, side: int, points: np.ndarray, doubt: tuple[int, int] = (0, 0)) -> np.ndarray:
        """`doubt` moves the oblique and the horizontal fissure to one end of their uncertainty."""

        def above(fissure: Fissure, direction: int) -> np.ndarray:
            return fissure.height(points) >= direction * DOUBT_MM[fissure.seen]

        if side == LEFT:
            return np.where(above(self.oblique[LEFT], doubt[0]), LUL, LLL)
        front = np.where(above(self.horizontal, doubt[1]), RUL, RML) if self.horizontal else RUL
        return np.where(above(self.oblique[RIGHT], doubt[0]), front, RLL)

    def label_map(self) -> Patch:
        labels = np.zeros(self.sides.grid.shape, np.uint8)
        for side in self.oblique:
            labels[self.sides.values == side] = self._labels(side, self.points[side])
        return Patch(labels, self.sides.grid)

    def nearest_side(self, point_mm: ArrayLike) -> tuple[int, float]:
        """The nearer lung, and how far away it is in mm."""
        grid = self.sides.grid
        if grid.contains(point_mm) and (side := int(self.sides.values[grid.nearest_voxel(point_mm)])):
            return side, 0.0
        distances = {side: float(np.square(self.points[side] - point_mm).sum(axis=1).min()) for side in self.oblique}
        side = min(distances, key=distances.__getitem__)
        return side, distances[side] ** 0.5

    def place(self, point_mm: ArrayLike) -> Place:
        side, point = self.nearest_side(point_mm)[0], np.array([point_mm], float)
        doubts = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
        lobe, *others = dict.fromkeys(LOBES[self._labels(side, point, doubt)[0] - 1] for doubt in doubts)
        location: Location = "lingula" if lobe == "LUL" and point[0, 2] < self._hilum_z else lobe
        return Place("right" if side == RIGHT else "left", lobe, others[0] if others else None, location)


def label_lobes(volume: Volume, lungs: ArrayLike) -> np.ndarray:
    """0 outside the lungs; 1 to 5 for RUL, RML, RLL, LUL and LLL."""
    mask = volume.check_mask(lungs)
    labels = np.zeros(mask.shape, np.uint8)
    if not mask.any():
        return labels
    box = bounding_box(mask, margin=2)
    region = Patch(mask, volume.grid).cropped(box)
    grid = region.grid.respaced(VOXEL_MM)
    coarse = resample_labels(region, grid)
    coarse[grid.nearest_voxel(region.grid.to_mm(np.unravel_index(region.values.argmax(), region.grid.shape)))] = True
    span = bounding_box(coarse)[2]
    # Two lungs straddle the body's centre; with only one, the scan's centre is the better guess.
    has_both = (span.stop - span.start) * VOXEL_MM > 0.45 * volume.grid.extent_mm[0] or span.stop - span.start > 90
    center = (span.start + span.stop - 1) / 2 if has_both else grid.to_index(volume.grid.center_mm)[2]
    lobes = Lobes(
        Patch(split_sides(coarse, center), grid), resample_grey(volume, region.grid.respaced(1.0))
    ).label_map()
    everywhere = spread(spread(lobes.values, dilate(coarse, 2)), np.ones_like(coarse))
    labels[box] = resample_labels(Patch(everywhere, grid), region.grid) * region.values
    return labels
