"""Clinical facts belong to the patient. Each is an entry with its author, and the newest entry wins."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from lungscreen.follow_up.identity import age_on, disagreements, facts_not_used, is_later
from lungscreen.records import Patient
from lungscreen.tables.patients import FACTS
from lungscreen_services.platform.database.patient_schema import FactRow, FactSource, OutcomeKind
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.drafts import Draft
from lungscreen_services.workflow.patients import PatientFile, SettledExam

IDENTIFYING = ("birth_date", "sex")  # a form corrects these; an import only fills them in
DIAGNOSES = {
    OutcomeKind.BENIGN: "benign",
    OutcomeKind.LUNG_CANCER: "lung cancer",
    OutcomeKind.OTHER_CANCER: "a cancer other than lung cancer",
    OutcomeKind.INCONCLUSIVE: "inconclusive",
}


def new_entry(actor: str, source: FactSource, facts: Mapping[str, object], **owner: object) -> FactRow:
    text = Patient.model_validate(facts).model_dump_json(exclude_unset=True)
    return FactRow(source=source, facts=text, actor=actor, at=time.time(), **owner)


def given_in(entry: FactRow) -> Patient:
    return Patient.model_validate_json(entry.facts)


def with_entries(as_sent: Patient, entries: Iterable[FactRow], exam_id: str | None, day: date | None) -> Patient:
    """The patient on a day. An age from the images gives way only to one that was entered on that exam."""
    values: dict[str, object] = {}
    own_age = None
    other_age = None
    for entry in (entry for entry in entries if entry.patient_id):
        given = given_in(entry)
        for name in given.model_fields_set.intersection(FACTS) - {"age"}:
            only_fills = name in IDENTIFYING and entry.source == FactSource.IMPORT
            if not (only_fills and getattr(as_sent, name)):
                values[name] = getattr(given, name)
        if "age" in given.model_fields_set:
            other_age = given.age and age_on(day, given.age, entry.stated_on)
            own_age = given.age if exam_id and entry.exam_id == exam_id else own_age and other_age
    patient = as_sent.changed(**values)
    if patient.birth_date != as_sent.birth_date and as_sent.birth_date:
        patient = patient.changed(age=None)
    return patient.changed(age=own_age or patient.aged_at(day).age or other_age)


def patient_at(version: VersionRow, entries: Iterable[FactRow]) -> Patient:
    return with_entries(Patient.model_validate_json(version.as_sent), entries, version.exam_id, version.exam_date)


def patient_notes(file: PatientFile, version: VersionRow, patient: Patient) -> list[str]:
    """What the reader should know from the patient's record."""
    unclaimed = [entry for entry in file.facts if entry.patient_id is None]
    notes = [facts_not_used(each) for entry in unclaimed[-1:] if (each := disagreements(patient, given_in(entry)))]
    for outcome in file.outcomes:
        if outcome.kind in DIAGNOSES and is_later(version.exam_date, file.day_of(outcome)):
            exam = file.exam_of(outcome.exam_id)
            cause = f" after the CT of {exam.date}" if exam and exam.date else ""
            notes.append(f"The outcome of the work-up{cause} was {DIAGNOSES[outcome.kind]} ({outcome.day}).")
    return notes


def has_present_facts(file: PatientFile, version: VersionRow) -> bool:
    patient = patient_at(version, file.facts)
    is_same = patient == Patient.model_validate_json(str(version.facts))
    return is_same and patient_notes(file, version, patient) == version.patient_notes


def with_patient(draft: Draft, patient: Patient, notes: Sequence[str]) -> Draft:
    own = [note for note in draft.result.notes if note not in (*draft.patient_notes, *notes)]
    return draft.changed(result=draft.result.changed(patient=patient, notes=[*own, *notes]), patient_notes=list(notes))


def patient_for_registry(file: PatientFile, exam: SettledExam) -> Patient:
    """The latest exam takes today's facts. An earlier one keeps those of its time, and later ones only fill gaps."""
    assert exam.report is not None
    last_id = exam.report.last_fact_id
    is_latest = not any(is_later(other.date, exam.date) for other in file.signed)

    def is_of_its_time(entry: FactRow) -> bool:
        return is_latest or entry.id <= last_id or entry.exam_id == exam.version.exam_id

    return patient_at(exam.version, sorted(file.facts, key=is_of_its_time))


def changed_facts(before: Patient, after: Patient, named: Iterable[str]) -> dict[str, object]:
    """What an edit says of the patient: the facts that it changed, and those that it named."""
    return {
        name: getattr(after, name) for name in FACTS if name in named or getattr(before, name) != getattr(after, name)
    }
