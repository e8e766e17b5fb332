"""HSNet: a 3D trunk for each attribute, whose activations feed the malignancy head."""

from functools import partial

import keras
import numpy as np
from keras import layers

from lungscreen.inference.signatures import HSNET_CROP
from lungscreen.nodules.attributes.hsnet import OUTPUTS, crop_voxel_mm, hsnet_inputs, size_level
from lungscreen.training.augmentation import random_view, rescan
from lungscreen.training.classifying import Design, train_classifier
from lungscreen.training.layers import Tensor, conv, residual, scaled
from lungscreen.training.outlined import Outlined
from lungscreen.training.probe import Sight
from lungscreen.training.run import TrainingRun
from lungscreen.training.summaries import summaries

STEPS = 2500
SIGHT = Sight(OUTPUTS, hsnet_inputs, slice_gap=2, figure_slices=slice(None))


def _trunk(x: Tensor) -> Tensor:
    x = residual(conv(conv(x, 16, kernel=4, stride=2), 32, kernel=2, stride=2))
    return layers.GlobalAveragePooling3D()(conv(conv(x, 48, kernel=2, stride=2), 48))


def build(design: Design) -> keras.Model:
    crop = keras.Input((*[HSNET_CROP] * 3, 3))
    x = scaled(crop[..., :1] if design.as_published else crop)
    shared = None if design.separate_trunks else _trunk(x)
    figures = None if design.as_published else summaries(crop)

    def activation() -> Tensor:
        seen = layers.Dropout(0.2)(_trunk(x) if shared is None else shared)
        if figures is not None:
            seen = layers.Concatenate()([seen, layers.Dense(48, activation="relu")(figures)])
        return layers.Dense(32, activation="relu")(seen)

    activations = [activation() for _ in OUTPUTS[1:]]
    attributes = [layers.Dense(1, dtype="float32")(activation) for activation in activations]
    joined = layers.Dense(64, activation="relu")(layers.Dropout(0.2)(layers.Concatenate()(activations)))
    return keras.Model(
        crop, layers.Concatenate(dtype="float32")([layers.Dense(1, dtype="float32")(joined), *attributes])
    )


def _sample(design: Design, rng: np.random.Generator, samples: Outlined, row: int) -> np.ndarray:
    nodule = samples.nodules[row]
    zoom = crop_voxel_mm(nodule.long_mm) * float(np.exp(rng.normal(0, 0.05)))
    view = random_view(rng, HSNET_CROP, zoom, zoom, tumble=1.0 if design.as_published else 0.0)
    windowed = rescan(rng, view.sample(samples.cubes.images[row], samples.cubes.table["field_mm"][row])[0], 0.45, zoom)
    outline, real = view.sample(samples.outlines[row])
    size = np.full_like(windowed, size_level(nodule.mean_mm * np.exp(rng.normal(0, 0.04))))
    return np.stack([windowed, outline * real, size], axis=-1)


def train(run: TrainingRun, name: str, design: Design) -> keras.Model:
    return train_classifier(run, name, design, partial(build, design), OUTPUTS, partial(_sample, design), STEPS)
