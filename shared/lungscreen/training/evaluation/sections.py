"""What each part of the evaluation hands to the page, and the models that it scores."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from lungscreen.errors import InputError
from lungscreen.inference.backend import Backend, newest_model_file, open_backend
from lungscreen.training.job import TRAINING_RECORD


@dataclass(frozen=True)
class Figure:
    name: str
    ours: str
    baseline: str = ""
    paper: str = ""

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.ours, self.baseline, self.paper


@dataclass(frozen=True)
class Section:
    title: str
    method: str
    figures: list[Figure]
    plots: list[str] = field(default_factory=list)  # SVG


def unseen_fold(repository: Path, models: tuple[str, ...]) -> int:
    records = (newest_model_file(repository, model).with_name(TRAINING_RECORD) for model in models)
    folds = {json.loads(record.read_text())["test_fold"] for record in records}
    if len(folds) > 1 or None in folds:
        raise InputError(
            f"no fold is unseen by all of {', '.join(models)} in {repository}: train them with one --test-fold"
        )
    return folds.pop()


def by_unseen_fold(repositories: list[Path], *models: str) -> dict[int, Backend]:
    """Several repositories, each trained without another fold, make a cross-validation."""
    backends = {unseen_fold(repository, models): open_backend(models=repository) for repository in repositories}
    if len(backends) < len(repositories):
        raise InputError("two of the repositories leave out the same fold")
    return backends


def fold_names(backends: dict[int, Backend]) -> str:
    return f"fold{'s' * (len(backends) > 1)} {', '.join(map(str, sorted(backends)))}"
