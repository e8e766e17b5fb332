"""Removing one patient. The rows go after the files, so that an erasure which is cut short can be run again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.records import Patient
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.maintenance_lock import maintenance_lock
from lungscreen_services.platform.database.patient_schema import (
    ContactRow,
    DecisionRow,
    ExamRow,
    FactRow,
    OutcomeRow,
    PatientRow,
    RecallRow,
)
from lungscreen_services.platform.database.study_schema import (
    Arrival,
    DeliveryRow,
    EventRow,
    ReportRow,
    UndoRow,
    VersionRow,
    VersionState,
)
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.erased_files import ErasedPerson, holds_files_of, remove_from_upload
from lungscreen_services.workflow.identity import regroup
from lungscreen_services.workflow.locks import locked, patient_lock
from lungscreen_services.workflow.outbox import exam_key
from lungscreen_services.workflow.patients import find_patient, identity_of
from lungscreen_services.workflow.reconciling import reconcile
from lungscreen_services.workflow.studies import finish
from lungscreen_services.workflow.study_files import GIVEN, UPLOAD

UNREAD = (VersionState.REFUSED, VersionState.FAILED, VersionState.CANCELLED)


@dataclass(frozen=True)
class ErasureRequest:
    """By our own id of the patient, or by the hospital's. `only` names studies, where several people share that."""

    patient_ref: str | None = None
    hospital_id: str | None = None
    only: Collection[str] = ()


@dataclass(frozen=True)
class _Extent:
    """All that is to go."""

    person: ErasedPerson
    patients: list[PatientRow]
    versions: list[VersionRow]
    inboxes: set[str]

    @property
    def study_ids(self) -> set[str]:
        return {version.id for version in self.versions}

    @property
    def patient_ids(self) -> set[str]:
        return {patient.id for patient in self.patients}


def _under(session: Session, hospital_ids: Collection[str | None]) -> list[VersionRow]:
    return list(session.scalars(select(VersionRow).where(VersionRow.hospital_id.in_(hospital_ids))))


def _exams_of(session: Session, patients: Collection[PatientRow]) -> list[ExamRow]:
    return list(session.scalars(select(ExamRow).where(ExamRow.patient_id.in_([each.id for each in patients]))))


def _whole_patient(session: Session, request: ErasureRequest) -> list[PatientRow]:
    """With all the identities that have been merged into them."""
    if request.patient_ref:
        return list(find_patient(session, request.patient_ref).members.values())
    roots = set(session.scalars(select(PatientRow.root_id).filter_by(hospital_id=request.hospital_id)))
    if len(roots) > 1:
        ids = ", ".join(version.id for version in _under(session, [request.hospital_id]) if version.drafted_at)
        raise InputError(f"people who differ share this ID: name the studies to erase, of {ids}")
    return list(session.scalars(select(PatientRow).where(PatientRow.root_id.in_(roots))))


def _named(session: Session, request: ErasureRequest) -> tuple[list[PatientRow], list[VersionRow]]:
    """The studies of `only`, and the identities that have no other exam."""
    named = [version for version in _under(session, [request.hospital_id]) if version.id in request.only]
    if len(named) < len(set(request.only)):
        raise InputError("a study that is named is not one of this patient ID's")
    exam_ids = {version.exam_id for version in named}
    patients = {version.exam.patient for version in named if version.exam}
    return [each for each in patients if {exam.id for exam in _exams_of(session, [each])} <= exam_ids], named


