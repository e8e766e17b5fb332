"""Triton's configs for one version of a model."""

import json
from pathlib import Path

from lungscreen.files import write_file
from lungscreen.inference.signatures import SIGNATURES, example_shape
from lungscreen.inference.versions import ModelVersion, calibration_text

CONFIG_FILE = "config.pbtxt"
CONFIG = """\
name: "{model}"
backend: "onnxruntime"
max_batch_size: {max_batch}
input [{{ name: "input", data_type: {input_type}, dims: {input_shape} }}]
output [{{ name: "output", data_type: TYPE_FP32, dims: {output_shape} }}]
dynamic_batching {{}}
model_warmup [{{
  name: "zeros"
  batch_size: 1
  inputs {{ key: "input", value {{ data_type: {input_type}, dims: {warm_up_shape}, zero_data: true }} }}
}}]
version_policy {{ specific {{ versions: [{number}] }} }}
"""
ON_GPU = "instance_group [{ kind: KIND_GPU, count: 2 }]\n"
ON_CPU = "instance_group [{ kind: KIND_CPU }]\n"
TENSORRT = """\
optimization { execution_accelerators { gpu_execution_accelerator [{
  name: "tensorrt"
  parameters { key: "precision_mode", value: "FP16" }
}] } }
"""


def _parameter(key: str, value: str) -> str:
    return f'parameters {{ key: "{key}", value {{ string_value: {json.dumps(value)} }} }}\n'


def _plain_config(model: str, version: ModelVersion) -> str:
    signature = SIGNATURES[model]
    input_shape = signature.input_shape_of(version.header)
    config = CONFIG.format(
        model=model,
        max_batch=signature.max_batch,
        input_type="TYPE_UINT8" if signature.is_image else "TYPE_FP32",
        input_shape=list(input_shape),
        output_shape=list(version.header.outputs[0].shape[1:]),  # NVIDIA's backend takes only the file's own
        warm_up_shape=list(example_shape(input_shape)),
        number=version.folder.name,
    )
    config += _parameter("version", version.label)
    return config + _parameter("calibration", calibration_text(version.calibration))


def write_configs(folder: Path, version: ModelVersion) -> None:
    """Point a model's folder at this version. `--model-config-name` chooses one of `configs/` for the plain one."""
    signature = SIGNATURES[folder.name]
    config = _plain_config(folder.name, version)
    # The perceptrons gain nothing from a GPU, and TensorRT would rebuild the finder for each size of tile.
    gpu = config + (ON_GPU if signature.is_image else ON_CPU)
    tensorrt = gpu + TENSORRT * (signature.is_image and min(signature.input_shape_of(version.header)) > 0)
    for name, text in ((CONFIG_FILE, config), ("configs/gpu.pbtxt", gpu), ("configs/tensorrt.pbtxt", tensorrt)):
        write_file(folder / name, text.encode())


def has_config_for(folder: Path, version: ModelVersion) -> bool:
    path = folder / CONFIG_FILE
    return path.exists() and f'"{version.label}"'.encode() in path.read_bytes()
