"""Users' points, from tables and from 3D Slicer's markups."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lungscreen.errors import InputError
from lungscreen.imaging.volume import Point, as_point
from lungscreen.tables.rows import MAX_BYTES, MissingColumnsError, Row, normalise, read_table

System = Literal["lps", "ras"]
SYSTEMS: dict[str, System] = {"LPS": "lps", "RAS": "ras"}
FCSV_SYSTEMS: dict[str, System] = {**SYSTEMS, "0": "ras", "1": "lps"}
# The columns of a position, and the system that their names state.
LAYOUTS: dict[tuple[str, ...], System | None] = {
    ("x_mm", "y_mm", "z_mm"): None,
    ("l", "p", "s"): "lps",
    ("r", "a", "s"): "ras",
    ("x_lps", "y_lps", "z_lps"): "lps",
    ("x_ras", "y_ras", "z_ras"): "ras",
}
OPTIONAL = ("study_uid", "series_uid", "patient_id", "coordinate_system")
ALIASES = {"x": "x_mm", "y": "y_mm", "z": "z_mm", "coordX": "x_mm", "coordY": "y_mm", "coordZ": "z_mm"}
ALIASES |= {"patient": "patient_id", "study": "study_uid"}
ALIASES |= {"StudyInstanceUID": "study_uid", "SeriesInstanceUID": "series_uid"}


@dataclass(frozen=True)
class MarkedPoint:
    position: Point  # as written
    system: System | None
    label: str
    study_uid: str | None = None
    series_uid: str | None = None
    patient_id: str | None = None


def turned(point: Point) -> Point:
    """From RAS to LPS, or back."""
    return as_point(np.multiply(point, (-1, -1, 1)))


def _position(row: Row, columns: tuple[str, ...]) -> Point:
    return as_point([row.need(column, row.number(column)) for column in columns])


def _table(path: Path) -> Iterator[MarkedPoint]:
    faults = []
    for columns, system in LAYOUTS.items():
        try:
            rows = read_table(path, columns, OPTIONAL, ALIASES)
        except MissingColumnsError as error:
            faults.append(error)
            continue
        for row in rows:
            if all(normalise(row.text(column) or "") == "mm" for column in columns):  # a line of units
                continue
            stated = row.choice("coordinate_system", SYSTEMS)
            if system and stated not in (None, system):
                raise row.error("coordinate_system contradicts the names of the columns")
            owner = row.text("study_uid"), row.text("series_uid"), row.text("patient_id")
            yield MarkedPoint(_position(row, columns), stated or system, _label(path, row.line), *owner)
        return
    raise faults[0]


def _label(path: Path, line: int) -> str:
    return f"the point on line {line} of {path.name}"


def _fcsv(path: Path, text: str) -> Iterator[MarkedPoint]:
    stated = re.search(r"^# *CoordinateSystem *= *(\w+)", text, re.MULTILINE)
    system = FCSV_SYSTEMS.get(stated[1] if stated else "RAS")  # old versions wrote RAS, and did not say so
    if system is None:
        raise InputError(f"{path.name} has positions that are neither LPS nor RAS")
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            row = Row(path.name, number, dict(zip("xyz", next(csv.reader([line]))[1:], strict=False)))
            yield MarkedPoint(_position(row, ("x", "y", "z")), system, _label(path, number))


def _places(markup: dict[str, Any]) -> list[Any]:
    """Each point of a list is a nodule. A line, a curve or a box marks one, at its centre."""
    if markup["type"] == "ROI":
        return [markup["center"]]
    placed = (each for each in markup.get("controlPoints", ()) if each.get("positionStatus", "defined") == "defined")
    positions = [each["position"] for each in placed]
    return positions if markup["type"] == "Fiducial" or not positions else [np.mean(positions, axis=0)]


def _markups(path: Path, text: str) -> Iterator[MarkedPoint]:
    places = [(markup, place) for markup in json.loads(text)["markups"] for place in _places(markup)]
    for number, (markup, place) in enumerate(places, 1):
        position = np.array(place, float).reshape(3) * (0.001 if markup.get("coordinateUnits") == "um" else 1)
        if not np.isfinite(position).all():
            raise ValueError
        system = SYSTEMS[markup.get("coordinateSystem", "LPS")]
        yield MarkedPoint(as_point(position), system, f"point {number} of {path.name}")


def read_points(path: Path, start: bytes) -> list[MarkedPoint]:
    """`start` is the file's first bytes."""
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    reader = _markups if start.startswith(b"{") else _fcsv if start.startswith(b"# Markups fiducial") else None
    if reader is None:
        return list(_table(path))
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        return list(reader(path, path.read_text("utf-8-sig", errors="replace")))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError, csv.Error) as error:
        raise InputError(f"{path.name} is damaged, or is not a markups file of 3D Slicer") from error
