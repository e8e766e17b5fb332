"""The finder and its verifier: two U-Nets that learn the same heat map of nodule centres."""

from functools import partial

import keras
import numpy as np
from keras import layers, ops

from lungscreen.inference.heat_maps import STRIDE
from lungscreen.training.augmentation import random_view, rescan
from lungscreen.training.cubes import CUBE_CENTER
from lungscreen.training.fitting import Minibatch, as_network, fit
from lungscreen.training.layers import Tensor, u_net
from lungscreen.training.run import TrainingRun
from lungscreen.training.specimens import Specimen, Specimens, draw

CROP = 32
BATCH = 24
WIDTHS = {"finder": (16, 32), "verifier": (24, 48, 80)}
STEPS = {"finder": 14_000, "verifier": 22_000}
FIRST_MINING_STEP = 400
MINING_EVERY = 100  # steps; each time, one scan is searched again
_HEAT_VOXELS = np.moveaxis(np.indices((CROP // STRIDE,) * 3, np.float32), 0, -1) * STRIDE + (STRIDE - 1) / 2


def build(name: str) -> keras.Model:
    windowed = keras.Input((None, None, None, 1))
    rare = keras.initializers.Constant(-5.0)
    head = layers.Conv3D(1, 1, kernel_initializer="zeros", bias_initializer=rare, dtype="float32")
    return keras.Model(windowed, head(u_net(windowed, WIDTHS[name])))


def focal_loss(weights: Tensor, logits: Tensor) -> Tensor:
    """`weights` holds each voxel's weight as a centre and as background.

    Half of a nodule's weight goes to its best voxel, which is what is scored: a large one has no sure centre.
    """
    voxels = (1, 2, 3, 4)
    center = weights[..., :1]
    background = weights[..., 1:]

    def missed(logit: Tensor) -> Tensor:
        return ops.sigmoid(-logit) * ops.softplus(-logit)

    central = center > 0.1 * ops.max(center, axis=voxels, keepdims=True)
    best = ops.max(ops.where(central, logits, -20.0), axis=voxels)
    false = background * ops.square(ops.sigmoid(logits)) * ops.softplus(logits)
    return ops.sum(center * (missed(logits) + missed(best)[:, None, None, None, None]) / 2 + false, axis=voxels)


def _example(rng: np.random.Generator, specimen: Specimen) -> Minibatch:
    zoom = float(np.exp(rng.normal(0, 0.15))) if rng.random() < 0.5 else 1.0
    view = random_view(rng, CROP, shift=8.0, zoom=zoom, warp=0.3)
    image, real = view.sample(specimen.image, specimen.field_mm)
    background = real[::STRIDE, ::STRIDE, ::STRIDE].copy()
    center = np.zeros_like(background)

    def squared_distance(index: np.ndarray) -> np.ndarray:
        return np.square(_HEAT_VOXELS - view.locate(index).astype(np.float32)).sum(axis=-1)

    for *index, diameter in specimen.others:
        background *= squared_distance(np.array(index)) > (diameter / zoom / 2 + 3) ** 2
    if specimen.diameter:
        distance = squared_distance(np.full(3, CUBE_CENTER))
        diameter = specimen.diameter / zoom
        center = np.exp(-distance / (2 * (0.7 + 0.06 * diameter) ** 2))
        center *= specimen.trust / max(center.sum(), 0.5)
        background *= (1 - np.exp(-distance / (2 * (1.6 + 0.22 * diameter) ** 2))) ** 4
    return rescan(rng, image)[..., None], np.stack([center, background], axis=-1).astype(np.float32)


def _draw(rng: np.random.Generator, specimens: Specimens) -> Specimen:
    kinds = (
        (0.40, specimens.real),
        (0.015, specimens.marked),
        (0.11, partial(specimens.transplanted, as_mass=rng.random() < 0.25)),
        (0.025, partial(specimens.generated, as_mass=rng.random() < 0.3)),
        (0.03, specimens.cavity),
        (0.03, specimens.ground_glass),
        (0.39, partial(specimens.empty, as_mass=rng.random() < 0.18)),
    )
    return draw(rng, kinds)


def train(run: TrainingRun, name: str) -> keras.Model:
    specimens = Specimens(run)
    mining_rng = np.random.default_rng(0)
    mined = False

    def next_batch(rng: np.random.Generator) -> Minibatch:
        images, weights = zip(*(_example(rng, _draw(rng, specimens)) for _ in range(BATCH)), strict=True)
        return np.stack(images), np.stack(weights)

    def mine(model: keras.Model, step: int, steps: int) -> None:
        nonlocal mined
        # A network that starts afresh has to know nodules before its mistakes mean anything.
        if step < (10 if run.start_from else FIRST_MINING_STEP) or (mined and step % MINING_EVERY):
            return
        scans = specimens.by_chest
        for sizes in [scans[step // MINING_EVERY % len(scans)]] if mined else scans:
            for scan in sizes:
                scan.mine(mining_rng, as_network(model))
        mined = True

    return fit(run, name, partial(build, name), focal_loss, next_batch, STEPS[name], after_step=mine)
