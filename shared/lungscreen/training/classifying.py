"""What training HSNet and SCCNN have in common: samples, loss, and the two ways of optimising."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
from keras import ops

from lungscreen.training import ratings
from lungscreen.training.fitting import Minibatch, cyclic, fit
from lungscreen.training.layers import Tensor
from lungscreen.training.optimizers import KernelMuon
from lungscreen.training.outlined import Outlined, load_outlined, load_per_reader
from lungscreen.training.run import TrainingRun

BATCH = 32
CYCLES = 8
Sampler = Callable[[np.random.Generator, Outlined, int], np.ndarray]


@dataclass(frozen=True)
class Design:
    """What ships, or with some parts switched off, a paper's own model or one of its baselines."""

    as_published: bool = False  # grey levels alone, hard labels, and SGD with a cyclic rate and weight averaging
    separate_trunks: bool = True
    residual: bool = True
    attention: bool = True
    auxiliary: bool = True
    leaky: bool = False  # split by reader's sample, not by patient


def _loss(task_weights: np.ndarray) -> Callable[[Tensor, Tensor], Tensor]:
    def loss(truth: Tensor, output: Tensor) -> Tensor:
        logits = output[:, : len(task_weights)]
        return ops.sum(task_weights * truth[..., 1] * (ops.softplus(logits) - truth[..., 0] * logits), axis=1)

    return loss


def _batches(
    samples: Outlined, attributes: Sequence[str], sampler: Sampler, soft: bool
) -> Callable[[np.random.Generator], Minibatch]:
    table = samples.cubes.table
    targets = np.stack([(ratings.soft_labels if soft else ratings.labels)(table, name) for name in attributes], axis=1)
    truth = np.stack([np.nan_to_num(targets), ~np.isnan(targets)], axis=-1).astype(np.float32)
    odds = ratings.weights(table) / ratings.weights(table).sum()

    def next_batch(rng: np.random.Generator) -> Minibatch:
        rows = rng.choice(len(table), BATCH, p=odds)
        return np.stack([sampler(rng, samples, row) for row in rows]), truth[rows]

    return next_batch


def train_classifier(
    run: TrainingRun,
    name: str,
    design: Design,
    build: Callable[[], keras.Model],
    attributes: Sequence[str],
    sampler: Sampler,
    steps: int,
) -> keras.Model:
    """The first attribute is malignancy."""
    loss = _loss(np.array([2.0] + [float(design.auxiliary)] * (len(attributes) - 1), np.float32))
    if not design.as_published:
        batches = _batches(load_outlined(run, run.training_folds), attributes, sampler, soft=True)
        return fit(
            run, name, build, loss, batches, steps, 2e-3, lambda: KernelMuon(weight_decay=0.4, global_clipnorm=5.0)
        )

    *learning, validation = run.training_folds
    load = load_per_reader if design.leaky else load_outlined
    draw = _batches(load(run, (validation,)), attributes, sampler, soft=False)
    rng = np.random.default_rng(0)
    held_out = [draw(rng) for _ in range(30)]
    snapshots: list[list[np.ndarray]] = []

    def snapshot(model: keras.Model, step: int, steps: int) -> None:
        if step > steps // 2 and (steps - step) % max(steps // CYCLES, 1) == 0:
            snapshots.append(model.get_weights())

    batches = _batches(load(run, tuple(learning)), attributes, sampler, soft=False)
    model = fit(run, name, build, loss, batches, steps, 0.02, _sgd, lambda progress: cyclic(progress, CYCLES), snapshot)

    def validation_loss(weights: list[np.ndarray]) -> float:
        model.set_weights(weights)
        return float(np.mean([loss(truth, model.predict_on_batch(images)) for images, truth in held_out]))

    snapshots = snapshots or [model.get_weights()]
    average = [np.mean(layer, axis=0) for layer in zip(*snapshots, strict=True)]
    model.set_weights(min([average, *snapshots], key=validation_loss))
    return model


def _sgd() -> keras.Optimizer:
    return keras.optimizers.SGD(momentum=0.9, global_clipnorm=2.0, weight_decay=5e-3)
