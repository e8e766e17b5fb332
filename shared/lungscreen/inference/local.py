"""Inference in this process: on an NVIDIA GPU where there is one, and else on the CPU."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.inference.backend import Backend, Observer, Served
from lungscreen.inference.cuda import CudaNetwork, has_cuda
from lungscreen.inference.engine import Network
from lungscreen.inference.repository import locked, newest_model_file, version_label
from lungscreen.inference.signatures import SIGNATURES


@lru_cache(64)
def _label(path: Path, written_ns: int) -> str:
    return version_label(path)


class LocalBackend(Backend):
    def __init__(self, repository: Path, observer: Observer | None = None) -> None:
        super().__init__(observer)
        self._repository = repository
        self._files: dict[str, tuple[Path, str]] = {}
        self._loaded: dict[str, tuple[Network | CudaNetwork, Served]] = {}
        self._locks = {model: threading.RLock() for model in SIGNATURES}

    def _newest(self, model: str) -> tuple[Path, str]:
        path = newest_model_file(self._repository, model)
        return path, _label(path, path.stat().st_mtime_ns)

    def refresh(self) -> dict[str, str]:
        with locked(self._repository):
            self._files = files = {model: self._newest(model) for model in SIGNATURES}
        return {model: version for model, (_, version) in files.items()}

    def _load(self, model: str) -> tuple[Network | CudaNetwork, Served]:
        with self._locks[model]:
            path, version = self._files.get(model) or self._files.setdefault(model, self._newest(model))
            if model not in self._loaded or self._loaded[model][1].version != version:
                signature = SIGNATURES[model]
                on_gpu = signature.input_type is np.uint8 and has_cuda()
                try:
                    network = CudaNetwork(path) if on_gpu else Network(path)
                except RuntimeError as error:
                    raise SetupError(f"{path} is not a usable ONNX model") from error
                self._loaded[model] = network, Served(version, signature.max_batch, network.input_shape, network.device)
            return self._loaded[model]

    def served(self, model: str) -> Served:
        return self._load(model)[1]

    def _run(self, model: str, batch: np.ndarray) -> np.ndarray:
        with self._locks[model]:
            return self._load(model)[0](batch)
