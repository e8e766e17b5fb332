"""Seeing into the outbox, and moving what is stuck there."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from sqlalchemy import select

from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import Administrator, Service, Viewer
from lungscreen_services.gateway.views import find_study
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import Delivery
from lungscreen_services.platform.observability.audit import audit

router = APIRouter(prefix="/v1/deliveries", tags=["deliveries"])


class Parcel(Record):
    id: str
    study_id: str
    destination: str
    status: str
    at: datetime
    attempts: int
    error: str | None
    done_at: datetime | None
    dropped: bool


@router.get("")
def list_deliveries(
    _: Viewer, runtime: Service, study_id: str | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 200
) -> list[Parcel]:
    """Those that wait, oldest first; or all of one study's."""
    with runtime.database.read() as session:
        wanted = {"study_id": find_study(session, study_id).id} if study_id else {"done_at": None}
        rows = session.scalars(select(Delivery).filter_by(**wanted).order_by(Delivery.at).limit(limit))
        return [Parcel.model_validate(row, from_attributes=True) for row in rows]


@router.post("/{delivery_id}/{action}")
def move_delivery(
    delivery_id: str, action: Literal["retry", "drop"], caller: Administrator, runtime: Service
) -> Parcel:
    """`retry` sends it now, with the same identifiers, even if it was sent or dropped before. `drop` gives it up."""
    with runtime.database.write() as session:
        if (delivery := session.get(Delivery, delivery_id)) is None:
            raise HTTPException(404, "there is no such delivery")
        later = select(Delivery).filter_by(study_id=delivery.study_id, destination=delivery.destination, dropped=False)
        if action == "retry" and session.scalar(later.where(Delivery.at > delivery.at, Delivery.done_at.is_not(None))):
            raise HTTPException(409, "a later version has been delivered, which this one would overwrite")
        if action == "drop" and delivery.done_at:
            raise HTTPException(409, "it is no longer waiting")
        delivery.dropped, delivery.done_at = action == "drop", now(session) if action == "drop" else None
        delivery.available_at = delivery.available_at if delivery.lease else 0.0
        audit(session, caller.username, f"{action} delivery", delivery.study_id, delivery.destination)
        return Parcel.model_validate(delivery, from_attributes=True)
