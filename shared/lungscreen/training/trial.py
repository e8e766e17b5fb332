"""The screening trial's screens and outcomes, split by participant."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.risk.ann import ann_inputs
from lungscreen.risk.screens import Screen
from lungscreen.risk.trial_tables import read_screens
from lungscreen.training.cubes import FOLDS

OUTCOME = "cancer_1y"


@dataclass(frozen=True)
class Trial:
    screens: list[Screen]
    inputs: np.ndarray
    cancer: np.ndarray
    participants: np.ndarray
    folds: np.ndarray


def load_trial(data: Path) -> Trial:
    rows, _ = read_screens(data / "nlst" / "screens.csv.gz", data / "nlst" / "nodules.csv.gz", [OUTCOME])
    inputs = [ann_inputs(r.screen, r.row.need("age", r.screen.age), r.row.need("sex", r.screen.female)) for r in rows]
    return Trial(
        [row.screen for row in rows],
        np.array(inputs, np.float32),
        np.array([row.row.need(OUTCOME, row.row.yes_no(OUTCOME)) for row in rows]),
        np.array([row.participant for row in rows]),
        np.array([zlib.crc32(row.participant.encode()) % len(FOLDS) for row in rows]),
    )
