"""Removing one patient."""

import shutil
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.imaging.dicom.description import describe_exam
from lungscreen.imaging.dicom.headers import MAGIC_BYTES, PARSE_ERRORS, looks_like_dicom, read_header
from lungscreen.imaging.volume_files import volume_stem
from lungscreen_services.platform.context import Runtime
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
from lungscreen_services.platform.storage.store import files_in, study_key
from lungscreen_services.workflow.identity import regroup
from lungscreen_services.workflow.locks import locked, patient_lock
from lungscreen_services.workflow.patients import PatientFile
from lungscreen_services.workflow.reconciling import reconcile
from lungscreen_services.workflow.studies import finish
from lungscreen_services.workflow.study_files import GIVEN, UPLOAD, StudyFiles

Place = tuple[Path, int | None]  # a file, and a member of it


def _studies_of(session: Session, patient_id: str, only: Collection[str]) -> list[VersionRow]:
    rows = list(session.scalars(select(VersionRow).filter_by(hospital_id=patient_id)))
    if only:
        if set(only) - {row.id for row in rows}:
            raise InputError("a study that is named is not one of this patient ID's")
        uids = {row.study_uid for row in rows if row.id in only} - {None}
        return [
            row for row in rows if row.id in only or {row.study_uid, row.retrieval and row.retrieval.prior_for} & uids
        ]
    people = {row.id: row.exam.patient.root_id for row in rows if row.exam}
    if len(set(people.values())) > 1:
        raise InputError(f"people who differ share this ID: name the studies to erase, of {', '.join(people)}")
    return rows


def _may_stay(stream: IO[bytes], name: str, patient_id: str) -> bool:
    """Only what is plainly another patient's image: an index or a stray file may name anyone."""
    if (stem := volume_stem(Path(name).name)) is not None:
        return stem != patient_id
    try:
        header, pixels = read_header(stream) if looks_like_dicom(stream.read(MAGIC_BYTES)) else (None, None)
    except (InputError, *PARSE_ERRORS):
        return False
    return bool(header and pixels and describe_exam(header)[0].id != patient_id)


def _copy_without(source: Path, target: Path, patient_id: str, kept: Collection[Place]) -> None:
    """What goes leaves an empty member, since others' plans count members by place. Folders' names go too."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for place, entry in enumerate(old.infolist()):
            with old.open(entry) as stream:
                if (source, place) not in kept and not _may_stay(stream, entry.filename, patient_id):
                    new.writestr(f"{place}/", b"")
                    continue
                stream.seek(0)
                name = f"{place}/{Path(entry.filename).name}" if volume_stem(entry.filename) else str(place)
                with new.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(stream, member)


def _volume_files(runtime: Runtime, rows: Collection[VersionRow], upload: Path) -> set[Place]:
    """Only a study's plan says whose a data file is."""
    places = set()
    for row in rows:
        with suppress(FileNotFoundError):  # a study that ingest refused has none
            plan = StudyFiles(runtime, row).plan(upload)
            places |= {(file.path, file.member) for file in (plan.volume_file, plan.data_file) if file}
    return places


def _remove_from_upload(runtime: Runtime, upload_id: str, patient_id: str, remaining: Collection[VersionRow]) -> None:
    store, prefix = runtime.store, study_key(upload_id, UPLOAD)
    with store.reading(prefix) as folder, store.writing(prefix) as rewritten:
        kept = _volume_files(runtime, remaining, folder)
        for name, path in files_in(folder).items():
            with path.open("rb") as stream:
                if (path, None) in kept or _may_stay(stream, name, patient_id):
                    continue
            try:
                _copy_without(path, rewritten / name, patient_id, kept)
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):  # no zip, or none that anyone can use
                (rewritten / name).unlink(missing_ok=True)
                store.delete(f"{prefix}/{name}")


