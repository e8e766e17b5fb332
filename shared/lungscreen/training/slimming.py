"""Making an exported network quicker to run."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx

from lungscreen.inference import cuda  # noqa: F401  (it switches onnxruntime's telemetry off)
from lungscreen.inference.signatures import ModelSignature
from lungscreen.inference.versions import SOURCE_KEY


def without_idle_crops(model: onnx.ModelProto) -> onnx.ModelProto:
    """tf2onnx follows each transposed convolution with a crop and a pad, which copy and change nothing at our sizes."""
    makers = {output: node for node in model.graph.node for output in node.output}
    bypass = {}
    for pad in (node for node in model.graph.node if node.op_type == "Pad"):
        crop = makers.get(pad.input[0])
        if crop and crop.op_type == "Slice" and getattr(makers.get(crop.input[0]), "op_type", "") == "ConvTranspose":
            bypass[pad.output[0]] = crop.input[0]
    for node in model.graph.node:
        node.input[:] = [bypass.get(name, name) for name in node.input]
    return onnx.utils.Extractor(model).extract_model(["input"], ["output"])


def with_fixed_shapes(model: onnx.ModelProto, signature: ModelSignature) -> onnx.ModelProto:
    """Declares each size that the signature or ONNX Runtime knows: Triton's config must equal what that reports."""
    import onnxruntime

    def declare(shapes: Iterable[Sequence[object]]) -> None:
        for value, shape in zip([*model.graph.input, *model.graph.output], shapes, strict=True):
            for dimension, size in zip(value.type.tensor_type.shape.dim, shape, strict=True):
                if isinstance(size, int) and size > 0 and not dimension.dim_value:
                    dimension.dim_value = size

    declare(tensor.shape for tensor in signature.tensors)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    declare(tensor.shape for tensor in session.get_inputs() + session.get_outputs())
    return model


def write_int8(model_file: Path, target: Path, examples: Iterable[np.ndarray]) -> None:
    """Weights get seven bits, with which processors without VNNI cannot overflow, and so give the same answers."""
    from onnxruntime import quantization

    batches = iter(examples)

    class Examples(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(({"input": batch} for batch in batches), None)

    convolutions = [node.name for node in onnx.load(model_file).graph.node if node.op_type == "Conv"]
    with tempfile.TemporaryDirectory() as folder:  # the quantiser leaves files beside its input
        (copy := Path(folder, "model.onnx")).write_bytes(model_file.read_bytes())
        quantization.quantize_static(
            copy,
            target,
            Examples(),
            op_types_to_quantize=["Conv", "ConvTranspose", "Relu"],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=convolutions[-1:],
            extra_options={"QuantizeBias": False},
        )
    name_source(target, model_file)


def name_source(int8_file: Path, model_file: Path) -> None:
    """It will run only beside this very model file."""
    model = onnx.load(int8_file)
    onnx.helper.set_model_props(model, {SOURCE_KEY: hashlib.sha256(model_file.read_bytes()).hexdigest()})
    onnx.save(model, int8_file)
