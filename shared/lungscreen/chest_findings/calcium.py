"""Coronary calcium: its CAC-DRS bands and its words."""

import math
from bisect import bisect_right

from lungscreen.chest_findings.kind import Grade, Kind, Quantity, snomed
from lungscreen.records import ChestFinding

BANDS_FROM_SCORE = (1, 100, 300)
CODE = snomed(237897009, "Vascular Calcification")
ADVICE = "Review of cardiovascular risk."


def cac_drs(finding: ChestFinding) -> str | None:
    """A0 to A3 from a score, V0 to V3 by eye, or None before the reader has assessed it."""
    grade = CORONARY_CALCIUM.grade(finding.grade)
    if grade is None:
        return None
    return f"{'V' if finding.value is None else 'A'}{CORONARY_CALCIUM.grades.index(grade)}"


def _details(finding: ChestFinding) -> str:
    if finding.value is None:
        return f"by eye, CAC-DRS {cac_drs(finding)}"
    return f"Agatston score {finding.value:.0f}, CAC-DRS {cac_drs(finding)}; ungated CT, unvalidated method"


CORONARY_CALCIUM = Kind(
    "coronary_calcium",
    "Coronary calcium",
    snomed(41801008, "Coronary artery"),
    (
        Grade("none", "none", registry_kind="coronary_calcium"),
        Grade("mild", "mild", ADVICE, "coronary_calcium", CODE),
        Grade("moderate", "moderate", ADVICE, "coronary_calcium", CODE),
        Grade("severe", "severe", ADVICE, "coronary_calcium", CODE),
    ),
    Quantity("Agatston score", "", "1", snomed(450360000, "Coronary artery calcium score")),
    measured=True,
    details=_details,
)


def total_score(finding: ChestFinding) -> int:
    """The Agatston score of the lesions, accepted or not. Any calcium scores at least 1."""
    return max(math.floor(sum(lesion.agatston for lesion in finding.lesions) + 0.5), int(bool(finding.lesions)))


def as_accepted(finding: ChestFinding) -> ChestFinding:
    score = total_score(finding)
    grade = CORONARY_CALCIUM.grades[bisect_right(BANDS_FROM_SCORE, score)]
    return finding.changed(value=float(score), unit="", grade=grade.name, source="reader")


def as_proposed(finding: ChestFinding) -> ChestFinding:
    return finding.changed(value=None, unit=None, grade=None, source=None if finding.not_measured else "proposed")
