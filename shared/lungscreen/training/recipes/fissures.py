"""The fissure network. No real fissure is labelled, so it starts on generated sheets in real lung.

Once it sees enough for lobes to be built, the plainest parts of their borders become its labels of real fissures.
"""

import keras
import numpy as np
from keras import layers, ops
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungscreen.anatomy.lobes import Lobes
from lungscreen.imaging.resampling import LEVELS_PER_HU, resample_labels, window
from lungscreen.inference.heat_maps import STRIDE, Network, heat_map_grid
from lungscreen.nodules.views import CUBE
from lungscreen.training.augmentation import rescan
from lungscreen.training.backgrounds import background_of
from lungscreen.training.chests.labelled import LabelledChest, training_chests
from lungscreen.training.fitting import Minibatch, as_network, fit
from lungscreen.training.layers import Tensor, conv, residual
from lungscreen.training.run import TrainingRun
from lungscreen.training.synthesis import OFFSETS, ripple

STEPS = 7000
LABELLING_EVERY = 1000  # steps
TRUSTED_SHARE = 0.65  # of each fissure, by its evidence
DOUBT_MM = 12.0  # around the rest, nothing is learnt
BATCH = 16
BRIGHTEST_HU = -300
TARGET_WIDTH_MM = 1.6


def build() -> keras.Model:
    windowed = keras.Input((None, None, None, 1))
    # A fissure is faint, so the lung's own range of grey is stretched.
    lung = layers.Rescaling(1 / 20, -1.8)(ops.minimum(windowed, window(BRIGHTEST_HU)))
    x = residual(residual(conv(conv(lung, 16, kernel=4, stride=2), 32, kernel=2, stride=2)))
    rare = keras.initializers.Constant(-3.0)
    head = layers.Conv3DTranspose(1, 2, 2, kernel_initializer="zeros", bias_initializer=rare, dtype="float32")
    return keras.Model(windowed, head(x))


def fissure_loss(truth: Tensor, logits: Tensor) -> Tensor:
    """`truth` holds each voxel's target and its weight."""
    return 10 * ops.mean(truth[..., 1:] * (ops.softplus(logits) - truth[..., :1] * logits), axis=(1, 2, 3, 4))


def _target(distance_mm: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-0.5 * np.square(distance_mm / TARGET_WIDTH_MM)))


