"""CT2Rep: one small perceptron for each of location, texture and margin."""

from functools import partial

import keras
import numpy as np
from keras import layers, ops

from lungscreen.anatomy.lobes import Lobes
from lungscreen.inference.backend import Backend, open_backend
from lungscreen.nodules.attributes.ct2rep import LOCATIONS, MARGINS, TEXTURES, ct2rep_input
from lungscreen.radiomics import features, slices
from lungscreen.training import ratings
from lungscreen.training.chests.labelled import LabelledChest, training_chests
from lungscreen.training.fitting import Minibatch, fit
from lungscreen.training.layers import Tensor
from lungscreen.training.outlined import load_outlined
from lungscreen.training.run import TrainingRun

STEPS = 2500
BATCH = 128
MEMBERS = 5
POSITIONS_A_SCAN = 1000
RARE_TYPE_POWER = 0.15  # without a nudge, too many subsolid nodules are called solid
RADIOMICS = len(features.NAMES)


def sample_positions(chest: LabelledChest, backend: Backend, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Slice features at random places in the lungs, model-labelled by our lobe labeller: the cubes have no lobes."""
    lobes = Lobes.of(chest.sides, chest.windowed, backend)
    profile = slices.SliceProfile(chest.sides)
    rng = np.random.default_rng(0)
    points = rng.choice(np.concatenate(list(lobes.points.values())), count)
    rows = [list(profile.features(point, rng.uniform(3, 30)).values()) for point in points]
    return np.array(rows, np.float32), np.array([LOCATIONS.index(lobes.place(point).location) for point in points])


def _perceptron(x: Tensor, classes: int, activation: str, dropout: tuple[float, float], width: int = 96) -> Tensor:
    for rate in dropout:
        x = layers.Dropout(rate)(layers.Dense(width, activation=activation)(x))
    return layers.Dense(classes, activation="softmax")(x)


def build(mean: np.ndarray, spread: np.ndarray) -> keras.Model:
    """Gives each member's answer; the shipped model is their mean."""
    inputs = keras.Input((len(mean),))
    standard = ops.clip(layers.Rescaling((1 / spread).tolist(), (-mean / spread).tolist())(inputs), -4, 4)
    radiomics = layers.GaussianNoise(0.35)(standard[:, :RADIOMICS])
    # Position is in the six slice features; the other 107 come in faintly, since here they say nothing about it.
    everything = layers.Concatenate()([0.02 * radiomics, layers.GaussianNoise(0.08)(standard[:, RADIOMICS:])])
    members = [
        layers.Concatenate()(
            [
                _perceptron(everything, len(LOCATIONS), "tanh", (0.1, 0.1), 48),
                _perceptron(radiomics, len(TEXTURES), "tanh", (0.25, 0.15)),
                _perceptron(radiomics, len(MARGINS), "relu", (0.35, 0.25)),
            ]
        )
        for _ in range(MEMBERS)
    ]
    return keras.Model(inputs, ops.stack(members, axis=1))


def _loss(truth: Tensor, chances: Tensor) -> Tensor:
    return -ops.mean(ops.sum(truth[:, None] * ops.log(chances + 1e-7), axis=2), axis=1)


def train(run: TrainingRun) -> keras.Model:
    samples = load_outlined(run, run.training_folds)
    usable = np.array([len(nodule.radiomics) == RADIOMICS for nodule in samples.nodules])
    table = samples.cubes.table[usable]
    radiomics = np.array(
        [ct2rep_input(samples.nodules[row].radiomics, None)[:RADIOMICS] for row in np.flatnonzero(usable)]
    )
    backend = open_backend()
    sampled = [sample_positions(chest, backend, POSITIONS_A_SCAN) for chest in training_chests(run)]
    positions, locations = map(np.concatenate, zip(*sampled, strict=True))
    types, margins = ratings.soft_classes(table)
    classes = np.hstack([types * (types.mean(axis=0) + 1e-3) ** -RARE_TYPE_POWER, margins])
    odds = ratings.weights(table) ** 2

    def next_batch(rng: np.random.Generator) -> Minibatch:
        rows = rng.choice(len(table), BATCH, p=odds / odds.sum())
        places = rng.integers(len(positions), size=BATCH)
        truth = np.hstack([np.eye(len(LOCATIONS))[locations[places]], classes[rows]])
        return np.hstack([radiomics[rows], positions[places]]), truth.astype(np.float32)

    mean, spread = (np.concatenate([stat(radiomics, axis=0), stat(positions, axis=0)]) for stat in (np.mean, np.std))
    optimizer = partial(keras.optimizers.RMSprop, weight_decay=0.3)
    members = fit(
        run,
        "ct2rep",
        partial(build, mean, spread + 1e-3),
        _loss,
        next_batch,
        STEPS,
        2e-3,
        optimizer,
        precision="float32",
    )
    return keras.Model(members.input, ops.mean(members.output, axis=1))
