"""From a trained network to a version in a Triton model repository."""

import contextlib
import io
import json
from pathlib import Path

import keras
import numpy as np
import onnx

from lungscreen.errors import SetupError
from lungscreen.inference.engine import INT8_FILE, Network
from lungscreen.inference.repository import model_files, write_configs
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.training.cubes import load_cubes
from lungscreen.training.job import PROBE, TRAINING_RECORD, WEIGHTS, Job
from lungscreen.training.slimming import without_idle_crops, write_int8

TOLERANCE = 2e-3
INT8_TOLERANCE = 0.15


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


def add_int8(model_file: Path, job: Job) -> None:
    """Its ranges come from the training cubes. It is kept only if it finds the same peaks in them."""
    cubes = load_cubes(job.data, job.training_folds).images[::4, ..., None]
    exact, target = Network(model_file), model_file.with_name(INT8_FILE)
    write_int8(model_file, target, np.array_split(cubes, -(-len(cubes) // 8)))
    peaks = [np.array([network(cube[None]).max() for cube in cubes]) for network in (exact, Network(target))]
    if (error := np.abs(peaks[0] - peaks[1]).mean()) > INT8_TOLERANCE:
        job.log(f"in integers its logits move by {error:.2f}, so it will run in floating point")
        target.unlink()


def save_weights(network: keras.Model, model_file: Path) -> None:
    """To fine-tune from, for which half precision is enough."""
    np.savez(model_file.with_name(WEIGHTS), *(weight.astype(np.float16) for weight in network.get_weights()))


def export(name: str, network: keras.Model, job: Job, probe: bytes | None = None) -> Path:
    """Write one version of a model, replacing any of that number, and make Triton serve it."""
    number = job.version or max(model_files(job.models, name), default=0) + 1
    path = job.models / name / str(number) / "model.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    unchecked = path.with_name("unchecked.onnx")
    try:
        onnx.save(without_idle_crops(_to_onnx(name, network)), unchecked)
        _check(name, network, unchecked)
        path.with_name(INT8_FILE).unlink(missing_ok=True)
        if name == "finder":
            add_int8(unchecked, job)
        unchecked.replace(path)
    finally:
        unchecked.unlink(missing_ok=True)
    save_weights(network, path)
    if probe:
        path.with_name(PROBE).write_bytes(probe)
    write_configs(path, [size or -1 for size in network.input_shape[1:]])
    record = {"test_fold": job.test_fold, "unseen_scan": job.unseen_scan}
    path.with_name(TRAINING_RECORD).write_text(json.dumps(record) + "\n")
    return path
