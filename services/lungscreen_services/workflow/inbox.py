"""Images that come one at a time, by C-STORE, STOW-RS or a pull. They gather by study until it has gone quiet."""

import hashlib
import io
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydicom import uid
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.description import describe_exam
from lungscreen.imaging.dicom.headers import CT_CLASSES, PARSE_ERRORS, plain, read_header, read_instance
from lungscreen.imaging.dicom.pixels import read_hu
from lungscreen.imaging.sources import Files, Source
from lungscreen.pipeline.stage_names import Stage
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import Arrival, VersionRow, VersionState
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.locks import locked, patient_lock
from lungscreen_services.workflow.outbox import exam_key
from lungscreen_services.workflow.studies import add_study, describe, start_job
from lungscreen_services.workflow.study_files import UPLOAD

QUARANTINE = "quarantine"
Outcome = Literal["stored", "known", "ignored", "quarantined"]


@dataclass(frozen=True)
class Receipt:
    outcome: Outcome
    sop_class_uid: str
    sop_instance_uid: str


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def arrival_key(arrival: Arrival) -> str:
    """Named for its content too, so that two senders at once cannot overwrite each other."""
    if arrival.quarantined:
        return study_key(arrival.inbox_id, QUARANTINE, arrival.sha256)
    return study_key(arrival.inbox_id, UPLOAD, f"{arrival.name}-{arrival.sha256[:16]}")


def _shows_the_same(runtime: Runtime, one: bytes, other: bytes) -> bool:
    """An archive may recompress an image, or add to its header, and leave what we use as it was."""
    seen = []
    with runtime.store.scratch() as folder, Files() as files:
        source = Source(folder / "image")
        try:
            for data in (one, other):
                source.path.write_bytes(data)
                frames = read_instance(io.BytesIO(data), source).frames
                places = [(frame.position, frame.orientation, frame.pixel_spacing) for frame in frames]
                seen.append((places, read_hu(files, frames) if frames else np.empty(0)))
        except (RefusedError, *PARSE_ERRORS):
            return False
    return seen[0][0] == seen[1][0] and np.array_equal(seen[0][1], seen[1][1])


def _gathering(session: Session, inbox_id: str) -> list[VersionRow]:
    """The studies that have not been drafted from this inbox yet."""
    undrafted = select(VersionRow).filter_by(inbox_id=inbox_id, drafted_at=None)
    return list(session.scalars(undrafted.filter_by(state=VersionState.PROCESSING)))


def last_arrival(session: Session, inbox_id: str) -> float | None:
    return session.scalar(select(func.max(Arrival.at)).filter_by(inbox_id=inbox_id))


def awaits_images(session: Session, version: VersionRow, cause: str, patience_seconds: float) -> bool:
    """A study that was pushed and is not whole may only have paused. If it is put back to wait, say so."""
    is_pushed = not (version.retrieval or version.drafted_at)
    last = last_arrival(session, version.inbox_id) if version.inbox_id and is_pushed else None
    if last is None or now(session) >= last + patience_seconds:
        return False
    start_job(session, version, Stage.INGEST, last + patience_seconds, f"waiting for more images: {cause}")
    return True


def receive(runtime: Runtime, data: bytes, study_uid: str | None = None) -> Receipt:
    """Returns once the DICOM file is safely stored. Raises RefusedError, or UnavailableError for "not now"."""
    try:
        header = read_header(io.BytesIO(data))[0]
        sop_class, instance, study = (
            plain(header, f"{name}UID") for name in ("SOPClass", "SOPInstance", "StudyInstance")
        )
        is_image = sop_class in CT_CLASSES and "LOCALIZER" not in plain(header, "ImageType").upper()
        patient, exam = describe_exam(header)
    except PARSE_ERRORS as error:
        raise RefusedError("the DICOM header cannot be read") from error
    if not (sop_class and instance):
        raise RefusedError("this is not a DICOM instance: it has no SOPClassUID or SOPInstanceUID")
    if not is_image and sop_class != uid.XRayRadiationDoseSRStorage:
        return Receipt("ignored", sop_class, instance)
    if not study or study_uid not in (None, study):
        raise RefusedError("the image has no StudyInstanceUID, or is of another study than the one named")
    inbox_id = exam_key(study, patient.id)
    name = _digest(instance.encode())[:32]
    digest = _digest(data)
    with runtime.database.read() as session:
        is_known = session.get(Arrival, (inbox_id, name, digest))
        first = session.scalar(select(Arrival).filter_by(inbox_id=inbox_id, name=name, quarantined=False))
        is_open = bool(_gathering(session, inbox_id))
    if is_known or (first and _shows_the_same(runtime, runtime.store.read(arrival_key(first)), data)):
        return Receipt("quarantined" if is_known and is_known.quarantined else "known", sop_class, instance)
    runtime.check_disk(len(data))
    if not is_open:
        runtime.check_queue()
    arrival = Arrival(inbox_id=inbox_id, name=name, sha256=digest, patient_id=patient.id, quarantined=bool(first))
    runtime.store.write(arrival_key(arrival), data)

    with locked(runtime, names=[patient_lock(patient.id, study)]) as session:
        moment = now(session)
        versions = _gathering(session, inbox_id)
        arrival.at = moment
        session.merge(arrival)
        if first:
            return Receipt("quarantined", sop_class, instance)
        if is_image and not versions:
            versions = [add_study(session, runtime.settings.policy(), inbox_id=inbox_id)]
            describe(versions[0], study, patient, exam)
        for version in (version for version in versions if version.job and version.job.stage != FETCH):
            version.fingerprint = None
            start_job(session, version, Stage.INGEST, moment + runtime.settings.quiet_seconds, "receiving images")
    return Receipt("stored", sop_class, instance)


def check_size(size: int) -> None:
    if size > limits.MAX_INSTANCE_BYTES:
        raise RefusedError(f"the file is larger than the limit of {limits.MAX_INSTANCE_BYTES // 2**30} GiB")
