"""A Triton backend for ONNX files on the CPU. It runs inside Triton's own Python, beside a copy of `engine.py`."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        spec = importlib.util.spec_from_file_location("engine", Path(__file__).with_name("engine.py"))
        assert spec and spec.loader
        engine = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(engine)
        self._network = engine.Network(Path(triton.get_model_dir(), "model.onnx"))

    def execute(self, requests: list[Any]) -> list[Any]:
        """Triton batches only requests of one shape, so they run as one."""
        batches = [triton.get_input_tensor_by_name(request, "input").as_numpy() for request in requests]
        outputs = np.split(self._network(np.concatenate(batches)), np.cumsum([len(batch) for batch in batches])[:-1])
        return [triton.InferenceResponse([triton.Tensor("output", output)]) for output in outputs]
