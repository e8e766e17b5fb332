"""Renders the draft, and makes it the study's result."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lungscreen.reporting.rendering import render
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import Event, StudyRow
from lungscreen_services.workflow.jobs import Commit, Job
from lungscreen_services.workflow.studies import store_result
from lungscreen_services.workflow.versions import as_revision


def handle(runtime: Runtime, job: Job) -> Commit:
    with runtime.database.read() as session:
        result = as_revision(session, job.row, job.result)
    files = runtime.files(job.row)
    report = render(result, files.imagery(result), runtime.settings.templates)

    def commit(session: Session, row: StudyRow) -> None:
        store_result(row, result)
        files.save_report(row.revision, report)
        row.drafted_at = row.drafted_at or now(session)
        if row.signed_at is None:
            row.settled_revision = row.revision
        if not session.scalar(select(exists().where(Event.study_id == row.id, Event.kind.in_(("edit", "sign"))))):
            row.model_result, row.model_category = row.result, row.category

    return commit
