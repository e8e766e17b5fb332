"""What each part of the evaluation hands to the page, and the models that it scores."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lungscreen.errors import InputError
from lungscreen.inference.backend import Backend, open_backend
from lungscreen.inference.repository import newest_model_file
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


def _record(repository: Path, model: str) -> dict[str, Any]:
    return json.loads(newest_model_file(repository, model).with_name(TRAINING_RECORD).read_text())


def unseen_scan(repository: Path) -> int | None:
    """Where none is recorded, it was the last."""
    places = {_record(repository, model).get("unseen_scan", -1) for model in ("finder", "verifier")}
    return places.pop() if len(places) == 1 else None


def learnt_all_folds(repository: Path, model: str) -> bool:
    return _record(repository, model)["test_fold"] is None


def unseen_fold(repository: Path, models: tuple[str, ...]) -> int:
    folds = {_record(repository, model)["test_fold"] for model in models}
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
