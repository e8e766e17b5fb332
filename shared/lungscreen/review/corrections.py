"""What readers made of the models' findings, as training data without names or IDs."""

import io
import math
import zipfile
from collections.abc import Iterable, Mapping
from typing import IO

import numpy as np

from lungscreen.nodules.painting import painted
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Result
from lungscreen.tables.rows import write_csv

VALUES = ("long_mm", "short_mm", "solid_mm", "type", "lobe")
COLUMNS = (
    "cube",
    "patient",
    "verdict",
    "finder_score",
    "corrected",
    "flags",
    *VALUES,
    *(f"model_{name}" for name in VALUES),
    "measured_flags",
)


def _as_drafted(nodule: Nodule, drafted: Result) -> Nodule | None:
    """By its place, since a nodule that is matched otherwise takes another number."""
    nearest = min(drafted.nodules, key=lambda other: math.dist(other.center_mm, nodule.center_mm), default=None)
    is_it = nearest and math.dist(nearest.center_mm, nodule.center_mm) <= max(nearest.long_mm, nodule.long_mm) / 2
    return nearest if is_it and nodule.source != "reader" else None


def write_corrections(target: IO[bytes], exams: Iterable[tuple[Result, Result, Mapping[int, NoduleView]]]) -> None:
    """A zip from each exam's signed result, the models' draft and its pixels: a table, and a cube for each row."""
    rows: list[list[object]] = []
    patients: dict[str, int] = {}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for signed, drafted, views in exams:
            patient = patients.setdefault(signed.patient.id or signed.study_uid, len(patients) + 1)
            for nodule in signed.nodules + signed.rejected:
                image, mask = painted(views[nodule.number], nodule.strokes).training_cubes(nodule.center_mm)
                name = f"cubes/{len(rows) + 1}.npz"
                model = _as_drafted(nodule, drafted)
                with archive.open(name, "w") as member:
                    np.savez(member, image=image, mask=mask)
                verdict = "rejected" if nodule in signed.rejected else "added" if nodule.source == "reader" else "kept"
                values = [getattr(version, value, None) for version in (nodule, model) for value in VALUES]
                words = [";".join(listed) for listed in (nodule.corrected, nodule.flags)]
                rows.append([name, patient, verdict, nodule.score, *words, *values, ";".join(nodule.measured_flags)])
        table = io.StringIO()
        write_csv(table, COLUMNS, rows)
        archive.writestr("corrections.csv", table.getvalue())
