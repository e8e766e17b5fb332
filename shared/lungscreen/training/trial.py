"""Screens and their outcomes, split by participant: the trial's two tables, or a site's one."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from lungscreen.errors import InputError
from lungscreen.records import NoduleType
from lungscreen.risk.ann_inputs import INPUTS, ann_inputs
from lungscreen.risk.screens import RiskNodule, Screen
from lungscreen.risk.site_ann import SITE_INPUTS, read_facts, scaled_facts
from lungscreen.risk.trial_tables import ScreenRow, read_screens
from lungscreen.tables.patients import SEXES
from lungscreen.tables.rows import read_table
from lungscreen.training.cubes import fold_of

OUTCOME = "cancer_1y"
SITE_COLUMNS = SITE_INPUTS[1:]
SITE_ALIASES = {"ground_glass_mm": "non_solid_mm", "patient_id": "participant", "dlp": "dlp_mgy_cm"}
Inputs = list[list[float]]


@dataclass(frozen=True)
class Trial:
    screens: list[Screen]
    names: tuple[str, ...]
    inputs: np.ndarray
    uncompared: np.ndarray  # the inputs, had no nodule been compared with earlier images
    cancer: np.ndarray
    participants: np.ndarray
    folds: np.ndarray


def _trial(data: Path, rows: list[ScreenRow], names: tuple[str, ...], inputs: Inputs, uncompared: Inputs) -> Trial:
    cancer = np.array([row.row.need(OUTCOME, row.row.yes_no(OUTCOME)) for row in rows], bool)
    if not 0 < cancer.sum() < len(cancer):
        raise InputError(f"{data} must hold screens with and without {OUTCOME}")
    return Trial(
        [row.screen for row in rows],
        names,
        np.array(inputs, np.float32),
        np.array(uncompared, np.float32),
        cancer,
        np.array([row.participant for row in rows]),
        np.array([fold_of(row.participant) for row in rows]),
    )


def _from_trial_tables(data: Path) -> Trial:
    rows, _ = read_screens(data / "nlst" / "screens.csv.gz", data / "nlst" / "nodules.csv.gz", [OUTCOME])
    inputs = []
    uncompared = []
    for row in rows:
        age = row.row.need("age", row.screen.age)
        female = row.row.need("sex", row.screen.female)
        inputs.append(ann_inputs(row.screen, age, female))
        uncompared.append(ann_inputs(row.screen.without_comparison(), age, female))
    return _trial(data, rows, INPUTS, inputs, uncompared)


def _from_site_table(table: Path) -> Trial:
    rows = []
    inputs = []
    for row in read_table(table, ("participant", OUTCOME, "sex", *SITE_COLUMNS), (), SITE_ALIASES):
        facts = read_facts(row, SITE_COLUMNS)
        female = row.need("sex", row.choice("sex", SEXES)) == "F"
        nodules = tuple(RiskNodule(mm, mm, kind) for kind in get_args(NoduleType) if (mm := facts.get(f"{kind}_mm")))
        screen = Screen(nodules, row.need("age", facts.get("age")), female)
        rows.append(ScreenRow(row.need("participant", row.text("participant")), 0, screen, row))
        inputs.append(scaled_facts({"female": female, **facts}))
    return _trial(table, rows, SITE_INPUTS, inputs, inputs)


def load_trial(data: Path) -> Trial:
    return _from_site_table(data) if data.is_file() else _from_trial_tables(data)
