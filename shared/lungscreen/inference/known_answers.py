"""A network's answer to one fixed input. It tells whether a server that hashes nothing runs the file that it names."""

import math
from collections.abc import Sequence

import numpy as np

from lungscreen.inference.signatures import ModelSignature, example_shape

HASHING_SERVER = "lungscreen"  # the name of `lungscreen triton`, whose backend checks the files themselves
SAMPLES = 16
# As shares of the largest sample.
TOLERANCE = 0.002
HALF_PRECISION_TOLERANCE = 0.05


def known_input(signature: ModelSignature, shape: Sequence[int]) -> np.ndarray:
    """Arithmetic, since a random generator's numbers may change with numpy's version."""
    sizes = (1, *example_shape(shape))
    levels = np.arange(math.prod(sizes)).reshape(sizes) ** 2 % 251
    return (levels if signature.is_image else levels / 251).astype(signature.input_type)


def samples_of(output: np.ndarray) -> list[float]:
    places = np.linspace(0, output.size - 1, min(SAMPLES, output.size)).astype(int)
    return [float(f"{value:.4g}") for value in output.ravel()[places]]


def is_known_answer(output: np.ndarray, known: Sequence[float], tolerance: float = TOLERANCE) -> bool:
    samples = samples_of(output)
    return len(samples) == len(known) and np.allclose(samples, known, rtol=0, atol=tolerance * np.abs(known).max())
