"""Recording who looked at what, and reading the audit trail."""

import io
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from lungscreen.records import Record
from lungscreen.tables.rows import write_csv
from lungscreen_services.gateway.auth.access import Administrator, Caller, Service
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import ExamRow
from lungscreen_services.platform.database.schema import AuditEntry
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.patients import find_patient

ONE_VIEW_SECONDS = 600
ROWS_A_CHUNK = 5000
router = APIRouter(prefix="/v1", tags=["audit"])


class Entry(Record):
    id: int
    at: datetime
    actor: str
    action: str
    study_id: str | None
    detail: str
    patient_ref: str | None


def record(
    runtime: Runtime,
    actor: str,
    action: str,
    study_id: str | None = None,
    detail: str = "",
    patient_ref: str | None = None,
) -> None:
    with runtime.database.write() as session:
        audit(session, actor, action, study_id, detail, patient_ref)


@lru_cache(20_000)
def _record_once(runtime: Runtime, actor: str, study_id: str | None, what: str, ref: str | None, period: float) -> None:
    record(runtime, actor, "view", study_id, what, ref)


def viewed(
    runtime: Runtime, caller: Caller, study_id: str | None, what: str = "", patient_ref: str | None = None
) -> None:
    """Pages poll, so looking at one thing is recorded once in ten minutes. If it cannot be, nothing is shown."""
    _record_once(runtime, caller.username, study_id, what, patient_ref, time.time() // ONE_VIEW_SECONDS)


def exported(runtime: Runtime, caller: Caller, study_id: str | None, what: str) -> None:
    record(runtime, caller.username, "export", study_id, what)


@router.get("/audit")
def audit_trail(
    _: Administrator,
    runtime: Service,
    study_id: str | None = None,
    actor: str | None = None,
    before: Annotated[int, Query(ge=1, lt=2**31)] = 2**31 - 1,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
) -> list[Entry]:
    """Newest first. For the next page, give the last `id` as `before`."""
    wanted = {name: value for name, value in (("study_id", study_id), ("actor", actor)) if value}
    query = select(AuditEntry).filter_by(**wanted).where(AuditEntry.id < before).order_by(AuditEntry.id.desc())
    with runtime.database.read() as session:
        return [Entry.model_validate(entry, from_attributes=True) for entry in session.scalars(query.limit(limit))]


@router.get("/patients/{patient_ref}/views")
def patient_views(
    patient_ref: str, _: Administrator, runtime: Service, limit: Annotated[int, Query(ge=1, le=10_000)] = 200
) -> list[Entry]:
    """Who opened or exported the patient's page or any of their studies, newest first."""
    with runtime.database.read() as session:
        members = find_patient(session, patient_ref).members
        studies = select(VersionRow.id).join(ExamRow).where(ExamRow.patient_id.in_(members))
        theirs = AuditEntry.study_id.in_(studies) | AuditEntry.patient_ref.in_(members)
        query = (
            select(AuditEntry).where(theirs, AuditEntry.action.in_(("view", "export"))).order_by(AuditEntry.id.desc())
        )
        return [Entry.model_validate(entry, from_attributes=True) for entry in session.scalars(query.limit(limit))]


@router.get("/audit.csv", response_class=Response)
def whole_audit_trail(caller: Administrator, runtime: Service) -> Response:
    exported(runtime, caller, None, "audit.csv")

    def chunks() -> Iterator[str]:
        last = 0
        while True:
            query = select(AuditEntry).where(AuditEntry.id > last).order_by(AuditEntry.id).limit(ROWS_A_CHUNK)
            with runtime.database.read() as session:
                entries = session.scalars(query).all()
            if not entries:
                return
            rows = (
                [e.id, datetime.fromtimestamp(e.at, UTC), e.actor, e.action, e.study_id, e.detail, e.patient_ref]
                for e in entries
            )
            write_csv(table := io.StringIO(), list(Entry.model_fields), rows)
            yield table.getvalue().partition("\n")[2] if last else table.getvalue()
            last = entries[-1].id

    return StreamingResponse(chunks(), media_type="text/csv", headers={"Content-Disposition": "attachment"})
