"""A model repository on disk. A site's holds the models that it replaces, and the rest are the shipped ones."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lungscreen.errors import SetupError
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.inference.versions import MODEL_FILE, ModelVersion, read_calibration, read_version


def shipped_models() -> Path:
    """The model repository: inside the package when installed, at the root of a checkout."""
    package = Path(__file__).parents[1]
    return package / "triton_models" if (package / "triton_models").is_dir() else package.parents[1] / "triton_models"


def model_files(repository: Path, model: str) -> dict[int, Path]:
    """This repository's own, by version."""
    return {
        int(path.parent.name): path
        for path in (repository / model).glob(f"*/{MODEL_FILE}")
        if path.parent.name.isdecimal()
    }


def check_repository(repository: Path) -> None:
    """A wrong path or an empty mount must not pass for a site that chose the shipped models."""
    if not any((repository / model).is_dir() for model in SIGNATURES):
        raise SetupError(f"{repository} is no model repository: every model is missing from it")


def newest_model_file(repository: Path, model: str) -> Path:
    holder = repository if (repository / model).exists() else shipped_models()
    if not (versions := model_files(holder, model)):
        raise SetupError(f"the model {model} is missing from {holder}")
    return versions[max(versions)]


def own_calibration(repository: Path, model: str) -> dict[str, float]:
    """That of this repository's newest version, if it has one."""
    versions = model_files(repository, model)
    return read_calibration(versions[max(versions)].parent) if versions else {}


def checked_version(folder: Path, model: str) -> ModelVersion:
    version = read_version(folder, own_calibration(shipped_models(), model))
    SIGNATURES[model].check(version.header, folder / MODEL_FILE)
    return version


def current_version(repository: Path, model: str) -> ModelVersion:
    """The one that runs."""
    return checked_version(newest_model_file(repository, model).parent, model)


def current_versions(repository: Path) -> dict[str, ModelVersion]:
    with locked(repository):
        check_repository(repository)
        return {model: current_version(repository, model) for model in SIGNATURES}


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
