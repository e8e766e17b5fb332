"""Writing to a model repository: a calibration, a version, or all that differs in another repository."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lungscreen.errors import SetupError
from lungscreen.files import write_file
from lungscreen.inference.configs import write_configs
from lungscreen.inference.local import load_network
from lungscreen.inference.repository import (
    checked_version,
    current_version,
    current_versions,
    locked,
    model_files,
)
from lungscreen.inference.versions import (
    CALIBRATION_FILE,
    MODEL_FILE,
    Calibration,
    ModelVersion,
    calibration_text,
    parse_calibration,
    read_calibration,
)


def write_calibration(folder: Path, calibration: Calibration) -> None:
    if calibration:
        text = calibration_text(calibration, indent=2) + "\n"
        parse_calibration(text, "a calibration")
        write_file(folder / CALIBRATION_FILE, text.encode())


def _configure(repository: Path, model: str) -> None:
    write_configs(repository / model, current_version(repository, model))


def calibrate(folder: Path, values: Calibration) -> None:
    """Set values that were fitted after the version in this folder was exported."""
    write_calibration(folder, {**read_calibration(folder), **values})
    _configure(folder.parents[1], folder.parent.name)


@contextmanager
def new_version(repository: Path, model: str, number: int) -> Iterator[Path]:
    """A folder to fill. Once it is whole and checked, it replaces any version of that number."""
    repository.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=repository, prefix=".") as staging:
        folder = Path(staging, "new")
        folder.mkdir()
        yield folder
        checked_version(folder, model)
        target = repository / model / str(number)
        target.parent.mkdir(exist_ok=True)
        if target.exists():
            target.rename(Path(staging, "replaced"))
        folder.rename(target)
    _configure(repository, model)


def _is_live(live: Path, model: str, version: ModelVersion) -> bool:
    with suppress(SetupError):  # publishing is also how a damaged version is replaced
        return (live / model).exists() and current_version(live, model).digest == version.digest
    return False


def publish(source: Path, live: Path) -> dict[str, str]:
    """Add each model that differs as the next version. No version is overwritten, so all can go back.

    The live repository gets the shipped models and calibrations that the source lacks: NVIDIA's server needs it whole.
    """
    versions = current_versions(source)
    for version in versions.values():
        for name in {MODEL_FILE, version.cpu_file}:
            load_network(version, name)
    live.mkdir(parents=True, exist_ok=True)
    published = {}
    with locked(live, to_write=True):
        for model, version in versions.items():
            if _is_live(live, model, version):
                _configure(live, model)
                continue
            with new_version(live, model, max(model_files(live, model), default=0) + 1) as folder:
                shutil.copytree(version.folder, folder, dirs_exist_ok=True)
                write_calibration(folder, version.calibration)
            published[model] = current_version(live, model).label
    return published