def _sheet(rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The signed distance from a gently bent sheet at any angle, and how nearly it lies in the axial plane."""
    axes = Rotation.random(rng=rng).as_matrix().astype(np.float32)
    u, v, height = (OFFSETS @ axes).T
    bends = rng.normal(0, 0.006, 3).astype(np.float32)
    distance = height - np.float32(rng.uniform(-12, 12)) + bends[0] * u * u + bends[1] * u * v + bends[2] * v * v
    return distance.reshape((CUBE,) * 3), abs(float(axes[0, 2]))


def with_fissure(rng: np.random.Generator, windowed: np.ndarray, lung: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """No vessel crosses it. On thick slices that gap is all that shows, with at times a step in density."""
    distance, flatness = _sheet(rng)
    sample = windowed[lung][::9]
    level = np.median(sample)
    ceiling = level + rng.uniform(1.0, 2.2) * (level - np.quantile(sample, 0.16))
    gap = np.clip((rng.uniform(2.5, 8) + rng.uniform(0, 1.2) * ripple(rng) - np.abs(distance)) / 2.5 + 0.5, 0, 1)
    vessels = np.maximum(ndimage.uniform_filter(windowed, 3) - level, 0)
    windowed = windowed - lung * gap * np.maximum(
        np.maximum(windowed - ceiling, 0), 0.85 * vessels * (windowed > level)
    )
    width = np.hypot(rng.uniform(0.5, 0.8), flatness * rng.triangular(0.3, 0.5, 1.6))
    brightness = np.exp(rng.uniform(np.log(15), np.log(150))) * 0.7 / width * (rng.random() < 0.85)
    fading = np.clip(1 + rng.uniform(0, 0.5) * ripple(rng), 0, 2)
    added = brightness * fading * np.exp(-0.5 * np.square(distance / width))
    added += rng.normal(0, 12) * np.clip(distance, -1, 1)
    return windowed + lung * added * LEVELS_PER_HU, lung * _target(distance)


class _Lungs:
    """One scan's lungs, with the target and weight of each voxel of the network's output."""

    def __init__(self, chest: LabelledChest) -> None:
        self._scan = background_of(chest, 1)
        self._sides = chest.sides
        self._grid = heat_map_grid(self._scan.windowed.grid)
        self._truth = np.zeros((*self._grid.shape, 2), np.float16)
        self._truth[..., 1] = 1
        self._on_fissures = np.empty((0, 3), int)

    def label(self, network: Network) -> None:
        lobes = Lobes(self._sides, self._scan.windowed, network)
        sides = resample_labels(self._sides, self._grid)
        target = np.zeros(sides.shape, np.float32)
        doubtful = np.zeros(sides.shape, bool)
        for side in lobes.points:
            voxels = np.argwhere(sides == side)
            for fissure in lobes.fissures(side):
                heights = fissure.height(self._grid.to_mm(voxels))
                is_near = np.abs(heights) < DOUBT_MM
                near = voxels[is_near]
                on_sheet = _target(heights[is_near])
                evidence = fissure.evidence(self._grid.to_mm(near))
                trusted = evidence >= np.quantile(evidence, 1 - TRUSTED_SHARE) if len(near) else evidence > 0
                target[*near.T] = np.maximum(target[*near.T], on_sheet * trusted)
                doubtful[*near[~trusted].T] = True
                voxels = voxels[heights > 0]  # the horizontal fissure ends at the oblique one
        self._truth = np.stack([target, ~doubtful], axis=-1).astype(np.float16)
        self._on_fissures = np.argwhere(target > 0.8)

    def example(self, rng: np.random.Generator) -> Minibatch:
        is_real = bool(len(self._on_fissures)) and rng.random() < 0.45
        index = (
            rng.choice(self._on_fissures) + rng.integers(-6, 7, 3) if is_real else rng.choice(self._scan.aerated) // 2
        )
        half = CUBE // STRIDE // 2
        index = np.clip(index, half, np.array(self._grid.shape) - half - 1)
        windowed = self._scan.cube(STRIDE * index).astype(np.float32)
        truth = self._truth[tuple(slice(at - half, at + half) for at in index)].astype(np.float32)
        if not is_real and rng.random() < 0.6:
            lung = ndimage.uniform_filter(windowed, 7) < window(-480)
            if lung.mean() > 0.1:
                windowed, sheet = with_fissure(rng, windowed, lung)
                truth[..., 0] = np.maximum(truth[..., 0], (sheet[::2, ::2, ::2] + sheet[1::2, 1::2, 1::2]) / 2)
        order = (0, *(1 + rng.permutation(2)))
        flips = tuple(np.flatnonzero(rng.random(3) < 0.5).tolist())
        windowed = np.flip(windowed.transpose(order), flips)
        truth = np.flip(truth.transpose(*order, 3), flips)
        return rescan(rng, windowed, 0.7)[..., None], truth


def train(run: TrainingRun) -> keras.Model:
    scans = [_Lungs(chest) for chest in training_chests(run)]
    labelled = False

    def next_batch(rng: np.random.Generator) -> Minibatch:
        images, truths = zip(*(scans[rng.integers(len(scans))].example(rng) for _ in range(BATCH)), strict=True)
        return np.stack(images), np.stack(truths)

    def label(model: keras.Model, step: int, steps: int) -> None:
        nonlocal labelled
        knows_enough = run.start_from or step >= LABELLING_EVERY
        if knows_enough and step < steps and (not labelled or step % LABELLING_EVERY == 0):
            for scan in scans:
                scan.label(as_network(model))
            labelled = True

    return fit(run, "fissures", build, fissure_loss, next_batch, STEPS, after_step=label)
