"""Holding the store against the database: which files must be there."""

from collections.abc import Iterable, Iterator, Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.errors import SetupError
from lungscreen.nodules.imagery import LUNGS_FILE, REGION_FILE
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow, VersionState
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.study_files import REPORTS, UPLOAD

REPORT_FILES = ("result.json", "report.pdf", "report.html", "report.txt")
MAX_NAMED = 20


def _needed(session: Session) -> Iterator[tuple[str, str]]:
    for study_id, report_name in session.execute(select(ReportRow.study_id, ReportRow.report_name)):
        yield from ((study_key(study_id, REPORTS, report_name, name), study_id) for name in REPORT_FILES)
    drafted = select(VersionRow).where(VersionRow.drafted_at.is_not(None))
    for version in session.scalars(drafted.execution_options(yield_per=500)):
        names = [LUNGS_FILE, *version.views.values(), *([] if version.lungs_removed else [REGION_FILE])]
        yield from ((study_key(version.id, version.imagery_name, name), version.id) for name in names)
    waiting = select(VersionRow).filter_by(state=VersionState.PROCESSING, drafted_at=None)
    for version in session.scalars(waiting.where(~VersionRow.retrieval.has())):
        yield study_key(version.inbox_id or version.upload_id, UPLOAD), version.id


def needed_files(session: Session) -> dict[str, str]:
    """The key of each file, or of a folder that must hold some, with the id of its study."""
    return dict(_needed(session))


def check_whole(needed: Mapping[str, str], keys: Iterable[str], problem: str) -> None:
    """Raises SetupError with the problem, and the studies that lack files among these keys."""
    missing = dict(needed)
    for key in keys:
        missing.pop(key, None)
        missing.pop("/".join(key.split("/")[:3]), None)
    if studies := sorted(set(missing.values())):
        more = f" and {len(studies) - MAX_NAMED:,} more" if len(studies) > MAX_NAMED else ""
        raise SetupError(f"{problem} files of these studies: {', '.join(studies[:MAX_NAMED])}{more}")
