"""One ONNX file on OpenVINO. Triton's CPU backend loads this same file, so it imports nothing of lungscreen."""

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

    def __init__(self, model_file: Path) -> None:
        compiled = openvino.Core().compile_model(str(model_file), "CPU", _OPTIONS)
        self._request = compiled.create_infer_request()
        sizes = list(compiled.input().partial_shape)[1:]
        self.input_shape = tuple(size.get_length() if size.is_static else -1 for size in sizes)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return np.asarray(self._request.infer([batch])[0])
