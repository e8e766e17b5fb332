"""A stored report, made ready for export."""

from collections.abc import Mapping
from datetime import UTC, datetime

from lungscreen.records import Result
from lungscreen.reporting.issued import IssuedReport
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import StudyRow


def issue_of(runtime: Runtime, row: StudyRow, files: Mapping[str, bytes], previous: Result | None) -> IssuedReport:
    result, stored = Result.model_validate_json(files["result.json"]), runtime.files(row)
    drafted_at = datetime.fromtimestamp(row.drafted_at or 0, UTC)
    return IssuedReport(result, stored.plan(), stored.views(result), files, runtime.site.sender, previous, drafted_at)


def stored_report(runtime: Runtime, row: StudyRow, revision: int) -> dict[str, bytes]:
    return {name: runtime.files(row).report(revision, name) for name in ("result.json", "report.pdf", "report.txt")}
