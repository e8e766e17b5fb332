"""The tables of studies: each version of an exam, its jobs and reports, and how it came and went."""

from datetime import date
from enum import IntEnum, StrEnum, auto

from sqlalchemy import ForeignKey, Index, Integer, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lungscreen.records import GuidelineName, Urgency, Version
from lungscreen_services.platform.database.patient_schema import ExamRow
from lungscreen_services.platform.database.schema import Base, new_id


class Priority(IntEnum):
    URGENT = 0
    ROUTINE = 1
    BATCH = 2


class JobState(StrEnum):
    WAITING = auto()
    RUNNING = auto()
    ENDED = auto()


class JobKind(StrEnum):
    DRAFT = auto()
    FINGERPRINT = auto()  # made by the migration, for a draft that was stored without one


class JobRow(Base):
    """One pass of a version through the stages. A Celery task carries its id."""

    __tablename__ = "jobs"
    __table_args__ = (Index("jobs_by_queue", "state", "held", "stage", "priority"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), index=True)
    kind: Mapped[JobKind] = mapped_column(default=JobKind.DRAFT)
    state: Mapped[JobState]
    stage: Mapped[str]
    priority: Mapped[int]
    held: Mapped[bool] = mapped_column(default=False)  # by a paused batch
    created_at: Mapped[float]
    available_at: Mapped[float] = mapped_column(default=0.0)  # when it may start; while it runs, when its lease ends
    sent_at: Mapped[float | None]  # to the broker
    lease: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)  # at this stage
    reason: Mapped[str | None]  # why it waits
    awaits_prior: Mapped[bool] = mapped_column(default=False)
    has_waited: Mapped[bool] = mapped_column(default=False)  # for a prior, which it does once
    models: Mapped[dict[str, str] | None]  # the versions that this pass started on
    working: Mapped[str | None] = mapped_column(deferred=True)  # a Draft, as far as the stages have got


UNDER_WAY = (JobRow.state.in_((JobState.WAITING, JobState.RUNNING)), JobRow.held.is_(False))


class RetrievalState(StrEnum):
    SEARCHING = auto()
    FOUND = auto()
    FETCHED = auto()


class RetrievalRow(Base):
    """What to fetch for a version that was named and not sent."""

    __tablename__ = "retrievals"

    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), primary_key=True)
    state: Mapped[RetrievalState] = mapped_column(default=RetrievalState.SEARCHING)
    request: Mapped[str]  # an Order, or with `prior_for` a PriorSearch
    prior_for: Mapped[str | None] = mapped_column(index=True)  # the UID of the study whose prior it is


class SearchTerm(Base):
    __tablename__ = "search_terms"

    # In the order of its bytes, so that the terms with one beginning lie together in the index.
    term: Mapped[str] = mapped_column(Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), primary_key=True, index=True)


class VersionState(StrEnum):
    PROCESSING = auto()
    DRAFT = auto()
    SIGNED = auto()
    REFUSED = auto()
    FAILED = auto()
    CANCELLED = auto()


class VersionRow(Base):
    """One arrival of an exam, which the API calls a study."""

    __tablename__ = "versions"
    __table_args__ = (Index("versions_by_rank", "rank", "arrival"), Index("versions_by_arrival", "arrival", "rank"))

    id: Mapped[str] = mapped_column(primary_key=True)
    arrival: Mapped[int] = mapped_column(default=0)  # its first job's id
    created_at: Mapped[float] = mapped_column(index=True)
    exam_id: Mapped[str | None] = mapped_column(ForeignKey("exams.id"), index=True)  # once ingest has read it
    state: Mapped[VersionState]
    reason: Mapped[str | None]  # why it was refused or failed
    dismissed: Mapped[bool] = mapped_column(default=False)
    rank: Mapped[int]  # its place on the worklist; lower comes first

    # What was asked for.
    lung_rads_version: Mapped[Version] = mapped_column(Text)
    guideline: Mapped[GuidelineName] = mapped_column(Text)
    priority: Mapped[int]
    reference: Mapped[bool] = mapped_column(default=False)  # here only to be compared with

    # How it came.
    upload_id: Mapped[str] = mapped_column(index=True)  # the id of the first study in the same upload
    inbox_id: Mapped[str | None] = mapped_column(index=True)  # set when its images came one by one
    request_id: Mapped[str | None] = mapped_column(index=True)  # the sender's own, from AMQP
    batch_id: Mapped[str | None] = mapped_column(index=True)
    item: Mapped[int | None]  # its place in the batch
    label: Mapped[str | None]  # the name of its file, or what was ordered

    # What its images say.
    study_uid: Mapped[str | None] = mapped_column(index=True)
    hospital_id: Mapped[str | None] = mapped_column(index=True)
    as_sent: Mapped[str] = mapped_column(default="{}")  # a Patient
    accession_number: Mapped[str | None]
    exam_date: Mapped[date | None]

    # Other arrivals of the same exam.
    fingerprint: Mapped[str | None]
    same_as: Mapped[str | None] = mapped_column(index=True)
    superseded_by: Mapped[str | None]

    # Its files.
    plan_name: Mapped[str] = mapped_column(default="plan.json")
    imagery_name: Mapped[str] = mapped_column(default="imagery")
    report_name: Mapped[str | None]  # None while a reader's edits have not been rendered
    upload_removed: Mapped[bool] = mapped_column(default=False)
    lungs_removed: Mapped[bool] = mapped_column(default=False)

    # Its present result. The fields of a Draft come first.
    result: Mapped[str | None] = mapped_column(deferred=True)
    views: Mapped[dict[str, str]] = mapped_column(default=dict)
    prior_id: Mapped[str | None]
    compared_with: Mapped[str] = mapped_column(default="")
    patient_notes: Mapped[list[str]] = mapped_column(default=list)
    revision: Mapped[int] = mapped_column(default=0)  # rises with every change to `result`
    edits: Mapped[list[str]] = mapped_column(default=list)  # the action of each one that stands
    drafted_at: Mapped[float | None]
    signed_at: Mapped[float | None]  # the first time
    model_result: Mapped[str | None] = mapped_column(deferred=True)  # the last draft that no reader had touched
    model_category: Mapped[str | None]

    # From the result, so that lists and later exams need not read it.
    facts: Mapped[str | None]  # its Patient
    category: Mapped[str | None]
    badge: Mapped[str | None]
    urgency: Mapped[Urgency | None]
    summary: Mapped[str | None]
    alerts: Mapped[list[str]] = mapped_column(default=list)
    caution_count: Mapped[int] = mapped_column(default=0, server_default="0")
    digest: Mapped[str] = mapped_column(default="")  # of what a later exam takes from it
    shows_whole_lungs: Mapped[bool] = mapped_column(default=False)
    unlike_id: Mapped[str | None]  # the prior, if its lungs did not register with these

    exam: Mapped[ExamRow | None] = relationship()
    jobs: Mapped[list[JobRow]] = relationship(cascade="all, delete-orphan", order_by=JobRow.id)
    retrieval: Mapped[RetrievalRow | None] = relationship(cascade="all, delete-orphan")
    terms: Mapped[list[SearchTerm]] = relationship(cascade="all, delete-orphan")

    @property
    def job(self) -> JobRow | None:
        """The one that is drafting it now."""
        return next((job for job in self.jobs if job.state != JobState.ENDED and job.kind != JobKind.FINGERPRINT), None)


