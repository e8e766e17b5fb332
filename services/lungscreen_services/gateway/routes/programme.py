"""Who is due, who needs a call, what became of them, and how the programme is doing. Only signed reports count."""

import statistics
import time
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse
from sqlalchemy import ColumnElement, and_, exists, func, not_, select
from sqlalchemy.orm import Session, aliased

from lungscreen.records import Record
from lungscreen.reporting.letter import render_letter
from lungscreen_services.gateway.auth.access import Clinician, Service, Viewer
from lungscreen_services.gateway.routes.trail import exported, viewed
from lungscreen_services.gateway.views import find_study, record_event
from lungscreen_services.platform.database.schema import Event, StudyRow
from lungscreen_services.workflow.studies import SIGNED, settled_result

DUE_WITHIN = timedelta(days=60)
URGENT = ("4B", "4BS", "4X", "4XS")
Outcome = Literal["benign", "lung_cancer", "other_cancer", "left_programme", "died"]
router = APIRouter(prefix="/v1", tags=["programme"])


class Recall(Record):
    id: str
    patient_id: str | None
    patient_name: str | None
    exam_date: date | None
    signed_category: str
    due_date: date
    acknowledged_by: str | None
    outcome: Outcome | None
    outcome_date: date | None


class RecallList(Record):
    total: int
    recalls: list[Recall]


class NewOutcome(Record):
    """Null takes an outcome back."""

    outcome: Outcome | None
    on: date | None = None


class Month(Record):
    month: str
    signed: int
    median_hours_to_sign: float
    edited: int
    category_changed: int


class Statistics(Record):
    categories: dict[str, int]
    months: list[Month]


def _lists(today: date) -> dict[str, ColumnElement[bool]]:
    """Each signed study is on the first list that it fits, or on none once a later exam is signed."""
    later, very_suspicious = aliased(StudyRow), StudyRow.signed_category.in_(URGENT)
    conditions = {
        "urgent": and_(very_suspicious, StudyRow.acknowledged_at.is_(None)),
        "": exists().where(later.id == StudyRow.followed_by, later.signed_at.is_not(None)),
        "closed": func.coalesce(StudyRow.outcome, "benign") != "benign",
        "awaiting_report": StudyRow.followed_by.is_not(None),
        "work_up": and_(very_suspicious, StudyRow.outcome.is_(None)),
        "overdue": StudyRow.due_date < today,
        "due": StudyRow.due_date <= today + DUE_WITHIN,
        "later": StudyRow.due_date > today,
    }
    ordered = list(conditions.values())
    return {
        name: and_(*SIGNED, condition, *map(not_, ordered[:index]))
        for index, (name, condition) in enumerate(conditions.items())
        if name
    }


@router.get("/recalls")
def recalls(
    caller: Viewer, runtime: Service, limit: Annotated[int, Query(ge=1, le=100_000)] = 200
) -> dict[str, RecallList]:
    """The lists `urgent`, `work_up`, `overdue`, `due`, `awaiting_report`, `later` and `closed`, earliest due first."""
    viewed(runtime, caller, None, "recalls")
    lists = {}
    with runtime.database.read() as session:
        for name, condition in _lists(date.today()).items():
            rows = session.scalars(select(StudyRow).where(condition).order_by(StudyRow.due_date).limit(limit))
            lists[name] = RecallList(
                recalls=[Recall.model_validate(row, from_attributes=True) for row in rows],
                total=session.scalar(select(func.count()).select_from(StudyRow).where(condition)) or 0,
            )
    return lists


def _signed(session: Session, study_id: str) -> StudyRow:
    row = find_study(session, study_id)
    if row.signed_at is None:
        raise HTTPException(409, "the study has no signed report")
    return row


@router.post("/studies/{study_id}/acknowledge")
def acknowledge(study_id: str, caller: Clinician, runtime: Service) -> Recall:
    """Someone has taken charge of this result."""
    with runtime.database.write() as session:
        row = _signed(session, study_id)
        if row.acknowledged_at is None:
            row.acknowledged_by, row.acknowledged_at = caller.name, time.time()
            record_event(session, row, caller, "acknowledge")
        return Recall.model_validate(row, from_attributes=True)


@router.put("/studies/{study_id}/outcome")
def set_outcome(study_id: str, new: NewOutcome, caller: Clinician, runtime: Service) -> Recall:
    """`benign` after a work-up returns the patient to screening a year after the exam; the others end the recalls."""
    with runtime.database.write() as session:
        row = _signed(session, study_id)
        row.outcome, row.outcome_date = new.outcome, (new.on or date.today()) if new.outcome else None
        if row.signed_category in URGENT:
            exam = row.exam_date or datetime.fromtimestamp(row.signed_at or 0, UTC).date()
            row.due_date = exam + timedelta(days=365 if new.outcome == "benign" else 0)
        record_event(session, row, caller, "outcome", new)
        return Recall.model_validate(row, from_attributes=True)


@router.get("/studies/{study_id}/letter.html", response_class=HTMLResponse)
def letter(study_id: str, caller: Viewer, runtime: Service) -> str:
    with runtime.database.read() as session:
        result = settled_result(session, row := _signed(session, study_id))
    exported(runtime, caller, row.id, "letter.html")
    return render_letter(result, runtime.settings.templates)


@router.get("/statistics")
def programme_statistics(_: Viewer, runtime: Service) -> Statistics:
    """Turnaround runs from upload to the first signature. Entering history or confirming a nodule is no edit."""
    no_edit = (Event.detail.startswith(f'{{"action":"{action}"') for action in ("history", "accept"))
    edited = exists().where(Event.study_id == StudyRow.id, Event.kind == "edit", *map(not_, no_edit))
    query = select(StudyRow.created_at, StudyRow.signed_at, StudyRow.signed_category, StudyRow.model_category, edited)
    categories: Counter[str] = Counter()
    months = defaultdict(list)
    with runtime.database.read() as session:
        for created, signed, category, drafted, was_edited in session.execute(query.where(*SIGNED)):
            category = str(category).removesuffix("S")
            categories[category] += 1
            hours = ((signed or 0) - created) / 3600
            months[f"{datetime.fromtimestamp(signed or 0, UTC):%Y-%m}"].append((hours, was_edited, category != drafted))
    summaries = []
    for month, reports in sorted(months.items()):
        hours_taken, edits, changes = zip(*reports, strict=True)
        median = round(statistics.median(hours_taken), 3)
        summaries.append(
            Month(
                month=month,
                signed=len(reports),
                median_hours_to_sign=median,
                edited=sum(edits),
                category_changed=sum(changes),
            )
        )
    return Statistics(categories=categories, months=summaries)
