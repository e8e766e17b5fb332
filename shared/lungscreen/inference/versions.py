"""One version of a model: the files that decide its answers, checked and named by their hash."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lungscreen.errors import SetupError
from lungscreen.inference.onnx_header import Header, read_header

MODEL_FILE = "model.onnx"
INT8_FILE = "int8.onnx"  # the same network in integers, which processors run in its place
CALIBRATION_FILE = "calibration.json"
SOURCE_KEY = "source_sha256"  # in an int8 file's metadata: the model file that it was made from

Calibration = Mapping[str, float]


@dataclass(frozen=True)
class ModelVersion:
    folder: Path
    digest: str
    calibration: Calibration
    header: Header
    cpu_file: str

    @property
    def label(self) -> str:
        """The version's number and the start of its SHA-256, which tells retrained copies apart."""
        return f"{self.folder.name}-{self.digest[:8]}"

    def read(self, name: str) -> bytes:
        """One of its files, as it was when it was hashed."""
        content = _read(self.folder / name)
        if read_version(self.folder, self.calibration).digest != self.digest:
            raise SetupError(f"the files in {self.folder} changed while they were in use")
        return content


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from error


def _header(path: Path, content: bytes) -> Header:
    try:
        return read_header(content)
    except ValueError as error:
        raise SetupError(f"{path} is not a usable ONNX model: {error}") from error


def calibration_text(calibration: Calibration, indent: int | None = None) -> str:
    return json.dumps({name: float(value) for name, value in calibration.items()}, indent=indent, sort_keys=True)


def parse_calibration(text: str | bytes, source: object) -> dict[str, float]:
    try:
        values = json.loads(text, parse_int=float)
    except ValueError as error:
        raise SetupError(f"{source} is not JSON: {error}") from error
    if not isinstance(values, dict) or not all(type(each) is float and math.isfinite(each) for each in values.values()):
        raise SetupError(f"{source} must give a finite number for each name")
    return values


def read_calibration(folder: Path) -> dict[str, float]:
    path = folder / CALIBRATION_FILE
    return parse_calibration(_read(path), path) if path.exists() else {}


def _int8_to_run(path: Path, model_digest: str) -> bytes:
    """Nothing if there is none, or if it names no source: then the model itself runs."""
    if not path.exists():
        return b""
    content = _read(path)
    source = _header(path, content).metadata.get(SOURCE_KEY)
    if source and source != model_digest:
        raise SetupError(f"{path} was not made from the {MODEL_FILE} beside it: restore that, or delete {INT8_FILE}")
    return content if source else b""


def _stamp(path: Path) -> tuple[int, ...]:
    """Any write changes it, even one that keeps the modification time."""
    status = path.stat() if path.exists() else None
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else ()


@lru_cache(64)
def _hashed(folder: Path, calibration: str, *stamps: tuple[int, ...]) -> ModelVersion:
    model = _read(folder / MODEL_FILE)
    header = _header(folder / MODEL_FILE, model)
    digest = hashlib.sha256(model)
    int8 = _int8_to_run(folder / INT8_FILE, digest.hexdigest())
    digest.update(int8)
    if values := parse_calibration(calibration, f"the calibration of {folder}"):
        digest.update(calibration.encode())
    return ModelVersion(folder, digest.hexdigest(), values, header, INT8_FILE if int8 else MODEL_FILE)


def read_version(folder: Path, defaults: Calibration = {}) -> ModelVersion:
    """`defaults` stand in for the values that its calibration lacks, and are hashed with it."""
    calibration = calibration_text({**defaults, **read_calibration(folder)})
    return _hashed(folder, calibration, _stamp(folder / MODEL_FILE), _stamp(folder / INT8_FILE))
