"""Screens and their outcomes, split by participant: the trial's two tables, or a site's one."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.errors import InputError
from lungscreen.patients import SEXES
from lungscreen.risk.ann import INPUTS, ann_inputs
from lungscreen.risk.screens import RiskNodule, Screen
from lungscreen.risk.site_ann import SITE_INPUTS, read_facts, scaled_facts
from lungscreen.risk.trial_tables import ScreenRow, read_screens
from lungscreen.tables import read_table
from lungscreen.training.cubes import fold_of

OUTCOME = "cancer_1y"
SITE_COLUMNS = SITE_INPUTS[1:]
SITE_ALIASES = {"ground_glass_mm": "non_solid_mm", "patient_id": "participant", "dlp": "dlp_mgy_cm"}


@dataclass(frozen=True)
class Trial:
    screens: list[Screen]
    names: tuple[str, ...]
    inputs: np.ndarray
    cancer: np.ndarray
    participants: np.ndarray
    folds: np.ndarray


def _trial_rows(data: Path) -> tuple[list[ScreenRow], list[list[float]]]:
    rows, _ = read_screens(data / "nlst" / "screens.csv.gz", data / "nlst" / "nodules.csv.gz", [OUTCOME])
    inputs = [ann_inputs(r.screen, r.row.need("age", r.screen.age), r.row.need("sex", r.screen.female)) for r in rows]
    return rows, inputs


def _site_rows(table: Path) -> tuple[list[ScreenRow], list[list[float]]]:
    rows, inputs = [], []
    for row in read_table(table, ("participant", OUTCOME, "sex", *SITE_COLUMNS), (), SITE_ALIASES):
        facts, female = read_facts(row, SITE_COLUMNS), row.need("sex", row.choice("sex", SEXES)) == "F"
        kinds = ("solid", "part_solid", "non_solid")
        nodules = tuple(RiskNodule(mm, mm, kind) for kind in kinds if (mm := facts.get(f"{kind}_mm")))  # type: ignore[arg-type]
        screen = Screen(nodules, row.need("age", facts.get("age")), female)
        rows.append(ScreenRow(row.need("participant", row.text("participant")), 0, screen, row))
        inputs.append(scaled_facts({"female": female, **facts}))
    return rows, inputs


def load_trial(data: Path) -> Trial:
    rows, inputs = _site_rows(data) if data.is_file() else _trial_rows(data)
    cancer = np.array([row.row.need(OUTCOME, row.row.yes_no(OUTCOME)) for row in rows], bool)
    if not 0 < cancer.sum() < len(cancer):
        raise InputError(f"{data} must hold screens with and without {OUTCOME}")
    return Trial(
        [row.screen for row in rows],
        SITE_INPUTS if data.is_file() else INPUTS,
        np.array(inputs, np.float32),
        cancer,
        np.array([row.participant for row in rows]),
        np.array([fold_of(row.participant) for row in rows]),
    )
