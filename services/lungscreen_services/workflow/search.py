"""Finding studies and patients by the beginnings of a name, an ID, an accession number or a date."""

from sqlalchemy import ColumnElement, Select, exists, false, func, select

from lungscreen_services.platform.database.patient_schema import ExamRow, PatientRow
from lungscreen_services.platform.database.search_terms import EXACT, compact
from lungscreen_services.platform.database.study_schema import SearchTerm, VersionRow

LAST_LETTER = "\U0010ffff"
MAX_WORDS = 8


def _studies_with(beginning: str) -> Select[str]:
    # PostgreSQL's BETWEEN takes no bound with a collation.
    return select(SearchTerm.study_id).where(SearchTerm.term >= beginning, SearchTerm.term <= beginning + LAST_LETTER)


def matches(search: str) -> list[ColumnElement[bool]]:
    """The conditions on a version: each word begins one of its terms."""
    words = [word for word in map(compact, search.split()) if word][:MAX_WORDS]
    if search.strip() and not words:
        return [false()]
    # Leading zeros do not count, since each number is also stored without its own.
    return [VersionRow.id.in_(_studies_with(word.lstrip("0") or word)) for word in words]


def is_exact(search: str) -> ColumnElement[bool]:
    """Whether the search is a version's whole patient ID or accession number."""
    return exists().where(SearchTerm.term == EXACT + compact(search), SearchTerm.study_id == VersionRow.id)


def patients_matching(search: str) -> Select[str]:
    """Their roots' ids."""
    versions = select(PatientRow.root_id).select_from(VersionRow).join(ExamRow).join(PatientRow)
    return versions.where(*matches(search)).correlate(None)


def best_patients(search: str, limit: int) -> Select[str]:
    """An exact ID first, and then those whose last study is the newest."""
    order = func.count().filter(is_exact(search)) == 0, func.max(VersionRow.arrival).desc()
    return patients_matching(search).group_by(PatientRow.root_id).order_by(*order).limit(limit)
