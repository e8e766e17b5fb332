"""One ONNX file on ONNX Runtime's CUDA provider, which the extra `gpu` installs."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

PROVIDER = "CUDAExecutionProvider"
# Without TF32, answers stay those of float32. An exhaustive search would be repeated for each new shape.
CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime loads


@cache
def has_cuda() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not Path("/dev/nvidiactl").exists() or not find_spec("onnxruntime"):
        return False
    import onnxruntime

    return PROVIDER in onnxruntime.get_available_providers()


class CudaNetwork:
    def __init__(self, model: Path | bytes) -> None:
        import onnxruntime

        # The runtime falls back to the CPU if CUDA does not start.
        self._session = onnxruntime.InferenceSession(model, None, [(PROVIDER, CUDA_OPTIONS), "CPUExecutionProvider"])
        self.device = "gpu" if PROVIDER in self._session.get_providers() else "cpu"

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"input": batch})[0])
