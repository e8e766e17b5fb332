"""The finder and its verifier: two U-Nets that learn the same heat map of nodule centres."""

from functools import partial

import keras
import numpy as np
from keras import layers, ops

from lungscreen.nodules.heat import STRIDE
from lungscreen.training.augmentation import random_view, rescan
from lungscreen.training.cubes import CUBE_CENTER
from lungscreen.training.fitting import Batch, fit
from lungscreen.training.job import Job
from lungscreen.training.layers import Tensor, u_net
from lungscreen.training.specimens import Specimen, Specimens

CROP = 32
BATCH = 24
WIDTHS = {"finder": (16, 32), "verifier": (24, 48, 80)}
STEPS = {"finder": 14_000, "verifier": 22_000}
MINING_ROUNDS = 14
_HEAT_VOXELS = np.moveaxis(np.indices((CROP // STRIDE,) * 3, np.float32), 0, -1) * STRIDE + (STRIDE - 1) / 2


def build(name: str) -> keras.Model:
    grey = keras.Input((None, None, None, 1))
    rare = keras.initializers.Constant(-5.0)
    head = layers.Conv3D(1, 1, kernel_initializer="zeros", bias_initializer=rare, dtype="float32")
    return keras.Model(grey, head(u_net(grey, WIDTHS[name])))


def focal_loss(weights: Tensor, logits: Tensor) -> Tensor:
    """`weights` holds each voxel's weight as a centre and as background."""
    chance = ops.sigmoid(logits)
    missed = weights[..., :1] * (1 - chance) * ops.softplus(-logits)
    false = weights[..., 1:] * ops.square(chance) * ops.softplus(logits)
    return ops.sum(missed + false, axis=(1, 2, 3, 4))


def _example(rng: np.random.Generator, specimen: Specimen) -> Batch:
    zoom = float(np.exp(rng.normal(0, 0.15))) if rng.random() < 0.5 else 1.0
    view = random_view(rng, CROP, shift=8.0, zoom=zoom, warp=0.3)
    image, real = view.sample(specimen.image, specimen.field_mm)
    background = real[::STRIDE, ::STRIDE, ::STRIDE].copy()
    center = np.zeros_like(background)

    def squared_distance(index: np.ndarray) -> np.ndarray:
        return np.square(_HEAT_VOXELS - view.locate(index).astype(np.float32)).sum(axis=-1)

    for *index, diameter in specimen.others:
        background *= squared_distance(np.array(index)) > (diameter / zoom / 2 + 3) ** 2
    if specimen.mask is not None:
        distance, diameter = squared_distance(np.full(3, CUBE_CENTER)), specimen.diameter / zoom
        center = np.exp(-distance / (2 * (0.7 + 0.06 * diameter) ** 2))
        center *= specimen.trust / max(center.sum(), 0.5)
        background *= (1 - np.exp(-distance / (2 * (1.6 + 0.22 * diameter) ** 2))) ** 4
    return rescan(rng, image)[..., None], np.stack([center, background], axis=-1).astype(np.float32)


def _draw(rng: np.random.Generator, specimens: Specimens) -> Specimen:
    kind = rng.random()
    if kind < 0.52:
        return specimens.real(rng)
    if kind < 0.59:
        return specimens.transplanted(rng, as_mass=rng.random() < 0.3)
    if kind < 0.62:
        return specimens.generated(rng, as_mass=rng.random() < 0.3)
    return specimens.empty(rng, as_mass=rng.random() < 0.1)


def train(job: Job, name: str) -> keras.Model:
    specimens = Specimens(job)
    mining_rng = np.random.default_rng(0)
    mined = False

    def next_batch(rng: np.random.Generator) -> Batch:
        images, weights = zip(*(_example(rng, _draw(rng, specimens)) for _ in range(BATCH)), strict=True)
        return np.stack(images), np.stack(weights)

    def mine(model: keras.Model, step: int, steps: int) -> None:
        nonlocal mined
        if step >= 400 and step < steps and (not mined or step % max(steps // MINING_ROUNDS, 400) == 0):
            for scan in specimens.fine + specimens.coarse:
                scan.mine(mining_rng, lambda tile: ops.convert_to_numpy(model(tile.astype(np.float32))))
            mined = True

    return fit(job, name, partial(build, name), focal_loss, next_batch, STEPS[name], after_step=mine)
