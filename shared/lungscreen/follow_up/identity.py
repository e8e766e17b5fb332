"""Which earlier exam belongs to this patient, and is the one to compare with."""

from collections.abc import Mapping, Sequence

from lungscreen.records import Patient, Result
from lungscreen.tables.patients import FACTS

CHECKED = {"issuer": "issuer of the ID", "birth_date": "birth date", "sex": "sex"}


def disagreements(one: Patient, other: Patient) -> list[str]:
    """The facts that both exams state, differently. With any, equal IDs are not enough: a person must decide."""
    return [label for name, label in CHECKED.items() if len({getattr(one, name), getattr(other, name)} - {None}) > 1]


def choose_prior(
    result: Result, others: Sequence[Result], decided: Mapping[int, bool] = {}
) -> tuple[int | None, list[str]]:
    """The index of the latest earlier exam of this patient, and the reasons why doubtful ones were left out.

    `decided` holds a person's word, by index, on whether an exam is of the same patient.
    """
    usable, reasons = [], []
    for index, other in enumerate(others):
        if result.patient.id is None or other.patient.id != result.patient.id or other.study_uid == result.study_uid:
            continue
        if decided.get(index) is False or (other.exam.date and result.exam.date and other.exam.date > result.exam.date):
            continue
        if (facts := disagreements(result.patient, other.patient)) and index not in decided:
            reasons.append(f"Another CT has this patient ID but another {' and '.join(facts)}: check who is who.")
        elif not (other.exam.date and result.exam.date):
            reasons.append("Another CT of this patient was not compared, because one of the two has no date.")
        elif other.exam.date == result.exam.date:
            reasons.append("Another CT of this patient from the same day was not compared.")
        else:
            usable.append((not other.unseen_lung, other.exam.date, other.status == "signed", index))
    # A scan that shows the whole lungs is worth more than a later one that does not.
    return max(usable)[-1] if usable else None, list(dict.fromkeys(reasons))


def with_facts(result: Result, facts: Patient | None) -> Result:
    """Fill in what the result does not know yet. Facts that contradict the images may be another person's."""
    if facts is None:
        return result
    if differing := disagreements(result.patient, facts):
        note = (
            f"The clinical facts given for this patient ID have another {' and '.join(differing)}, and were not used."
        )
        return result.changed(notes=list(dict.fromkeys([*result.notes, note])))
    added = {name: getattr(facts, name) for name in FACTS if getattr(result.patient, name) is None}
    # A birth date gives the age at this exam; a stated age may be years old.
    patient = result.patient.changed(**added | {"age": result.patient.age}).aged_at(result.exam.date)
    return result.changed(patient=patient.changed(age=patient.age or facts.age))
