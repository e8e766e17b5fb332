"""The risk ANN: two layers of ten and dropout, under a class weight, as a small ensemble."""

import math
from functools import partial

import keras
import numpy as np
from keras import layers, ops

from lungscreen.errors import InputError
from lungscreen.risk.site_ann import SITE_INPUTS, UNKNOWN
from lungscreen.training.fitting import Minibatch, fit
from lungscreen.training.layers import Tensor
from lungscreen.training.run import TrainingRun
from lungscreen.training.trial import load_trial

STEPS = 2500
BATCH = 1024
MEMBERS = 8
CANCER_WEIGHT = 2.0
CANCERS_A_BATCH = 128
UNCOMPARED_SHARE = 0.25  # shown without their comparison, since many tables have none


def build(inputs: np.ndarray) -> keras.Model:
    values = given = keras.Input(inputs.shape[1:])
    if inputs.shape[1] == len(SITE_INPUTS):
        means = np.ma.masked_equal(inputs, UNKNOWN).mean(axis=0).filled(0).astype(np.float32)
        values = given + ops.relu(-given) * (means - UNKNOWN)

    def member() -> Tensor:
        hidden = layers.Dense(10, activation="relu")(layers.Dense(10, activation="relu")(values))
        return layers.Dense(1, bias_initializer=keras.initializers.Constant(-4.0))(layers.Dropout(0.1)(hidden))

    return keras.Model(given, layers.Concatenate()([member() for _ in range(MEMBERS)]))


def _loss(truth: Tensor, logits: Tensor) -> Tensor:
    return truth[:, 1] * ops.mean(ops.softplus(logits) - truth[:, :1] * logits, axis=1)


def train(run: TrainingRun) -> keras.Model:
    trial = load_trial(run.data)
    learning = np.isin(trial.folds, run.training_folds)
    inputs = trial.inputs[learning]
    uncompared = trial.uncompared[learning]
    cancer = trial.cancer[learning]
    if not 0 < cancer.sum() < len(cancer):
        raise InputError("the training folds must hold screens with and without cancer")
    # Cancers are drawn more often than they occur, for a steadier gradient, and weighted back to two against one.
    counts = np.array([CANCERS_A_BATCH, BATCH - CANCERS_A_BATCH])
    weights = np.array([CANCER_WEIGHT * cancer.mean(), 1 - cancer.mean()]) * BATCH / counts
    truth = np.repeat(np.column_stack([[1, 0], weights]), counts, axis=0).astype(np.float32)
    groups = np.flatnonzero(cancer), np.flatnonzero(~cancer)

    def next_batch(rng: np.random.Generator) -> Minibatch:
        rows = np.concatenate([rng.choice(group, n) for group, n in zip(groups, counts, strict=True)])
        return np.where(rng.random((BATCH, 1)) < UNCOMPARED_SHARE, uncompared[rows], inputs[rows]), truth

    optimizer = partial(keras.optimizers.Adam, weight_decay=0.3)
    members = fit(run, "ann", partial(build, inputs), _loss, next_batch, STEPS, 3e-3, optimizer, precision="float32")
    # The class weight and dropout bias the odds; one shift makes the mean risk equal the cancer rate.
    logits = members.predict_on_batch(inputs)
    shift = -math.log(CANCER_WEIGHT)
    for _ in range(20):
        shift += math.log(cancer.mean() / np.mean(1 / (1 + np.exp(-logits - shift))))
    return keras.Model(members.input, ops.mean(ops.sigmoid(members.output + shift), axis=1, keepdims=True))
