"""What each network takes and gives."""

from dataclasses import dataclass

import numpy as np

OUTLINER_CROP = 24
VERIFIER_CROP = 32
HSNET_CROP = 24
SCCNN_SLAB = (9, 40, 40)
SCCNN_ATTENTION = 20


@dataclass(frozen=True)
class Signature:
    """Shapes without the batch axis; -1 is any size. The tensors are named `input` and `output`."""

    input_type: type
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    max_batch: int


SIGNATURES = {
    "finder": Signature(np.uint8, (-1, -1, -1, 1), (-1, -1, -1, 1), 1),
    "verifier": Signature(np.uint8, (*[VERIFIER_CROP] * 3, 1), (*[VERIFIER_CROP // 2] * 3, 1), 16),
    "outliner": Signature(np.uint8, (*[OUTLINER_CROP] * 3, 1), (*[OUTLINER_CROP] * 3, 1), 16),
    "hsnet": Signature(np.uint8, (*[HSNET_CROP] * 3, 3), (6,), 16),
    "sccnn": Signature(np.uint8, (*SCCNN_SLAB, 2), (4 + SCCNN_ATTENTION**2,), 18),
    "ct2rep": Signature(np.float32, (113,), (13,), 256),
    "ann": Signature(np.float32, (-1,), (1,), 8192),
}