def _remove_files(runtime: Runtime, rows: list[VersionRow], patient_id: str) -> None:
    store, ids = runtime.store, [row.id for row in rows]
    with runtime.database.read() as session:
        sharing = select(VersionRow).where(
            VersionRow.upload_id.in_({row.upload_id for row in rows}), VersionRow.id.not_in(ids)
        )
        others = session.scalars(sharing).all()
    for upload_id in {row.upload_id for row in rows}:
        if remaining := [other for other in others if other.upload_id == upload_id]:
            _remove_from_upload(runtime, upload_id, patient_id, remaining)
        else:
            store.delete(study_key(upload_id, UPLOAD))
        if not any(other.state == VersionState.PROCESSING for other in remaining):
            store.delete(study_key(upload_id, GIVEN))
    for study_id in ids:
        if not any(other.upload_id == study_id for other in others):
            store.delete(study_key(study_id))
        for key, _ in list(store.keys(study_key(study_id))):
            if key.split("/")[2] not in (UPLOAD, GIVEN):
                store.delete(key)


def _remove_rows(session: Session, ids: Collection[str], patient_id: str) -> None:
    """A patient goes with their last exam."""
    versions = session.scalars(select(VersionRow).where(VersionRow.id.in_(ids))).all()
    exams = {version.exam for version in versions if version.exam}
    roots = {exam.patient.root_id for exam in exams}
    members = {member for root_id in roots for member in PatientFile(session, root_id).members.values()}
    for table in (DeliveryRow, EventRow, RecallRow, ReportRow, UndoRow):
        session.execute(delete(table).where(table.study_id.in_(ids)))
    for version in versions:
        session.delete(version)
    session.execute(update(VersionRow).where(VersionRow.prior_id.in_(ids)).values(prior_id=None))
    exam_ids = [exam.id for exam in exams]
    others = select(ExamRow.patient_id).where(ExamRow.id.not_in(exam_ids))
    remaining = set(session.scalars(others.where(ExamRow.patient_id.in_([member.id for member in members]))))
    gone = [member.id for member in members if member.id not in remaining]
    for entries in (FactRow, OutcomeRow, ContactRow):
        session.execute(delete(entries).where(or_(entries.exam_id.in_(exam_ids), entries.patient_id.in_(gone))))
    session.execute(delete(FactRow).filter_by(hospital_id=patient_id, patient_id=None))
    session.execute(delete(DecisionRow).where(or_(DecisionRow.patient_id.in_(gone), DecisionRow.other_id.in_(gone))))
    session.execute(delete(RecallRow).where(RecallRow.patient_id.in_(gone)))
    session.execute(delete(ExamRow).where(ExamRow.id.in_(exam_ids)))
    session.execute(delete(PatientRow).where(PatientRow.id.in_(gone)))
    left = [member for member in members if member.id in remaining]
    regroup(session, left)
    reconcile(session, *left, *session.scalars(select(PatientRow).filter_by(hospital_id=patient_id).limit(1)))


def erase_patient(runtime: Runtime, actor: str, patient_id: str, only: Collection[str] = ()) -> int:
    """Returns the number of studies. The rows go last, so that an erasure which is cut short can be run again."""
    with locked(runtime, names=[patient_lock(patient_id)]) as session:
        rows = _studies_of(session, patient_id, only)
        inboxes = {row.inbox_id for row in rows if row.inbox_id}
        inboxes.update(() if only else session.scalars(select(Arrival.inbox_id).filter_by(patient_id=patient_id)))
        if not (rows or inboxes or session.scalar(select(FactRow.id).filter_by(hospital_id=patient_id).limit(1))):
            raise InputError("nothing is stored under this patient ID")
        for row in (row for row in rows if row.job):
            finish(row, VersionState.FAILED, "being erased")
    _remove_files(runtime, rows, patient_id)
    for inbox_id in inboxes:
        runtime.store.delete(study_key(inbox_id))
    ids = [row.id for row in rows]
    with locked(runtime, names=[patient_lock(patient_id)]) as session:
        _remove_rows(session, ids, patient_id)
        session.execute(delete(Arrival).where(Arrival.inbox_id.in_(inboxes)))
        for study_id in ids or [None]:  # type: ignore[list-item]
            audit(session, actor, "erase", study_id)
    runtime.database.forget_deleted()
    return len(ids)
