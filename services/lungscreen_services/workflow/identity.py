"""Whose an exam is, by rule. An equal hospital ID is enough only while nothing else differs."""

from collections.abc import Collection, Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.follow_up.identity import disagreements
from lungscreen.records import Patient
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.patient_schema import (
    DecisionKind,
    DecisionRow,
    ExamRow,
    FactRow,
    FactSource,
    PatientRow,
)
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.facts import given_in, with_entries
from lungscreen_services.workflow.locks import patient_lock
from lungscreen_services.workflow.patients import MAX_VERSIONS, STANDING, PatientFile, identity_of, with_hospital_id

IDENTITY = {"id", "issuer", "name", "birth_date", "sex"}
JOINING = (DecisionKind.MERGE, DecisionKind.AGREEMENT)
BY_RULE = "lungscreen"


def _as_json(patient: Patient) -> str:
    return patient.model_dump_json(include=IDENTITY, exclude_none=True)


def fitting(session: Session, identity: Patient) -> list[PatientRow]:
    """One identity of each patient whom this may be. One who was split off counts only when no other fits."""
    patients = [
        patient
        for patient in with_hospital_id(session, identity.id)
        if not all(
            disagreements(identity, Patient.model_validate_json(as_)) for as_ in (patient.as_sent, patient.corrected)
        )
    ]
    patients = [patient for patient in patients if not patient.is_split_off] or patients
    return list({patient.root_id: patient for patient in patients}.values())


def add_patient(session: Session, identity: Patient, study_uid: str | None) -> PatientRow:
    patient_id = new_id()
    patient = PatientRow(id=patient_id, root_id=patient_id, hospital_id=identity.id, created_at=now(session))
    patient.lock_name = patient_lock(identity.id, study_uid)
    patient.as_sent = patient.corrected = _as_json(identity)
    session.add(patient)
    return patient


def attach(session: Session, version: VersionRow) -> None:
    """Give a version that has been read its exam, and a new exam its patient."""
    if version.exam is None:
        same_uid = select(ExamRow).join(PatientRow).where(ExamRow.study_uid == version.study_uid)
        version.exam = session.scalar(same_uid.where(PatientRow.hospital_id == version.hospital_id))
    if version.exam is None:
        identity = Patient.model_validate_json(version.as_sent)
        patients = fitting(session, identity)
        patient = patients[0] if len(patients) == 1 else add_patient(session, identity, version.study_uid)
        version.exam = ExamRow(patient=patient, study_uid=version.study_uid)
    session.flush()
    review_identity(session, version.exam.patient)


def regroup(session: Session, members: Collection[PatientRow]) -> None:
    """Give these identities the roots that follow from the merges among them."""
    ids = [member.id for member in members]
    standing = select(DecisionRow).where(DecisionRow.other_id.in_(ids), DecisionRow.kind.in_(JOINING))
    merges = session.scalars(standing.filter_by(undone_by=None)).all()
    merged_in = {merge.other_id for merge in merges}
    for member in members:
        member.root_id = min(joined_with(member.id, merges), key=lambda each: (each in merged_in, each))


def joined_with(patient_id: str, merges: Iterable[DecisionRow]) -> set[str]:
    group = {patient_id}
    pairs = [{merge.patient_id, merge.other_id} for merge in merges]
    while more := {each for pair in pairs if pair & group for each in pair} - group:
        group |= more
    return group


def decide(session: Session, kind: DecisionKind, patient: PatientRow, other: PatientRow, actor: str) -> None:
    members = [row for each in (patient, other) for row in PatientFile(session, each.root_id).members.values()]
    session.add(DecisionRow(kind=kind, patient_id=patient.id, other_id=other.id, actor=actor, at=now(session)))
    regroup(session, members)


def _refresh(session: Session, patient: PatientRow) -> None:
    """From its exams, the last to arrive first, and from what people have entered."""
    sent = select(VersionRow.as_sent).join(ExamRow).where(ExamRow.patient_id == patient.id, *STANDING)
    latest = session.scalars(sent.order_by(VersionRow.arrival.desc()).limit(MAX_VERSIONS)).all()
    known: dict[str, object] = {}
    for text in reversed(latest or [patient.as_sent]):
        known |= Patient.model_validate_json(text).model_dump(include=IDENTITY, exclude_none=True)
    as_sent = Patient.model_validate(known)
    forms = select(FactRow).filter_by(patient_id=patient.id, source=FactSource.FORM).order_by(FactRow.id)
    patient.as_sent = _as_json(as_sent)
    patient.corrected = _as_json(with_entries(as_sent, session.scalars(forms), None, None))


def _agreeing(session: Session, patient: PatientRow) -> list[PatientRow]:
    """The namesakes from whom nothing sets it apart, and about whom no person has spoken."""
    file = PatientFile(session, patient.root_id)
    others = (namesake.patient for namesake in file.namesakes if not namesake.differs_in)
    return [
        other for other in others if other.hospital_id == patient.hospital_id and not file.decisions_with(other.root_id)
    ]


def review_identity(session: Session, patient: PatientRow) -> None:
    """After a change to its exams or facts. Correcting a mistyped sex joins two patients; taking it back parts them."""
    _refresh(session, patient)
    file = PatientFile(session, patient.root_id)
    for merge in (each for each in file.decisions if each.kind == DecisionKind.AGREEMENT and not each.undone_by):
        if disagreements(identity_of(file.members[merge.patient_id]), identity_of(file.members[merge.other_id])):
            session.delete(merge)
            regroup(session, file.members.values())
    others = _agreeing(session, patient)
    if len(others) == 1 and len(_agreeing(session, others[0])) == 1:
        decide(session, DecisionKind.AGREEMENT, others[0], patient, BY_RULE)
    unclaimed = select(FactRow).filter_by(hospital_id=patient.hospital_id, patient_id=None)
    for entry in session.scalars(unclaimed).all() if patient.hospital_id else ():
        if not disagreements(identity_of(patient), given_in(entry)):
            entry.patient_id = patient.id
