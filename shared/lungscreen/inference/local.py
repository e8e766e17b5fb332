"""Inference in this process: on an NVIDIA GPU where there is one, and else on the CPU."""

import re
import threading
from pathlib import Path

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.inference.cuda import CudaNetwork, has_cuda
from lungscreen.inference.engine import Network
from lungscreen.inference.interface import Backend, Observer, Served
from lungscreen.inference.repository import current_version, current_versions
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.inference.versions import MODEL_FILE, ModelVersion


def load_network(version: ModelVersion, name: str, on_gpu: bool = False) -> Network | CudaNetwork:
    content = version.read(name)
    try:
        return CudaNetwork(content) if on_gpu else Network(content)
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        reason = re.sub(r"\s+", " ", str(error))[-200:]
        raise SetupError(f"{version.folder / name} is not a usable ONNX model: {reason}") from error


class LocalBackend(Backend):
    def __init__(self, repository: Path, observer: Observer | None = None) -> None:
        super().__init__(observer)
        self._repository = repository
        self._versions: dict[str, ModelVersion] = {}
        self._loaded: dict[str, tuple[Network | CudaNetwork, Served]] = {}
        self._locks = {model: threading.RLock() for model in SIGNATURES}

    def refresh(self) -> dict[str, str]:
        self._versions = versions = current_versions(self._repository)
        return {model: version.label for model, version in versions.items()}

    def _load(self, model: str) -> tuple[Network | CudaNetwork, Served]:
        with self._locks[model]:
            versions = self._versions
            version = versions.get(model) or versions.setdefault(model, current_version(self._repository, model))
            if model not in self._loaded or self._loaded[model][1].version != version.label:
                signature = SIGNATURES[model]
                on_gpu = signature.is_image and has_cuda()
                network = load_network(version, MODEL_FILE if on_gpu else version.cpu_file, on_gpu)
                shape = signature.input_shape_of(version.header)
                served = Served(version.label, signature.max_batch, shape, network.device, version.calibration)
                self._loaded[model] = network, served
            return self._loaded[model]

    def served(self, model: str) -> Served:
        return self._load(model)[1]

    def _run(self, model: str, batch: np.ndarray) -> np.ndarray:
        with self._locks[model]:
            return self._load(model)[0](batch)
