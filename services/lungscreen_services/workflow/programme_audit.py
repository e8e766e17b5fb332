"""The figures that a screening programme owes, from signed reports and outcomes. docs/programme.md defines each."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.records import Record, Urgency
from lungscreen_services.platform.database.patient_schema import ExamRow, OutcomeKind, OutcomeRow, PatientRow
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.patients import STANDING

POSITIVE = (Urgency.SURVEILLANCE, Urgency.SUSPICIOUS, Urgency.WORKUP)
CANCER_WITHIN = timedelta(days=365)
GRACE = timedelta(days=90)
LEAVES_THE_COUNT = (OutcomeKind.DIED, OutcomeKind.LUNG_CANCER, OutcomeKind.OTHER_CANCER)
Period = Literal["month", "quarter", "year"]
Outcomes = Sequence[tuple[date, OutcomeKind]]


class AuditFigures(Record):
    """Rates are from 0 to 1, and null when nothing is counted."""

    name: str
    screens: int
    positive: int
    positive_rate: float | None
    cancers: int  # found by a positive screen
    cancers_per_1000: float | None
    interval_cancers: int  # after a screen that was not positive
    predictive_value: float | None
    due: int
    attended: int
    adherence: float | None


class ProgrammeAudit(Record):
    total: AuditFigures
    periods: list[AuditFigures]
    readers: list[AuditFigures]


@dataclass
class _Screen:
    day: date
    reader: str
    urgency: Urgency
    due_date: date | None
    has_cancer: bool = False
    attended: bool | None = None  # None while nothing is due

    @property
    def is_positive(self) -> bool:
        return self.urgency in POSITIVE


def _mark_cancer(screens: Sequence[_Screen], outcomes: Outcomes) -> None:
    """A patient's lung cancer counts once: for the last positive screen in the year before it, or else the last."""
    found = min((day for day, kind in outcomes if kind == OutcomeKind.LUNG_CANCER), default=None)
    if recent := [screen for screen in screens if found and screen.day <= found <= screen.day + CANCER_WITHIN]:
        max(recent, key=lambda screen: (screen.is_positive, screen.day)).has_cancer = True


def _attended(screen: _Screen, scanned: Sequence[date], outcomes: Outcomes, today: date) -> bool | None:
    if screen.due_date is None or today <= (deadline := screen.due_date + GRACE):
        return None
    following = bisect.bisect(scanned, screen.day)
    if following < len(scanned) and scanned[following] <= deadline:
        return True
    kinds = {kind for day, kind in outcomes if screen.day <= day <= deadline} - {OutcomeKind.LEFT_PROGRAMME}
    if screen.urgency == Urgency.WORKUP and kinds - {OutcomeKind.DIED}:
        return True
    return None if any(kind in LEAVES_THE_COUNT and day <= deadline for day, kind in outcomes) else False


def _screens(session: Session, today: date) -> Iterator[_Screen]:
    outcomes = defaultdict(list)
    for root_id, day, kind in session.execute(
        select(PatientRow.root_id, OutcomeRow.day, OutcomeRow.kind).join(OutcomeRow)
    ):
        outcomes[root_id].append((day, kind))
    exams = select(PatientRow.root_id, VersionRow.exam_date).select_from(VersionRow).join(ExamRow).join(PatientRow)
    scanned: dict[str, list[date]] = defaultdict(list)
    for root_id, exam_date in session.execute(exams.where(VersionRow.drafted_at.is_not(None), *STANDING)):
        scanned[root_id] += [exam_date] if exam_date else []
    signed = exams.join(ReportRow, ReportRow.study_id == VersionRow.id).where(ReportRow.stands)
    fields = ReportRow.signed_at, ReportRow.signed_by, ReportRow.urgency, ReportRow.due_date, ReportRow.optional
    screens = defaultdict(list)
    for root_id, day, signed_at, reader, urgency, due_date, optional in session.execute(signed.add_columns(*fields)):
        day = day or datetime.fromtimestamp(signed_at, UTC).date()
        screens[root_id].append(_Screen(day, reader, urgency, None if optional else due_date))
    for root_id, own in screens.items():
        _mark_cancer(own, outcomes[root_id])
        days = sorted(scanned[root_id])
        for screen in own:
            screen.attended = _attended(screen, days, outcomes[root_id], today)
            yield screen


def _figures(name: str, screens: Sequence[_Screen]) -> AuditFigures:
    def rate(part: int, whole: int) -> float | None:
        return round(part / whole, 4) if whole else None

    positive = sum(screen.is_positive for screen in screens)
    cancers = sum(screen.has_cancer and screen.is_positive for screen in screens)
    due = sum(screen.attended is not None for screen in screens)
    attended = sum(bool(screen.attended) for screen in screens)
    return AuditFigures(
        name=name,
        screens=len(screens),
        positive=positive,
        positive_rate=rate(positive, len(screens)),
        cancers=cancers,
        cancers_per_1000=rate(1000 * cancers, len(screens)),
        interval_cancers=sum(screen.has_cancer for screen in screens) - cancers,
        predictive_value=rate(cancers, positive),
        due=due,
        attended=attended,
        adherence=rate(attended, due),
    )


def audit_programme(session: Session, period: Period, first: date, last: date, today: date) -> ProgrammeAudit:
    """Of the exams from the first day to the last."""
    screens = [screen for screen in _screens(session, today) if first <= screen.day <= last]
    periods = defaultdict(list)
    readers = defaultdict(list)
    for screen in screens:
        day = screen.day
        names = {"month": f"{day:%Y-%m}", "quarter": f"{day.year}-Q{(day.month + 2) // 3}", "year": str(day.year)}
        periods[names[period]].append(screen)
        readers[screen.reader].append(screen)
    return ProgrammeAudit(
        total=_figures("All", screens),
        periods=[_figures(name, periods[name]) for name in sorted(periods)],
        readers=[_figures(name, readers[name]) for name in sorted(readers)],
    )
