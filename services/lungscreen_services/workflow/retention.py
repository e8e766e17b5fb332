"""Removing the images of old studies that are done with. Reports, and the views of their nodules, stay."""

import itertools
import time

from sqlalchemy import and_, delete, exists, func, or_, select

from lungscreen.errors import SetupError
from lungscreen.nodules.imagery import REGION_FILE, SCAN_FILE
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import Arrival, StudyRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.studies import DONE
from lungscreen_services.workflow.study_files import REPORTS, UPLOAD

DAY = 86_400


def _purge_study(runtime: Runtime, actor: str, study_id: str, keep_lungs: bool) -> bool:
    """Under the write lock, so that nothing starts on the images while they go."""
    with runtime.database.write() as session:
        row = session.get(StudyRow, study_id)
        if row is None or row.stage or row.urgency < DONE:
            return False
        needs = select(func.count()).where(StudyRow.patient_id == row.patient_id, StudyRow.urgency < DONE)
        # While the patient has an open study, this one may be its prior.
        lungs = bool(row.drafted_at) and not (
            keep_lungs or row.lungs_removed or (row.patient_id and session.scalar(needs))
        )
        was_removed, row.upload_removed, row.lungs_removed = row.upload_removed, True, row.lungs_removed or lungs
        same = StudyRow.inbox_id == row.inbox_id if row.inbox_id else StudyRow.upload_id == row.upload_id
        if not session.scalar(select(exists().where(same, ~StudyRow.upload_removed))):
            runtime.store.delete(study_key(row.inbox_id) if row.inbox_id else study_key(row.upload_id, UPLOAD))
            session.execute(delete(Arrival).filter_by(inbox_id=row.inbox_id))
        runtime.store.delete(f"{runtime.files(row).imagery_key}/{SCAN_FILE}")
        if lungs:
            runtime.store.delete(f"{runtime.files(row).imagery_key}/{REGION_FILE}")
        if lungs or not was_removed:
            audit(session, actor, "purge", row.id, "all images" if lungs else "the upload")
        return lungs or not was_removed


def _leftovers(runtime: Runtime) -> list[str]:
    """The keys of files that a process stored just before it died, and never recorded."""
    keys = []
    for owner, files in itertools.groupby(runtime.store.keys(), lambda file: file[0].split("/")[1:2]):
        old = {key.split("/")[2] for key, written in files if written < time.time() - DAY and key.count("/") > 1}
        if not old:
            continue
        owned = or_(StudyRow.id == owner[0], StudyRow.upload_id == owner[0], StudyRow.inbox_id == owner[0])
        with runtime.database.read() as session:
            row = session.get(StudyRow, owner[0])
            if row:
                unused = {name for name in old if name.startswith(("plan-", "imagery-"))}
                old = unused - {row.plan_name, row.imagery_name}
            elif session.scalar(select(exists().where(owned) | exists().where(Arrival.inbox_id == owner[0]))):
                continue
        # A report is written only for a recorded study, and is erased before its record.
        if REPORTS in old:
            raise SetupError(
                f"the store holds reports of the study {owner[0]}, which the database does not know, so nothing was "
                "removed: is this the right database, or one restored from an older backup?"
            )
        keys += [study_key(owner[0], name) for name in old]
    return keys


def purge(runtime: Runtime, actor: str, days: float, keep_lungs: bool) -> int:
    """Returns how many studies lost images."""
    for key in _leftovers(runtime):
        runtime.store.delete(key)
    has_lungs = and_(StudyRow.drafted_at.is_not(None), ~StudyRow.lungs_removed)
    has_images = ~StudyRow.upload_removed if keep_lungs else or_(~StudyRow.upload_removed, has_lungs)
    with runtime.database.read() as session:
        is_old = func.coalesce(StudyRow.signed_at, StudyRow.created_at) <= now(session) - days * DAY
        ids = session.scalars(select(StudyRow.id).where(is_old, has_images, StudyRow.urgency >= DONE)).all()
    count = sum(_purge_study(runtime, actor, study_id, keep_lungs) for study_id in ids)
    return count
