"""The interface that every network is called through."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.inference.versions import Calibration

Observer = Callable[[str, str, int, float], None]  # model, device, batch size, seconds


@dataclass(frozen=True)
class Served:
    """A model as a back end has it."""

    version: str
    max_batch: int
    input_shape: tuple[int, ...]
    device: str
    calibration: Calibration


class Backend(ABC):
    """It keeps to the versions that it first saw, until `refresh`."""

    def __init__(self, observer: Observer | None = None) -> None:
        self._observer = observer

    def infer(self, model: str, batch: np.ndarray) -> np.ndarray:
        """Run a batch of any length, in pieces that the model accepts."""
        signature = SIGNATURES[model]
        if not len(batch):
            return np.empty((0, *(max(size, 0) for size in signature.output_shape)), np.float32)
        served = self.served(model)
        outputs = []
        for start in range(0, len(batch), served.max_batch):
            piece: np.ndarray = np.ascontiguousarray(batch[start : start + served.max_batch], signature.input_type)
            started = time.perf_counter()
            outputs.append(self._run(model, piece))
            if self._observer:
                self._observer(model, served.device, len(piece), time.perf_counter() - started)
        output = outputs[0] if len(outputs) == 1 else np.concatenate(outputs)
        # A broken model must fail the study: NaN is below every threshold, and would read as "no nodules".
        if len(output) != len(batch) or not output.size or not np.isfinite(output).all():
            raise SetupError(f"the model {model} gave an empty or invalid answer")
        return output

    def check(self) -> None:
        """Run one real inference; a server can call itself ready and still answer with nothing."""
        self.refresh()
        self.infer("ct2rep", np.zeros((1, *SIGNATURES["ct2rep"].input_shape), np.float32))

    def version(self, model: str) -> str:
        return self.served(model).version

    def calibration(self, model: str) -> Calibration:
        """The thresholds and corrections that were fitted for the version that runs."""
        return self.served(model).calibration

    def versions(self, *models: str) -> dict[str, str]:
        return {model: self.version(model) for model in models}

    @abstractmethod
    def refresh(self) -> dict[str, str]:
        """Move to the versions that are published now, and name them all."""

    @abstractmethod
    def served(self, model: str) -> Served: ...

    @abstractmethod
    def _run(self, model: str, batch: np.ndarray) -> np.ndarray: ...
