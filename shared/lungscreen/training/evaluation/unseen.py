"""Which whole scans each repository is scored on."""

from collections.abc import Sequence
from pathlib import Path

from lungscreen.errors import InputError
from lungscreen.inference.backend import Backend
from lungscreen.training.chests.scans import WholeScan, whole_scans
from lungscreen.training.evaluation.sections import by_scored_fold, none_left_out

CHEST_MODELS = ("anatomy", "finder", "verifier", "context")


def runs_on_whole_scans(data: Path, repositories: list[Path], models: Sequence[str]) -> list[tuple[WholeScan, Backend]]:
    """Each scan once. Those that no model learns from go to the first repository."""
    backends = by_scored_fold(repositories, *models)
    first = next(iter(backends.values()))
    runs = [
        (scan, first if scan.fold is None else backends[scan.fold])
        for scan in whole_scans(data)
        if scan.fold is None or scan.fold in backends
    ]
    if not runs:
        raise InputError(f"{data} holds no whole scan that these models left out")
    return runs


def seen_or_not(repositories: list[Path], models: Sequence[str]) -> str:
    if none_left_out(repositories, *models):
        return "MOST OF WHICH THESE MODELS LEARNT FROM, so the figures flatter them"
    return "of patients that the models left out"
