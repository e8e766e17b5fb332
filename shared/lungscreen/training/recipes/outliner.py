"""The outliner: a U-Net that marks the nodule at the centre of a zoomed crop."""

from functools import partial

import keras
import numpy as np
from keras import layers, ops

from lungscreen.inference.signatures import OUTLINER_CROP
from lungscreen.nodules.outlining import FIRST_VOXEL_MM, voxel_for
from lungscreen.training.augmentation import random_view, rescan
from lungscreen.training.fitting import Minibatch, fit
from lungscreen.training.layers import Tensor, scaled, u_net
from lungscreen.training.run import TrainingRun
from lungscreen.training.specimens import Specimen, Specimens, draw

BATCH = 24
STEPS = 16_000


def build() -> keras.Model:
    windowed = keras.Input((*[OUTLINER_CROP] * 3, 1))
    fine = layers.Conv3DTranspose(8, 2, 2)(u_net(windowed, (32, 64, 80))) + layers.Dense(8)(scaled(windowed))
    mostly_outside = keras.initializers.Constant(-3.0)
    head = layers.Dense(1, kernel_initializer="zeros", bias_initializer=mostly_outside, dtype="float32")
    return keras.Model(windowed, head(layers.ReLU()(fine)))


def outline_loss(truth: Tensor, logits: Tensor) -> Tensor:
    """Cross-entropy for each voxel of nodule, so that small nodules count as much as large ones, plus soft Dice."""
    probability = truth[..., :1]
    weight = truth[..., 1:]
    chance = ops.sigmoid(logits)

    def total(values: Tensor) -> Tensor:
        return ops.sum(weight * values, axis=(1, 2, 3, 4))

    entropy = total(ops.softplus(logits) - probability * logits) / (total(probability) + 30)
    mismatch = total(ops.square(chance - probability)) / (total(ops.square(chance) + ops.square(probability)) + 1)
    return (0.5 * entropy + 2 * mismatch) * ops.max(weight, axis=(1, 2, 3, 4))


def _example(rng: np.random.Generator, specimen: Specimen) -> Minibatch:
    assert specimen.mask is not None
    first_look = rng.random() < 0.2
    zoom = (FIRST_VOXEL_MM if first_look else voxel_for(specimen.diameter + 1)) * float(np.exp(rng.normal(0, 0.12)))
    if specimen.diameter > 20 and rng.random() < 0.15:
        zoom *= rng.uniform(0.35, 0.7)  # a view from inside a mass
    shift = min(1.5 + 0.15 * specimen.diameter, 6.0) if first_look else 1.2 * zoom
    view = random_view(rng, OUTLINER_CROP, shift, zoom, tumble=0.0)
    image, real = view.sample(specimen.image, specimen.field_mm)
    probability = view.sample(specimen.mask)[0] / 255 * real
    truth = np.stack([probability, np.maximum(real, 0.2) * specimen.trust**0.75], axis=-1).astype(np.float32)
    return rescan(rng, image, 0.55, zoom)[..., None], truth


def _draw(rng: np.random.Generator, specimens: Specimens) -> Specimen:
    kinds = (
        (0.80, specimens.real),
        (0.07, partial(specimens.transplanted, as_mass=rng.random() < 0.5)),
        (0.08, partial(specimens.generated, as_mass=rng.random() < 0.25)),
        (0.03, specimens.cavity),
        (0.02, specimens.ground_glass),
    )
    return draw(rng, kinds)


def train(run: TrainingRun) -> keras.Model:
    specimens = Specimens(run)

    def next_batch(rng: np.random.Generator) -> Minibatch:
        images, truths = zip(*(_example(rng, _draw(rng, specimens)) for _ in range(BATCH)), strict=True)
        return np.stack(images), np.stack(truths)

    return fit(run, "outliner", build, outline_loss, next_batch, STEPS, learning_rate=2e-3)
