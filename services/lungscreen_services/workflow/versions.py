"""One exam may arrive many times: as a copy, which makes no report, or changed, which replaces the earlier one."""

import hashlib
from collections.abc import Iterable

import imagecodecs
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lungscreen.anatomy.chest import Chest
from lungscreen.imaging.studies import Study
from lungscreen.records import Amendment, Result
from lungscreen_services.platform.database.schema import Event, SignedReport, StudyRow
from lungscreen_services.workflow.studies import finish, set_status

SENT_AGAIN = "The study came again, changed, after it was signed."
EDITS_LEFT_BEHIND = "This draft replaces one that a reader had edited; those edits are not in it."


def fingerprint(row: StudyRow, study: Study, chest: Chest, given: Iterable[bytes]) -> str:
    """Of all that decides a draft. It takes voxels and not files, so another compression or order changes nothing."""
    exam, grid = study.exam, chest.volume.grid
    facts = study.uid, study.patient.model_dump_json(exclude_none=True), exam.date, exam.accession_number
    voxels = chest.technique.series_uid, grid, [imagecodecs.deflate_crc32(plane) for plane in chest.volume.hu]
    asked = row.lung_rads_version, [hashlib.sha256(file).digest() for file in given]
    return hashlib.sha256(repr((facts, voxels, asked)).encode()).hexdigest()


def other_versions(session: Session, row: StudyRow) -> list[StudyRow]:
    """Those that still stand, oldest first."""
    same_exam = select(StudyRow).filter_by(study_uid=row.study_uid, same_as=None, superseded_by=None)
    rows = (
        session.scalars(same_exam.where(StudyRow.id != row.id).order_by(StudyRow.created_at)) if row.study_uid else ()
    )
    return [other for other in rows if other.patient_id == row.patient_id]


def original_of(session: Session, row: StudyRow, mark: str) -> StudyRow | None:
    usable = (other for other in other_versions(session, row) if other.stage or other.drafted_at)
    return next((other for other in usable if other.fingerprint == mark), None)


def fold_into(session: Session, copy: StudyRow, original: StudyRow) -> None:
    """From now on the copy's id leads to the original."""
    copy.same_as = original.id
    finish(copy, "draft")
    session.execute(update(StudyRow).filter_by(same_as=copy.id).values(same_as=original.id))
    original.priority = min(original.priority, copy.priority)
    if original.reference and not copy.reference:
        original.reference = False
        set_status(original, original.status, original.reason)


def is_whole(row: StudyRow) -> bool:
    return bool(row.result) and not Result.model_validate_json(str(row.result)).unseen_lung


def supersede(old: StudyRow, new: StudyRow) -> None:
    old.superseded_by = new.id
    finish(old, old.status if old.stage is None else "draft", old.reason)


def signed_before(session: Session, row: StudyRow) -> SignedReport | None:
    """The last report of this exam that was signed on another version of it."""
    others = [other.id for other in other_versions(session, row) if other.signed_at]
    signed = select(SignedReport).where(SignedReport.study_id.in_(others)).order_by(SignedReport.number.desc())
    return session.scalar(signed.limit(1)) if others else None


def as_revision(session: Session, row: StudyRow, result: Result) -> Result:
    """A draft for an exam that has a signed report is its amendment."""
    others = [other.id for other in other_versions(session, row)]
    if others and session.scalar(select(Event.id).where(Event.study_id.in_(others), Event.kind == "edit").limit(1)):
        result = result.changed(notes=list(dict.fromkeys([*result.notes, EDITS_LEFT_BEHIND])))
    signed = signed_before(session, row)
    if signed and (result.amendment is None or result.amendment.number <= signed.number):
        reason = result.amendment.reason if result.amendment else SENT_AGAIN
        result = result.changed(amendment=Amendment(number=signed.number + 1, reason=reason))
    return result


def settle_versions(session: Session, row: StudyRow) -> None:
    """After a study ends or is signed. A signed report stands until another is signed, and whole lungs beat part."""
    ended = [other for other in other_versions(session, row) if other.drafted_at or other.stage is None]
    if row.status == "signed":
        for old in (other for other in ended if other.signed_at):
            row.outcome, row.outcome_date = row.outcome or old.outcome, row.outcome_date or old.outcome_date
            supersede(old, row)
        return
    unsigned = [each for each in (*ended, row) if not each.signed_at]
    if not ended or not unsigned or row.superseded_by:
        return
    best = max(unsigned, key=lambda each: (bool(each.drafted_at), not each.reference, is_whole(each), each.created_at))
    for old in unsigned:
        # A later upload that failed stays in view, as does a later one with less lung: someone sent it for a reason.
        if old is not best and (old.created_at < best.created_at or old.reference or is_whole(old)):
            supersede(old, best)
