"""The whole scans of a data folder, what is marked in them, and the fold of each patient."""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lungscreen.errors import InputError
from lungscreen.imaging.studies import Study, only_study
from lungscreen.imaging.volume import Point, as_point
from lungscreen.tables.rows import read_table
from lungscreen.training.cubes import FOLDS, read_nodule_table

KINDS = {kind: kind for kind in ("tumour", "nodule", "unsure", "not_nodule")}
COORDINATES = ("x_mm", "y_mm", "z_mm")
SURE_READERS = 3
MIN_REACH_MM = 4.0
# What the finder proposes in the public scans that the shipped models learnt from, judged from pictures by a model.
MODEL_LABELLED = Path(__file__).with_name("model_labelled.csv")


@dataclass(frozen=True)
class Mark:
    center_mm: Point
    diameter_mm: float
    kind: str
    what: str = ""
    listed: bool = False  # in the data folder's findings.csv
    by_readers: bool = False

    @property
    def is_lesion(self) -> bool:
        return self.kind in ("tumour", "nodule")

    def covers(self, point_mm: Point) -> bool:
        return math.dist(point_mm, self.center_mm) <= max(self.diameter_mm / 2, MIN_REACH_MM)


@dataclass(frozen=True)
class WholeScan:
    name: str
    path: Path
    fold: int | None  # None for a scan that is only ever tested on
    marks: tuple[Mark, ...]
    fully_marked: bool  # readers marked every nodule, so any other finding is false

    def study(self) -> Study:
        return only_study(self.path)


def _listed_marks(table: Path, listed: bool) -> dict[str, list[Mark]]:
    marks: dict[str, list[Mark]] = {}
    for row in read_table(table, ("series", *COORDINATES, "about_mm", "kind"), ("what",)) if table.is_file() else ():
        center = as_point([row.need(column, row.number(column)) for column in COORDINATES])
        diameter = row.need("about_mm", row.number("about_mm", 0, 500))
        mark = Mark(center, diameter, row.need("kind", row.choice("kind", KINDS)), row.text("what") or "", listed)
        marks.setdefault(row.need("series", row.text("series")), []).append(mark)
    return marks


def _readers_marks(nodules: pd.DataFrame) -> list[Mark]:
    kinds = ["nodule" if readers >= SURE_READERS else "unsure" for readers in nodules["readers"]]
    rows = zip(nodules[list(COORDINATES)].to_numpy(), nodules["long_mm"], kinds, strict=True)
    return [Mark(as_point(center), long_mm, kind, by_readers=True) for center, long_mm, kind in rows]


def _paths(folder: Path) -> dict[str, Path]:
    """A scan is a NIfTI file, a folder with `images.zip`, or a folder of DICOM files."""
    paths = {path.name.split(".nii")[0]: path for path in folder.glob("*.nii*")}
    for path in folder.glob("*/"):
        paths[path.name] = path / "images.zip" if (path / "images.zip").is_file() else path
    return dict(sorted(paths.items()))


def patient_of(name: str) -> str:
    """Two reconstructions of one exam are named NAME-thin and NAME-thick."""
    return name.removesuffix("-thin").removesuffix("-thick")


def whole_scans(data: Path) -> list[WholeScan]:
    """A patient who has cubes is in their fold. Each folder's other patients are dealt to the folds in turn."""
    table = read_nodule_table(data)
    cube_folds = dict(zip(table["patient_id"], table["fold"], strict=True))
    listed = _listed_marks(data / "series" / "findings.csv", True)
    judged = _listed_marks(MODEL_LABELLED, False)
    scans = []
    for folder in ("volumes", "series", "scans"):
        paths = _paths(data / folder)
        patients = dict.fromkeys(map(patient_of, paths))
        dealt = [patient for patient in patients if folder == "volumes" or patient not in cube_folds]
        for name, path in paths.items():
            patient = patient_of(name)
            if folder == "scans" and patient not in cube_folds:
                continue
            if folder == "scans" or cube_folds.get(patient) == "scans":
                fold = None
            else:
                fold = int(cube_folds[patient]) if patient in cube_folds else dealt.index(patient) % len(FOLDS)
            marks = _readers_marks(table[table["patient_id"] == patient]) + listed.get(name, []) + judged.get(name, [])
            scans.append(WholeScan(name, path, fold, tuple(marks), folder == "volumes" or patient in cube_folds))
    return scans


def training_scans(data: Path, folds: tuple[int, ...]) -> list[WholeScan]:
    scans = [scan for scan in whole_scans(data) if scan.fold in folds]
    if not scans:
        raise InputError(f"{data} holds no whole scan of the training folds, in volumes/ or series/")
    return scans
