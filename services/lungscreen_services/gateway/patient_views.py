"""A patient as the API shows them."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from lungscreen.follow_up.history import is_measured_in
from lungscreen.records import Lobe, Measurement, NoduleType, Patient, Record, Sizes, Urgency
from lungscreen.records.words import person_name
from lungscreen_services.gateway.views import Listed, OutcomeEntry, Whose, listed, outcome_entry, study_of, whose
from lungscreen_services.platform.database.patient_schema import (
    ContactKind,
    ContactRow,
    DecisionKind,
    DecisionRow,
    FactSource,
    OutcomeKind,
    PatientRow,
    RecallRow,
    RecallState,
)
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.facts import given_in, with_entries
from lungscreen_services.workflow.patients import PatientFile, identity_of


class PatientSummary(Record):
    ref: str
    patient_id: str | None
    name: str | None
    birth_date: date | None
    sex: Literal["F", "M"] | None


class Recall(Whose):
    patient_ref: str
    id: str  # the study whose report it rests on
    state: RecallState
    signed_category: str
    badge: str
    urgency: Urgency
    due_date: date | None
    optional: bool
    acknowledged_by: str | None
    outcome: OutcomeKind | None
    outcome_date: date | None
    last_contact: date | None


class PatientExam(Listed):
    study_id: str
    signed_by: str | None
    acknowledged_by: str | None
    unlike_id: str | None  # the study whose lungs did not register with these, until a person says who is who


class TrackPoint(Sizes):
    date: date | None
    study_id: str | None
    signed: bool
    solid_mm: float | None
    type: NoduleType | None
    category: str | None


class Track(Record):
    number: int
    lobe: Lobe | None
    present: bool  # in the latest exam
    measurements: list[TrackPoint]  # oldest first


class FactEntry(Record):
    id: int
    source: FactSource
    fields: list[str]  # those that were given; one of them that is null was made unknown
    facts: Patient
    study_id: str | None
    used: bool  # False for an import that fits no patient
    actor: str
    at: datetime | None


class ContactEntry(Record):
    id: int
    kind: ContactKind
    on: date
    study_id: str | None
    note: str
    entered_by: str


class OtherPatient(PatientSummary):
    differs_in: list[str]
    decided: bool  # a person has said that this is someone else


class DecisionEntry(Record):
    id: int
    kind: DecisionKind
    other: PatientSummary
    actor: str
    at: datetime
    undone_by: str | None


class PatientRecord(PatientSummary):
    patient_ids: list[str]
    exams: list[PatientExam]  # newest first
    tracks: list[Track]
    facts: Patient  # as of today
    fact_entries: list[FactEntry]
    outcomes: list[OutcomeEntry]
    contacts: list[ContactEntry]
    recalls: list[Recall]  # one, unless an exam may be another person's
    next_due: date | None
    namesakes: list[OtherPatient]
    decisions: list[DecisionEntry]


def patient_summary(patient: PatientRow) -> PatientSummary:
    identity = identity_of(patient)
    name = identity.name and person_name(identity.name)
    return PatientSummary(
        ref=patient.id, patient_id=identity.id, name=name, birth_date=identity.birth_date, sex=identity.sex
    )


def recall_views(session: Session, recalls: Sequence[RecallRow]) -> Iterator[Recall]:
    for start in range(0, len(recalls), 1000):  # a statement takes only so many values
        some = recalls[start : start + 1000]
        studies = select(VersionRow).where(VersionRow.id.in_([recall.study_id for recall in some]))
        versions = {version.id: version for version in session.scalars(studies.options(selectinload(VersionRow.exam)))}
        contacts = select(PatientRow.root_id, func.max(ContactRow.day)).join(ContactRow).group_by(PatientRow.root_id)
        contacts = contacts.where(PatientRow.root_id.in_([recall.patient_id for recall in some]))
        last_contacts = dict(session.execute(contacts).all())
        for recall in some:
            version = versions[recall.study_id]
            own = ("state", "badge", "urgency", "due_date", "optional", "outcome", "outcome_date")
            fields = {name: getattr(recall, name) for name in own} | whose(version)
            fields |= {"id": version.id, "signed_category": recall.category}
            fields |= {"acknowledged_by": version.exam and version.exam.acknowledged_by}
            yield Recall.model_validate(fields | {"last_contact": last_contacts.get(recall.patient_id)})


def _tracks(file: PatientFile) -> list[Track]:
    """From the latest exam back. Each exam's own word on a nodule counts, and not a later one's copy of it."""
    by_uid = {exam.version.study_uid: exam for exam in file.exams}
    tracks: list[tuple[Track, set[str | None], list[Measurement], dict[str, TrackPoint]]] = []

    def point(sizes: Record, study_uid: str) -> TrackPoint:
        exam = by_uid[study_uid]
        values = sizes.model_dump(include={*Sizes.model_fields, "solid_mm", "type", "category"})
        return TrackPoint(**values, date=exam.date, study_id=exam.version.id, signed=bool(exam.report))

    for exam in reversed(file.exams):
        result = exam.draft().result
        for nodule in result.nodules:
            known = (each for each in tracks if nodule.track_uid in each[1] or is_measured_in(each[2], nodule, result))
            if (found := next(known, None)) is None:
                track = Track(number=nodule.number, lobe=nodule.lobe, present=exam is file.exams[-1], measurements=[])
                tracks.append(found := (track, set(), [], {}))
            _, track_uids, history, points = found
            track_uids.add(nodule.track_uid)
            history += nodule.history
            points |= {
                then.study_uid: point(then, then.study_uid) for then in nodule.history if then.study_uid in by_uid
            }
            points[result.study_uid] = point(nodule, result.study_uid)
    return [
        track.changed(measurements=sorted(points.values(), key=lambda each: each.date or date.min))
        for track, _, _, points in sorted(tracks, key=lambda each: each[0].number)
    ]


def _exams(file: PatientFile) -> Iterator[PatientExam]:
    reports = {exam.version.id: exam.report for exam in file.signed}
    for version in sorted(file.versions, key=lambda each: (each.exam_date or date.min, each.arrival), reverse=True):
        report = reports.get(version.id)
        assert version.exam is not None
        unlike = None if version.exam.lungs_confirmed else file.unlike(version.unlike_id)
        yield PatientExam(
            **dict(listed(version)),
            study_id=version.id,
            signed_by=report.signed_by if report else None,
            acknowledged_by=version.exam.acknowledged_by,
            unlike_id=unlike.version.id if unlike else None,
        )


def _fact_entries(file: PatientFile) -> Iterator[FactEntry]:
    for entry in file.facts:
        given = given_in(entry)
        fields = {"id": entry.id, "source": entry.source, "actor": entry.actor, "at": entry.at, "facts": given}
        fields |= {"fields": sorted(given.model_fields_set), "study_id": study_of(file, entry.exam_id)}
        yield FactEntry.model_validate(fields | {"used": bool(entry.patient_id)})


def _contacts(file: PatientFile) -> Iterator[ContactEntry]:
    own = select(ContactRow).where(ContactRow.patient_id.in_(file.members)).order_by(ContactRow.day, ContactRow.id)
    for row in file.session.scalars(own):
        study_id = study_of(file, row.exam_id)
        yield ContactEntry(id=row.id, kind=row.kind, on=row.day, study_id=study_id, note=row.note, entered_by=row.actor)


def _decision(file: PatientFile, decision: DecisionRow) -> DecisionEntry:
    other_id = decision.other_id if decision.patient_id in file.members else decision.patient_id
    fields = {name: getattr(decision, name) for name in DecisionEntry.model_fields if name != "other"}
    return DecisionEntry(**fields, other=patient_summary(file.session.get_one(PatientRow, other_id)))


def patient_record(file: PatientFile) -> PatientRecord:
    root = file.members[file.id]
    rows = file.session.scalars(select(RecallRow).filter_by(patient_id=file.id).order_by(RecallRow.due_date)).all()
    recalls = list(recall_views(file.session, rows))
    due_dates = [recall.due_date for recall in recalls if recall.due_date and recall.state != RecallState.CLOSED]
    return PatientRecord(
        **dict(patient_summary(root)),
        patient_ids=file.hospital_ids,
        exams=list(_exams(file)),
        tracks=_tracks(file),
        facts=with_entries(Patient.model_validate_json(root.as_sent), file.facts, None, date.today()),
        fact_entries=list(_fact_entries(file)),
        outcomes=[outcome_entry(file, outcome) for outcome in file.outcomes],
        contacts=list(_contacts(file)),
        recalls=recalls,
        next_due=min(due_dates, default=None),
        namesakes=[
            OtherPatient(**dict(patient_summary(each.patient)), differs_in=each.differs_in, decided=each.is_decided)
            for each in file.namesakes
        ],
        decisions=[_decision(file, decision) for decision in file.decisions],
    )
