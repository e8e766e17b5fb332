"""Lobes: sheets where anatomy expects the fissures, moved to the fissures that the CT shows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.anatomy.fissures import CLUTTER, Fissure, follow
from lungscreen.anatomy.sides import LEFT, RIGHT, SIDE_NAMES, VOXEL_MM, split_sides
from lungscreen.imaging.morphology import dilate, erode, spread
from lungscreen.imaging.resampling import LEVELS_PER_HU, resample_labels, resample_windowed
from lungscreen.imaging.volume import Image, Volume, bounding_box
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import sigmoid
from lungscreen.inference.heat_maps import Network, predict_heat_map
from lungscreen.records import Lobe, Location, Side

LOBES: tuple[Lobe, ...] = get_args(Lobe)
RUL, RML, RLL, LUL, LLL = range(1, 6)

# The oblique fissures are the means of those in three LIDC scans; the rest is textbook anatomy. They are given in
# units of the lung's own spread, so that a deep chest gets a flatter one: a slope along x, y and z, then how the sheet
# twists from side to side and how it sags along its length. Shares are of each lung's volume.
OBLIQUE_SHAPES = {RIGHT: (-0.13, -0.61, 0.78, -0.06, 0.07), LEFT: (-0.02, -0.77, 0.63, 0.09, 0.02)}
HORIZONTAL_NORMAL = np.array([0.0, -0.05, 1.0])
HORIZONTAL_BEND = np.array([3.0, 0, 0, 0, 0, -12.0])  # an arch from front to back, so that it meets the oblique fissure
LOWER_LOBE_SHARE = {RIGHT: 0.44, LEFT: 0.49}
MIDDLE_LOBE_SHARE = 0.17
MIDDLE_LOBE_DEPTH = 0.7  # the share of the right lung, from the front, that it can reach into
HILUM_HEIGHT = 0.5  # the share of the left lung's volume that lies below its hilum
SEEN = 0.45  # the evidence from which the CT counts as showing a fissure
SEEN_DOUBT_MM = 4.0
UNSEEN_DOUBT_MM = 12.0
VESSEL_HU = 200  # above the lung's median
MIN_VESSEL_SHARE = 0.002
CLEAR_OF_PLEURA = 3  # voxels
CLEAR_OF_OBLIQUE_MM = 6.0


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


def _expected_horizontal(in_front: np.ndarray) -> Fissure:
    share = MIDDLE_LOBE_SHARE / (1 - LOWER_LOBE_SHARE[RIGHT])
    return replace(Fissure.through(in_front, HORIZONTAL_NORMAL, share), bend=HORIZONTAL_BEND)


def _expected_fissures(side: int, points: np.ndarray) -> list[Fissure]:
    oblique = _expected_oblique(side, points)
    in_front = points[oblique.height(points) >= 0]
    return [oblique, _expected_horizontal(in_front)] if side == RIGHT and len(in_front) else [oblique]


def _horizontal(oblique: Fissure, points: np.ndarray, evidence: Image) -> list[Fissure]:
    """It ends at the oblique fissure, whose own evidence must not draw it."""
    in_front = points[oblique.height(points) >= 0]
    if not len(in_front):
        return []
    likely = np.argwhere(evidence.values > CLUTTER)
    places = evidence.grid.to_mm(likely)
    is_anterior = places[:, 1] < np.quantile(points[:, 1], MIDDLE_LOBE_DEPTH)
    kept = likely[is_anterior & (oblique.height(places) > CLEAR_OF_OBLIQUE_MM)]
    values = np.zeros_like(evidence.values)
    values[*kept.T] = evidence.values[*kept.T]
    return [follow(_expected_horizontal(in_front), in_front, Image(values, evidence.grid))]


def _labels(side: int, fissures: list[Fissure], points: np.ndarray, doubt: tuple[int, int] = (0, 0)) -> np.ndarray:
    """`doubt` moves the oblique and the horizontal fissure to one end of their uncertainty."""

    def above(fissure: Fissure, direction: int) -> np.ndarray:
        margin = np.where(fissure.evidence(points) >= SEEN, SEEN_DOUBT_MM, UNSEEN_DOUBT_MM) if direction else 0.0
        return fissure.height(points) >= direction * margin

    in_front, *above_middle = map(above, fissures, doubt)
    if side == LEFT:
        return np.where(in_front, LUL, LLL)
    return np.where(in_front, np.where(above_middle[0], RUL, RML) if above_middle else RUL, RLL)


class Lobes:
    """Each lung's fissures are sought when they are first needed."""

    def __init__(self, sides: Image, windowed: Image, network: Network) -> None:
        self.sides = sides
        self._windowed = windowed
        self._network = network
        self._fissures: dict[int, list[Fissure]] = {}
        members = {side: np.argwhere(sides.values == side) for side in SIDE_NAMES}
        self.points = {side: sides.grid.to_mm(voxels) for side, voxels in members.items() if len(voxels)}
        self._hilum_z = np.quantile(self.points[LEFT][:, 2], HILUM_HEIGHT) if LEFT in self.points else 0.0

    @classmethod
    def of(cls, sides: Image, windowed: Image, backend: Backend) -> "Lobes":
        return cls(sides, windowed, partial(backend.infer, "fissures"))

    def _sample(self, side: int, count: int) -> np.ndarray:
        return self.points[side][:: max(len(self.points[side]) // count, 1)]

    def fissures(self, side: int) -> list[Fissure]:
        """The oblique one, and on the right the horizontal one too."""
        if side not in self._fissures:
            points = self._sample(side, 20_000)
            evidence = self._evidence(side)
            oblique = follow(_expected_oblique(side, points), points, evidence)
            self._fissures[side] = [oblique, *(_horizontal(oblique, points, evidence) if side == RIGHT else ())]
        return self._fissures[side]

    def _evidence(self, side: int) -> Image:
        """Clear of the pleura, which looks like a fissure. The root lets a long, faint sheet beat a short one."""
        lung = self.sides.values == side
        interior = Image(erode(np.pad(lung, 1), CLEAR_OF_PLEURA)[1:-1, 1:-1, 1:-1], self.sides.grid)
        windowed = self._windowed.cropped(self._windowed.grid.box_of(self.sides.grid.cropped(bounding_box(lung))))
        inside = resample_labels(windowed, self.sides.grid)[interior.values]
        # To the network, lung without vessels is one wide gap between vessel trees. A drawing shows no fissure.
        has_vessels = inside.size and np.mean(inside > np.median(inside) + VESSEL_HU * LEVELS_PER_HU) > MIN_VESSEL_SHARE
        heat_map = predict_heat_map(windowed, Image(interior.values & bool(has_vessels), interior.grid), self._network)
        return Image(np.sqrt(sigmoid(heat_map.values)), heat_map.grid)

    def labels_at(self, side: int, points: np.ndarray, seek: bool = True) -> np.ndarray:
        """Without `seek`, fissures that have not yet been sought are taken to lie where anatomy expects them."""
        if seek or side in self._fissures:
            return _labels(side, self.fissures(side), points)
        return _labels(side, _expected_fissures(side, self._sample(side, 5000)), points)

    def label_map(self) -> Image:
        labels = np.zeros(self.sides.grid.shape, np.uint8)
        for side in self.points:
            labels[self.sides.values == side] = self.labels_at(side, self.points[side])
        return Image(labels, self.sides.grid)

    def nearest_side(self, point_mm: ArrayLike) -> tuple[int, float]:
        """The nearer lung, and how far away it is in mm."""
        grid = self.sides.grid
        if grid.contains(point_mm) and (side := int(self.sides.values[grid.nearest_voxel(point_mm)])):
            return side, 0.0
        distances = {side: float(np.square(self.points[side] - point_mm).sum(axis=1).min()) for side in self.points}
        side = min(distances, key=distances.__getitem__)
        return side, distances[side] ** 0.5

    def place(self, point_mm: ArrayLike) -> Place:
        side = self.nearest_side(point_mm)[0]
        point = np.array([point_mm], float)
        doubts = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
        lobe, *others = dict.fromkeys(
            LOBES[_labels(side, self.fissures(side), point, doubt)[0] - 1] for doubt in doubts
        )
        location: Location = "lingula" if lobe == "LUL" and point[0, 2] < self._hilum_z else lobe
        return Place(SIDE_NAMES[side], lobe, others[0] if others else None, location)


def lobes_of_mask(volume: Volume, mask: np.ndarray, backend: Backend) -> np.ndarray:
    """0 outside the mask of both lungs; 1 to 5 for RUL, RML, RLL, LUL and LLL."""
    labels = np.zeros(mask.shape, np.uint8)
    if not mask.any():
        return labels
    box = bounding_box(mask, margin=2)
    region = Image(mask, volume.grid).cropped(box)
    grid = region.grid.respaced(VOXEL_MM)
    coarse = resample_labels(region, grid)
    coarse[grid.nearest_voxel(region.grid.to_mm(np.unravel_index(region.values.argmax(), region.grid.shape)))] = True
    span = bounding_box(coarse)[2]
    # Two lungs straddle the body's centre; with only one, the scan's centre is the better guess.
    has_both = (span.stop - span.start) * VOXEL_MM > 0.45 * volume.grid.extent_mm[0] or span.stop - span.start > 90
    center = (span.start + span.stop - 1) / 2 if has_both else grid.to_index(volume.grid.center_mm)[2]
    windowed = resample_windowed(volume, region.grid.respaced(1.0))
    lobes = Lobes.of(Image(split_sides(coarse, center), grid), windowed, backend).label_map()
    everywhere = spread(spread(lobes.values, dilate(coarse, 2)), np.ones_like(coarse))
    labels[box] = resample_labels(Image(everywhere, grid), region.grid) * region.values
    return labels
