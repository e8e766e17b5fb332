"""Model repositories as sites have them."""

import hashlib
import re

import numpy as np
import onnx

TILE = np.random.default_rng(0).integers(0, 255, (1, 32, 32, 32, 1), np.uint8)


def change_weights(path):
    model = onnx.load(path)
    largest = max(model.graph.initializer, key=lambda tensor: np.prod(tensor.dims))
    largest.CopyFrom(onnx.numpy_helper.from_array(np.flip(onnx.numpy_helper.to_array(largest)), largest.name))
    onnx.save(model, path)


def as_released_in_0_3(repository):
    """No calibration, an int8 file that names no source, and fixed outputs in the configs of files with free ones."""
    for path in repository.glob("*/1/calibration.json"):
        path.unlink()
    for path in repository.glob("*/1/*.onnx"):
        model = onnx.load(path)
        del model.metadata_props[:]
        for axis, size in enumerate(model.graph.output[0].type.tensor_type.shape.dim[1:-1]):
            size.dim_param = f"free_{axis}"
        onnx.save(model, path)
    for path in repository.glob("*/config.pbtxt"):
        label = "1-" + hashlib.sha256((path.parent / "1" / "model.onnx").read_bytes()).hexdigest()[:8]
        config = re.sub(r"(?m)^parameters .*\n", "", path.read_text())
        path.write_text(f'{config}parameters {{ key: "version", value {{ string_value: "{label}" }} }}\n')