def _extent(session: Session, request: ErasureRequest) -> _Extent:
    patients, named = _named(session, request) if request.only else (_whole_patient(session, request), [])
    hospital_ids = {each for each in (request.hospital_id, *(patient.hospital_id for patient in patients)) if each}
    namesakes = select(PatientRow.hospital_id).where(PatientRow.hospital_id.in_(hospital_ids))
    shared = session.scalars(namesakes.where(PatientRow.id.not_in([patient.id for patient in patients])))
    own_ids = frozenset(() if request.only else hospital_ids.difference(shared))
    exam_ids = [exam.id for exam in _exams_of(session, patients)]
    versions = {*named, *session.scalars(select(VersionRow).where(VersionRow.exam_id.in_(exam_ids)))}
    exams = frozenset((version.hospital_id, version.study_uid) for version in versions if version.study_uid)
    candidates = _under(session, hospital_ids)
    others_exams = frozenset((version.hospital_id, version.study_uid) for version in candidates if version.exam) - exams
    identities = tuple(identity_of(patient) for patient in patients if patient.hospital_id)
    person = ErasedPerson(own_ids, identities, exams, others_exams)

    def is_theirs(version: VersionRow) -> bool:
        if version.retrieval and version.retrieval.prior_for and not version.exam:
            return version.hospital_id in own_ids or (version.hospital_id, version.retrieval.prior_for) in exams
        return person.owns(
            Patient.model_validate_json(version.as_sent).changed(id=version.hospital_id), version.study_uid
        )

    versions.update(filter(is_theirs, candidates))
    # A draft that was set aside for one of theirs holds their images under a wrong ID.
    set_aside = select(VersionRow).where(VersionRow.superseded_by.in_([version.id for version in versions]))
    versions.update(session.scalars(set_aside.filter_by(signed_at=None)))
    versions.update(session.scalars(select(VersionRow).where(VersionRow.same_as.in_([each.id for each in versions]))))
    inboxes = {version.inbox_id for version in versions if version.inbox_id}
    inboxes.update(exam_key(study_uid, hospital_id) for hospital_id, study_uid in exams if study_uid)
    inboxes.update(session.scalars(select(Arrival.inbox_id).where(Arrival.patient_id.in_(own_ids))))
    in_use = select(VersionRow.inbox_id).where(VersionRow.id.not_in([version.id for version in versions]))
    inboxes.difference_update(session.scalars(in_use.where(VersionRow.inbox_id.in_(inboxes))))
    return _Extent(person, patients, list(versions), inboxes)


def _has_facts(session: Session, extent: _Extent) -> bool:
    return bool(session.scalar(select(FactRow.id).where(FactRow.hospital_id.in_(extent.person.own_ids)).limit(1)))


def _unread_uploads(runtime: Runtime, person: ErasedPerson) -> set[str]:
    """Those that hold the person's files, among the uploads that ended without being filed under any patient."""
    unfiled = select(VersionRow.upload_id).filter_by(hospital_id=None, inbox_id=None, upload_removed=False)
    with runtime.database.read() as session:
        upload_ids = set(session.scalars(unfiled.where(VersionRow.state.in_(UNREAD))))
    return {upload_id for upload_id in upload_ids if holds_files_of(runtime, upload_id, person)}


def _remove_files(runtime: Runtime, extent: _Extent, upload_ids: Collection[str]) -> None:
    store = runtime.store
    sharing = select(VersionRow).where(VersionRow.upload_id.in_(upload_ids), VersionRow.id.not_in(extent.study_ids))
    with runtime.database.read() as session:
        others = session.scalars(sharing).all()
    for upload_id in upload_ids:
        if remaining := [other for other in others if other.upload_id == upload_id]:
            remove_from_upload(runtime, upload_id, extent.person, remaining)
        else:
            store.delete(study_key(upload_id))
        if not any(other.state == VersionState.PROCESSING for other in remaining):
            store.delete(study_key(upload_id, GIVEN))
    for inbox_id in extent.inboxes:
        store.delete(study_key(inbox_id))
    _remove_study_files(runtime, extent)


def _remove_study_files(runtime: Runtime, extent: _Extent) -> None:
    """All but the upload, which lies in the folder of its first study and may be other people's too."""
    for study_id in extent.study_ids:
        keys = [key for key, _ in runtime.store.keys(study_key(study_id))]
        for part in {key.split("/")[2] for key in keys} - {UPLOAD, GIVEN}:
            runtime.store.delete(study_key(study_id, part))


def _remove_studies(session: Session, extent: _Extent, upload_ids: Collection[str]) -> None:
    ids = extent.study_ids
    for table in (DeliveryRow, EventRow, UndoRow, ReportRow, RecallRow):
        session.execute(delete(table).where(table.study_id.in_(ids)))
    session.execute(delete(Arrival).where(Arrival.inbox_id.in_(extent.inboxes)))
    for version in extent.versions:
        session.delete(version)
    session.flush()
    for link in (VersionRow.prior_id, VersionRow.unlike_id):
        session.execute(update(VersionRow).where(link.in_(ids)).values({link: None}))
    # The name of a file that they shared may be theirs.
    session.execute(update(VersionRow).where(VersionRow.upload_id.in_(upload_ids)).values(label=None))


