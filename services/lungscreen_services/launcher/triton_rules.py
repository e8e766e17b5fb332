"""What NVIDIA's onnxruntime backend refuses when it loads a model, so that ours refuses it too.

A config is Triton's JSON form of one. This runs in Triton's own Python.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime loads

import onnxruntime

Config = Mapping[str, Any]

DATA_TYPES = {"tensor(uint8)": "TYPE_UINT8", "tensor(float)": "TYPE_FP32"}
# No model of ours has a use for these, and this backend would pass over them.
NOT_SUPPORTED = ("batch_input", "batch_output", "cc_model_filenames", "model_operations", "sequence_batching")

# The values that each parameter takes.
INTEGER = r"-?\d+"
BOOLEAN = r"(?i)true|false|on|off|1|0"
TEXT = r".*"
MODEL_PARAMETERS = {
    "execution_mode": "[01]",
    "cudnn_conv_algo_search": "[012]",
    "arena_extend_strategy": "[01]",
    "intra_op_thread_count": INTEGER,
    "inter_op_thread_count": INTEGER,
    "enable_mem_arena": BOOLEAN,
    "enable_mem_pattern": BOOLEAN,
}
TENSORRT_PARAMETERS = {
    "precision_mode": "FP32|FP16|INT8",
    "max_workspace_size_bytes": INTEGER,
    "int8_calibration_table_name": TEXT,
    "int8_use_native_calibration_table": BOOLEAN,
    "trt_(auxiliary_streams|builder_optimization_level|dla_core|ep_context_embed_mode)": INTEGER,
    "trt_(max_partition_iterations|min_subgraph_size)": INTEGER,
    "trt_(build_heuristics|context_memory_sharing|cuda_graph|dla|engine_cache|sparsity|timing_cache)_enable": BOOLEAN,
    "trt_(detailed_build_log|dump_ep_context_model|dump_subgraphs|layer_norm_fp32_fallback)": BOOLEAN,
    "trt_force_(sequential_engine_build|timing_cache)": BOOLEAN,
    "trt_(engine_cache_path|engine_cache_prefix|ep_context_file_path|timing_cache_path)": TEXT,
    "trt_(extra_plugin_lib_paths|tactic_sources|profile_(min|opt|max)_shapes)": TEXT,
}
ACCELERATORS = {
    "gpu_execution_accelerator": {"tensorrt": TENSORRT_PARAMETERS, "cuda": {TEXT: TEXT}},
    "cpu_execution_accelerator": {"openvino": {TEXT: TEXT}},
}


def parameters_of(config: Config) -> dict[str, str]:
    return {name: value["string_value"] for name, value in config.get("parameters", {}).items()}


def _option_faults(config: Config) -> Iterator[str]:
    yield from (f"{key} is not supported" for key in NOT_SUPPORTED if config.get(key))
    if config.get("default_model_filename", "") not in ("", "model.onnx"):
        yield "the model's file must be model.onnx"
    for name, value in parameters_of(config).items():
        if not re.fullmatch(MODEL_PARAMETERS.get(name, TEXT), value):
            yield f"the parameter {name} cannot be {value!r}"


def _accelerator_faults(config: Config) -> Iterator[str]:
    accelerators = config.get("optimization", {}).get("execution_accelerators", {})
    for kind, known in ACCELERATORS.items():
        for accelerator in accelerators.get(kind, []):
            if (allowed := known.get(accelerator["name"])) is None:
                yield f"there is no {kind} {accelerator['name']!r}"
                continue
            for name, value in accelerator.get("parameters", {}).items():
                if not any(re.fullmatch(key, name) and re.fullmatch(allowed[key], value) for key in allowed):
                    yield f"{accelerator['name']} does not take {name} = {value!r}"


def _tensor_faults(stated: Config, tensor: Any, is_batched: bool, is_output: bool) -> Iterator[str]:
    if stated["data_type"] != DATA_TYPES.get(tensor.type):
        yield f"{tensor.name} is {stated['data_type']} in the config and {tensor.type} in the model"
    if stated.get("allow_ragged_batch") or stated.get("optional"):
        yield f"{tensor.name} can be neither ragged nor optional"
    sizes = stated["reshape"]["shape"] if "reshape" in stated else stated["dims"]
    wanted = [-1] * is_batched + [int(size) for size in sizes]
    reported = [size if isinstance(size, int) else -1 for size in tensor.shape]
    # A config may fix an input's free size, but not an output's.
    if not is_output and len(wanted) == len(reported):
        wanted = [-1 if size == -1 else other for size, other in zip(reported, wanted, strict=True)]
    if wanted != reported:
        yield f"{tensor.name} has the dims {sizes} in the config and the shape {reported} in the model"


def faults(config: Config, model: bytes) -> Iterator[str]:
    """ONNX Runtime itself raises for a file that it cannot load."""
    yield from _option_faults(config)
    yield from _accelerator_faults(config)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    if len(config["input"]) != len(session.get_inputs()):
        yield f"the config has {len(config['input'])} inputs, and the model {len(session.get_inputs())}"
    for side, tensors in (("input", session.get_inputs()), ("output", session.get_outputs())):
        by_name = {tensor.name: tensor for tensor in tensors}
        for stated in config[side]:
            if tensor := by_name.get(stated["name"]):
                yield from _tensor_faults(stated, tensor, config.get("max_batch_size", 0) > 0, side == "output")
            else:
                yield f"the model has no {side} named {stated['name']!r}"
