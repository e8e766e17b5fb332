"""From a detector's places to nodules: each is outlined, and the outlines merge the doubles."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungscreen.imaging.resampling import pool
from lungscreen.imaging.volume import Image, Point, Volume, as_point
from lungscreen.inference.backend import Backend
from lungscreen.nodules.detection import TINY_MM, Detection, SearchField
from lungscreen.nodules.masses import MASS_POOLING, MIN_MASS_MM, outline_mass
from lungscreen.nodules.measuring import measure_as_readers_do
from lungscreen.nodules.outlining import FIRST_VOXEL_MM, centroid, contains, outline_nodule
from lungscreen.nodules.verifying import score_of, verify

DEFAULT_MIN_SCORE = 0.5
NEAR_MISS_SCORE = 0.1
SECOND_LOOK_SCORE = 0.01
MIN_LONG_MM = 3.0
SAME_PLACE_MM = 4.0
SECOND_LOOK_MASS_MM = 24.0  # at so low a score, coarse voxels would show smaller nodules that have gone


@dataclass(frozen=True, eq=False)
class Found:
    center_mm: Point
    score: float
    outline: Image | None = None  # None for a near miss
    long_mm: float = 0.0
    mean_mm: float = 0.0


def _found(outline: Image, score: float, backend: Backend) -> Found:
    axes = measure_as_readers_do(outline, backend.calibration("outliner"))
    return Found(as_point(centroid(outline)), score, outline, axes.long_mm, axes.mean_mm)


def look_again(volume: Volume, windowed: Image, point_mm: np.ndarray, size_mm: float, backend: Backend) -> Found | None:
    """The nodule at a place where another scan shows one, if there is even a faint sign of it."""
    views = [(windowed, FIRST_VOXEL_MM)]
    if size_mm >= SECOND_LOOK_MASS_MM:
        views.append((pool(windowed, MASS_POOLING), MASS_POOLING))
    for view, voxel_mm in views:
        score = float(score_of(verify(view, point_mm[None], backend, -np.inf)[1], backend).max())
        if score >= SECOND_LOOK_SCORE:
            found = _found(outline_nodule(volume, point_mm, backend, voxel_mm), score, backend)
            if math.dist(found.center_mm, point_mm) <= SAME_PLACE_MM + max(size_mm, found.long_mm) / 4:
                return found
    return None


def _covers(found: Found, point_mm: Point) -> bool:
    is_close = math.dist(found.center_mm, point_mm) < SAME_PLACE_MM
    return is_close or bool(found.outline and contains(found.outline, point_mm))


def merged(candidates: Iterable[Found]) -> list[Found]:
    """Each nodule once, with its largest outline and its best score. Best first."""
    kept: list[Found] = []
    for found in sorted(candidates, key=lambda found: (-found.long_mm, -found.score)):
        same = (i for i, other in enumerate(kept) if _covers(other, found.center_mm) or _covers(found, other.center_mm))
        if (index := next(same, None)) is None:
            kept.append(found)
        elif found.score > kept[index].score:
            kept[index] = replace(kept[index], score=found.score)
    return sorted(kept, key=lambda found: -found.score)


def _outlined(field: SearchField, detections: Iterable[Detection], backend: Backend) -> list[Found]:
    """Masses come first, so that a knob on one only adds its score."""
    found: list[Found] = []
    for detection in sorted(detections, key=lambda each: (each.extent is None, not each.size_mm, -each.score)):
        if any(other.outline and _covers(other, detection.center_mm) for other in found):
            found.append(Found(detection.center_mm, detection.score))
        elif detection.size_mm:
            mass = _found(outline_mass(field, detection, backend), detection.score, backend)
            found += [mass] if mass.long_mm >= MIN_MASS_MM else []
        else:
            nodule = _found(outline_nodule(field.volume, detection.center_mm, backend), detection.score, backend)
            if nodule.mean_mm < TINY_MM and detection.score_if_tiny is not None:
                nodule = replace(nodule, score=detection.score_if_tiny)
            found += [nodule] if nodule.long_mm >= MIN_LONG_MM else []
    return found


def search(
    field: SearchField, detections: Sequence[Detection], backend: Backend, min_score: float, outline_from: float
) -> list[Found]:
    """Best first. Only those that score `outline_from` come with an outline."""
    likely = [detection for detection in detections if detection.score >= max(outline_from, min_score)]
    found = _outlined(field, likely, backend)
    found = [each if each.score >= outline_from else Found(each.center_mm, each.score) for each in found]
    found += [Found(each.center_mm, each.score) for each in detections if each.score < outline_from]
    return merged(each for each in found if each.score >= min_score)
