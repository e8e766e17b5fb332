"""Triton's configs for one version of a model."""

import json
from collections.abc import Mapping
from pathlib import Path

from lungscreen.files import write_file
from lungscreen.inference.cuda import CUDA_OPTIONS
from lungscreen.inference.known_answers import known_input, samples_of
from lungscreen.inference.local import load_network
from lungscreen.inference.signatures import SIGNATURES, example_shape
from lungscreen.inference.versions import MODEL_FILE, ModelVersion, calibration_text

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
HEURISTIC_SEARCH = "1"


def _parameter(key: str, value: str) -> str:
    return f'parameters {{ key: "{key}", value {{ string_value: {json.dumps(value)} }} }}\n'


def _accelerator(name: str, options: Mapping[str, str]) -> str:
    lines = "".join(f'  parameters {{ key: "{key}", value: "{value}" }}\n' for key, value in options.items())
    return f'{{\n  name: "{name}"\n{lines}}}'


def _tensorrt(model: str, version: ModelVersion) -> str:
    """One engine serves every batch size. The cache does not notice new weights, so each version has its own."""
    signature = SIGNATURES[model]
    sizes = "x".join(map(str, signature.input_shape_of(version.header)))
    batches = {"min": 1, "opt": signature.max_batch, "max": signature.max_batch}
    options = {
        "precision_mode": "FP16",
        **{f"trt_profile_{end}_shapes": f"input:{batch}x{sizes}" for end, batch in batches.items()},
        "trt_engine_cache_enable": "1",
        "trt_engine_cache_path": f"/tmp/tensorrt-{model}-{version.digest[:16]}",
    }
    return _accelerator("tensorrt", options)


def _on_gpu(*accelerators: str) -> str:
    listed = ", ".join([*accelerators, _accelerator("cuda", CUDA_OPTIONS)])
    # Unless the model's own parameters name the search too, NVIDIA's backend sets it back to exhaustive.
    search = _parameter("cudnn_conv_algo_search", HEURISTIC_SEARCH)
    return f"{search}{ON_GPU}optimization {{ execution_accelerators {{ gpu_execution_accelerator [{listed}] }} }}\n"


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
    config += _parameter("calibration", calibration_text(version.calibration))
    answer = load_network(version, MODEL_FILE)(known_input(signature, input_shape))
    return config + _parameter("known_answer", json.dumps(samples_of(answer)))


def write_configs(folder: Path, version: ModelVersion) -> None:
    """Point a model's folder at this version. `--model-config-name` chooses one of `configs/` for the plain one."""
    signature = SIGNATURES[folder.name]
    config = _plain_config(folder.name, version)
    # The perceptrons gain nothing from a GPU, and TensorRT would build an engine for each size of a free input.
    gpu = config + (_on_gpu() if signature.is_image else ON_CPU)
    suits_tensorrt = signature.is_image and -1 not in signature.input_shape_of(version.header)
    tensorrt = config + _on_gpu(_tensorrt(folder.name, version)) if suits_tensorrt else gpu
    for name, text in ((CONFIG_FILE, config), ("configs/gpu.pbtxt", gpu), ("configs/tensorrt.pbtxt", tensorrt)):
        write_file(folder / name, text.encode())


def has_config_for(folder: Path, version: ModelVersion) -> bool:
    path = folder / CONFIG_FILE
    config = path.read_text(errors="replace") if path.exists() else ""
    return f'"{version.label}"' in config and '"calibration"' in config
