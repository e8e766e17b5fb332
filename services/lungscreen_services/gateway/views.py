"""A study as the API shows it."""

from datetime import date, datetime
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from lungscreen.records import GuidelineName, Patient, Record, Result, Urgency
from lungscreen.records.words import person_name
from lungscreen.reporting.content import report_content
from lungscreen.reporting.report import Report
from lungscreen_services.gateway.auth.access import ROLES, Caller
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import OutcomeKind, OutcomeRow
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.drafts import result_of
from lungscreen_services.workflow.issued_reports import signed_reports
from lungscreen_services.workflow.jobs import has_started
from lungscreen_services.workflow.outcomes import FollowUp
from lungscreen_services.workflow.patients import PatientFile, file_of
from lungscreen_services.workflow.reading import undo_steps
from lungscreen_services.workflow.studies import find_study
from lungscreen_services.workflow.versions import drafted_alternatives

Status = Literal["queued", "running", "draft", "signed", "refused", "failed", "cancelled"]
FOR_LISTS = (selectinload(VersionRow.jobs), selectinload(VersionRow.exam))


class Whose(Record):
    patient_ref: str | None = None  # our own id of the patient, once the study has been read
    patient_id: str | None = None  # the hospital's
    patient_name: str | None = None
    accession_number: str | None = None
    exam_date: date | None = None


class Findings(Record):
    category: str | None = None
    badge: str | None = None  # the recommendation in a few words
    urgency: Urgency | None = None
    summary: str | None = None
    alerts: list[str] = []
    caution_count: int = 0


class Listed(Findings, Whose):
    id: str
    status: Status
    stage: str | None
    reason: str | None
    created_at: datetime
    file_name: str | None  # of the upload, or what was ordered
    superseded_by: str | None  # another arrival of the same exam, to be read in this one's place
    reference: bool  # fetched only as another study's prior


class UndoStep(Record):
    kind: str
    actor: str
    at: datetime
    revision: int
    category_before: str | None


class SignedVersion(Record):
    number: int  # 0, then one for each amendment
    study_id: str
    signed_by: str
    signed_at: datetime
    category: str
    badge: str
    reason: str | None


class OutcomeEntry(FollowUp):
    id: int
    outcome: OutcomeKind
    on: date
    study_id: str | None
    entered_by: str
    entered_at: datetime | None


class StudyState(Listed):
    revision: int
    exam_id: str | None
    prior_id: str | None
    copy_of: str | None  # this study's id, when the one that was asked for is a copy of it
    guideline: GuidelineName
    images_removed: bool
    related: list[str] = []  # the other studies of the same upload
    other_versions: list[str] = []  # drafts and reports of its study UID that also stand, under any patient ID
    undo: list[UndoStep] = []  # oldest first
    signed_reports: list[SignedVersion] = []
    outcomes: list[OutcomeEntry] = []  # the patient's
    result: Result | None = None
    report: Report | None = None  # the result in words, as templates get it


def whose(version: VersionRow) -> dict[str, object]:
    name = Patient.model_validate_json(version.as_sent).name
    return {
        "patient_ref": version.exam and version.exam.patient.root_id,
        "patient_id": version.hospital_id,
        "patient_name": name and person_name(name),
        "accession_number": version.accession_number,
        "exam_date": version.exam_date,
    }


def listed(version: VersionRow) -> Listed:
    fields = {name: getattr(version, name) for name in ("id", "created_at", "superseded_by", "reference")}
    fields |= {name: getattr(version, name) for name in Findings.model_fields}
    if job := version.job:
        fields |= {"status": "running" if has_started(job) else "queued", "stage": job.stage, "reason": job.reason}
    else:
        fields |= {"status": str(version.state), "stage": None, "reason": version.reason}
    return Listed.model_validate({**fields, **whose(version), "file_name": version.label})


def signed_version(report: ReportRow) -> SignedVersion:
    return SignedVersion.model_validate(report, from_attributes=True)


def study_of(file: PatientFile, exam_id: str | None) -> str | None:
    exam = file.exam_of(exam_id)
    return exam.version.id if exam else None


def outcome_entry(file: PatientFile, outcome: OutcomeRow) -> OutcomeEntry:
    fields = {"id": outcome.id, "outcome": outcome.kind, "on": outcome.day, "study_id": study_of(file, outcome.exam_id)}
    fields |= {"entered_by": outcome.actor, "entered_at": outcome.at}
    return OutcomeEntry.model_validate(dict(FollowUp.model_validate_json(outcome.follow_up)) | fields)


def _state(session: Session, study_id: str) -> StudyState:
    version = find_study(session, study_id)
    asked = session.get_one(VersionRow, study_id)  # a copy's upload can have held other studies
    related = select(VersionRow.id).where(VersionRow.upload_id == asked.upload_id, VersionRow.id != asked.id)
    state = StudyState(
        **dict(listed(version)),
        revision=version.revision,
        exam_id=version.exam_id,
        prior_id=None if version.unlike_id else version.prior_id,
        copy_of=asked.same_as,
        guideline=version.guideline,
        images_removed=version.lungs_removed,
        related=list(session.scalars(related.order_by(VersionRow.arrival))),
        other_versions=[other.id for other in drafted_alternatives(session, version)],
    )
    if not version.drafted_at:
        return state
    result = result_of(version)
    file = file_of(session, version)
    return state.changed(
        guideline=result.chosen_guideline or version.guideline,
        undo=[UndoStep.model_validate(step, from_attributes=True) for step in undo_steps(session, version)],
        signed_reports=list(map(signed_version, signed_reports(session, version))),
        outcomes=[outcome_entry(file, outcome) for outcome in file.outcomes],
        result=result,
        report=report_content(result),
    )


def state_of(runtime: Runtime, caller: Caller, study_id: str) -> StudyState:
    """A key that may only submit learns nothing of the patient."""
    with runtime.database.read() as session:
        state = _state(session, study_id)
    if {*ROLES, "read"} & set(caller.roles):
        return state
    private: dict[str, object] = {
        "signed_reports": [],
        "outcomes": [],
        "undo": [],
        "result": None,
        "report": None,
        "file_name": None,
    }
    return state.changed(**dict(Whose()), **dict(Findings()), **private)
