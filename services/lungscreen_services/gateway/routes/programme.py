"""Who is due, who needs a call, what became of them, and how the programme is doing. Only signed reports count."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lungscreen.records import Record
from lungscreen.reporting.letter import render_letter
from lungscreen.reporting.sender import Clinic
from lungscreen_services.gateway.auth.access import Caller, Clinician, Service, Viewer
from lungscreen_services.gateway.patient_views import Recall, recall_views
from lungscreen_services.gateway.routes.trail import exported, viewed
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import RecallRow, RecallState
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.outcomes import StudyOutcome, acknowledge_result, set_study_outcome, signed_study
from lungscreen_services.workflow.patients import PatientFile, SettledExam, file_of
from lungscreen_services.workflow.programme_audit import Period, ProgrammeAudit, audit_programme
from lungscreen_services.workflow.reading_statistics import Statistics, reading_statistics
from lungscreen_services.workflow.recalls import recall_lists, recall_of
from lungscreen_services.workflow.search import is_exact, patients_matching

MAX_RECALLS = 100_000
router = APIRouter(prefix="/v1", tags=["programme"])


class RecallList(Record):
    total: int
    recalls: list[Recall]


class RecallLists(Record):
    urgent: RecallList
    closed: RecallList
    awaiting_report: RecallList
    work_up: RecallList
    overdue: RecallList
    due: RecallList
    later: RecallList


class RecallQuery(Record):
    search: str = Field("", max_length=200)
    limit: int = Field(200, ge=1, le=MAX_RECALLS)


def _lists(runtime: Runtime, caller: Caller, query: RecallQuery) -> RecallLists:
    viewed(runtime, caller, None, "recalls")
    wanted = select(RecallRow)
    if query.search.strip():
        wanted = wanted.where(RecallRow.patient_id.in_(patients_matching(query.search)))
        wanted = wanted.join(VersionRow).order_by(~is_exact(query.search))
    lists = {}
    with runtime.database.read() as session:
        for name, condition in recall_lists(date.today()).items():
            members = wanted.where(condition)
            rows = session.scalars(members.order_by(RecallRow.due_date, RecallRow.study_id).limit(query.limit)).all()
            total = session.scalar(select(func.count()).select_from(members.order_by(None).subquery())) or 0
            lists[name] = RecallList(total=total, recalls=list(recall_views(session, rows)))
    return RecallLists(**lists)


@router.get("/recalls")
def recalls(caller: Viewer, runtime: Service, limit: Annotated[int, Query(ge=1, le=MAX_RECALLS)] = 200) -> RecallLists:
    """Earliest due first."""
    return _lists(runtime, caller, RecallQuery(limit=limit))


@router.post("/recalls")
def search_recalls(query: RecallQuery, caller: Viewer, runtime: Service) -> RecallLists:
    """The same lists, of the patients that a search finds."""
    return _lists(runtime, caller, query)


def _signed_exam(session: Session, study_id: str) -> tuple[PatientFile, SettledExam]:
    version, exam = signed_study(session, study_id)
    file = file_of(session, version)
    return file, next(each for each in file.signed if each.version.exam_id == exam.id)


def _recall(runtime: Runtime, study_id: str) -> Recall:
    """That of this exam; closed, if a later one has taken its place."""
    with runtime.database.read() as session:
        file, exam = _signed_exam(session, study_id)
        row = session.get(RecallRow, exam.version.id) or recall_of(file, exam, RecallState.CLOSED)
        return next(recall_views(session, [row]))


@router.post("/studies/{study_id}/acknowledge")
def acknowledge(study_id: str, caller: Clinician, runtime: Service) -> Recall:
    """Someone has taken charge of this result. A second time changes nothing."""
    acknowledge_result(runtime, caller, study_id)
    return _recall(runtime, study_id)


@router.put("/studies/{study_id}/outcome")
def set_outcome(study_id: str, new: StudyOutcome, caller: Clinician, runtime: Service) -> Recall:
    """`benign` after a work-up returns the patient to screening a year after the exam. Cancer ends the recalls."""
    set_study_outcome(runtime, caller, study_id, new)
    return _recall(runtime, study_id)


@router.get("/studies/{study_id}/letter.html", response_class=HTMLResponse)
def letter(study_id: str, caller: Viewer, runtime: Service) -> str:
    with runtime.database.read() as session:
        exam = _signed_exam(session, study_id)[1]
        result = exam.draft().result
    exported(runtime, caller, exam.version.id, "letter.html")
    settings = runtime.settings
    clinic = Clinic(settings.clinic_name or runtime.site.institution, settings.clinic_telephone)
    return render_letter(result, settings.templates, clinic)


@router.get("/statistics")
def programme_statistics(_: Viewer, runtime: Service) -> Statistics:
    """Turnaround runs from upload to the first signature. Entering history or confirming a nodule is no edit."""
    with runtime.database.read() as session:
        return reading_statistics(session)


@router.get("/programme-audit")
def programme_audit(
    _: Viewer, runtime: Service, period: Period = "quarter", first: date = date.min, last: date = date.max
) -> ProgrammeAudit:
    """Positive rate, cancers found, predictive value and adherence, for the exams from one day to another."""
    with runtime.database.read() as session:
        return audit_programme(session, period, first, last, date.today())