def _remove_patients(session: Session, extent: _Extent, exam_ids: Collection[str]) -> None:
    ids = extent.patient_ids
    in_use = select(VersionRow.exam_id).where(VersionRow.exam_id.in_(exam_ids))
    exams = select(ExamRow.id).where(or_(ExamRow.patient_id.in_(ids), ExamRow.id.in_(exam_ids)))
    emptied = session.scalars(exams.where(ExamRow.id.not_in(in_use))).all()
    for table in (FactRow, OutcomeRow, ContactRow):
        session.execute(delete(table).where(or_(table.patient_id.in_(ids), table.exam_id.in_(emptied))))
    session.execute(delete(FactRow).filter_by(patient_id=None).where(FactRow.hospital_id.in_(extent.person.own_ids)))
    session.execute(delete(DecisionRow).where(or_(DecisionRow.patient_id.in_(ids), DecisionRow.other_id.in_(ids))))
    session.execute(delete(RecallRow).where(RecallRow.patient_id.in_(ids)))
    session.execute(delete(ExamRow).where(ExamRow.id.in_(emptied)))
    session.execute(delete(PatientRow).where(PatientRow.id.in_(ids)))


def _bystanders(session: Session, extent: _Extent) -> Sequence[PatientRow]:
    """Those who stay, and whose drafts and recalls may rest on what goes."""
    touched = {*extent.patients, *(version.exam.patient for version in extent.versions if version.exam)}
    namesakes = PatientRow.hospital_id.in_({patient.hospital_id for patient in touched})
    roots = select(PatientRow.root_id).where(or_(namesakes, PatientRow.id.in_([each.id for each in touched])))
    return session.scalars(
        select(PatientRow).where(PatientRow.root_id.in_(roots), PatientRow.id.not_in(extent.patient_ids))
    ).all()


def _remove_rows(session: Session, actor: str, extent: _Extent, upload_ids: Collection[str]) -> None:
    bystanders = _bystanders(session, extent)
    exam_ids = {version.exam_id for version in extent.versions if version.exam_id}
    _remove_studies(session, extent, upload_ids)
    _remove_patients(session, extent, exam_ids)
    regroup(session, bystanders)
    reconcile(session, *bystanders)
    for study_id in extent.study_ids:
        audit(session, actor, "erase", study_id)
    for patient_id in extent.patient_ids:
        audit(session, actor, "erase", patient_ref=patient_id)
    if not (extent.study_ids or extent.patient_ids):
        audit(session, actor, "erase")


def _erase(runtime: Runtime, actor: str, request: ErasureRequest) -> int | None:
    """None when more of the patient's has come meanwhile, which needs another round."""
    with runtime.database.read() as session:
        seen = _extent(session, request)
    names = [patient_lock(request.hospital_id)] if request.hospital_id else []
    locks = {"studies": seen.study_ids, "patients": seen.patient_ids, "names": names}
    with locked(runtime, **locks) as session:
        extent = _extent(session, request)
        is_recorded = bool(extent.versions or extent.patients or extent.inboxes) or _has_facts(session, extent)
        for version in (version for version in extent.versions if version.job):
            finish(version, VersionState.FAILED, "being erased")
    unread = _unread_uploads(runtime, extent.person)
    if not (is_recorded or unread):
        raise InputError("nothing is stored under this patient ID")
    upload_ids = {version.upload_id for version in extent.versions} | unread
    _remove_files(runtime, extent, upload_ids)
    with locked(runtime, **locks) as session:
        present = _extent(session, request)
        if (present.study_ids, present.inboxes) != (seen.study_ids, extent.inboxes):
            return None
        _remove_rows(session, actor, present, upload_ids)
    _remove_study_files(runtime, extent)  # what a worker has written meanwhile
    return len(extent.versions) + len(unread - {version.upload_id for version in extent.versions})


def erase_patient(runtime: Runtime, actor: str, request: ErasureRequest, patience_seconds: float) -> int:
    """Returns the number of studies. The patience is for a backup or purge that is running."""
    runtime.store.check()
    with maintenance_lock(runtime.database, patience_seconds):
        while (count := _erase(runtime, actor, request)) is None:
            pass
    runtime.store.clear_scratch()
    runtime.database.forget_deleted()
    return count
