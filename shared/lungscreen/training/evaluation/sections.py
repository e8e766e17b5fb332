"""What each part of the evaluation hands to the page, and the models that it scores."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lungscreen.errors import InputError
from lungscreen.inference.backend import Backend, open_backend
from lungscreen.inference.repository import newest_model_file
from lungscreen.training.cubes import FOLDS
from lungscreen.training.evaluation.statistics import proportion
from lungscreen.training.run import TRAINING_RECORD


@dataclass(frozen=True)
class Figure:
    name: str
    ours: str
    baseline: str = ""
    paper: str = ""

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.ours, self.baseline, self.paper


def counted(hits: Sequence[bool]) -> str:
    if not len(hits):
        return "none to count"
    return f"{sum(hits)} of {len(hits)}, {proportion(sum(hits), len(hits)).text(1, percent=True)}"


@dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes

    @property
    def url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Section:
    title: str
    method: str
    figures: list[Figure]
    plots: list[str] = field(default_factory=list)  # SVG
    pictures: list[Picture] = field(default_factory=list)


def _record(repository: Path, model: str) -> dict[str, Any]:
    return json.loads(newest_model_file(repository, model).with_name(TRAINING_RECORD).read_text())


def none_left_out(repositories: list[Path], *models: str) -> bool:
    """Whether this is one repository in which some of the models learnt from every fold, as the shipped ones did."""
    return len(repositories) == 1 and any(_record(repositories[0], model)["test_fold"] is None for model in models)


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


def by_scored_fold(repositories: list[Path], *models: str) -> dict[int, Backend]:
    """Like `by_unseen_fold`, but models that left no fold out are scored on all, and the section must say so."""
    if none_left_out(repositories, *models):
        return dict.fromkeys(FOLDS, open_backend(models=repositories[0]))
    return by_unseen_fold(repositories, *models)


def fold_names(backends: dict[int, Backend]) -> str:
    return f"fold{'s' * (len(backends) > 1)} {', '.join(map(str, sorted(backends)))}"
