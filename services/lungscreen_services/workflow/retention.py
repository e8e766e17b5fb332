"""Removing the images of old studies that are done with. Reports, and the views of their nodules, stay.

A study is marked under its patient's lock, and its files go afterwards. The next purge finishes one that is cut short.
"""

import itertools
import logging
import math
import time
from enum import Enum, auto

from sqlalchemy import ColumnElement, delete, exists, func, or_, select, tuple_
from sqlalchemy.orm import Session

from lungscreen.nodules.imagery import REGION_FILE, SCAN_FILE
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.maintenance_lock import maintenance_lock
from lungscreen_services.platform.database.schema import AuditEntry
from lungscreen_services.platform.database.study_schema import Arrival, JobState, VersionRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.store import STUDY_KEY, study_key
from lungscreen_services.workflow.inbox import arrival_key
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import file_of
from lungscreen_services.workflow.studies import DONE
from lungscreen_services.workflow.study_files import REPORTS, UPLOAD

DAY = 86_400
ROWS_AT_ONCE = 500
log = logging.getLogger(__name__)


class KeptLungs(Enum):
    ALL = auto()
    FOR_COMPARISON = auto()  # of every exam, but not of a version that another has replaced
    NONE = auto()


def _holds_upload(session: Session, *conditions: ColumnElement[bool]) -> bool:
    return bool(session.scalar(select(exists().where(*conditions, ~VersionRow.upload_removed))))


def _may_lose_lungs(session: Session, version: VersionRow, kept: KeptLungs) -> bool:
    if kept is KeptLungs.ALL or version.lungs_removed or not version.drafted_at:
        return False
    if kept is KeptLungs.FOR_COMPARISON and not version.superseded_by:
        return False
    # While any of the exam's images are here, the same ones pushed again would be taken as known, and restore nothing.
    if _holds_upload(session, VersionRow.exam_id == version.exam_id):
        return False
    return all(
        other.rank >= DONE for other in file_of(session, version).versions
    )  # an open one may need it as its prior


def _purged_keys(session: Session, folder: str) -> list[str]:
    """What the database says has gone from a folder of the store."""
    keys = []
    uploaded = VersionRow.upload_id == folder, VersionRow.inbox_id.is_(None)
    if session.scalar(select(exists().where(*uploaded))) and not _holds_upload(session, *uploaded):
        keys.append(study_key(folder, UPLOAD))
    version = session.get(VersionRow, folder)
    if version and version.upload_removed and not _holds_upload(session, VersionRow.same_as == folder):
        keys.append(study_key(folder, version.imagery_name, SCAN_FILE))
    if version and version.lungs_removed:
        keys.append(study_key(folder, version.imagery_name, REGION_FILE))
    return keys


def _purge_study(runtime: Runtime, actor: str, study_id: str, kept: KeptLungs) -> bool:
    with locked(runtime, studies=[study_id]) as session:
        version = session.get(VersionRow, study_id)
        if version is None or version.rank < DONE or any(job.state != JobState.ENDED for job in version.jobs):
            return False
        had_upload = not version.upload_removed
        version.upload_removed = True
        loses_lungs = _may_lose_lungs(session, version, kept)
        if not (had_upload or loses_lungs):
            return False
        version.lungs_removed |= loses_lungs
        audit(session, actor, "purge", version.id, "all images" if loses_lungs else "the upload")
    # Read afresh, since studies of other patients, and so under other locks, may share the upload.
    with runtime.database.read() as session:
        folders = {version.id, version.upload_id, version.same_as or version.id}
        keys = [key for folder in folders for key in _purged_keys(session, folder)]
    for key in keys:
        runtime.store.delete(key)
    return True


def _purge_studies(runtime: Runtime, actor: str, before: float, kept: KeptLungs) -> set[str]:
    is_old = func.coalesce(VersionRow.signed_at, VersionRow.created_at) <= before
    done = select(VersionRow.id).where(is_old, VersionRow.rank >= DONE)
    with_lungs = done.where(VersionRow.drafted_at.is_not(None), ~VersionRow.lungs_removed)
    if kept is KeptLungs.FOR_COMPARISON:
        with_lungs = with_lungs.where(VersionRow.superseded_by.is_not(None))
    purged = set()
    # Uploads first, since an exam's lungs stay for as long as any upload of it does.
    for query in (done.where(~VersionRow.upload_removed), *([] if kept is KeptLungs.ALL else [with_lungs])):
        with runtime.database.read() as session:
            ids = session.scalars(query).all()
        purged |= {study_id for study_id in ids if _purge_study(runtime, actor, study_id, kept)}
    return purged


