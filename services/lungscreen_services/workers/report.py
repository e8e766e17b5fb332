"""Renders the draft, and makes it the study's result."""

from sqlalchemy.orm import Session

from lungscreen.reporting.rendering import render
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import JobRow, VersionRow
from lungscreen_services.workflow.jobs import Claim, Commit
from lungscreen_services.workflow.studies import store_draft
from lungscreen_services.workflow.study_files import StudyFiles
from lungscreen_services.workflow.versions import as_revision


def handle(runtime: Runtime, claim: Claim) -> Commit:
    with runtime.database.read() as session:
        result = as_revision(session, claim.version, claim.draft.result)
    files = StudyFiles(runtime, claim.version)
    files.save_report(claim.lease, render(result, files.imagery(result, claim.draft.views), runtime.settings.templates))

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        store_draft(version, claim.draft.changed(result=result), claim.lease)
        version.drafted_at = version.drafted_at or now(session)
        if not (version.edits or version.signed_at):
            version.model_result = version.result
            version.model_category = version.category

    return Commit(write)
