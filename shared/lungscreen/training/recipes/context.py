"""The context network: from 64 mm around a finding, whether it is a nodule, or part of a rib, a vein or a scar.

The cubes are too narrow to show that much, so most of its nodules are real ones moved into whole chests. It works on
voxels of 2 mm, at which a transplant leaves no seam, and sees the chest upright.
"""

from functools import partial

import keras
import numpy as np
from keras import layers, ops
from scipy.spatial.transform import Rotation

from lungscreen.imaging.resampling import pool
from lungscreen.imaging.volume import Grid, Image
from lungscreen.inference.backend import open_backend
from lungscreen.inference.signatures import CONTEXT_CROP
from lungscreen.nodules.verifying import CONTEXT_POOLING
from lungscreen.nodules.views import CUBE
from lungscreen.training.augmentation import View, rescan
from lungscreen.training.backgrounds import background_of
from lungscreen.training.cubes import CUBE_CENTER
from lungscreen.training.fitting import Minibatch, fit
from lungscreen.training.layers import Tensor, conv, residual, scaled
from lungscreen.training.run import TrainingRun
from lungscreen.training.specimens import Specimen, Specimens
from lungscreen.training.synthesis import in_dense_lung, transplant

STEPS = 5000
BATCH = 32
NARROW = CUBE // CONTEXT_POOLING
MARGIN = (CUBE - NARROW) // 2
MIDDLE = (slice(MARGIN, -MARGIN),) * 3
CENTER = CUBE_CENTER - 0.25  # where a cube's centre lies once it is pooled


def build() -> keras.Model:
    """One branch takes in the whole crop, and one keeps the detail at its centre."""
    windowed = keras.Input((*[CONTEXT_CROP] * 3, 1))
    wide = conv(conv(scaled(windowed), 16, kernel=4, stride=2), 32, kernel=2, stride=2)
    wide = residual(conv(conv(wide, 32), 48, kernel=2, stride=2))
    close = conv(scaled(layers.Cropping3D(CONTEXT_CROP // 2 - 6)(windowed)), 16)
    close = conv(conv(conv(close, 32, kernel=2, stride=2), 32), 48, kernel=2, stride=2)
    both = layers.Concatenate()([layers.Flatten()(conv(wide, 16, kernel=1)), layers.Flatten()(close)])
    hidden = layers.Dense(64, activation="relu")(layers.Dropout(0.2)(both))
    return keras.Model(windowed, layers.Dense(1, kernel_initializer="zeros", dtype="float32")(hidden))


def context_loss(is_nodule: Tensor, logits: Tensor) -> Tensor:
    # Softened, since some false alarms are nodules that nobody marked.
    return ops.sum(ops.softplus(logits) - (0.01 + 0.98 * is_nodule) * logits, axis=1)


def _pooled(cube: np.ndarray) -> np.ndarray:
    return pool(Image(cube, Grid.around((0, 0, 0), CUBE)), CONTEXT_POOLING).values


def _upright_view(rng: np.random.Generator) -> View:
    turn = Rotation.from_euler("xyz", rng.normal(0, (0.3, 0.15, 0.15))).as_matrix()
    matrix = turn * np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.05, 3)) * (1, 1, rng.choice([-1, 1]))
    return View(matrix, CENTER + rng.normal(0, 0.4, 3), CONTEXT_CROP)


class _Examples:
    def __init__(self, run: TrainingRun) -> None:
        self._specimens = Specimens(run)
        finder = partial(open_backend(models=run.models if run.models.is_dir() else None).infer, "finder")
        self._scans = [background_of(chest, CONTEXT_POOLING) for chest in self._specimens.chests]
        for wide, fine in zip(self._scans, self._specimens.fine, strict=True):
            fine.mine(np.random.default_rng(0), finder)
            wide.mistakes = np.rint(wide.windowed.grid.to_index(fine.windowed.grid.to_mm(fine.mistakes))).astype(int)
        self._marked = [(scan, mark) for scan in self._scans for mark in scan.marks if mark.is_lesion]

    def _nodule(self, rng: np.random.Generator) -> Specimen:
        kind = rng.random()
        if kind < 0.08:
            return self._specimens.ground_glass(rng)
        return self._specimens.cavity(rng) if kind < 0.13 else self._specimens.real(rng)

    def false_alarm(self, rng: np.random.Generator) -> np.ndarray:
        scan = self._scans[rng.integers(len(self._scans))]
        return scan.cube(scan.mistake(rng))

    def in_a_chest(self, rng: np.random.Generator) -> np.ndarray:
        if self._marked and rng.random() < 0.04:
            scan, mark = self._marked[rng.integers(len(self._marked))]
            return scan.cube(np.array(scan.windowed.grid.nearest_voxel(mark.center_mm)))
        scan = self._scans[rng.integers(len(self._scans))]
        nodule = self._nodule(rng)
        assert nodule.mask is not None
        cube = scan.cube(rng.choice(scan.pleural if rng.random() < 0.3 else scan.aerated))
        cube[MIDDLE] = transplant(cube[MIDDLE], _pooled(nodule.image), _pooled(nodule.mask), rng.uniform(0.4, 1.3))
        return cube

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
        """Some of both kinds show only 40 mm: those nodules keep their own vessels and pleura, and so may a user's."""
        is_nodule = rng.random() < 0.5
        is_narrow = rng.random() < 0.35
        if is_narrow:
            middle = _pooled(self._nodule(rng).image) if is_nodule else self.false_alarm(rng)[MIDDLE]
            cube = np.pad(middle, MARGIN, mode="edge")
        else:
            cube = self.in_a_chest(rng) if is_nodule else self.false_alarm(rng)
        if rng.random() < 0.1:
            cube = in_dense_lung(rng, cube)
        return rescan(rng, _upright_view(rng).sample(cube)[0], 0.5, CONTEXT_POOLING), is_nodule


def train(run: TrainingRun) -> keras.Model:
    examples = _Examples(run)

    def next_batch(rng: np.random.Generator) -> Minibatch:
        images, truths = zip(*(examples.draw(rng) for _ in range(BATCH)), strict=True)
        return np.stack(images)[..., None], np.array(truths, np.float32)[:, None]

    return fit(run, "context", build, context_loss, next_batch, STEPS, learning_rate=1.5e-3)
