"""A person's word on who is who. Every one can be undone, and unsigned drafts follow at once."""

from collections.abc import Collection

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lungscreen.records import Patient, Record
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import (
    ContactRow,
    DecisionKind,
    DecisionRow,
    ExamRow,
    FactRow,
    OutcomeRow,
    PatientRow,
)
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.errors import ConflictError, NotFoundError
from lungscreen_services.workflow.events import Actor, record_event
from lungscreen_services.workflow.identity import JOINING, add_patient, decide, joined_with, regroup
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import KEEP_APART, PatientFile, file_of, find_patient
from lungscreen_services.workflow.reconciling import reconcile
from lungscreen_services.workflow.studies import find_study


class SamePatient(Record):
    other_id: str
    same_patient: bool


def _merge(session: Session, actor: Actor, patient: PatientRow, other: PatientRow) -> None:
    if patient.root_id == other.root_id:
        return
    for decision in PatientFile(session, patient.root_id).decisions_with(other.root_id):
        decision.undone_by = decision.undone_by or actor.username
    # Between the two who were named, so that it outlasts the undoing of another merge.
    decide(session, DecisionKind.MERGE, patient, other, actor.username)


def _distinguish(session: Session, actor: Actor, patient: PatientRow, other: PatientRow) -> None:
    """If they are one patient, the last merge that joined them is undone."""
    file = PatientFile(session, patient.root_id)
    merges = [decision for decision in file.decisions if decision.kind in JOINING and not decision.undone_by]
    for merge in reversed(merges) if other.root_id == patient.root_id else ():
        if other.id not in joined_with(patient.id, (each for each in merges if each is not merge)):
            merge.undone_by = actor.username
            regroup(session, file.members.values())
            break
    earlier = PatientFile(session, patient.root_id).decisions_with(other.root_id)
    if not any(decision.kind in KEEP_APART and not decision.undone_by for decision in earlier):
        decide(session, DecisionKind.DISTINCT, patient, other, actor.username)


def _split(session: Session, actor: Actor, exams: Collection[ExamRow]) -> PatientRow:
    """The exams become a patient of their own, with all that was entered on them."""
    [patient, *others] = {exam.patient for exam in exams}
    if others or session.scalar(select(func.count()).where(ExamRow.patient_id == patient.id)) == len(exams):
        raise ConflictError(
            "choose some of the exams of one patient; to part patients that were merged, undo the merge"
        )
    new = add_patient(session, Patient.model_validate_json(patient.as_sent), None)
    new.is_split_off = True
    for exam in exams:
        exam.patient = new
    session.flush()
    for table in (FactRow, OutcomeRow, ContactRow):
        session.execute(update(table).where(table.exam_id.in_([exam.id for exam in exams])).values(patient_id=new.id))
    decide(session, DecisionKind.SPLIT, patient, new, actor.username)
    return patient


def _both(session: Session, patient_ref: str, other_ref: str) -> list[PatientRow]:
    for ref in (patient_ref, other_ref):
        find_patient(session, ref)
    if patient_ref == other_ref:
        raise ConflictError("the two must be different patients")
    return [session.get_one(PatientRow, ref) for ref in (patient_ref, other_ref)]


def _follow(session: Session, actor: Actor, action: str, *patients: PatientRow) -> None:
    for patient in patients:
        audit(session, actor.username, action, patient_ref=patient.id)
    reconcile(session, *patients)


def merge_patients(runtime: Runtime, actor: Actor, patient_ref: str, other_ref: str) -> None:
    with locked(runtime, patients=[patient_ref, other_ref]) as session:
        patient, other = _both(session, patient_ref, other_ref)
        _merge(session, actor, patient, other)
        _follow(session, actor, "merge", patient, other)


def distinguish_patients(runtime: Runtime, actor: Actor, patient_ref: str, other_ref: str) -> None:
    with locked(runtime, patients=[patient_ref, other_ref]) as session:
        patient, other = _both(session, patient_ref, other_ref)
        _distinguish(session, actor, patient, other)
        _follow(session, actor, "distinguish", patient, other)


def split_patient(runtime: Runtime, actor: Actor, patient_ref: str, study_ids: Collection[str]) -> None:
    with locked(runtime, patients=[patient_ref]) as session:
        file = find_patient(session, patient_ref)
        exams = [find_study(session, study_id).exam for study_id in study_ids]
        own = {exam for exam in exams if exam and exam.patient_id in file.members}
        if not own or set(exams) != own:
            raise ConflictError("a study that is named is not this patient's")
        patient = _split(session, actor, own)
        _follow(session, actor, "split", patient, own.pop().patient)


def undo_decision(runtime: Runtime, actor: Actor, patient_ref: str, decision_id: int) -> None:
    """Undoing a split merges the two again. Undoing any other leaves the question open."""
    with runtime.database.read() as session:
        found = next((each for each in find_patient(session, patient_ref).decisions if each.id == decision_id), None)
    with locked(runtime, patients=[found.patient_id, found.other_id] if found else ()) as session:
        if found is None or (decision := session.get(DecisionRow, found.id)) is None:
            raise NotFoundError("this patient has no such decision")
        if decision.undone_by:
            return
        patient, other = _both(session, decision.patient_id, decision.other_id)
        decision.undone_by = actor.username
        regroup(session, PatientFile(session, patient.root_id).members.values())
        if decision.kind == DecisionKind.SPLIT:
            _merge(session, actor, patient, other)
        _follow(session, actor, "undo decision", patient, other)


def _is_unlike(session: Session, version: VersionRow, other: ExamRow) -> bool:
    unlike = file_of(session, version).unlike(version.unlike_id)
    return bool(unlike and unlike.version.exam_id == other.id)


def decide_on_studies(runtime: Runtime, actor: Actor, study_id: str, word: SamePatient) -> None:
    """From a study's page. Within one patient, it settles lungs that did not register: confirmed, or split off."""
    with locked(runtime, studies=[study_id, word.other_id]) as session:
        version = find_study(session, study_id)
        other_version = find_study(session, word.other_id)
        exam = version.exam
        other = other_version.exam
        if not (exam and other) or exam is other or version.hospital_id is None:
            raise ConflictError("the two must be different exams with a patient ID")
        if version.hospital_id != other_version.hospital_id and exam.patient.root_id != other.patient.root_id:
            raise ConflictError("the two must be different studies with the same patient ID")
        if word.same_patient:
            exam.lungs_confirmed |= _is_unlike(session, version, other)
            other.lungs_confirmed |= _is_unlike(session, other_version, exam)
            _merge(session, actor, other.patient, exam.patient)
        elif exam.patient is other.patient:
            _split(session, actor, [exam])
        else:
            _distinguish(session, actor, other.patient, exam.patient)
        record_event(session, version, actor, "identity", word)
        reconcile(session, exam.patient, other.patient)
