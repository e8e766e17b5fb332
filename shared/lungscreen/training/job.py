"""What one training run reads and where it writes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lungscreen.training.cubes import FOLDS

TRAINING_RECORD = "training.json"  # beside each model: which patients it never saw


@dataclass(frozen=True)
class Job:
    data: Path
    work: Path  # checkpoints; a stopped run resumes from them
    models: Path  # the model repository that gets the export
    test_fold: int | None = FOLDS[-1]  # patients that the run never sees
    version: int = 1
    steps: int | None = None  # None takes the recipe's own length
    start_from: Path | None = None  # weights to fine-tune
    log: Callable[[str], None] = print

    @property
    def training_folds(self) -> tuple[int, ...]:
        return tuple(fold for fold in FOLDS if fold != self.test_fold)


def baseline_repository(work: Path, name: str) -> Path:
    return work / "baselines" / name
