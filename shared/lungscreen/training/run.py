"""What one training run reads and where it writes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lungscreen.training.cubes import FOLDS

TRAINING_RECORD = "training.json"  # beside each model: which patients it never saw
WEIGHTS = "weights.npz"
PROBE = "probe.safetensors"


@dataclass(frozen=True)
class TrainingRun:
    data: Path
    work: Path  # checkpoints; a stopped run resumes from them
    models: Path  # the model repository that gets the export
    test_fold: int | None = FOLDS[-1]  # patients that the run never sees
    version: int | None = None  # None takes the next free number
    steps: int | None = None  # None takes the recipe's own length
    start_from: Path | None = None  # weights to fine-tune
    log: Callable[[str], None] = print
    resnet: Path | None = None  # for the probes; None takes the layers that the shipped ones hold

    @property
    def training_folds(self) -> tuple[int, ...]:
        return tuple(fold for fold in FOLDS if fold != self.test_fold)

    def checkpoint(self, name: str, steps: int) -> Path:
        """Named for all that defines the run, so that only the same run resumes from it."""
        return self.work / f"{name}-{self.fingerprint(steps, self.test_fold, self.start_from)}.weights.h5"

    def fingerprint(self, *more: object) -> str:
        files = sorted((str(path.relative_to(self.data)), path.stat().st_size) for path in self.data.glob("*/*.*"))
        table = [hashlib.sha256(self.data.read_bytes()).hexdigest()] if self.data.is_file() else []
        return hashlib.sha256(repr(([*files, *table], more)).encode()).hexdigest()[:8]


def baseline_repository(work: Path, name: str) -> Path:
    return work / "baselines" / name
