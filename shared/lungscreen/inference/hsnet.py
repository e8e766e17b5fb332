"""HSNet: five attributes, and the suspicion of malignancy built on them."""

import numpy as np

from lungscreen.imaging.resampling import resample, resample_grey, resample_share
from lungscreen.imaging.volume import Grid, Patch
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import infer_flipped, sigmoid
from lungscreen.inference.signatures import HSNET_CROP
from lungscreen.nodules.outlining import voxel_for
from lungscreen.nodules.views import NoduleView
from lungscreen.records import HsnetScores, Nodule

OUTPUTS = tuple(HsnetScores.model_fields)


def crop_voxel_mm(long_mm: float) -> float:
    return voxel_for(long_mm + 3)


def size_level(mean_mm: float) -> float:
    """The crop is zoomed to the nodule, so a third channel carries the size."""
    return float(np.clip(80 * np.log(max(mean_mm, 2) / 2), 0, 255))


def _input(nodule: Nodule, view: NoduleView) -> np.ndarray:
    grid = Grid.around(nodule.center_mm, HSNET_CROP, crop_voxel_mm(nodule.long_mm))
    # By way of 1 mm voxels, as in training: a sharper picture or outline would read as a rougher nodule.
    size = 2 * int(grid.extent_mm[0] / 2) + 5
    cube = Grid.around(np.round(nodule.center_mm), size)
    grey = resample(resample_grey(view.surroundings, cube), grid)
    share = resample(Patch(resample_share(view.outline, cube), cube), grid)
    return (
        np.stack([grey, share * 255, np.full(grid.shape, size_level(nodule.mean_mm))], axis=-1).round().astype(np.uint8)
    )


def hsnet_scores(nodule: Nodule, view: NoduleView, backend: Backend) -> HsnetScores:
    scores = sigmoid(infer_flipped(backend, "hsnet", _input(nodule, view)[None])[0])
    return HsnetScores(**{name: round(float(score), 4) for name, score in zip(OUTPUTS, scores, strict=True)})
