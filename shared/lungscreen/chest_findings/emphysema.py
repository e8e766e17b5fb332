"""Emphysema: its grades and its words."""

from bisect import bisect_right

from lungscreen.chest_findings.kind import Grade, Kind, Quantity, snomed
from lungscreen.records import ChestFinding

GRADES_FROM_PERCENT = (5, 10, 20)
CODE = snomed(87433001, "Pulmonary emphysema")
ADVICE = "Clinical review, with spirometry if COPD is not known."


def _details(finding: ChestFinding) -> str:
    if finding.value is None:
        return ""
    return f"{finding.value:.1f} % of the lung below -950 HU, Perc15 {finding.perc15_hu} HU"


EMPHYSEMA = Kind(
    "emphysema",
    "Emphysema",
    snomed(39607008, "Lung"),
    (
        Grade("none", "none", registry_kind="emphysema"),
        Grade("mild", "mild", "", "emphysema", CODE),
        Grade("moderate", "moderate", ADVICE, "emphysema", CODE),
        Grade("severe", "severe", ADVICE, "emphysema", CODE),
    ),
    Quantity("lung below -950 HU", "%", "%"),
    measured=True,
    details=_details,
)


def emphysema_grade(laa_950: float) -> str:
    return EMPHYSEMA.grades[bisect_right(GRADES_FROM_PERCENT, laa_950)].name


def as_measured(finding: ChestFinding) -> ChestFinding:
    """With the measurement's grade, if there is one, in place of a reader's."""
    if finding.value is None:
        return finding.changed(grade=None, source=None)
    return finding.changed(grade=emphysema_grade(finding.value), source="measured")
