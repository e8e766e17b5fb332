"""A site's own detector: a function behind a Python entry point, or an ONNX model."""

import hashlib
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from lungscreen.errors import LungscreenError, RefusedError, SetupError
from lungscreen.imaging import limits
from lungscreen.imaging.resampling import resample, resample_labels
from lungscreen.imaging.volume import Image, as_point
from lungscreen.inference.heat_maps import STRIDE, peaks, predict_heat_map
from lungscreen.nodules.detection import LUNG_MARGIN_MM, Detection, Detector, SearchField
from lungscreen.records import Point

ENTRY_POINTS = "lungscreen.detectors"
ONNX_ALIGNMENT = 32
LOWEST_CHANCE = 0.01


def _checked(name: str, detections: list[Detection], field: SearchField) -> list[Detection]:
    if len(detections) > limits.MAX_NODULES:
        raise RefusedError(f"the detector {name} named {len(detections):,} places; the limit is {limits.MAX_NODULES:,}")
    if not all(0 <= each.score <= 1 for each in detections):
        raise SetupError(f"the detector {name} gave a score that is not from 0 to 1")
    if not all(field.volume.grid.contains(each.center_mm) for each in detections):
        raise SetupError(f"the detector {name} named a place outside the scan; positions are patient LPS in mm")
    return detections


class EntryPointDetector:
    """Its function takes a Volume and the lungs' mask on its grid, and yields ((x, y, z), score)."""

    def __init__(self, name: str) -> None:
        installed = entry_points(group=ENTRY_POINTS)
        if name not in installed.names:
            known = ", ".join(sorted(installed.names)) or "none"
            raise SetupError(
                f"the detector {name} is no .onnx file, and no entry point of {ENTRY_POINTS} (found: {known})"
            )
        entry = installed[name]
        try:
            self._function = entry.load()
        except (ImportError, AttributeError) as error:
            raise SetupError(f"the detector {name} cannot be loaded: {error}") from error
        self._name = name
        self._version = f"{name}-{entry.dist.version}" if entry.dist else name

    def detect(self, field: SearchField) -> list[Detection]:
        lungs = resample_labels(field.near_lungs(0), field.volume.grid)
        try:
            answers = list(self._function(field.volume, lungs))
        except LungscreenError:
            raise
        except Exception as error:  # its words may hold anything, so only its kind is passed on
            raise SetupError(f"the detector {self._name} failed with {type(error).__name__}") from error
        try:
            places = TypeAdapter(list[tuple[Point, float]]).validate_python(answers)
        except ValidationError as error:
            raise SetupError(f"the detector {self._name} must yield ((x, y, z), score)") from error
        return _checked(self._name, [Detection(center, score) for center, score in places], field)

    def versions(self) -> dict[str, str]:
        return {"detector": self._version}


class OnnxDetector:
    """It takes Hounsfield units at 1 mm as (1, 1, z, y, x), and gives each voxel's chance of being a centre."""

    def __init__(self, path: Path) -> None:
        from lungscreen.inference.engine import Network  # slow to load, and a worker on Triton has no other use for it

        try:
            content = path.read_bytes()
            self._network = Network(content)
        except (OSError, RuntimeError) as error:
            raise SetupError(f"the detector {path} is not a usable ONNX model") from error
        self._name = path.name
        self._version = f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}"

    def _chances(self, tile: np.ndarray) -> np.ndarray:
        hu = tile[0, ..., 0]
        padded = np.pad(hu, [(0, -size % ONNX_ALIGNMENT) for size in hu.shape], mode="edge")[None, None]
        try:
            output = self._network(padded)
        except RuntimeError as error:
            raise SetupError(f"the detector {self._name} must take float32 of the shape (1, 1, z, y, x)") from error
        if output.shape != padded.shape or not ((output >= 0) & (output <= 1)).all():
            raise SetupError(f"the detector {self._name} must give a chance from 0 to 1 for each voxel")
        chances = output[0, 0][tuple(slice(size) for size in hu.shape)]
        blocks = chances.reshape([part for size in hu.shape for part in (size // STRIDE, STRIDE)])
        return np.asarray(blocks.max(axis=(1, 3, 5))[None, ..., None])

    def detect(self, field: SearchField) -> list[Detection]:
        hu = Image(resample(Image(field.volume.hu, field.volume.grid), field.windowed.grid), field.windowed.grid)
        places, chances = peaks(predict_heat_map(hu, field.near_lungs(LUNG_MARGIN_MM), self._chances), LOWEST_CHANCE)
        strongest = [
            Detection(as_point(place), float(chance))
            for place, chance in zip(places, chances, strict=True)
            if field.volume.grid.contains(place)
        ]
        return _checked(self._name, strongest, field)

    def versions(self) -> dict[str, str]:
        return {"detector": self._version}


@cache
def load_detector(name: str | None) -> Detector | None:
    if name is None:
        return None
    return OnnxDetector(Path(name)) if name.lower().endswith(".onnx") else EntryPointDetector(name)
