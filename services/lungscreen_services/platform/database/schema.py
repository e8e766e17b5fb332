"""The tables. Every change here needs a migration; a test compares the two. Times are Unix seconds."""

import uuid
from datetime import date

from sqlalchemy import JSON, Double, ForeignKey, Index, Text, TypeDecorator, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from lungscreen.records import Version


def new_id() -> str:
    return uuid.uuid4().hex


class Words(TypeDecorator[str]):
    """Text without what a database cannot hold: NUL, and half of a surrogate pair."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()


class Base(DeclarativeBase):
    type_annotation_map = {str: Words, float: Double, list[str]: JSON, dict[str, str]: JSON}


class StudyRow(Base):
    __tablename__ = "studies"
    __table_args__ = (
        Index("studies_by_stage", "stage", "held", "priority", "attempts", "created_at"),
        # With the text, so that a search never reads the rows, which are large.
        Index("studies_by_urgency", "urgency", "created_at", "search_text"),
        Index("studies_by_time", "created_at", "urgency", "search_text"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    upload_id: Mapped[str] = mapped_column(index=True)  # the id of the first study in the same upload
    created_at: Mapped[float]
    status: Mapped[str]
    reason: Mapped[str | None]
    lung_rads_version: Mapped[Version] = mapped_column(Text)

    # How it came.
    inbox_id: Mapped[str | None] = mapped_column(index=True)  # set when its images came one by one
    request: Mapped[str | None]  # what to fetch: an Order, or a PriorSearch
    request_id: Mapped[str | None] = mapped_column(index=True)  # the sender's own, from AMQP
    batch_id: Mapped[str | None] = mapped_column(index=True)
    item: Mapped[int | None]  # its place in the batch
    label: Mapped[str | None]  # what the batch called it
    reference: Mapped[bool] = mapped_column(server_default=false(), default=False)  # here only to be compared with
    prior_for: Mapped[str | None]  # the UID of the study that it was fetched for

    # Other arrivals of the same exam.
    fingerprint: Mapped[str | None]
    same_as: Mapped[str | None] = mapped_column(index=True)
    superseded_by: Mapped[str | None]

    plan_name: Mapped[str] = mapped_column(server_default="plan.json", default="plan.json")
    imagery_name: Mapped[str] = mapped_column(server_default="imagery", default="imagery")
    upload_removed: Mapped[bool] = mapped_column(server_default=false(), default=False)
    lungs_removed: Mapped[bool] = mapped_column(server_default=false(), default=False)

    # The job. While `lease` is set, `available_at` is when it runs out; otherwise, when the stage may start.
    stage: Mapped[str | None]
    priority: Mapped[int] = mapped_column(server_default="1")  # lower comes first
    held: Mapped[bool] = mapped_column(server_default=false(), default=False)
    models: Mapped[dict[str, str] | None]  # the versions that this pass started on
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
    study_uid: Mapped[str | None] = mapped_column(index=True)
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


class Batch(Base):
    __tablename__ = "batches"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[float] = mapped_column(index=True)
    name: Mapped[str]
    state: Mapped[str]  # running, paused or cancelled
    items: Mapped[int]
    priority: Mapped[int]
    lung_rads_version: Mapped[Version] = mapped_column(Text)


class Arrival(Base):
    """One DICOM instance in an inbox. `name` stands for its UID."""

    __tablename__ = "arrivals"

    inbox_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(primary_key=True)
    patient_id: Mapped[str | None] = mapped_column(index=True)
    at: Mapped[float]
    quarantined: Mapped[bool] = mapped_column(index=True)


class Delivery(Base):
    """The outbox. `available_at` is as for a study."""

    __tablename__ = "deliveries"
    __table_args__ = (Index("deliveries_waiting", "done_at", "destination", "available_at"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id"), index=True)
    destination: Mapped[str]
    status: Mapped[str]  # the study's, at the time
    revision: Mapped[int | None]  # of the report to send; None for an event without findings
    at: Mapped[float]
    attempts: Mapped[int] = mapped_column(default=0)
    available_at: Mapped[float] = mapped_column(default=0.0)
    lease: Mapped[str | None]
    error: Mapped[str | None]
    done_at: Mapped[float | None]
    dropped: Mapped[bool] = mapped_column(default=False)


class AuditEntry(Base):
    """Triggers refuse every update and deletion."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float]
    actor: Mapped[str] = mapped_column(index=True)
    action: Mapped[str]
    study_id: Mapped[str | None] = mapped_column(index=True)
    detail: Mapped[str]
