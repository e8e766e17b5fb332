"""The interface that every network is called through."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.errors import SetupError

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

Observer = Callable[[str, int, float], None]  # model, batch size, seconds


def shipped_models() -> Path:
    """The model repository: inside the package when installed, at the root of a checkout."""
    package = Path(__file__).parents[1]
    return package / "triton_models" if (package / "triton_models").is_dir() else package.parents[1] / "triton_models"


def model_files(repository: Path, model: str) -> dict[int, Path]:
    """By version."""
    return {
        int(path.parent.name): path
        for path in (repository / model).glob("*/model.onnx")
        if path.parent.name.isdecimal()
    }


def newest_model_file(repository: Path, model: str) -> Path:
    if not (versions := model_files(repository, model)):
        raise SetupError(f"the model {model} is missing from {repository}")
    return versions[max(versions)]


def version_label(model_file: Path) -> str:
    """The version's number and the start of the weights' SHA-256, which tells retrained copies apart."""
    return f"{model_file.parent.name}-{hashlib.sha256(model_file.read_bytes()).hexdigest()[:8]}"


class Backend(ABC):
    def __init__(self, observer: Observer | None = None) -> None:
        self._observer = observer

    def infer(self, model: str, batch: np.ndarray) -> np.ndarray:
        """Run a batch of any length, in pieces that the model accepts."""
        signature = SIGNATURES[model]
        if not len(batch):
            return np.empty((0, *(max(size, 0) for size in signature.output_shape)), np.float32)
        limit, outputs = self.max_batch(model), []
        for start in range(0, len(batch), limit):
            piece: np.ndarray = np.ascontiguousarray(batch[start : start + limit], signature.input_type)
            started = time.perf_counter()
            outputs.append(self._run(model, piece))
            if self._observer:
                self._observer(model, len(piece), time.perf_counter() - started)
        output = outputs[0] if len(outputs) == 1 else np.concatenate(outputs)
        # A broken model must fail the study: NaN is below every threshold, and would read as "no nodules".
        if len(output) != len(batch) or not output.size or not np.isfinite(output).all():
            raise SetupError(f"the model {model} gave an empty or invalid answer")
        return output

    def check(self) -> None:
        """Run one real inference; a server can call itself ready and still answer with nothing."""
        self.infer("ct2rep", np.zeros((1, *SIGNATURES["ct2rep"].input_shape), np.float32))

    def versions(self, *models: str) -> dict[str, str]:
        return {model: self.version(model) for model in models}

    def max_batch(self, model: str) -> int:
        return SIGNATURES[model].max_batch

    @abstractmethod
    def version(self, model: str) -> str: ...

    @abstractmethod
    def _run(self, model: str, batch: np.ndarray) -> np.ndarray: ...


def open_backend(
    triton_url: str | None = None, models: Path | None = None, observer: Observer | None = None
) -> Backend:
    if triton_url:
        from lungscreen.inference.triton import TritonBackend

        return TritonBackend(triton_url, observer)
    from lungscreen.inference.local import LocalBackend

    return LocalBackend(models or shipped_models(), observer)
