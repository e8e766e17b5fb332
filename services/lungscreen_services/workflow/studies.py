"""A study's row as it moves from upload to draft to signed report."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.pipeline.stage_names import Stage
from lungscreen.records import Category, Exam, ExamCategory, Patient, Urgency
from lungscreen.reporting.impression import summary_of
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.search_terms import search_terms
from lungscreen_services.platform.database.study_schema import (
    JobRow,
    JobState,
    Priority,
    SearchTerm,
    VersionRow,
    VersionState,
)
from lungscreen_services.workflow.drafts import Draft, digest_of
from lungscreen_services.workflow.errors import NotFoundError
from lungscreen_services.workflow.locks import send_after_commit

# The worklist's order: pressing drafts, what went wrong, other drafts, work in progress, and what is done.
DRAFT_RANKS = {
    Urgency.WORKUP: 2,
    Urgency.SUSPICIOUS: 4,
    Urgency.INCOMPLETE: 6,
    Urgency.SURVEILLANCE: 8,
    Urgency.ROUTINE: 10,
    Urgency.NONE: 14,
}
RANK_SHIFTS = {(Urgency.WORKUP, Category.FURTHER_SIGNS): -2, (Urgency.ROUTINE, Category.NEGATIVE): 2}
TROUBLE = 7
IN_PROGRESS = 20
DONE = 30
HIDDEN = 40


def find_study(session: Session, study_id: str) -> VersionRow:
    """A copy's id leads to its original."""
    version = session.get(VersionRow, study_id)
    if version is None:
        raise NotFoundError("there is no such study")
    return session.get_one(VersionRow, version.same_as) if version.same_as else version


def _rank(version: VersionRow) -> int:
    state = version.state
    if version.same_as:
        return HIDDEN
    if version.superseded_by or version.dismissed or state in (VersionState.SIGNED, VersionState.CANCELLED):
        return DONE
    if version.reference:
        return {VersionState.DRAFT: DONE, VersionState.FAILED: TROUBLE}.get(state, HIDDEN)
    if state == VersionState.DRAFT and version.urgency:
        category = ExamCategory(str(version.category)).base
        return DRAFT_RANKS[version.urgency] + RANK_SHIFTS.get((version.urgency, category), 0)
    return IN_PROGRESS if state == VersionState.PROCESSING else TROUBLE


def set_state(version: VersionRow, state: VersionState, reason: str | None = None) -> None:
    version.state = state
    version.reason = reason
    version.rank = _rank(version)


def move_job(session: Session, job: JobRow, stage: str, at: float = 0.0, reason: str | None = None) -> None:
    """To wait at a stage: until a time, or only for a worker."""
    job.state = JobState.WAITING
    job.stage = stage
    job.available_at = at
    job.reason = reason
    job.lease = None
    job.attempts = 0
    job.awaits_prior = False
    send_after_commit(session, job)


def start_job(session: Session, version: VersionRow, stage: str, at: float = 0.0, reason: str | None = None) -> JobRow:
    """A job that is under way starts again, and its worker's lease is void."""
    job = version.job
    if job is None:
        job = JobRow(priority=version.priority, created_at=now(session), held=False)
        version.jobs.append(job)
    job.working = None
    job.models = None
    move_job(session, job, stage, at, reason)
    version.dismissed = False
    set_state(version, VersionState.PROCESSING)
    return job


def end_job(job: JobRow) -> None:
    job.state = JobState.ENDED
    job.lease = None
    job.working = None
    job.reason = None
    job.held = False


def finish(version: VersionRow, state: VersionState, reason: str | None = None) -> None:
    if job := version.job:
        end_job(job)
    set_state(version, state, reason)


def hurry_job(session: Session, job: JobRow, priority: int) -> None:
    if priority < job.priority:
        job.priority = priority
        send_after_commit(session, job)


def hurry(session: Session, version: VersionRow, priority: int) -> None:
    version.priority = min(version.priority, priority)
    if job := version.job:
        hurry_job(session, job, priority)


def new_study(session: Session, policy: Policy, stage: str, **fields: object) -> VersionRow:
    """With its first job, for `add_studies`."""
    study_id = fields.get("id") or new_id()
    defaults = {"id": study_id, "upload_id": study_id, "priority": Priority.ROUTINE, "created_at": now(session)}
    version = VersionRow(**defaults | fields, lung_rads_version=policy.version, guideline=policy.guideline, terms=[])
    start_job(session, version, stage)
    return version


def add_studies(session: Session, versions: Sequence[VersionRow]) -> None:
    session.add_all(versions)
    session.flush()
    for version in versions:
        version.arrival = version.jobs[0].id


def add_study(session: Session, policy: Policy, stage: str = Stage.INGEST, **fields: object) -> VersionRow:
    version = new_study(session, policy, stage, **fields)
    add_studies(session, [version])
    return version


def add_sibling(session: Session, first: VersionRow, stage: str, **fields: object) -> VersionRow:
    """Another study that the same upload or request turned out to hold."""
    shared = {
        name: getattr(first, name) for name in ("upload_id", "priority", "batch_id", "item", "label", "request_id")
    }
    policy = Policy(first.lung_rads_version, guideline=first.guideline)
    sibling = add_study(session, policy, stage, **shared, **fields)
    sibling.jobs[0].held = first.jobs[-1].held
    return sibling


def describe(version: VersionRow, study_uid: str | None, patient: Patient, exam: Exam) -> None:
    """Take what the images or an archive say of it."""
    version.study_uid = study_uid
    version.hospital_id = patient.id
    version.as_sent = patient.model_dump_json(exclude_none=True)
    version.accession_number = exam.accession_number
    version.exam_date = exam.date
    known = {row.term: row for row in version.terms}
    terms = search_terms(patient.name, patient.id, exam.accession_number, exam.date)
    version.terms = [known.get(term) or SearchTerm(term=term) for term in terms]


def store_draft(version: VersionRow, draft: Draft, report_name: str | None = None) -> None:
    """As its next revision. `report_name` is the folder of its rendered report, if it has one."""
    result = draft.result
    assert result.lung_rads is not None
    recommendation = recommendation_of(result)
    version.result = result.model_dump_json()
    version.views = draft.views
    version.prior_id = draft.prior_id
    version.compared_with = draft.compared_with
    version.patient_notes = draft.patient_notes
    version.revision += 1
    version.report_name = report_name

    version.facts = result.patient.model_dump_json()
    version.category = result.lung_rads.category
    version.badge = recommendation.label
    version.urgency = recommendation.urgency
    version.summary = summary_of(result)
    version.caution_count = len(result.cautions)
    version.digest = digest_of(result)
    version.shows_whole_lungs = not result.unseen_lung
    version.unlike_id = None if result.comparison else draft.prior_id
    alerts = {
        "growing": any(nodule.change == "growing" for nodule in result.nodules),
        "new": any(nodule.change == "new" for nodule in result.nodules),
        "incomplete": result.lung_rads.incomplete,
        "check prior": result.not_compared,
        "amendment": result.amendment,
        "urgent": version.priority == Priority.URGENT and not version.reference,
    }
    version.alerts = [name for name, raised in alerts.items() if raised]
    finish(version, VersionState(result.status))
