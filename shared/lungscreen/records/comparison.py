"""The prior exam, as this one was compared with it."""

from __future__ import annotations

import datetime

from lungscreen.records.base import Point, Record
from lungscreen.records.nodule import (
    Flag,
    Form,
    Lobe,
    Measurement,
)


class EarlierNodule(Record):
    track_uid: str
    number: int
    lobe: Lobe | None
    form: Form
    flags: list[Flag]
    history: list[Measurement]  # oldest first
    expected_mm: Point  # where it should lie in this scan


class Comparison(Record):
    study_uid: str
    date: datetime.date
    signed: bool
    differences: list[str]  # in technique
    landmarks: list[tuple[Point, Point]]  # the same places in this scan and in the prior
    nodules: list[EarlierNodule]
    unseen: list[str] = []  # the tracks of earlier nodules that lie outside this scan
