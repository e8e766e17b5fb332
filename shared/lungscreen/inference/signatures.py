"""What each network takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.inference.onnx_header import Header, Tensor

OUTLINER_CROP = 24
VERIFIER_CROP = 32
CONTEXT_CROP = 32
HSNET_CROP = 24
SCCNN_SLAB = (9, 40, 40)
SCCNN_ATTENTION = 20
EXAMPLE_SIZE = 32  # every axis of any size must take this one, for warm-ups and checks


def example_shape(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(size if size > 0 else EXAMPLE_SIZE for size in shape)


def _fits(declared: Tensor, wanted: Tensor) -> bool:
    if (declared.name, declared.element_type) != (wanted.name, wanted.element_type):
        return False
    if len(declared.shape) != len(wanted.shape) or declared.shape[0] != -1:
        return False
    return all(-1 in sizes or sizes[0] == sizes[1] for sizes in zip(declared.shape, wanted.shape, strict=True))


@dataclass(frozen=True)
class ModelSignature:
    """Shapes without the batch axis; -1 is any size. The tensors are named `input` and `output`."""

    input_type: type
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    max_batch: int

    @property
    def is_image(self) -> bool:
        return self.input_type is np.uint8

    @property
    def tensors(self) -> tuple[Tensor, Tensor]:
        return (
            Tensor("input", np.dtype(self.input_type).name, (-1, *self.input_shape)),
            Tensor("output", "float32", (-1, *self.output_shape)),
        )

    def check(self, header: Header, path: Path) -> None:
        declared = header.inputs + header.outputs
        if len(declared) != len(self.tensors) or not all(map(_fits, declared, self.tensors)):
            found, wanted = (" and ".join(map(str, tensors)) for tensors in (declared, self.tensors))
            raise SetupError(f"{path} has the tensors {found}, but this model needs {wanted}")

    def input_shape_of(self, header: Header) -> tuple[int, ...]:
        """Fixed wherever the signature or the file fixes it."""
        return tuple(map(max, self.input_shape, header.inputs[0].shape[1:]))


SIGNATURES = {
    "anatomy": ModelSignature(np.uint8, (-1, -1, -1, 1), (-1, -1, -1, 9), 1),
    "fissures": ModelSignature(np.uint8, (-1, -1, -1, 1), (-1, -1, -1, 1), 1),
    "finder": ModelSignature(np.uint8, (-1, -1, -1, 1), (-1, -1, -1, 1), 1),
    "verifier": ModelSignature(np.uint8, (*[VERIFIER_CROP] * 3, 1), (*[VERIFIER_CROP // 2] * 3, 1), 16),
    "context": ModelSignature(np.uint8, (*[CONTEXT_CROP] * 3, 1), (1,), 32),
    "outliner": ModelSignature(np.uint8, (*[OUTLINER_CROP] * 3, 1), (*[OUTLINER_CROP] * 3, 1), 16),
    "hsnet": ModelSignature(np.uint8, (*[HSNET_CROP] * 3, 3), (6,), 16),
    "sccnn": ModelSignature(np.uint8, (*SCCNN_SLAB, 2), (4 + SCCNN_ATTENTION**2,), 18),
    "ct2rep": ModelSignature(np.float32, (113,), (13,), 256),
    "ann": ModelSignature(np.float32, (-1,), (1,), 8192),
}
