"""Averaging a 3D network over mirror images, which steadies its answer."""

import numpy as np

from lungscreen.inference.interface import Backend

FLIPS = ((), (1, 2), (1, 3), (2, 3))


def infer_flipped(backend: Backend, model: str, cubes: np.ndarray, unflipped: np.ndarray | None = None) -> np.ndarray:
    """The mean of each cube's output cubes, flipped back. `unflipped` need not be rerun."""
    known = [] if unflipped is None else [unflipped]
    mirrored = [np.flip(cubes, axes) for axes in FLIPS[len(known) :]]
    outputs = known + np.split(backend.infer(model, np.concatenate(mirrored)), len(mirrored))
    return np.asarray(np.mean([np.flip(output, axes) for output, axes in zip(outputs, FLIPS, strict=True)], axis=0))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
