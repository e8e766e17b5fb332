"""Findings in the rest of the chest."""

from __future__ import annotations

from typing import Literal

from lungscreen.records.base import Point, Record
from lungscreen.records.nodule import Lobe

# The findings that the ANN's paper records beside nodules; emphysema is a fact of the patient.
OtherFinding = Literal[
    "linear_atelectasis",
    "plate_like_atelectasis",
    "plate_like_ground_glass",
    "bronchiectasis",
    "fibrotic_change",
    "mediastinal_tumour",
    "thyroid_nodule",
    "adrenal_nodule",
    "hepatic_nodule",
    "renal_nodule",
]


class LobeDensity(Record):
    laa_950: float  # per cent of the lobe below -950 HU
    perc15_hu: int
    grade: str


class CalciumLesion(Record):
    number: int
    center_mm: Point  # its densest voxel
    box_mm: tuple[Point, Point]  # the lowest and the highest corner
    agatston: float
    volume_mm3: float
    peak_hu: int
    source: Literal["proposed", "reader"] = "proposed"  # who found it


class ChestFinding(Record):
    """`lungscreen.chest_findings.kinds` has the kinds and their grades. Without a grade it is not assessed."""

    kind: str
    value: float | None = None
    unit: str | None = None
    grade: str | None = None
    source: Literal["measured", "proposed", "reader"] | None = None
    significant: bool = False  # the reader gives it as the reason for Lung-RADS S
    note: str = ""  # the reader's
    not_measured: str | None = None  # why this scan allows no measurement
    # Emphysema
    perc15_hu: int | None = None
    lobes: dict[Lobe, LobeDensity] = {}
    # Coronary calcium. The lesions are only a proposal until the finding has a value.
    lesions: list[CalciumLesion] = []
    smoothing_mm: float | None = None  # the Gaussian's standard deviation that noise called for
