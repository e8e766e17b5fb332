"""A reader's edits to the findings in the rest of the chest."""

from typing import Literal

from pydantic import Field

from lungscreen.chest_findings.agatston import lesion_at
from lungscreen.chest_findings.calcium import CORONARY_CALCIUM, as_accepted, as_proposed
from lungscreen.chest_findings.emphysema import EMPHYSEMA, as_measured
from lungscreen.chest_findings.kind import Kind
from lungscreen.chest_findings.kinds import KINDS
from lungscreen.chest_findings.reading import Statement, finding_of, reconciled, statements
from lungscreen.errors import InputError
from lungscreen.imaging.volume import Volume
from lungscreen.records import CalciumLesion, ChestFinding, ExamFlag, Point, Record, Result

MAX_LESIONS = 200


class AssessFinding(Record):
    """Fields that are left out stay as they are. A null `grade` takes the reader's assessment back."""

    action: Literal["assess"]
    kind: str = Field(max_length=100)
    grade: str | None = Field(None, max_length=100)
    value: float | None = None
    note: str = Field("", max_length=1000)
    significant: bool = False


class RestNormal(Record):
    """Every finding that is the reader's alone, and is not yet assessed, is normal."""

    action: Literal["rest_normal"]


class AcceptCalcium(Record):
    """Score the lesions as they stand; with none, the score is 0."""

    action: Literal["accept_calcium"]


class AddCalcium(Record):
    action: Literal["add_calcium"]
    center_mm: Point


class RemoveCalcium(Record):
    action: Literal["remove_calcium"]
    lesion: int


ChestEdit = AssessFinding | RestNormal | AcceptCalcium | AddCalcium | RemoveCalcium


def _with(result: Result, finding: ChestFinding) -> Result:
    """Also writes what the finding says to the fields that hold those facts."""
    kind = KINDS[finding.kind]
    before = finding_of(result, kind)
    statement = Statement(kind, finding)
    finding = finding.changed(significant=finding.significant and statement.is_abnormal)
    findings = [*(other for other in result.chest_findings if other.kind != kind.name), finding]

    own = {grade.other_finding for grade in kind.grades}
    other_findings = [name for name in result.other_findings if name not in own]
    if statement.grade and statement.grade.other_finding:
        other_findings.append(statement.grade.other_finding)

    flags = result.flags
    if finding.significant != before.significant:
        flags = [flag for flag in flags if flag != ExamFlag.SIGNIFICANT_OTHER]
        flags += [ExamFlag.SIGNIFICANT_OTHER] if any(each.significant for each in findings) else []

    patient = result.patient
    if kind is EMPHYSEMA and "reader" in (before.source, finding.source):
        patient = patient.changed(emphysema=statement.is_abnormal if finding.source == "reader" else None)
    return result.changed(chest_findings=findings, other_findings=other_findings, flags=flags, patient=patient)


def _withdrawn(kind: Kind, finding: ChestFinding) -> ChestFinding:
    finding = finding.changed(note="", significant=False)
    if kind is EMPHYSEMA:
        return as_measured(finding)
    return as_proposed(finding) if finding.smoothing_mm is not None else _unread(finding)


def _unread(finding: ChestFinding) -> ChestFinding:
    return ChestFinding(kind=finding.kind, not_measured=finding.not_measured)


def _graded(kind: Kind, finding: ChestFinding, name: str) -> ChestFinding:
    if kind.grade(name) is None:
        raise InputError(f"the grade of {kind.name} is one of {', '.join(grade.name for grade in kind.grades)}")
    if name != finding.grade and kind is not EMPHYSEMA:
        finding = finding.changed(value=None, unit=None, note="")  # they described the earlier grade
    return finding.changed(grade=name, source="reader")


def _valued(kind: Kind, finding: ChestFinding, value: float | None) -> ChestFinding:
    quantity = kind.quantity
    if quantity is None or quantity.limits is None:
        if value not in (None, finding.value):
            raise InputError(f"{kind.name} takes a grade, and no value")
        return finding
    low, high = quantity.limits
    if value is not None and not low <= value <= high:
        raise InputError(f"the {quantity.words} of {kind.name} is from {low:g} to {high:g} {quantity.unit}")
    return finding.changed(value=value, unit=None if value is None else quantity.unit)


def _assessed(result: Result, edit: AssessFinding) -> ChestFinding:
    if edit.kind not in KINDS:
        raise InputError(f"the kind of a chest finding is one of {', '.join(KINDS)}")
    kind = KINDS[edit.kind]
    finding = finding_of(result, kind)
    given = edit.model_fields_set
    if "grade" in given:
        finding = _graded(kind, finding, edit.grade) if edit.grade else _withdrawn(kind, finding)
    if finding.grade is None and (edit.value is not None or edit.note or edit.significant):
        raise InputError(f"give {kind.name} a grade first")
    if edit.significant and not Statement(kind, finding).is_abnormal:
        raise InputError(f"{kind.name} is graded as normal, so it cannot be the reason for S")
    if "value" in given:
        finding = _valued(kind, finding, edit.value)
    if "note" in given:
        finding = finding.changed(note=" ".join(edit.note.split()))
    if "significant" in given:
        finding = finding.changed(significant=edit.significant)
    return finding.changed(source="reader") if finding.significant else finding


def _rest_normal(result: Result) -> Result:
    for statement in statements(result):
        if statement.grade is None and not statement.kind.measured:
            result = _with(result, statement.finding.changed(grade=statement.kind.normal.name, source="reader"))
    return result


def _calcium(result: Result) -> ChestFinding:
    finding = finding_of(result, CORONARY_CALCIUM)
    if finding.smoothing_mm is None:
        reason = finding.not_measured or "this draft was made without a search for it"
        raise InputError(f"coronary calcium cannot be scored, because {reason}; grade it by eye")
    return finding


def _with_lesions(finding: ChestFinding, lesions: list[CalciumLesion]) -> ChestFinding:
    """A score that the reader has accepted follows the lesions; a proposal stays a proposal."""
    finding = finding.changed(lesions=lesions)
    return finding if finding.value is None else as_accepted(finding)


def _added(finding: ChestFinding, volume: Volume, point_mm: Point) -> ChestFinding:
    if len(finding.lesions) >= MAX_LESIONS:
        raise InputError(f"a score holds at most {MAX_LESIONS} lesions; grade it by eye")
    lesion = lesion_at(volume, point_mm, finding.smoothing_mm or 0.0)
    for other in finding.lesions:
        if other.center_mm == lesion.center_mm:
            raise InputError(f"that point lies in calcium lesion {other.number}")
    number = max((other.number for other in finding.lesions), default=0) + 1
    return _with_lesions(finding, [*finding.lesions, lesion.changed(number=number)])


def _removed(finding: ChestFinding, number: int) -> ChestFinding:
    others = [lesion for lesion in finding.lesions if lesion.number != number]
    if len(others) == len(finding.lesions):
        raise InputError(f"there is no calcium lesion {number} to remove")
    return _with_lesions(finding, others)


def apply_chest_edit(result: Result, volume: Volume, edit: ChestEdit) -> Result:
    """`volume` is the region that is kept beside the result."""
    result = reconciled(result)
    match edit:
        case AssessFinding():
            result = _with(result, _assessed(result, edit))
        case RestNormal():
            result = _rest_normal(result)
        case AcceptCalcium():
            result = _with(result, as_accepted(_calcium(result)))
        case AddCalcium():
            result = _with(result, _added(_calcium(result), volume, edit.center_mm))
        case RemoveCalcium():
            result = _with(result, _removed(_calcium(result), edit.lesion))
    return reconciled(result)
