"""Which earlier exams belong to this patient, and which is the one to compare with."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from lungscreen.follow_up.names import names_differ
from lungscreen.records import Patient, Result
from lungscreen.tables.patients import FACTS

CHECKED = {"issuer": "issuer of the ID", "birth_date": "birth date", "sex": "sex"}


@dataclass(frozen=True)
class ExamOnRecord:
    date: datetime.date | None
    shows_whole_lungs: bool
    is_signed: bool


def disagreements(one: Patient, other: Patient) -> list[str]:
    """The facts that both exams state, differently. With any, equal IDs are not enough: a person must decide."""
    facts = [label for name, label in CHECKED.items() if len({getattr(one, name), getattr(other, name)} - {None}) > 1]
    return ["name", *facts] if names_differ(one.name, other.name) else facts


def who_is_who(differing: Sequence[str]) -> str:
    """What the reader is told of an exam that has this patient's ID, and may be another person's."""
    if not differing:
        return "Another CT has this patient ID, and may be of another person: check who is who."
    return f"Another CT has this patient ID but another {' and '.join(differing)}: check who is who."


def is_later(day: datetime.date | None, than: datetime.date | None) -> bool:
    return bool(day and than and day > than)


def earlier_exams(day: datetime.date | None, exams: Sequence[ExamOnRecord]) -> tuple[list[int], list[str]]:
    """Of one patient's other exams: the indices of the earlier ones, the prior first, and why any cannot be placed."""
    usable = []
    reasons = []
    for index, exam in enumerate(exams):
        if not (exam.date and day):
            reasons.append("Another CT of this patient was not compared, because one of the two has no date.")
        elif exam.date == day:
            reasons.append("Another CT of this patient from the same day was not compared.")
        elif exam.date < day:
            # A scan that shows the whole lungs is worth more than a later one that does not.
            usable.append((exam.shows_whole_lungs, exam.date, exam.is_signed, index))
    return [index for *_, index in sorted(usable, reverse=True)], list(dict.fromkeys(reasons))


def choose_priors(result: Result, others: Sequence[Result]) -> tuple[list[int], list[str]]:
    """As `earlier_exams`, among results that may be anyone's."""
    own = []
    doubts = []
    for index, other in enumerate(others):
        if result.patient.id is None or other.patient.id != result.patient.id or other.study_uid == result.study_uid:
            continue
        if not (differing := disagreements(result.patient, other.patient)):
            own.append(index)
        elif not is_later(other.exam.date, result.exam.date):
            doubts.append(who_is_who(differing))
    exams = [ExamOnRecord(others[i].exam.date, not others[i].unseen_lung, others[i].status == "signed") for i in own]
    indices, reasons = earlier_exams(result.exam.date, exams)
    return [own[index] for index in indices], list(dict.fromkeys(doubts + reasons))


def facts_not_used(differing: Sequence[str]) -> str:
    return f"The clinical facts given for this patient ID have another {' and '.join(differing)}, and were not used."


def with_facts(result: Result, facts: Patient | None) -> Result:
    """Fill in what the result does not know yet. Facts that contradict the images may be another person's."""
    if facts is None:
        return result
    if differing := disagreements(result.patient, facts):
        return result.changed(notes=list(dict.fromkeys([*result.notes, facts_not_used(differing)])))
    added = {name: getattr(facts, name) for name in FACTS if getattr(result.patient, name) is None}
    # A birth date gives the age at this exam; a stated age may be years old.
    patient = result.patient.changed(**added | {"age": result.patient.age}).aged_at(result.exam.date)
    return result.changed(patient=patient.changed(age=patient.age or facts.age))


def age_on(day: datetime.date | None, age: int, stated_on: datetime.date | None) -> int:
    years = round((day - stated_on).days / 365.25) if day and stated_on else 0
    return min(max(age + years, 1), 120)