def _purge_inboxes(runtime: Runtime, before: float) -> None:
    """Those whose studies have all been purged, and those that never became a study, such as a lone dose report."""
    is_used = exists().where(VersionRow.inbox_id == Arrival.inbox_id, ~VersionRow.upload_removed)
    is_lone = ~exists().where(VersionRow.inbox_id == Arrival.inbox_id)
    spent = ~is_used, or_(~is_lone, Arrival.at <= before)
    with runtime.database.read() as session:
        inboxes = session.scalars(select(Arrival.inbox_id).distinct().where(*spent)).all()
    for inbox_id in inboxes:
        with runtime.database.read() as session:
            arrivals = session.scalars(select(Arrival).filter_by(inbox_id=inbox_id).where(*spent)).all()
        # One by one, so that an image which comes meanwhile stays.
        runtime.store.delete_files([arrival_key(arrival) for arrival in arrivals])
        names = [(arrival.name, arrival.sha256) for arrival in arrivals]
        with runtime.database.write() as session:
            for start in range(0, len(names), ROWS_AT_ONCE):
                is_named = tuple_(Arrival.name, Arrival.sha256).in_(names[start : start + ROWS_AT_ONCE])
                session.execute(delete(Arrival).filter_by(inbox_id=inbox_id).where(is_named))


def _is_known(session: Session, folder: str) -> bool:
    owned = or_(VersionRow.id == folder, VersionRow.upload_id == folder)
    return bool(session.scalar(select(exists().where(owned) | exists().where(Arrival.inbox_id == folder))))


def _was_erased(session: Session, study_id: str) -> bool:
    return bool(session.scalar(select(exists().where(AuditEntry.study_id == study_id, AuditEntry.action == "erase"))))


def _part_of(key: str) -> str:
    return key.split("/")[2]


def _unused(session: Session, folder: str, keys: list[str]) -> list[str]:
    """Of a known folder's files: those that are marked as purged, and those that a worker wrote and never recorded."""
    gone = tuple(f"{key}/" for key in _purged_keys(session, folder))
    version = session.get(VersionRow, folder)

    def is_unrecorded(part: str) -> bool:
        is_attempt = part.startswith(("plan-", "imagery-"))
        return bool(
            version and not version.job and is_attempt and part not in (version.plan_name, version.imagery_name)
        )

    return [key for key in keys if f"{key}/".startswith(gone) or is_unrecorded(_part_of(key))]


def _remove_leftovers(runtime: Runtime) -> None:
    """What a process left behind when it died. A file that is younger than a day may be about to be recorded."""
    files = runtime.store.keys()
    old = (key for key, written in files if written < time.time() - DAY and STUDY_KEY.fullmatch(key))
    unused = []
    unknown: list[str] = []
    for folder, group in itertools.groupby(old, lambda key: key.split("/")[1]):
        with runtime.database.read() as session:
            if _is_known(session, folder):
                unused += _unused(session, folder, list(group))
            elif _was_erased(session, folder):
                unused += group
            else:
                unknown += group
    # Only a recorded study gets a report, so these are no leftovers: the database has been put back to an earlier day.
    if any(_part_of(key) == REPORTS for key in unknown):
        log.warning("the store holds reports that the database does not know, so no leftover was removed")
        return
    runtime.store.delete_files(unused + unknown)


def purge(runtime: Runtime, actor: str, days: float, kept: KeptLungs = KeptLungs.FOR_COMPARISON) -> int:
    """Returns how many studies lost images."""
    runtime.store.check()
    with maintenance_lock(runtime.database, math.inf):
        with runtime.database.read() as session:
            before = now(session) - days * DAY
        purged = _purge_studies(runtime, actor, before, kept)
        _purge_inboxes(runtime, before)
        _remove_leftovers(runtime)
    return len(purged)