class ReportRow(Base):
    """A signed report. Only `stands` ever changes."""

    __tablename__ = "reports"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), index=True)
    exam_id: Mapped[str] = mapped_column(ForeignKey("exams.id"), index=True)
    number: Mapped[int]  # 0, then one for each amendment, through all versions of the exam
    stands: Mapped[bool]  # until the exam's next one is signed
    draft: Mapped[str] = mapped_column(deferred=True)  # the Draft, signed
    report_name: Mapped[str]
    signed_at: Mapped[float]
    signed_by: Mapped[str]  # the name under the report
    reason: Mapped[str | None]  # for an amendment
    edit_count: Mapped[int]  # how many of the version's edits it holds
    last_fact_id: Mapped[int]  # the patient's newest entry of facts at the time

    category: Mapped[str]
    badge: Mapped[str]
    urgency: Mapped[Urgency]
    due_date: Mapped[date | None]
    optional: Mapped[bool]
    digest: Mapped[str]
    shows_whole_lungs: Mapped[bool]
    unlike_id: Mapped[str | None]


class UndoRow(Base):
    """A draft as it was before an edit. Signing clears these."""

    __tablename__ = "undo_steps"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), index=True)
    kind: Mapped[str]  # the edit's action
    actor: Mapped[str]
    at: Mapped[float]
    revision: Mapped[int]  # that the edit made
    category_before: Mapped[str | None]
    fact_id: Mapped[int | None]  # the entry that the edit made
    draft: Mapped[str] = mapped_column(deferred=True)


class EventRow(Base):
    """What a person did to a study."""

    __tablename__ = "events"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), index=True)
    at: Mapped[float]
    actor: Mapped[str]
    kind: Mapped[str]
    detail: Mapped[str]


class BatchState(StrEnum):
    RUNNING = auto()
    PAUSED = auto()
    CANCELLED = auto()


class BatchRow(Base):
    __tablename__ = "batches"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[float] = mapped_column(index=True)
    name: Mapped[str]
    state: Mapped[BatchState]
    items: Mapped[int]
    priority: Mapped[int]
    lung_rads_version: Mapped[Version] = mapped_column(Text)
    guideline: Mapped[GuidelineName] = mapped_column(Text)


class AwaitedUpload(Base):
    """An item that a batch has announced, until it comes."""

    __tablename__ = "awaited_uploads"

    batch_id: Mapped[str] = mapped_column(ForeignKey("batches.id"), primary_key=True)
    item: Mapped[int] = mapped_column(Integer, primary_key=True, autoincrement=False)
    label: Mapped[str]
    refusal: Mapped[str | None]  # why its sender gave it up


class Arrival(Base):
    """One DICOM instance in an inbox. `name` stands for its UID."""

    __tablename__ = "arrivals"

    inbox_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(primary_key=True)
    patient_id: Mapped[str | None] = mapped_column(index=True)  # the hospital's
    at: Mapped[float]
    quarantined: Mapped[bool] = mapped_column(index=True)


class DeliveryState(StrEnum):
    WAITING = auto()
    DELIVERED = auto()
    DROPPED = auto()


class DeliveryRow(Base):
    """The outbox. `available_at` is as for a job."""

    __tablename__ = "deliveries"
    __table_args__ = (Index("deliveries_waiting", "state", "destination", "available_at"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), index=True)
    exam_key: Mapped[str] = mapped_column(index=True)  # the same for all versions of an exam
    number: Mapped[int]  # its turn among those
    destination: Mapped[str]
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.WAITING)
    status: Mapped[VersionState]  # the study's, at the time
    report_name: Mapped[str | None]  # None for an event without findings
    views: Mapped[dict[str, str]] = mapped_column(default=dict)
    at: Mapped[float]
    attempts: Mapped[int] = mapped_column(default=0)
    available_at: Mapped[float] = mapped_column(default=0.0)
    lease: Mapped[str | None]
    error: Mapped[str | None]
    done_at: Mapped[float | None]
