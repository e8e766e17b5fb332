"""What reports and pages need to know of a kind of finding."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lungscreen.records import ChestFinding, OtherFinding

# The reasons for S in the ACR's Lung Cancer Screening Registry.
RegistryKind = Literal[
    "aortic_aneurysm",
    "coronary_calcium",
    "emphysema",
    "pulmonary_fibrosis",
    "other_interstitial_disease",
    "mass",
    "other",
]


class Concept(NamedTuple):
    value: str
    scheme: str
    meaning: str


def snomed(value: int, meaning: str) -> Concept:
    return Concept(str(value), "SCT", meaning)


@dataclass(frozen=True)
class Grade:
    name: str  # as a record stores it
    words: str
    advice: str = ""  # the usual next step; a grade with one is usually worth an S
    registry_kind: RegistryKind = "other"
    code: Concept | None = None
    other_finding: OtherFinding | None = None  # the same fact in a result's `other_findings`


@dataclass(frozen=True)
class Quantity:
    words: str
    unit: str  # as it is printed
    ucum: str
    code: Concept | None = None
    limits: tuple[float, float] | None = None  # of a reader's entry; None where only the software measures it


def _no_details(finding: ChestFinding) -> str:
    return ""


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    site: Concept
    grades: tuple[Grade, ...]  # the normal one first
    quantity: Quantity | None = None
    measured: bool = False  # the software measures or proposes it
    details: Callable[[ChestFinding], str] = _no_details  # words for a finding's figures, in place of the plain value

    @property
    def normal(self) -> Grade:
        return self.grades[0]

    def grade(self, name: str | None) -> Grade | None:
        return next((grade for grade in self.grades if grade.name == name), None)
