"""HSNet: five attributes, and the suspicion of malignancy built on them."""

import numpy as np

from lungscreen.imaging.volume import Grid
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import FLIPS, sigmoid
from lungscreen.inference.signatures import HSNET_CROP
from lungscreen.nodules.attributes.crops import image_and_outline
from lungscreen.nodules.outlining import voxel_for
from lungscreen.nodules.views import NoduleView
from lungscreen.records import HsnetScores, Nodule

OUTPUTS = tuple(HsnetScores.model_fields)


def crop_voxel_mm(long_mm: float) -> float:
    return voxel_for(long_mm + 3)


def size_level(mean_mm: float) -> float:
    """The crop is zoomed to the nodule, so a third channel carries the size."""
    return float(np.clip(80 * np.log(max(mean_mm, 2) / 2), 0, 255))


def hsnet_inputs(nodule: Nodule, view: NoduleView) -> np.ndarray:
    """The crop and its mirror images."""
    grid = Grid.around(nodule.center_mm, HSNET_CROP, crop_voxel_mm(nodule.long_mm))
    crop = np.stack([*image_and_outline(view, grid), np.full(grid.shape, size_level(nodule.mean_mm))], axis=-1)
    return np.concatenate([np.flip(crop[None], axes) for axes in FLIPS]).round().astype(np.uint8)


def hsnet_scores(nodule: Nodule, view: NoduleView, backend: Backend) -> HsnetScores:
    scores = sigmoid(backend.infer("hsnet", hsnet_inputs(nodule, view)).mean(axis=0))
    return HsnetScores(**{name: round(float(score), 4) for name, score in zip(OUTPUTS, scores, strict=True)})
