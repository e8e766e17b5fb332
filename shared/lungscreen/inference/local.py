"""Inference in this process."""

import threading
from pathlib import Path

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.inference.backend import Backend, Observer, newest_model_file, version_label
from lungscreen.inference.engine import Network


class LocalBackend(Backend):
    def __init__(self, repository: Path, observer: Observer | None = None) -> None:
        super().__init__(observer)
        self._repository = repository
        self._loaded: dict[str, tuple[Network, str]] = {}
        self._lock = threading.RLock()

    def _load(self, model: str) -> tuple[Network, str]:
        with self._lock:
            if model not in self._loaded:
                path = newest_model_file(self._repository, model)
                try:
                    self._loaded[model] = Network(path), version_label(path)
                except RuntimeError as error:
                    raise SetupError(f"{path} is not a usable ONNX model") from error
            return self._loaded[model]

    def version(self, model: str) -> str:
        return self._load(model)[1]

    def _run(self, model: str, batch: np.ndarray) -> np.ndarray:
        with self._lock:
            return self._load(model)[0](batch)
