"""A Triton model repository on disk: its versions, their configs, and publishing from one to another."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lungscreen.errors import SetupError
from lungscreen.files import write_file
from lungscreen.inference.signatures import SIGNATURES

WARM_UP_SIZE = 32  # for axes of any size
CONFIG = """\
name: "{name}"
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
parameters {{ key: "version", value {{ string_value: "{label}" }} }}
"""
ON_GPU = "instance_group [{ kind: KIND_GPU, count: 2 }]\n"
TENSORRT = """\
optimization { execution_accelerators { gpu_execution_accelerator [{
  name: "tensorrt"
  parameters { key: "precision_mode", value: "FP16" }
}] } }
"""


def shipped_models() -> Path:
    """The model repository: inside the package when installed, at the root of a checkout."""
    package = Path(__file__).parents[1]
    return package / "triton_models" if (package / "triton_models").is_dir() else package.parents[1] / "triton_models"


def model_files(repository: Path, model: str) -> dict[int, Path]:
    """By version."""
    return {
        int(path.parent.name): path
        for path in (repository / model).glob("*/model.onnx")
        if path.parent.name.isdecimal()
    }


def newest_model_file(repository: Path, model: str) -> Path:
    if not (versions := model_files(repository, model)):
        raise SetupError(f"the model {model} is missing from {repository}")
    return versions[max(versions)]


def version_label(model_file: Path) -> str:
    """The version's number and the start of the weights' SHA-256, which tells retrained copies apart."""
    return f"{model_file.parent.name}-{hashlib.sha256(model_file.read_bytes()).hexdigest()[:8]}"


@contextmanager
def locked(repository: Path, to_write: bool = False) -> Iterator[None]:
    """Keeps a reader from seeing half of a publication."""
    try:
        descriptor = os.open(repository, os.O_RDONLY)
    except OSError as error:
        raise SetupError(f"the model repository {repository} cannot be opened: {error.strerror}") from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if to_write else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def write_configs(model_file: Path, input_shape: Sequence[int]) -> None:
    """Point Triton at this version. `--model-config-name` chooses one of `configs/` in place of the plain one."""
    folder = model_file.parents[1]
    signature = SIGNATURES[folder.name]
    is_image = signature.input_type is np.uint8
    input_shape = [max(fixed, size) for fixed, size in zip(signature.input_shape, input_shape, strict=True)]
    config = CONFIG.format(
        name=folder.name,
        max_batch=signature.max_batch,
        input_type="TYPE_UINT8" if is_image else "TYPE_FP32",
        input_shape=list(input_shape),
        output_shape=list(signature.output_shape),
        warm_up_shape=[size if size > 0 else WARM_UP_SIZE for size in input_shape],
        number=model_file.parent.name,
        label=version_label(model_file),
    )
    # The perceptrons gain nothing from a GPU, and TensorRT would rebuild the finder for each size of tile.
    gpu = config + (ON_GPU if is_image else "instance_group [{ kind: KIND_CPU }]\n")
    tensorrt = gpu + TENSORRT * (is_image and min(input_shape) > 0)
    for name, text in (("config", config), ("configs/gpu", gpu), ("configs/tensorrt", tensorrt)):
        write_file(folder / f"{name}.pbtxt", text.encode())


def publish(source: Path, live: Path) -> dict[str, str]:
    """Add each of the source's models that differs as the next version. Nothing is overwritten, so all can go back."""
    from lungscreen.inference.engine import Network

    files = {model: newest_model_file(source, model) for model in SIGNATURES}
    shapes = {}
    for model, file in files.items():
        try:
            shapes[model] = Network(file).input_shape
        except RuntimeError as error:
            reason = re.sub(r"\s+", " ", str(error))[-200:]
            raise SetupError(f"{file} is not a usable ONNX model: {reason}") from error
    live.mkdir(parents=True, exist_ok=True)
    published = {}
    with locked(live, to_write=True):
        for model, file in files.items():
            versions = model_files(live, model)
            if versions and versions[max(versions)].read_bytes() == file.read_bytes():
                continue
            target = live / model / str(max(versions, default=0) + 1)
            target.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=live) as staging:
                shutil.copytree(file.parent, Path(staging, "version")).rename(target)
            write_configs(target / file.name, shapes[model])
            published[model] = version_label(target / file.name)
    return published
