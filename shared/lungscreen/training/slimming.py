"""Making an exported network quicker to run."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from lungscreen.inference import cuda  # noqa: F401  (it switches onnxruntime's telemetry off)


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
