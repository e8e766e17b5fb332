"""Finding nodules: a light network proposes places, a heavier one scores them, and outlines merge the doubles."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.anatomy.morphology import dilate
from lungscreen.errors import RefusedError
from lungscreen.imaging.resampling import pool, resample, resample_grey
from lungscreen.imaging.volume import Grid, Patch, Point, Volume, as_point
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import infer_flipped, sigmoid
from lungscreen.inference.signatures import VERIFIER_CROP
from lungscreen.nodules.heat import heat_map, peaks
from lungscreen.nodules.measuring import measure_as_readers_do
from lungscreen.nodules.outlining import FIRST_VOXEL_MM, centroid, contains, outline_nodule

DEFAULT_MIN_SCORE = 0.5
NEAR_MISS_SCORE = 0.1
SECOND_LOOK_SCORE = 0.01
PROPOSAL_LOGIT = -1.3
MAX_PROPOSALS = 1500
MIN_LONG_MM = 3.0
# Most findings that no reader marked are faint specks, so one this small needs three times the odds.
TINY_MM, TINY_ODDS = 5.0, 1 / 3
# A large, irregular nodule spreads its heat thin, and is the worst kind to miss: its odds rise with its volume.
LARGE_MM, MOST_LARGE_ODDS = 15.0, 5.0
SAME_PLACE_MM = 4.0
VERIFIER_WEIGHT = 0.6
HOPELESS_LOGIT = -0.7  # scores 0.03; other views will not lift that to a near miss
MASS_POOLING = 3  # masses are sought again on voxels this many times larger
MIN_MASS_MM = 15.0
SECOND_LOOK_MASS_MM = 24.0  # at so low a score, coarse voxels would show smaller nodules that have gone
LUNG_MARGIN_MM = 4.0
MASS_MARGIN_MM = 24.0  # the centre of a mass on the chest wall lies outside the aerated lung


@dataclass(frozen=True, eq=False)
class Found:
    center_mm: Point
    score: float
    as_mass: bool = False
    outline: Patch | None = None
    long_mm: float = 0.0


def _score(logits: np.ndarray, backend: Backend) -> np.ndarray:
    """The working logit scores one half. Focal loss leaves logits timid, so they are sharpened."""
    calibration = backend.calibration("verifier")
    return sigmoid(calibration["sharpness"] * (logits - calibration["working_logit"]))


def _near(lungs: Patch, margin_mm: float) -> Patch:
    steps = round(margin_mm / lungs.grid.spacing_mm[0])
    grid = lungs.grid.cropped(tuple(slice(-steps - 1, size + steps + 1) for size in lungs.grid.shape))
    return Patch(dilate(np.pad(lungs.values > 0, steps + 1), steps), grid)


def _verify(volume: Volume, grey: Patch, centers: np.ndarray, backend: Backend, floors: ArrayLike) -> np.ndarray:
    """The mirror images are only asked for where the first view's logit reaches its floor."""
    voxel_mm = grey.grid.spacing_mm[0]
    grids = [Grid.around(center, VERIFIER_CROP, voxel_mm) for center in centers]
    cubes = [resample_grey(volume, grid).values if voxel_mm == 1 else resample(grey, grid).round() for grid in grids]
    middle = slice(VERIFIER_CROP // 4 - 2, VERIFIER_CROP // 4 + 2)
    batch = np.array(cubes, np.uint8)[..., None]

    def peak(heat: np.ndarray) -> np.ndarray:
        return np.asarray(heat[:, middle, middle, middle].max(axis=(1, 2, 3, 4)))

    heat = backend.infer("verifier", batch)
    if (promising := peak(heat) >= floors).any():
        heat[promising] = infer_flipped(backend, "verifier", batch[promising], heat[promising])
    return peak(heat)


def _candidates(volume: Volume, grey: Patch, region: Patch, backend: Backend) -> list[Found]:
    centers, logits = peaks(heat_map(grey, region, partial(backend.infer, "finder")), PROPOSAL_LOGIT)
    if len(centers) > MAX_PROPOSALS:
        raise RefusedError(f"the lungs hold over {MAX_PROPOSALS:,} possible nodules: diffuse disease or severe noise")
    if not len(centers):
        return []
    proposed = (1 - VERIFIER_WEIGHT) * logits
    floors = (HOPELESS_LOGIT - proposed) / VERIFIER_WEIGHT
    combined = VERIFIER_WEIGHT * _verify(volume, grey, centers, backend, floors) + proposed
    scores, as_mass = _score(combined, backend), grey.grid.spacing_mm[0] > 1
    return [Found(as_point(center), float(score), as_mass) for center, score in zip(centers, scores, strict=True)]


def look_again(volume: Volume, grey: Patch, point_mm: np.ndarray, size_mm: float, backend: Backend) -> Found | None:
    """The nodule at a place where another scan shows one, if there is even a faint sign of it."""
    views = [grey, pool(grey, MASS_POOLING)] if size_mm >= SECOND_LOOK_MASS_MM else [grey]
    for view in views:
        score = float(_score(_verify(volume, view, point_mm[None], backend, -np.inf), backend)[0])
        if score >= SECOND_LOOK_SCORE:
            found = _outlined(volume, Found(as_point(point_mm), score, view is not grey), backend)
            if np.linalg.norm(found.center_mm - point_mm) <= SAME_PLACE_MM + max(size_mm, found.long_mm) / 4:
                return found
    return None


def _score_at_size(found: Found, mean_mm: float) -> float:
    most = 1.0 if found.as_mass else MOST_LARGE_ODDS  # on coarse voxels it is not large
    odds = TINY_ODDS if mean_mm < TINY_MM else min(max(mean_mm / LARGE_MM, 1) ** 3, most)
    return found.score * odds / (found.score * odds + 1 - found.score)


def _outlined(volume: Volume, found: Found, backend: Backend) -> Found:
    outline = outline_nodule(volume, found.center_mm, backend, MASS_POOLING if found.as_mass else FIRST_VOXEL_MM)
    axes = measure_as_readers_do(outline, backend.calibration("outliner"))
    score = _score_at_size(found, axes.mean_mm)
    return Found(as_point(centroid(outline)), score, found.as_mass, outline, axes.long_mm)


def _covers(kept: Found, other: Found) -> bool:
    close = np.linalg.norm(np.subtract(kept.center_mm, other.center_mm)) < SAME_PLACE_MM
    return bool(close or (kept.outline and contains(kept.outline, other.center_mm)))


def _merged(candidates: list[Found]) -> list[Found]:
    """Each nodule once, with the outline of its largest view and the best score among them."""
    kept: list[Found] = []
    for found in sorted(candidates, key=lambda found: (-found.long_mm, -found.score)):
        index = next((i for i, other in enumerate(kept) if _covers(other, found) or _covers(found, other)), None)
        if index is None:
            kept.append(found)
        elif found.score > kept[index].score:
            kept[index] = replace(kept[index], score=found.score)
    return sorted(kept, key=lambda found: -found.score)


def search(
    volume: Volume, grey: Patch, lungs: Patch, backend: Backend, min_score: float, outline_from: float
) -> list[Found]:
    """Best first. `grey` is the scan at 1 mm. Only those that score `outline_from` come with an outline."""
    candidates = _candidates(volume, grey, _near(lungs, LUNG_MARGIN_MM), backend)
    candidates += _candidates(volume, pool(grey, MASS_POOLING), _near(lungs, MASS_MARGIN_MM), backend)
    kept: list[Found] = []
    for found in sorted(candidates, key=lambda found: (found.as_mass, -found.score)):
        if not found.as_mass and any(other.outline and _covers(other, found) for other in kept):
            continue
        if _score_at_size(found, np.inf) >= outline_from:
            outlined = _outlined(volume, found, backend)
            if max(found.score, outlined.score) >= outline_from:  # otherwise it stays the near miss that it was
                if outlined.long_mm < (MIN_MASS_MM if found.as_mass else MIN_LONG_MM):
                    continue
                found = outlined if outlined.score >= outline_from else replace(outlined, outline=None, long_mm=0.0)
        if found.outline or (found.score >= min_score and not found.as_mass):
            kept.append(found)
    return _merged(kept)
