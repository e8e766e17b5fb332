"""One ONNX file on OpenVINO. Triton's CPU backend loads this same file, so it imports nothing of lungscreen."""

import sys
from pathlib import Path

import numpy as np

# Importing OpenVINO's converter sends a usage event to its maker. OpenVINO lets this import fail.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

INT8_FILE = "int8.onnx"  # beside a model: the same network in integers, which processors run in its place
# Some processors default to bfloat16, and results must not depend on the machine.
_OPTIONS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}


class Network:
    device = "cpu"

    def __init__(self, model_file: Path) -> None:
        quicker = model_file.with_name(INT8_FILE)
        chosen = quicker if model_file.name == "model.onnx" and quicker.exists() else model_file
        compiled = openvino.Core().compile_model(str(chosen), "CPU", _OPTIONS)
        self._request = compiled.create_infer_request()
        sizes = list(compiled.input().partial_shape)[1:]
        self.input_shape = tuple(size.get_length() if size.is_static else -1 for size in sizes)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return np.asarray(self._request.infer([batch])[0])
