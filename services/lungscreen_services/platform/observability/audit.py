"""The audit trail: who did what to which study. It holds ids alone, and the database refuses to change it."""

from sqlalchemy.orm import Session

from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import AuditEntry


def audit(session: Session, actor: str, action: str, study_id: str | None = None, detail: str = "") -> None:
    session.add(AuditEntry(at=now(session), actor=actor, action=action, study_id=study_id, detail=detail))
