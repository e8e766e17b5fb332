"""One ONNX file on OpenVINO."""

import sys
from pathlib import Path

import numpy as np

# Importing OpenVINO's converter sends a usage event to its maker. OpenVINO lets this import fail.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

# Some processors default to bfloat16, and results must not depend on the machine.
_OPTIONS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}


class Network:
    device = "cpu"

    def __init__(self, model: Path | bytes) -> None:
        core = openvino.Core()
        self._request = core.compile_model(core.read_model(model), "CPU", _OPTIONS).create_infer_request()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return np.asarray(self._request.infer([batch])[0])
