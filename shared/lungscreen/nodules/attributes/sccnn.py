"""SCCNN: malignancy with three auxiliary attributes, from slabs in nine views."""

import numpy as np

from lungscreen.imaging.resampling import resample_oblique
from lungscreen.imaging.volume import Grid, Image
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import sigmoid
from lungscreen.inference.signatures import SCCNN_ATTENTION, SCCNN_SLAB
from lungscreen.nodules.attributes.crops import image_and_outline
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, SccnnScores

OUTPUTS = tuple(SccnnScores.model_fields)
CUBE = SCCNN_SLAB[1]
WIDEST_MM = 34.0  # a larger nodule is shrunk to fit


def _views() -> np.ndarray:
    """Axial, coronal and sagittal, and each axis's two diagonals. Columns are a slab's normal, rows and columns."""
    z, y, x = np.eye(3)
    views = [(z, y, x), (y, z, x), (x, z, y)]
    for a, b, axis in ((z, y, x), (z, x, y), (y, x, z)):
        views += [((a + sign * b) / 2**0.5, (b - sign * a) / 2**0.5, axis) for sign in (1, -1)]
    return np.array(views).transpose(0, 2, 1)


VIEWS = _views()


def slab_voxel_mm(long_mm: float) -> float:
    return max(long_mm / WIDEST_MM, 1.0)


def cut_slabs(windowed: np.ndarray, outline: np.ndarray, views: np.ndarray = VIEWS) -> np.ndarray:
    """A slab through the middle of both cubes for each view; none reaches their edge."""
    grid = Grid.around((0, 0, 0), CUBE)
    middle = (np.array(SCCNN_SLAB) - 1) / 2
    cubes = [Image(cube.astype(np.float32), grid) for cube in (windowed, outline)]

    def slab(steps: np.ndarray) -> np.ndarray:
        return np.stack([resample_oblique(cube, -(middle @ steps)[None], steps, SCCNN_SLAB)[0] for cube in cubes], -1)

    return np.array([slab(view.T[:, ::-1]) for view in views])


def sccnn_inputs(nodule: Nodule, view: NoduleView) -> np.ndarray:
    cubes = image_and_outline(view, Grid.around(nodule.center_mm, CUBE, slab_voxel_mm(nodule.long_mm)))
    return cut_slabs(*cubes).round().astype(np.uint8)


def sccnn_scores(nodule: Nodule, view: NoduleView, backend: Backend) -> tuple[SccnnScores, np.ndarray]:
    """The scores over all views, and the spatial attention in the axial one."""
    outputs = backend.infer("sccnn", sccnn_inputs(nodule, view))
    scores = sigmoid(outputs[:, : len(OUTPUTS)].mean(axis=0))
    attention = outputs[0, len(OUTPUTS) :].reshape(SCCNN_ATTENTION, SCCNN_ATTENTION)
    return SccnnScores(**{name: round(float(score), 4) for name, score in zip(OUTPUTS, scores, strict=True)}), attention
