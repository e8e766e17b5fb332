"""Removing the images of old studies that are done with. Reports, and the views of their nodules, stay."""

import itertools
import time

from sqlalchemy import and_, delete, exists, func, or_, select

from lungscreen.errors import SetupError
from lungscreen.nodules.imagery import REGION_FILE, SCAN_FILE
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import Arrival, VersionRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import file_of
from lungscreen_services.workflow.studies import DONE
from lungscreen_services.workflow.study_files import REPORTS, UPLOAD

DAY = 86_400


def _purge_study(runtime: Runtime, actor: str, study_id: str, keep_lungs: bool) -> bool:
    """The row says first that the images are gone, so that nothing starts on them while they go."""
    keys = []
    with locked(runtime, studies=[study_id]) as session:
        row = session.get(VersionRow, study_id)
        if row is None or row.job or row.rank < DONE:
            return False
        # While the patient has an open study, this one may be its prior.
        is_needed = row.exam and any(other.rank < DONE for other in file_of(session, row).versions)
        lungs = bool(row.drafted_at) and not (keep_lungs or row.lungs_removed or is_needed)
        was_removed = row.upload_removed
        row.upload_removed = True
        row.lungs_removed |= lungs
        same = VersionRow.inbox_id == row.inbox_id if row.inbox_id else VersionRow.upload_id == row.upload_id
        if not session.scalar(select(exists().where(same, ~VersionRow.upload_removed))):
            keys.append(study_key(row.inbox_id) if row.inbox_id else study_key(row.upload_id, UPLOAD))
            session.execute(delete(Arrival).filter_by(inbox_id=row.inbox_id))
        keys += [study_key(row.id, row.imagery_name, name) for name in (SCAN_FILE, *[REGION_FILE] * lungs)]
        if lungs or not was_removed:
            audit(session, actor, "purge", row.id, "all images" if lungs else "the upload")
    for key in keys:
        runtime.store.delete(key)
    return lungs or not was_removed


def _leftovers(runtime: Runtime) -> list[str]:
    """The keys of files that a process stored just before it died, and never recorded."""
    keys = []
    for owner, files in itertools.groupby(runtime.store.keys(), lambda file: file[0].split("/")[1:2]):
        old = {key.split("/")[2] for key, written in files if written < time.time() - DAY and key.count("/") > 1}
        if not old:
            continue
        owned = or_(VersionRow.id == owner[0], VersionRow.upload_id == owner[0], VersionRow.inbox_id == owner[0])
        with runtime.database.read() as session:
            row = session.get(VersionRow, owner[0])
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
    has_lungs = and_(VersionRow.drafted_at.is_not(None), ~VersionRow.lungs_removed)
    has_images = ~VersionRow.upload_removed if keep_lungs else or_(~VersionRow.upload_removed, has_lungs)
    with runtime.database.read() as session:
        is_old = func.coalesce(VersionRow.signed_at, VersionRow.created_at) <= now(session) - days * DAY
        ids = session.scalars(select(VersionRow.id).where(is_old, has_images, VersionRow.rank >= DONE)).all()
    count = sum(_purge_study(runtime, actor, study_id, keep_lungs) for study_id in ids)
    return count
