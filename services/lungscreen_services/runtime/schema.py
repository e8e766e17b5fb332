"""The tables. Every change here needs a migration; a test compares the two. Times are Unix seconds."""

import uuid
from datetime import date

from sqlalchemy import JSON, Double, ForeignKey, Index, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from lungscreen.records import Version


def new_id() -> str:
    return uuid.uuid4().hex


class Base(DeclarativeBase):
    type_annotation_map = {str: Text, float: Double, list[str]: JSON}


class StudyRow(Base):
    __tablename__ = "studies"
    __table_args__ = (
        Index("studies_by_stage", "stage", "created_at"),
        Index("studies_by_urgency", "urgency", "created_at"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    upload_id: Mapped[str] = mapped_column(index=True)  # the id of the first study in the same upload
    created_at: Mapped[float]
    status: Mapped[str]
    reason: Mapped[str | None]
    lung_rads_version: Mapped[Version] = mapped_column(Text)

    # The job. While `lease` is set, `available_at` is when it runs out; otherwise, when the stage may start.
    stage: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    lease: Mapped[str | None]
    available_at: Mapped[float] = mapped_column(default=0.0)
    working: Mapped[str | None] = mapped_column(deferred=True)  # the result as far as the stages have got

    result: Mapped[str | None] = mapped_column(deferred=True)
    model_result: Mapped[str | None] = mapped_column(deferred=True)  # the last draft that no reader had touched
    model_category: Mapped[str | None]
    revision: Mapped[int] = mapped_column(default=0)  # rises with every change to `result`
    drafted_at: Mapped[float | None]

    # Copied from the result, for lists.
    study_uid: Mapped[str | None]
    patient_id: Mapped[str | None] = mapped_column(index=True)
    patient_name: Mapped[str | None]
    accession_number: Mapped[str | None]
    exam_date: Mapped[date | None]
    search_text: Mapped[str] = mapped_column(default="")
    category: Mapped[str | None]
    summary: Mapped[str | None]
    alerts: Mapped[list[str]] = mapped_column(default=list)
    urgency: Mapped[int]  # lower comes first

    prior_id: Mapped[str | None]
    compared_with: Mapped[str | None]  # the prior's state at the time, which shows when a redraft is due
    settled_revision: Mapped[int] = mapped_column(default=0)  # the revision when last drafted or signed
    followed_by: Mapped[str | None]  # a later exam of the patient; a signed one if there is any

    signed_at: Mapped[float | None]
    signed_category: Mapped[str | None]
    due_date: Mapped[date | None] = mapped_column(index=True)
    acknowledged_by: Mapped[str | None]
    acknowledged_at: Mapped[float | None]
    outcome: Mapped[str | None]
    outcome_date: Mapped[date | None]


class SignedReport(Base):
    """Never changed once written."""

    __tablename__ = "signed_reports"

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # 0, then one for each amendment
    revision: Mapped[int]
    result: Mapped[str]


class Event(Base):
    """What a person did to a study."""

    __tablename__ = "events"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id"), index=True)
    at: Mapped[float]
    actor: Mapped[str]
    kind: Mapped[str]
    detail: Mapped[str]


class IdentityDecision(Base):
    """A person's word on two studies with one patient ID whose other facts differ."""

    __tablename__ = "identity_decisions"

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id"), primary_key=True)
    other_id: Mapped[str] = mapped_column(ForeignKey("studies.id"), primary_key=True)
    same_patient: Mapped[bool]


class PatientFacts(Base):
    __tablename__ = "patient_facts"

    patient_id: Mapped[str] = mapped_column(primary_key=True)
    facts: Mapped[str]


class User(Base):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    username: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    roles: Mapped[list[str]]  # none: the account is closed
    password_hash: Mapped[str]
    failed_logins: Mapped[int] = mapped_column(default=0)
    locked_until: Mapped[float] = mapped_column(default=0.0)


class Token(Base):
    """A log-in, or with no user, the generated API key."""

    __tablename__ = "tokens"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[float | None]
