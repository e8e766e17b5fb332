"""Seeing into the outbox, and moving what is stuck there."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import selectinload

from lungscreen_services.gateway.auth.access import Administrator, Service, Viewer
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.views import Whose, whose
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import DeliveryRow, DeliveryState, VersionRow
from lungscreen_services.workflow.outbox import drop_delivery, resend_delivery, retry_delivery
from lungscreen_services.workflow.studies import find_study

router = APIRouter(prefix="/v1/deliveries", tags=["deliveries"])


class Delivery(Whose):
    id: str
    study_id: str
    destination: str
    status: str  # the study's, at the time
    state: DeliveryState
    at: datetime
    attempts: int
    error: str | None  # with the other side's own words, if it gave any
    done_at: datetime | None
    dropped: bool


def _deliveries(runtime: Runtime, wanted: ColumnElement[bool], limit: int) -> list[Delivery]:
    query = select(DeliveryRow, VersionRow).join(VersionRow).where(wanted).options(selectinload(VersionRow.exam))
    own = Delivery.model_fields.keys() - Whose.model_fields.keys() - {"dropped"}
    with runtime.database.read() as session:
        return [
            Delivery(
                **{name: getattr(row, name) for name in own},
                **whose(version),
                dropped=row.state == DeliveryState.DROPPED,
            )
            for row, version in session.execute(query.order_by(VersionRow.arrival, DeliveryRow.number).limit(limit))
        ]


@router.get("")
def list_deliveries(
    caller: Viewer,
    runtime: Service,
    study_id: str | None = None,
    show: Literal["waiting", "dropped"] = "waiting",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
) -> list[Delivery]:
    """Those that wait or were dropped, oldest study first; or all of one study's."""
    with runtime.database.read() as session:
        wanted = DeliveryRow.study_id == find_study(session, study_id).id if study_id else DeliveryRow.state == show
    viewed(runtime, caller, None, "deliveries")
    return _deliveries(runtime, wanted, limit)


@router.post("/{delivery_id}/{action}")
def move_delivery(
    delivery_id: str, action: Literal["retry", "drop", "resend"], caller: Administrator, runtime: Service
) -> Delivery:
    """`retry` sends one that waits or was dropped, and `resend` one that was delivered, with the same identifiers."""
    move = {"retry": retry_delivery, "drop": drop_delivery, "resend": resend_delivery}[action]
    move(runtime, caller.username, delivery_id)
    return _deliveries(runtime, DeliveryRow.id == delivery_id, 1)[0]
