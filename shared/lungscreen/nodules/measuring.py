"""Axes and volume of an outline, below voxel size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lungscreen.imaging.volume import Image, Point, as_point
from lungscreen.radiomics.mesh import longest_chord

Segment = tuple[Point, Point]


@dataclass(frozen=True)
class Axes:
    long_mm: float
    short_mm: float
    long_axis: Segment
    short_axis: Segment

    @property
    def mean_mm(self) -> float:
        return (self.long_mm + self.short_mm) / 2


def contour_points(probability: Image) -> np.ndarray:
    """Where the share crosses one half between neighbours in an axial slice, in mm, slice by slice."""
    values = np.pad(probability.values.astype(float), ((0, 0), (1, 1), (1, 1))) - 0.5
    found = []
    for step in np.array([[0, 1, 0], [0, 0, 1]]):
        near = values[:, : values.shape[1] - step[1], : values.shape[2] - step[2]]
        far = values[:, step[1] :, step[2] :]
        crossing = (near >= 0) != (far >= 0)
        along = near[crossing] / (near[crossing] - far[crossing])
        found.append(np.argwhere(crossing) + along[:, None] * step - [0, 1, 1])
    points = np.concatenate(found)
    return probability.grid.to_mm(points[np.argsort(points[:, 0], kind="stable")])


def measure_axes(probability: Image, margins_mm: tuple[float, float] = (0.0, 0.0)) -> Axes:
    """The longest axial chord, and the width at right angles to it in the same slice."""
    points = contour_points(probability)
    length, first, second = longest_chord(points, np.unique(points[:, 2], return_inverse=True)[1])
    along = (points[second] - points[first]) / max(length, 1e-9)
    across = np.array([-along[1], along[0], 0.0])
    offsets = points[points[:, 2] == points[first, 2]] - points[first]
    sideways = offsets @ across
    long_ends = [points[first] - along * margins_mm[0] / 2, points[second] + along * margins_mm[0] / 2]
    waist = points[first] + along * (offsets[[sideways.argmin(), sideways.argmax()]] @ along).mean()
    short_ends = [
        waist + across * (sideways.min() - margins_mm[1] / 2),
        waist + across * (sideways.max() + margins_mm[1] / 2),
    ]
    long_mm = max(float(length + margins_mm[0]), length / 2)
    width = float(np.ptp(sideways))
    long_axis, short_axis = ((as_point(a.round(2)), as_point(b.round(2))) for a, b in (long_ends, short_ends))
    return Axes(long_mm, min(max(width + margins_mm[1], width / 2), long_mm), long_axis, short_axis)


def measure_as_readers_do(outline: Image, calibration: Mapping[str, float]) -> Axes:
    """Readers' calipers take in the spicules that the outliner doubts: the axes of an outer contour, less margins."""
    margins_mm = calibration["reader_long_margin_mm"], calibration["reader_short_margin_mm"]
    return measure_axes(Image(outline.values * (0.5 / calibration["reader_share"]), outline.grid), margins_mm)


def volume_mm3(probability: Image) -> float:
    # Steepened about one half, so that the network's faint halo of doubt adds no volume.
    return float(np.clip(1.25 * probability.values - 0.125, 0, 1).sum() * probability.grid.voxel_mm3)
