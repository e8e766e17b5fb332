"""The audit trail: who did what to which study. It holds ids alone, and the database refuses to change it."""

from sqlalchemy.orm import Session

from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import AuditEntry


def audit(
    session: Session,
    actor: str,
    action: str,
    study_id: str | None = None,
    detail: str = "",
    patient_ref: str | None = None,
) -> None:
    subject = {"study_id": study_id, "patient_ref": patient_ref}
    session.add(AuditEntry(at=now(session), actor=actor, action=action, detail=detail, **subject))
