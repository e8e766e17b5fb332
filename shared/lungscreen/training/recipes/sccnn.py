"""SCCNN: residual blocks and CBAM attention on one slab at a time, with three auxiliary tasks."""

from functools import partial

import keras
import numpy as np
from keras import layers, ops

from lungscreen.inference.signatures import SCCNN_ATTENTION, SCCNN_SLAB
from lungscreen.nodules.attributes.sccnn import OUTPUTS, VIEWS, cut_slabs, sccnn_inputs, slab_voxel_mm
from lungscreen.nodules.views import CUBE
from lungscreen.training.augmentation import random_view, rescan
from lungscreen.training.classifying import Design, train_classifier
from lungscreen.training.layers import Tensor, conv, residual, scaled
from lungscreen.training.outlined import Outlined
from lungscreen.training.probe import Sight
from lungscreen.training.run import TrainingRun

STEPS = 3500
SIGHT = Sight(OUTPUTS, sccnn_inputs, slice_gap=0, figure_slices=slice(3, 6))


def _cbam(x: Tensor) -> tuple[Tensor, Tensor]:
    """Attention over channels, then over space (Woo et al., 2018)."""
    squeeze = layers.Dense(x.shape[-1] // 4, activation="relu")
    expand = layers.Dense(x.shape[-1])
    mean, peak = (expand(squeeze(reduce(x, axis=(1, 2, 3), keepdims=True))) for reduce in (ops.mean, ops.max))
    x = x * 2 * ops.sigmoid(mean + peak)
    summary = layers.Concatenate()([reduce(x, axis=-1, keepdims=True) for reduce in (ops.mean, ops.max)])
    where = ops.sigmoid(conv(summary, 1, relu=False))
    return x * 2 * where, where


def build(design: Design) -> keras.Model:
    slab = keras.Input((*SCCNN_SLAB, 2))
    block = residual if design.residual else lambda x: conv(conv(x, x.shape[-1]), x.shape[-1])
    x = block(conv(scaled(slab[..., :1] if design.as_published else slab), 16, kernel=4, stride=2))
    x, where = _cbam(x) if design.attention else (x, x[..., :1] * 0 + 0.5)
    x = block(conv(x, 32, kernel=2, stride=2))
    x = conv(conv(x, 64, kernel=2, stride=2), 32, kernel=1)
    x = layers.Dense(96, activation="relu")(layers.Dropout(0.3)(layers.Flatten()(x)))
    logits = layers.Dense(len(OUTPUTS), dtype="float32")(layers.Dense(48, activation="relu")(layers.Dropout(0.1)(x)))
    attention = layers.Reshape((SCCNN_ATTENTION**2,))(ops.mean(where, axis=1))
    return keras.Model(slab, layers.Concatenate(dtype="float32")([logits, attention]))


def _sample(rng: np.random.Generator, samples: Outlined, row: int) -> np.ndarray:
    zoom = slab_voxel_mm(samples.nodules[row].long_mm)
    view = random_view(rng, CUBE, 1.0, zoom, warp=0.5, tumble=0.0)
    windowed = rescan(rng, view.sample(samples.cubes.images[row], samples.cubes.table["field_mm"][row])[0], 0.45, zoom)
    outline, real = view.sample(samples.outlines[row])
    return cut_slabs(windowed, outline * real, VIEWS[rng.integers(len(VIEWS))][None])[0]


def train(run: TrainingRun, name: str, design: Design) -> keras.Model:
    return train_classifier(run, name, design, partial(build, design), OUTPUTS, _sample, STEPS)
