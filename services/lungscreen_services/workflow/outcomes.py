"""What became of a patient, and who has been in touch. Both belong to the patient, with dates of their own."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, StringConstraints
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lungscreen.records import Record
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.patient_schema import (
    ContactKind,
    ContactRow,
    ExamRow,
    OutcomeKind,
    OutcomeRow,
)
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.errors import ConflictError, NotFoundError
from lungscreen_services.workflow.events import Actor, record_event
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import PatientFile, file_of, find_patient
from lungscreen_services.workflow.reconciling import reconcile
from lungscreen_services.workflow.studies import find_study
from lungscreen_services.workflow.versions import standing_report

Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class FollowUp(Record):
    """The follow-up fields of the ACR's lung cancer screening registry."""

    procedure: Literal["low_dose_ct", "chest_ct", "pet_ct", "bronchoscopy", "biopsy", "resection", "other"] | None = (
        None
    )
    tissue_diagnosis: Short | None = None
    method: Literal["percutaneous", "bronchoscopic", "surgical", "other"] | None = None  # by which tissue was taken
    site: Short | None = None
    histology: Short | None = None
    stage_kind: Literal["clinical", "pathological"] | None = None
    stage: str | None = Field(None, pattern=r"^(0|I(A[123]?|B)?|II[AB]?|III[ABC]?|IV[AB]?|occult)$")
    t: str | None = Field(None, pattern=r"^T(X|0|is|1(mi|[abc])?|2[ab]?|3|4)$")
    n: str | None = Field(None, pattern=r"^N(X|0|1|2[ab]?|3)$")
    m: str | None = Field(None, pattern=r"^M(X|0|1(a|b|c[12]?)?)$")
    ajcc_edition: int | None = Field(None, ge=7, le=12)
    note: Note = ""


class NewOutcome(FollowUp):
    outcome: OutcomeKind
    on: date | None = None  # today, if it is left out
    study_id: str | None = None  # the exam whose work-up it ends


class StudyOutcome(Record):
    """Null takes an outcome back."""

    outcome: OutcomeKind | None
    on: date | None = None


class NewContact(Record):
    kind: ContactKind
    on: date | None = None
    study_id: str | None = None
    note: Note = ""


def signed_study(session: Session, study_id: str) -> tuple[VersionRow, ExamRow]:
    version = find_study(session, study_id)
    if not (version.exam and standing_report(session, version)):
        raise ConflictError("the study has no signed report")
    return version, version.exam


def acknowledge_result(runtime: Runtime, actor: Actor, study_id: str) -> None:
    """A second time changes nothing."""
    with locked(runtime, studies=[study_id]) as session:
        version, exam = signed_study(session, study_id)
        if exam.acknowledged_at is None:
            exam.acknowledged_by = actor.name
            exam.acknowledged_at = now(session)
            record_event(session, version, actor, "acknowledge")
            reconcile(session, exam.patient)


def _owner(session: Session, file: PatientFile, study_id: str | None) -> dict[str, str | None]:
    """What was entered on an exam stays with that exam's identity, so that it follows a split or an undone merge."""
    if study_id is None:
        return {"patient_id": file.id, "exam_id": None}
    exam = find_study(session, study_id).exam
    if exam is None or exam.patient_id not in file.members:
        raise ConflictError("the study that is named is not this patient's")
    return {"patient_id": exam.patient_id, "exam_id": exam.id}


def _last_report_id(file: PatientFile) -> int:
    reports = select(func.max(ReportRow.id)).join(ExamRow).where(ExamRow.patient_id.in_(file.members))
    return file.session.scalar(reports) or 0


def _add_once(file: PatientFile, actor: Actor, table: type[OutcomeRow | ContactRow], **fields: object) -> None:
    """A second click makes no second entry."""
    session = file.session
    when: dict[str, float] = {"at": now(session)}
    if table is OutcomeRow:
        when["last_report_id"] = _last_report_id(file)
    same = update(table).filter_by(**fields).values(**when)
    if not session.scalars(same.returning(table.id)).all():
        session.add(table(actor=actor.username, **when, **fields))


def add_outcome(runtime: Runtime, actor: Actor, patient_ref: str, new: NewOutcome) -> None:
    follow_up = new.model_dump_json(include=set(FollowUp.model_fields), exclude_defaults=True)
    with locked(runtime, patients=[patient_ref]) as session:
        file = find_patient(session, patient_ref)
        owner = _owner(session, file, new.study_id)
        _add_once(file, actor, OutcomeRow, kind=new.outcome, day=new.on or date.today(), follow_up=follow_up, **owner)
        audit(session, actor.username, "outcome", patient_ref=file.id)
        reconcile(session, file.members[file.id])


def set_study_outcome(runtime: Runtime, actor: Actor, study_id: str, new: StudyOutcome) -> None:
    """It replaces those that were entered on this exam. One of the same kind keeps its details."""
    with locked(runtime, studies=[study_id]) as session:
        version, exam = signed_study(session, study_id)
        file = file_of(session, version)
        session.execute(
            delete(OutcomeRow).filter_by(exam_id=exam.id).where(OutcomeRow.kind.is_distinct_from(new.outcome))
        )
        if kept := session.scalar(
            select(OutcomeRow).filter_by(exam_id=exam.id).order_by(OutcomeRow.id.desc()).limit(1)
        ):
            kept.day = new.on or kept.day
            kept.at = now(session)
            kept.last_report_id = _last_report_id(file)
        elif new.outcome:
            fields = {"kind": new.outcome, "day": new.on or date.today(), "follow_up": "{}"}
            _add_once(file, actor, OutcomeRow, patient_id=exam.patient_id, exam_id=exam.id, **fields)
        record_event(session, version, actor, "outcome", new)
        reconcile(session, exam.patient)


def add_contact(runtime: Runtime, actor: Actor, patient_ref: str, new: NewContact) -> None:
    with locked(runtime, patients=[patient_ref]) as session:
        file = find_patient(session, patient_ref)
        owner = _owner(session, file, new.study_id)
        _add_once(file, actor, ContactRow, kind=new.kind, day=new.on or date.today(), note=new.note, **owner)
        audit(session, actor.username, "contact", patient_ref=file.id)


def withdraw(
    runtime: Runtime, actor: Actor, patient_ref: str, table: type[OutcomeRow | ContactRow], entry_id: int
) -> None:
    with locked(runtime, patients=[patient_ref]) as session:
        file = find_patient(session, patient_ref)
        entry = session.scalar(select(table).where(table.id == entry_id, table.patient_id.in_(file.members)))
        if entry is None:
            raise NotFoundError("this patient has no such entry")
        session.delete(entry)
        audit(session, actor.username, "withdraw", detail=table.__tablename__, patient_ref=file.id)
        reconcile(session, file.members[file.id])
