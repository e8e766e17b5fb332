"""The nodule cubes and whole scans of a data folder, split by patient."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lungscreen.errors import InputError
from lungscreen.imaging.resampling import hu_of
from lungscreen.imaging.volume import Volume
from lungscreen.nodules.views import CUBE

CUBE_CENTER = CUBE / 2
FOLDS = (0, 1, 2, 3)
POSITION = ["z_mm", "y_mm", "x_mm"]


@dataclass(frozen=True)
class Cubes:
    """Nodules with their ratings; row i of the table belongs to cube i."""

    table: pd.DataFrame
    images: np.ndarray
    masks: np.ndarray

    def __len__(self) -> int:
        return len(self.table)

    def where(self, keep: np.ndarray | pd.Series) -> Cubes:
        rows = np.flatnonzero(keep)
        return Cubes(self.table.iloc[rows].reset_index(drop=True), self.images[rows], self.masks[rows])

    def volume(self, row: int) -> Volume:
        """A cube as a scan whose nodule lies at the origin."""
        return Volume.from_array(hu_of(self.images[row]), 1.0, -CUBE_CENTER)

    def neighbours(self) -> list[np.ndarray]:
        """For each cube, the patient's other nodules in it, as rows of z, y, x and diameter."""
        found = [np.empty((0, 4))] * len(self)
        for _, patient in self.table.groupby("patient_id"):
            positions = patient[POSITION].to_numpy()
            sizes = patient["long_mm"].to_numpy()
            for own, row in enumerate(patient.index):
                offsets = positions - positions[own]
                near = (np.abs(offsets).max(axis=1) < CUBE_CENTER + sizes / 2) & (np.arange(len(sizes)) != own)
                found[row] = np.column_stack([offsets[near] + CUBE_CENTER, sizes[near]])
        return found


def fold_of(patient: str) -> int:
    return zlib.crc32(patient.encode()) % len(FOLDS)


def per_reader(data: Path, nodules: pd.DataFrame) -> pd.DataFrame:
    """A row for each reader of each nodule, in folds drawn at random, which leak; `cube` is the nodule's row."""
    own = nodules[["nodule_id", "patient_id", "field_mm"]].assign(cube=range(len(nodules)), readers=1)
    samples = pd.read_csv(data / "lidc_nodules" / "readers.csv").merge(own, on="nodule_id")
    folds = np.random.default_rng(0).permutation(len(samples)) % len(FOLDS)
    return samples.assign(fold=folds, not_calcified=(samples["calcification"] == 6).astype(float))


def read_nodule_table(data: Path) -> pd.DataFrame:
    path = data / "lidc_nodules" / "nodules.csv"
    if not path.is_file():
        raise InputError(f"{path} is missing: --data must name a folder laid out as docs/training.md describes")
    return pd.read_csv(path, dtype={"fold": str, "patient_id": str})


def load_cubes(data: Path, folds: tuple[int, ...] = FOLDS) -> Cubes:
    """Only numbered folds are ever read, so the patients of `scans/` cannot reach training."""
    table = read_nodule_table(data)
    tables = []
    images = []
    masks = []
    for fold in folds:
        rows = table[table["fold"] == str(fold)]
        if rows.empty:
            raise InputError(f"fold {fold} of {data} has no nodules: more patients are needed")
        with np.load(data / "lidc_nodules" / f"fold_{fold}.npz") as arrays:
            images.append(arrays["image"][rows["row"]])
            masks.append(arrays["mask"][rows["row"]])
        tables.append(rows.astype({"fold": int}))
    return Cubes(pd.concat(tables, ignore_index=True), np.concatenate(images), np.concatenate(masks))
