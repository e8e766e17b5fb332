"""From a trained network to a version in a Triton model repository."""

import contextlib
import io
import json
from pathlib import Path

import keras
import numpy as np
import onnx

from lungscreen.errors import SetupError
from lungscreen.inference.backend import SIGNATURES, model_files, version_label
from lungscreen.inference.engine import Network
from lungscreen.training.job import TRAINING_RECORD, Job

TOLERANCE = 2e-3
CONFIG = """\
name: "{name}"
backend: "onnxruntime"
max_batch_size: {max_batch}
input [{{ name: "input", data_type: {input_type}, dims: {input_shape} }}]
output [{{ name: "output", data_type: TYPE_FP32, dims: {output_shape} }}]
dynamic_batching {{}}
version_policy {{ specific {{ versions: [{number}] }} }}
parameters {{ key: "version", value {{ string_value: "{label}" }} }}
"""


def _to_onnx(name: str, network: keras.Model) -> onnx.ModelProto:
    import tensorflow as tf
    import tf2onnx

    signature = SIGNATURES[name]
    spec = [tf.TensorSpec((None, *network.input_shape[1:]), signature.input_type, name="input")]

    @tf.function(input_signature=spec)
    def served(batch: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"output": network(tf.cast(batch, tf.float32), training=False)}

    with contextlib.redirect_stdout(io.StringIO()):
        model: onnx.ModelProto = tf2onnx.convert.from_function(served, spec, opset=17)[0]
    model.doc_string = model.graph.doc_string = ""
    return model


def _check(name: str, network: keras.Model, path: Path) -> None:
    rng = np.random.default_rng(0)
    shape = (2, *(size or 24 for size in network.input_shape[1:]))
    is_image = SIGNATURES[name].input_type is np.uint8
    batch = rng.integers(0, 120, shape, np.uint8) if is_image else rng.random(shape, np.float32)
    expected = keras.ops.convert_to_numpy(network(batch.astype(np.float32), training=False))
    if not np.allclose(Network(path)(batch), expected, rtol=TOLERANCE, atol=TOLERANCE):
        raise SetupError(f"the ONNX export of {name} does not give the trained network's answers")


def export(name: str, network: keras.Model, job: Job) -> Path:
    """Write one version of a model, replacing any of that number, and make Triton serve it."""
    repository = job.models
    number = job.version or max(model_files(repository, name), default=0) + 1
    path = repository / name / str(number) / "model.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    unchecked = path.with_name("unchecked.onnx")
    try:
        onnx.save(_to_onnx(name, network), unchecked)
        _check(name, network, unchecked)
        unchecked.replace(path)
    finally:
        unchecked.unlink(missing_ok=True)
    signature = SIGNATURES[name]
    config = CONFIG.format(
        name=name,
        max_batch=signature.max_batch,
        input_type="TYPE_UINT8" if signature.input_type is np.uint8 else "TYPE_FP32",
        input_shape=[size or -1 for size in network.input_shape[1:]],
        output_shape=list(signature.output_shape),
        number=number,
        label=version_label(path),
    )
    (repository / name / "config.pbtxt").write_text(config)
    path.with_name(TRAINING_RECORD).write_text(json.dumps({"test_fold": job.test_fold}) + "\n")
    return path
