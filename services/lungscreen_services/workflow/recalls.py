"""What each patient is waiting for. It follows from their signed reports and outcomes, whatever the order of those."""

import itertools
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, or_, select

from lungscreen.follow_up.identity import is_later
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Urgency
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import (
    ExamRow,
    OutcomeKind,
    OutcomeRow,
    PatientRow,
    RecallRow,
    RecallState,
)
from lungscreen_services.platform.database.study_schema import ReportRow
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import PatientFile, SettledExam

DUE_WITHIN = timedelta(days=60)
AFTER_BENIGN = timedelta(days=365)
FINAL = (OutcomeKind.LUNG_CANCER, OutcomeKind.OTHER_CANCER, OutcomeKind.DIED)
PATIENTS_A_COMMIT = 200


def _report(exam: SettledExam) -> ReportRow:
    assert exam.report is not None
    return exam.report


def _day(exam: SettledExam) -> date:
    return exam.date or datetime.fromtimestamp(_report(exam).signed_at, UTC).date()


def _is_in_doubt(file: PatientFile, exam: SettledExam) -> bool:
    """Its lungs are unlike those of the patient's exam before it, and nobody has said why."""
    row = exam.version.exam
    return bool(row and not row.lungs_confirmed and file.unlike(exam.figures.unlike_id))


def _strands(file: PatientFile) -> list[list[SettledExam]]:
    """The signed exams by date. There is one strand, unless an exam may be another person's: it discharges none."""
    strands: list[list[SettledExam]] = []
    for exam in sorted(file.signed, key=lambda exam: (_day(exam), _report(exam).urgency.rank, _report(exam).id)):
        if not strands or _is_in_doubt(file, exam):
            strands.append([])
        strands[-1].append(exam)
    return strands


def _outcomes(file: PatientFile, exam: SettledExam) -> list[OutcomeRow]:
    """Those that count for this exam, newest first: all but what was entered on an exam of another strand."""
    if not file.outcomes:
        return []
    strands = ({each.version.exam_id for each in strand} for strand in _strands(file))
    foreign = {exam_id for strand in strands if exam.version.exam_id not in strand for exam_id in strand}
    return [outcome for outcome in reversed(file.outcomes) if outcome.exam_id not in foreign]


def _closing(file: PatientFile, exam: SettledExam) -> OutcomeRow | None:
    """Someone who left the programme has come back once they are scanned again."""
    for outcome in _outcomes(file, exam):
        has_returned = any(is_later(other.date, outcome.day) for other in file.exams)
        if outcome.kind in FINAL or (outcome.kind == OutcomeKind.LEFT_PROGRAMME and not has_returned):
            return outcome
    return None


def _raising_report_id(file: PatientFile, exam: SettledExam) -> int:
    """The amendment that turned the report into one that asks for a work-up; 0 if it always did."""
    reports = select(ReportRow).filter_by(exam_id=exam.version.exam_id).order_by(ReportRow.number)
    pairs = itertools.pairwise(file.session.scalars(reports) if _report(exam).number else ())
    return max((report.id for before, report in pairs if before.urgency != Urgency.WORKUP), default=0)


def _benign(file: PatientFile, exam: SettledExam) -> OutcomeRow | None:
    """One that was entered before the work-up was asked for is the answer to something else."""
    for outcome in _outcomes(file, exam):
        answers_it = outcome.exam_id == exam.version.exam_id or file.day_of(outcome) >= _day(exam)
        if outcome.kind != OutcomeKind.BENIGN or not answers_it:
            continue
        if outcome.last_report_id is None or outcome.last_report_id >= _raising_report_id(file, exam):
            return outcome
    return None


def _is_worked_up(file: PatientFile, exam: SettledExam) -> bool:
    """A cancer that was found before the exam does not explain it."""
    return bool(_benign(file, exam)) or any(
        outcome.kind == OutcomeKind.DIED or outcome.exam_id == exam.version.exam_id or outcome.day >= _day(exam)
        for outcome in _outcomes(file, exam)
        if outcome.kind in FINAL or outcome is _closing(file, exam)
    )


