"""A Triton backend for ONNX files on the CPU. It runs in Triton's own Python, beside the few modules that it needs."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

sys.path.insert(0, str(Path(__file__).parent))

from lungscreen.errors import SetupError
from lungscreen.inference.engine import Network
from lungscreen.inference.versions import MODEL_FILE, ModelVersion, parse_calibration, read_version
from lungscreen_services.launcher.triton_rules import faults, parameters_of


def _labelled_version(folder: Path, config: dict[str, Any]) -> ModelVersion:
    """Clients learn the version and calibration from the config, so it must tell the truth about the files."""
    parameters = parameters_of(config)
    calibration = parse_calibration(parameters.get("calibration", "{}"), "the config's calibration")
    version = read_version(folder, calibration)
    if version.label != parameters.get("version") or version.calibration != calibration:
        raise SetupError(f"the config's version or calibration is not that of the files in {folder.resolve()}")
    return version


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        version = _labelled_version(Path(triton.get_model_dir()), config)
        if found := list(faults(config, version.read(MODEL_FILE))):
            raise SetupError(f"NVIDIA's backend would not load {config['name']}: {'; '.join(found)}")
        self._network = Network(version.read(version.cpu_file))

    def execute(self, requests: list[Any]) -> list[Any]:
        """Triton batches only requests of one shape, so they run as one."""
        batches = [triton.get_input_tensor_by_name(request, "input").as_numpy() for request in requests]
        outputs = np.split(self._network(np.concatenate(batches)), np.cumsum([len(batch) for batch in batches])[:-1])
        return [triton.InferenceResponse([triton.Tensor("output", output)]) for output in outputs]
