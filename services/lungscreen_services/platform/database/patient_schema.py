"""The tables of patients: who is who, their exams and facts, and what became of them."""

from datetime import date
from enum import StrEnum, auto

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lungscreen.records import Urgency
from lungscreen_services.platform.database.schema import Base, new_id


class PatientRow(Base):
    """One identity. A merge moves no row: it gives two identities one `root_id`, and so it can be undone."""

    __tablename__ = "patients"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    root_id: Mapped[str] = mapped_column(index=True)
    hospital_id: Mapped[str | None] = mapped_column(index=True)  # the patient ID of DICOM
    lock_name: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[float]
    as_sent: Mapped[str]  # a Patient, from the images
    corrected: Mapped[str]  # the same, with the sex and birth date that people have entered
    is_split_off: Mapped[bool] = mapped_column(default=False)


class ExamRow(Base):
    __tablename__ = "exams"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    patient_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)
    study_uid: Mapped[str] = mapped_column(index=True)
    lungs_confirmed: Mapped[bool] = mapped_column(default=False)  # as the patient's own, though they did not register
    acknowledged_by: Mapped[str | None]
    acknowledged_at: Mapped[float | None]

    patient: Mapped[PatientRow] = relationship(lazy="joined", innerjoin=True)


class DecisionKind(StrEnum):
    MERGE = auto()
    AGREEMENT = auto()  # a merge by rule, which lasts while the two identities agree
    DISTINCT = auto()
    SPLIT = auto()


class DecisionRow(Base):
    """Who is who. `other_id` is the identity that was merged in, told apart or split off."""

    __tablename__ = "decisions"

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[DecisionKind]
    patient_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)
    other_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)
    actor: Mapped[str]
    at: Mapped[float]
    undone_by: Mapped[str | None]


class FactSource(StrEnum):
    IMPORT = auto()
    FORM = auto()


class FactRow(Base):
    """One entry of clinical facts. An import has no `patient_id` until a patient who fits it is known."""

    __tablename__ = "facts"

    id: Mapped[int] = mapped_column(primary_key=True)
    patient_id: Mapped[str | None] = mapped_column(ForeignKey("patients.id"), index=True)
    hospital_id: Mapped[str | None] = mapped_column(index=True)
    exam_id: Mapped[str | None] = mapped_column(ForeignKey("exams.id"), index=True)  # on whose draft it was entered
    source: Mapped[FactSource]
    facts: Mapped[str]  # the fields of a Patient that were given; null makes one unknown
    stated_on: Mapped[date | None]  # the day that an age refers to
    actor: Mapped[str]
    at: Mapped[float | None]


class OutcomeKind(StrEnum):
    BENIGN = auto()
    LUNG_CANCER = auto()
    OTHER_CANCER = auto()
    INCONCLUSIVE = auto()
    LEFT_PROGRAMME = auto()
    DIED = auto()


class OutcomeRow(Base):
    __tablename__ = "outcomes"

    id: Mapped[int] = mapped_column(primary_key=True)
    patient_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)
    exam_id: Mapped[str | None] = mapped_column(ForeignKey("exams.id"), index=True)  # whose work-up it ends
    kind: Mapped[OutcomeKind]
    day: Mapped[date]
    follow_up: Mapped[str]  # a FollowUp: the procedure, the diagnosis and the stage
    last_report_id: Mapped[int | None]  # the patient's newest report when it was entered; 0.3 did not record that
    actor: Mapped[str]
    at: Mapped[float | None]


class ContactKind(StrEnum):
    LETTER = auto()
    PHONE = auto()
    VISIT = auto()
    MESSAGE = auto()


class ContactRow(Base):
    __tablename__ = "contacts"

    id: Mapped[int] = mapped_column(primary_key=True)
    patient_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)
    exam_id: Mapped[str | None] = mapped_column(ForeignKey("exams.id"), index=True)
    kind: Mapped[ContactKind]
    day: Mapped[date]
    note: Mapped[str]
    actor: Mapped[str]
    at: Mapped[float]


class RecallState(StrEnum):
    URGENT = auto()
    CLOSED = auto()
    WORK_UP = auto()
    AWAITING_REPORT = auto()
    SCHEDULED = auto()


class RecallRow(Base):
    """What a patient is waiting for. It follows from the other tables, and is written afresh whenever they change."""

    __tablename__ = "recalls"

    study_id: Mapped[str] = mapped_column(ForeignKey("versions.id"), primary_key=True)  # whose report leads it
    patient_id: Mapped[str] = mapped_column(ForeignKey("patients.id"), index=True)  # the root
    state: Mapped[RecallState] = mapped_column(index=True)
    category: Mapped[str]
    badge: Mapped[str]
    urgency: Mapped[Urgency]
    due_date: Mapped[date | None] = mapped_column(index=True)
    optional: Mapped[bool]
    outcome: Mapped[OutcomeKind | None]
    outcome_date: Mapped[date | None]