def _scheduling(strand: Sequence[SettledExam]) -> SettledExam:
    """The latest. But a CT that asks for nothing by another guideline takes nobody out of screening."""
    if _report(strand[-1]).due_date and not _report(strand[-1]).optional:
        return strand[-1]
    screens = (exam for exam in reversed(strand) if recommendation_of(exam.draft().result).guideline == "lung-rads")
    return next(screens, strand[-1])


def _standing(file: PatientFile, strand: Sequence[SettledExam]) -> Iterator[tuple[RecallState, SettledExam]]:
    """Each state that applies, the most pressing first, with the exam that it rests on."""
    latest = strand[-1]
    work_ups = [exam for exam in reversed(strand) if _report(exam).urgency == Urgency.WORKUP]
    for exam in work_ups:
        if exam.version.exam and exam.version.exam.acknowledged_at is None:
            yield RecallState.URGENT, exam
    for exam in work_ups:
        if not _is_worked_up(file, exam):
            yield RecallState.WORK_UP, exam
    if _closing(file, latest):
        yield RecallState.CLOSED, latest
    for exam in file.exams:
        is_unread = not (exam.report or exam.version.reference or exam.version.dismissed)
        if is_unread and is_later(exam.date, latest.date) and not _is_in_doubt(file, exam):
            yield RecallState.AWAITING_REPORT, latest
    scheduling = _scheduling(strand)
    yield RecallState.SCHEDULED if _report(scheduling).due_date else RecallState.CLOSED, scheduling


def recall_of(file: PatientFile, exam: SettledExam, state: RecallState) -> RecallRow:
    report = _report(exam)
    own = [outcome for outcome in file.outcomes if outcome.exam_id == exam.version.exam_id]
    benign = _benign(file, exam) if report.urgency == Urgency.WORKUP else None
    outcome = _closing(file, exam) or benign or (own[-1] if own else None)
    return RecallRow(
        study_id=exam.version.id,
        patient_id=file.id,
        state=state,
        category=report.category,
        badge=report.badge,
        urgency=report.urgency,
        due_date=_day(exam) + AFTER_BENIGN if benign else report.due_date,
        optional=report.optional,
        outcome=outcome and outcome.kind,
        outcome_date=outcome and outcome.day,
    )


def write_recalls(file: PatientFile) -> None:
    studies = [exam.version.id for exam in file.signed]
    file.session.execute(
        delete(RecallRow).where(or_(RecallRow.patient_id.in_(file.members), RecallRow.study_id.in_(studies)))
    )
    for strand in _strands(file):
        state, exam = next(_standing(file, strand))
        file.session.add(recall_of(file, exam, state))


def write_missing_recalls(runtime: Runtime) -> None:
    """A migration leaves them to these rules."""
    signed = select(PatientRow.root_id).distinct().join(ExamRow).join(ReportRow)
    with runtime.database.read() as session:
        ids = session.scalars(signed.where(~exists().where(RecallRow.patient_id == PatientRow.root_id))).all()
    for start in range(0, len(ids), PATIENTS_A_COMMIT):
        with locked(runtime, patients=(some := ids[start : start + PATIENTS_A_COMMIT])) as session:
            for root_id in some:
                write_recalls(PatientFile(session, root_id))


def recall_lists(today: date) -> dict[str, ColumnElement[bool]]:
    """Each recall is on exactly one. A scan that is only a choice is never overdue."""
    scheduled = RecallRow.state == RecallState.SCHEDULED
    has_passed = scheduled & (RecallRow.due_date < today)
    return {
        "urgent": RecallRow.state == RecallState.URGENT,
        "closed": (RecallRow.state == RecallState.CLOSED) | (has_passed & RecallRow.optional),
        "awaiting_report": RecallRow.state == RecallState.AWAITING_REPORT,
        "work_up": RecallRow.state == RecallState.WORK_UP,
        "overdue": has_passed & ~RecallRow.optional,
        "due": scheduled & RecallRow.due_date.between(today, today + DUE_WITHIN),
        "later": scheduled & (RecallRow.due_date > today + DUE_WITHIN),
    }
