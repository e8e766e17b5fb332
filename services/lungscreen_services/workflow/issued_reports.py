"""A study's report as files, and made ready for export."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.records import Result
from lungscreen.reporting.issued import IssuedReport
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.drafts import draft_of, signed_draft
from lungscreen_services.workflow.errors import NotFoundError
from lungscreen_services.workflow.report_rendering import render_draft
from lungscreen_services.workflow.studies import find_study
from lungscreen_services.workflow.study_files import StudyFiles

EXPORTED_FROM = ("result.json", "report.pdf", "report.txt")


@dataclass(frozen=True)
class ReportFiles:
    version: VersionRow
    files: Mapping[str, bytes]
    views: Mapping[str, str]

    @property
    def result(self) -> Result:
        return Result.model_validate_json(self.files["result.json"])


def signed_reports(session: Session, version: VersionRow) -> list[ReportRow]:
    """Of all versions of its exam, oldest first."""
    return list(session.scalars(select(ReportRow).filter_by(exam_id=version.exam_id).order_by(ReportRow.number)))


def find_signed(session: Session, version: VersionRow, number: int) -> ReportRow:
    if report := next((each for each in signed_reports(session, version) if each.number == number), None):
        return report
    raise NotFoundError("there is no such signed report")


def stored_report(
    runtime: Runtime,
    version: VersionRow,
    report_name: str,
    views: Mapping[str, str],
    names: tuple[str, ...] = EXPORTED_FROM,
) -> ReportFiles:
    files = StudyFiles(runtime, version)
    return ReportFiles(version, {name: files.report(report_name, name) for name in names}, views)


def report_files(
    runtime: Runtime, study_id: str, signed: int | None, names: tuple[str, ...] = EXPORTED_FROM
) -> ReportFiles:
    """The present report, or the signed one of that number. An edited draft is rendered when it is asked for."""
    with runtime.database.read() as session:
        version = find_study(session, study_id)
        if signed is not None:
            report = find_signed(session, version, signed)
            its_version = session.get_one(VersionRow, report.study_id)
            return stored_report(runtime, its_version, report.report_name, signed_draft(report).views, names)
        draft = draft_of(version)
    if version.report_name:
        return stored_report(runtime, version, version.report_name, version.views, names)
    return ReportFiles(version, render_draft(runtime, version, draft), version.views)


def amended_result(runtime: Runtime, report: ReportFiles) -> Result | None:
    """The signed report that this one replaces."""
    if (amendment := report.result.amendment) is None:
        return None
    with runtime.database.read() as session:
        return signed_draft(find_signed(session, report.version, amendment.number - 1)).result


def issue_of(runtime: Runtime, report: ReportFiles, previous: Result | None) -> IssuedReport:
    stored = StudyFiles(runtime, report.version)
    result = report.result
    views = stored.views(result, report.views)
    drafted_at = datetime.fromtimestamp(report.version.drafted_at or 0, UTC)
    return IssuedReport(result, stored.plan(), views, report.files, runtime.site.sender, previous, drafted_at)
