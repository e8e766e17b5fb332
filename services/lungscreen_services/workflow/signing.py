"""Signing and amending. A signed report never changes: an amendment is a new draft, and then a new report."""

from datetime import UTC, datetime

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Amendment, Signature
from lungscreen.review.signing import signed
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.study_schema import Priority, ReportRow, UndoRow, VersionRow, VersionState
from lungscreen_services.workflow.completion import complete
from lungscreen_services.workflow.drafts import Draft, draft_of, due_date, signed_draft
from lungscreen_services.workflow.errors import ConflictError
from lungscreen_services.workflow.events import Actor, record_event
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import file_of
from lungscreen_services.workflow.priors import jobs_before
from lungscreen_services.workflow.reading import discard_steps, unchanged, undo_steps
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.report_rendering import render_draft
from lungscreen_services.workflow.studies import find_study, hurry_job, store_draft
from lungscreen_services.workflow.study_files import StudyFiles
from lungscreen_services.workflow.versions import as_revision, standing_report, supersede

FROM_THE_VERSION = (
    "exam_id",
    "report_name",
    "category",
    "badge",
    "urgency",
    "digest",
    "shows_whole_lungs",
    "unlike_id",
)


def _report(session: Session, version: VersionRow, draft: Draft, signature: Signature) -> ReportRow:
    amendment = draft.result.amendment
    recommendation = recommendation_of(draft.result)
    return ReportRow(
        study_id=version.id,
        number=amendment.number if amendment else 0,
        reason=amendment and amendment.reason,
        stands=True,
        draft=draft.model_dump_json(),
        signed_at=signature.at.timestamp(),
        signed_by=signature.name,
        edit_count=len(version.edits),
        last_fact_id=max((entry.id for entry in file_of(session, version).facts), default=0),
        due_date=due_date(recommendation, signature.at.date()),
        optional=recommendation.optional,
        **{name: getattr(version, name) for name in FROM_THE_VERSION},
    )


def _record(session: Session, version: VersionRow, draft: Draft, signature: Signature, report_name: str) -> None:
    if as_revision(session, version, draft.result).amendment != draft.result.amendment:
        raise ConflictError("another report of this exam has just been signed: look at it again")
    version.reference = False
    version.signed_at = version.signed_at or signature.at.timestamp()
    store_draft(version, draft, report_name)
    if earlier := standing_report(session, version):
        earlier.stands = False
        # Whoever took charge of the earlier result has not seen this one.
        if version.exam and (earlier.category, earlier.urgency) != (version.category, version.urgency):
            version.exam.acknowledged_by = version.exam.acknowledged_at = None
    session.add(_report(session, version, draft, signature))
    session.execute(delete(UndoRow).filter_by(study_id=version.id))


def _hurry_earlier_exams(session: Session, version: VersionRow) -> bool:
    """Whether any is under way, which would change this draft in a moment."""
    jobs = jobs_before(file_of(session, version), version)
    for job in jobs:
        hurry_job(session, job, Priority.URGENT)
    return bool(jobs)


def sign_draft(runtime: Runtime, actor: Actor, study_id: str, revision: int) -> None:
    with runtime.database.read() as session:
        version = unchanged(session, study_id, revision)
        draft = draft_of(version)
        result = as_revision(session, version, draft.result)
    signature = Signature(name=actor.name, at=datetime.now(UTC).replace(microsecond=0))
    draft = draft.changed(result=signed(result, signature))
    files = StudyFiles(runtime, version)
    report_name = new_id()
    files.save_report(report_name, render_draft(runtime, version, draft))
    try:
        with locked(runtime, studies=[study_id]) as session:
            version = unchanged(session, study_id, revision)
            if not _hurry_earlier_exams(session, version):
                _record(session, version, draft, signature, report_name)
                record_event(session, version, actor, "sign")
                complete(session, runtime.site, version)
                return
        raise ConflictError("an earlier exam of this patient is being analysed: look at the draft again in a moment")
    except InputError:
        files.delete_report(report_name)
        raise


def open_amendment(runtime: Runtime, actor: Actor, study_id: str, revision: int, reason: str) -> None:
    with locked(runtime, studies=[study_id]) as session:
        version = unchanged(session, study_id, revision, VersionState.SIGNED)
        draft = draft_of(version)
        amendment = Amendment(number=draft.result.amendment.number + 1 if draft.result.amendment else 1, reason=reason)
        store_draft(
            version, draft.changed(result=draft.result.changed(status="draft", signature=None, amendment=amendment))
        )
        record_event(session, version, actor, "amend", amendment)
        reconcile_study(session, version)


def cancel_amendment(runtime: Runtime, actor: Actor, study_id: str, revision: int) -> None:
    """The signed report is again all that there is. Images that came later, and made the amendment, are set aside."""
    with locked(runtime, studies=[study_id]) as session:
        version = find_study(session, study_id)
        report = standing_report(session, version)
        if report is None or version.state == VersionState.SIGNED or version.superseded_by or not version.drafted_at:
            raise ConflictError("the study has no open amendment")
        if version.revision != revision:
            raise ConflictError("the study has changed since you loaded it: look at it again")
        discard_steps(session, undo_steps(session, version))
        if report.study_id == version.id:
            version.edits = version.edits[: report.edit_count]
            store_draft(version, signed_draft(report), report.report_name)
        else:
            supersede(version, session.get_one(VersionRow, report.study_id))
        record_event(session, version, actor, "cancel amendment")
        reconcile_study(session, version)
