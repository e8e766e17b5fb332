"""From a trained network to a version in a Triton model repository."""

import contextlib
import io
import json
from pathlib import Path

import keras
import numpy as np
import onnx

from lungscreen.errors import SetupError
from lungscreen.inference.engine import Network
from lungscreen.inference.publishing import new_version, write_calibration
from lungscreen.inference.repository import model_files, own_calibration, shipped_models
from lungscreen.inference.signatures import SIGNATURES, example_shape
from lungscreen.inference.versions import INT8_FILE, MODEL_FILE, Calibration
from lungscreen.training.cubes import load_cubes
from lungscreen.training.run import PROBE, TRAINING_RECORD, WEIGHTS, TrainingRun
from lungscreen.training.slimming import with_fixed_shapes, without_idle_crops, write_int8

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
    return with_fixed_shapes(without_idle_crops(model), signature)


def _check(name: str, network: keras.Model, path: Path) -> None:
    rng = np.random.default_rng(0)
    signature = SIGNATURES[name]
    sizes = [max(fixed, size or -1) for fixed, size in zip(signature.input_shape, network.input_shape[1:], strict=True)]
    shape = (2, *example_shape(sizes))
    batch = rng.integers(0, 120, shape, np.uint8) if signature.is_image else rng.random(shape, np.float32)
    expected = keras.ops.convert_to_numpy(network(batch.astype(np.float32), training=False))
    if not np.allclose(Network(path)(batch), expected, rtol=TOLERANCE, atol=TOLERANCE):
        raise SetupError(f"the ONNX export of {name} does not give the trained network's answers")


def add_int8(model_file: Path, run: TrainingRun) -> None:
    """Its ranges come from the training cubes. It is kept only if it finds the same peaks in them."""
    cubes = load_cubes(run.data, run.training_folds).images[::4, ..., None]
    exact = Network(model_file)
    target = model_file.with_name(INT8_FILE)
    write_int8(model_file, target, np.array_split(cubes, -(-len(cubes) // 8)))
    peaks = [np.array([network(cube[None]).max() for cube in cubes]) for network in (exact, Network(target))]
    if (error := np.abs(peaks[0] - peaks[1]).mean()) > INT8_TOLERANCE:
        run.log(f"in integers its logits move by {error:.2f}, so it will run in floating point")
        target.unlink()


def save_weights(network: keras.Model, model_file: Path) -> None:
    """To fine-tune from, for which half precision is enough."""
    np.savez(model_file.with_name(WEIGHTS), *(weight.astype(np.float16) for weight in network.get_weights()))


def export(
    name: str,
    network: keras.Model,
    run: TrainingRun,
    probe: bytes | None = None,
    calibration: Calibration | None = None,
) -> Path:
    """Write one version of a model, replacing any of that number. By default it keeps the newest one's calibration."""
    earlier = model_files(run.models, name) or model_files(shipped_models(), name)
    number = run.version or max(earlier, default=0) + 1
    if calibration is None:
        calibration = own_calibration(shipped_models(), name) | own_calibration(run.models, name)
    with new_version(run.models, name, number) as folder:
        path = folder / MODEL_FILE
        onnx.save(_to_onnx(name, network), path)
        _check(name, network, path)
        if name == "finder":
            add_int8(path, run)
        write_calibration(folder, calibration)
        save_weights(network, path)
        if probe:
            (folder / PROBE).write_bytes(probe)
        record = {"test_fold": run.test_fold}
        (folder / TRAINING_RECORD).write_text(json.dumps(record) + "\n")
    return run.models / name / str(number) / MODEL_FILE
