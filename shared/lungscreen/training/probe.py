"""The probe: a ridge regression on fixed features, whose logits are mixed with HSNet's or SCCNN's own.

A thousand nodules are too few for a network to learn edges and shapes well. The probe takes them from a frozen
ResNet and from figures of the outline, and learns only a line through them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
from keras import ops
from safetensors.numpy import load_file, save
from scipy import optimize, special

from lungscreen.imaging.resampling import hu_of
from lungscreen.imaging.volume import Image, Volume
from lungscreen.inference.repository import shipped_models
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule
from lungscreen.training import ratings
from lungscreen.training.augmentation import rescan
from lungscreen.training.layers import Tensor
from lungscreen.training.outlined import Outlined, load_outlined
from lungscreen.training.resnet import RESNET_FEATURES, Weights, read_resnet, resnet_features
from lungscreen.training.run import PROBE, TrainingRun
from lungscreen.training.summaries import figures, waviness

SHARE = 0.65  # of the mixed logit
RIDGE = 2000.0
STEADINESS = 0.5  # the cost of an answer that moves when the scanner changes, against that of a wrong one
RESCANS = 2
FIGURE_GAIN = 2.0  # the few figures would otherwise drown in the ResNet's many
HEAD = ("mean", "scale", "line", "link")


@dataclass(frozen=True)
class Sight:
    """What a model's probe rates, and how it sees a nodule."""

    attributes: Sequence[str]
    inputs: Callable[[Nodule, NoduleView], np.ndarray]  # the batch whose logits screening averages
    slice_gap: int  # between the three slices that are the picture's colours
    figure_slices: slice  # the figures of nine whole slabs would take longer than all the rest


def _features(crop: Tensor, resnet: Weights, sight: Sight) -> Tensor:
    low = (crop.shape[1] - 1) // 2
    high = crop.shape[1] // 2
    gap = sight.slice_gap
    picture = [(crop[:, low + step, :, :, 0] + crop[:, high + step, :, :, 0]) / 2 for step in (-gap, 0, gap)]
    parts = [resnet_features(ops.stack(picture, axis=-1), resnet), figures(crop[:, sight.figure_slices])]
    return ops.concatenate([*parts, waviness(crop[:, low - 1 : high + 2, :, :, 1] / 255)], axis=-1)


def _observe(samples: Outlined, sight: Sight, extractor: keras.Model) -> np.ndarray:
    """Each nodule's features as it was scanned, and then as other scanners might show it."""
    rng = np.random.default_rng(0)

    def seen(row: int, windowed: np.ndarray) -> np.ndarray:
        grid = samples.cubes.volume(row).grid
        view = NoduleView(Volume(hu_of(windowed), grid), Image(samples.outlines[row] / np.float32(255), grid))
        return extractor.predict_on_batch(sight.inputs(samples.nodules[row], view).astype(np.float32)).mean(axis=0)

    def scans(windowed: np.ndarray) -> list[np.ndarray]:
        return [windowed, *(rescan(rng, windowed.astype(np.float32)).round().astype(np.uint8) for _ in range(RESCANS))]

    return np.array(
        [[seen(row, windowed) for windowed in scans(cube)] for row, cube in enumerate(samples.cubes.images)], float
    )


def _link(answers: np.ndarray, truth: np.ndarray, start: np.ndarray, pull: float) -> np.ndarray:
    """The slope and offset that make logits of the regression's answers; few nodules leave them near `start`."""

    def loss(link: np.ndarray) -> float:
        logits = link[0] * answers + link[1]
        return float(-np.sum(special.log_expit(-logits) + truth * logits) + pull * np.square(link - start).sum())

    return optimize.minimize(loss, start).x


def _blank_head(features: np.ndarray, truth: np.ndarray) -> Weights:
    gain = np.where(np.arange(features.shape[1]) < RESNET_FEATURES, 1, FIGURE_GAIN)
    line = np.vstack([np.zeros((features.shape[1], truth.shape[1])), truth.mean(axis=0)])
    link = np.tile([6.0, -3.0], (truth.shape[1], 1))
    return dict(zip(HEAD, (features.mean(axis=0), gain / (features.std(axis=0) + 1e-3), line, link), strict=True))


def fit_head(features: np.ndarray, truth: np.ndarray, trust: np.ndarray, start: Weights | None = None) -> Weights:
    """`features` has each nodule's own scan first. The ridge pulls towards `start`, which fine-tuning gives."""
    pull = 5.0 if start else 0.2  # a fitted link weighs about as much as a thousand nodules
    start = start or _blank_head(features[:, 0], truth)
    standard = np.pad((features - start["mean"]) * start["scale"], [(0, 0), (0, 0), (0, 1)], constant_values=1)
    own = standard[:, 0]
    moved = np.concatenate(standard[:, 1:] - standard[:, :1])
    penalty = RIDGE * np.eye(own.shape[1]) + STEADINESS * trust.sum() * moved.T @ moved / len(moved)
    solver = np.linalg.solve((own.T * trust) @ own + penalty, own.T * trust)
    line = start["line"] + solver @ (truth - own @ start["line"])
    # The link is fitted to each nodule's answer as if it had been left out, which a ridge gives in closed form.
    left_out = truth - (truth - own @ line) / (1 - np.einsum("nf,fn->n", own, solver))[:, None]
    link = np.array([_link(*task, pull) for task in zip(left_out.T, truth.T, start["link"], strict=True)])
    return {"mean": start["mean"], "scale": start["scale"], "line": line, "link": link}


def with_probe(run: TrainingRun, name: str, network: keras.Model, sight: Sight) -> tuple[keras.Model, bytes]:
    """The network with a probe fitted beside it, and the probe's file. The network's weights stay its only ones."""
    earlier = run.start_from and run.start_from.with_name(PROBE)
    earlier = earlier if earlier and earlier.exists() and not run.resnet else None
    # Version 1, since a checkout also holds the versions that its user trained.
    resnet = read_resnet(run.resnet or earlier or shipped_models() / name / "1" / PROBE)
    run.log(f"{name}: fitting the probe")
    samples = load_outlined(run, run.training_folds)
    crop = keras.Input(network.input_shape[1:])
    features = _features(crop, resnet, sight)
    table = samples.cubes.table
    truth = np.stack([ratings.soft_labels(table, attribute) for attribute in sight.attributes], axis=1)
    observed = _observe(samples, sight, keras.Model(crop, features))
    head = fit_head(observed, truth, ratings.weights(table) ** 2, load_file(earlier) if earlier else None)

    mean, scale, line, link = (head[part].astype(np.float32) for part in HEAD)
    logits = (ops.matmul((features - mean) * scale, line[:-1]) + line[-1]) * link[:, 0] + link[:, 1]
    output = network(crop)
    count = len(sight.attributes)
    mixed = SHARE * logits + (1 - SHARE) * output[:, :count]
    whole = mixed if output.shape[1] == count else ops.concatenate([mixed, output[:, count:]], axis=1)
    return keras.Model(crop, whole), save({key: np.ascontiguousarray(value) for key, value in (resnet | head).items()})
