"""What a reader can choose from, so that the pages hold no copy of it."""

from typing import get_args

from fastapi import APIRouter

from lungscreen.chest_findings.kind import Kind, Quantity
from lungscreen.chest_findings.kinds import KINDS
from lungscreen.guidelines.protocol import guideline_named
from lungscreen.records import Category, GuidelineName, Record
from lungscreen_services.gateway.auth.access import Viewer

router = APIRouter(prefix="/v1", tags=["reading"])


class GradeChoice(Record):
    name: str
    words: str
    advice: str


class QuantityChoice(Record):
    words: str
    unit: str
    min: float
    max: float


class KindChoice(Record):
    name: str
    title: str
    measured: bool  # the software measures or proposes it
    grades: list[GradeChoice]  # the normal one first
    quantity: QuantityChoice | None  # one that the reader may enter


class GuidelineChoice(Record):
    name: GuidelineName
    title: str
    actions: dict[str, str]  # the label of each, by its code


class ReadingChoices(Record):
    categories: list[Category]
    guidelines: list[GuidelineChoice]
    kinds: list[KindChoice]  # of chest findings


def _quantity(quantity: Quantity | None) -> QuantityChoice | None:
    if quantity is None or quantity.limits is None:
        return None
    return QuantityChoice(words=quantity.words, unit=quantity.unit, min=quantity.limits[0], max=quantity.limits[1])


def _kind(kind: Kind) -> KindChoice:
    return KindChoice(
        name=kind.name,
        title=kind.title,
        measured=kind.measured,
        grades=[GradeChoice.model_validate(grade, from_attributes=True) for grade in kind.grades],
        quantity=_quantity(kind.quantity),
    )


def _guideline(name: GuidelineName) -> GuidelineChoice:
    guideline = guideline_named(name)
    actions = {code: step.label for code, step in guideline.actions.items()}
    return GuidelineChoice(name=name, title=guideline.title, actions=actions)


@router.get("/reading-choices")
def reading_choices(_: Viewer) -> ReadingChoices:
    return ReadingChoices(
        categories=sorted(Category),
        guidelines=[_guideline(name) for name in get_args(GuidelineName)],
        kinds=[_kind(kind) for kind in KINDS.values()],
    )
