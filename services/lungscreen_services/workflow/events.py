"""What people do, for a study's own list of events and for the audit trail."""

from typing import Protocol

from sqlalchemy.orm import Session

from lungscreen.records import Record
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import EventRow, VersionRow
from lungscreen_services.platform.observability.audit import audit


class Actor(Protocol):
    @property
    def username(self) -> str:
        """As the audit trail has it."""

    @property
    def name(self) -> str:
        """As a report prints it."""


def record_event(session: Session, version: VersionRow, actor: Actor, kind: str, detail: Record | None = None) -> None:
    text = detail.model_dump_json(exclude_unset=True) if detail else "{}"
    session.add(EventRow(study_id=version.id, at=now(session), actor=actor.username, kind=kind, detail=text))
    audit(session, actor.username, kind, version.id)
