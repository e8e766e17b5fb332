"""How near each network runs to the processor's limit, and on a GPU if there is one."""

import math

import numpy as np

from lungscreen.inference.cuda import CudaNetwork, has_cuda
from lungscreen.inference.engine import Network, openvino
from lungscreen.inference.repository import current_version, shipped_models
from lungscreen.inference.signatures import SIGNATURES
from tests.benchmarks.speed import seconds

# As screening calls them.
BATCHES = {"anatomy": (1, 96, 80, 96, 1), "fissures": (1, 104, 200, 144, 1), "finder": (1, 104, 224, 304, 1)}
BATCHES |= {"verifier": 16, "context": 16, "outliner": 4, "hsnet": 4, "sccnn": 9}


def matrix_limit(size=2048):
    """Floating-point operations a second in one large product, on the same engine and cores."""
    values, operators = np.random.default_rng(0).random((size, size), np.float32), openvino.opset13
    given = operators.parameter(values.shape, np.float32)
    model = openvino.Model([operators.matmul(given, operators.constant(values), False, False)], [given])
    product = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return 2 * size**3 / seconds(lambda: product(values))


def operations(path, shape):
    model, total = openvino.Core().read_model(path), 0
    model.reshape(list(shape))
    for node in model.get_ops():
        if node.get_type_name().startswith("Convolution"):
            places = node.get_input_shape(0) if "Backprop" in node.get_type_name() else node.get_output_shape(0)
            total += 2 * math.prod(node.get_input_shape(1)) * math.prod(places) // places[1]
    return total


def efficiency(folder):
    limit = matrix_limit()
    yield "The matrix-product limit, float32", "", f"{limit / 1e9:.0f} GFLOP/s"
    for name, batch in BATCHES.items():
        version = current_version(shipped_models(), name)
        path = version.folder / "model.onnx"
        shape = batch if isinstance(batch, tuple) else (batch, *SIGNATURES[name].input_shape)
        network, inputs = (
            Network(version.folder / version.cpu_file),
            np.random.default_rng(0).integers(0, 255, shape, np.uint8),
        )
        taken = seconds(lambda network=network, inputs=inputs: network(inputs), 9)
        yield name, f"{1000 * taken:.1f} ms", f"{operations(path, shape) / taken / limit:.0%} of the limit"
        for count in (1, 4, 16, 64)[: 1 if isinstance(batch, tuple) else None] if has_cuda() else ():
            gpu, many = CudaNetwork(path), np.resize(inputs, (count, *shape[1:]))
            taken, apart = seconds(lambda gpu=gpu, many=many: gpu(many)), np.abs(gpu(many) - network(many)).max()
            yield (
                f"{name} on the GPU, {count} a call",
                f"{1000 * taken:.1f} ms, {count / taken:.0f}/s",
                f"within {apart:.2g} of the CPU",
            )
