"""SCCNN: malignancy with three auxiliary attributes, from slabs in nine views."""

import numpy as np
from scipy import ndimage

from lungscreen.imaging.volume import Grid
from lungscreen.inference.backend import Backend
from lungscreen.inference.crops import grey_and_outline
from lungscreen.inference.flips import sigmoid
from lungscreen.inference.signatures import SCCNN_ATTENTION, SCCNN_SLAB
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


def cut_slab(cube: np.ndarray, matrix: np.ndarray, center: np.ndarray) -> np.ndarray:
    offset = center - matrix @ ((np.array(SCCNN_SLAB) - 1) / 2)
    return np.asarray(ndimage.affine_transform(cube, matrix, offset, SCCNN_SLAB, order=1, mode="mirror"))


def sccnn_inputs(nodule: Nodule, view: NoduleView) -> np.ndarray:
    """A slab for each view."""
    cubes = grey_and_outline(view, Grid.around(nodule.center_mm, CUBE, slab_voxel_mm(nodule.long_mm)))
    center = np.full(3, (CUBE - 1) / 2)
    slabs = [np.stack([cut_slab(cube, matrix, center) for cube in cubes], axis=-1) for matrix in VIEWS]
    return np.round(slabs).astype(np.uint8)


def sccnn_scores(nodule: Nodule, view: NoduleView, backend: Backend) -> tuple[SccnnScores, np.ndarray]:
    """The scores over all views, and the spatial attention in the axial one."""
    outputs = backend.infer("sccnn", sccnn_inputs(nodule, view))
    scores = sigmoid(outputs[:, : len(OUTPUTS)].mean(axis=0))
    attention = outputs[0, len(OUTPUTS) :].reshape(SCCNN_ATTENTION, SCCNN_ATTENTION)
    return SccnnScores(**{name: round(float(score), 4) for name, score in zip(OUTPUTS, scores, strict=True)}), attention
