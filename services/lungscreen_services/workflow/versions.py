"""One exam may arrive many times: as a copy, which makes no report, or changed, which replaces the earlier one."""

import hashlib
from collections.abc import Iterable

import imagecodecs
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lungscreen.anatomy.chest import Chest
from lungscreen.imaging.studies import Study
from lungscreen.records import Amendment, Result
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow, VersionState
from lungscreen_services.workflow.patients import STANDING
from lungscreen_services.workflow.studies import finish, hurry, set_state

SENT_AGAIN = "The study came again, changed, after it was signed."
EDITS_LEFT_BEHIND = "This draft replaces one that a reader had edited; those edits are not in it."
MAX_UNDER_OTHER_IDS = 10


def fingerprint(version: VersionRow, study: Study, chest: Chest, given: Iterable[bytes]) -> str:
    """Of all that decides a draft. It takes voxels and not files, so another compression or order changes nothing.

    Stored fingerprints are compared with it, so what it gives for a study must never change.
    """
    facts = study.uid, study.patient.model_dump_json(exclude_none=True), study.exam.date, study.exam.accession_number
    planes = [imagecodecs.deflate_crc32(plane) for plane in chest.volume.hu]
    voxels = chest.technique.series_uid, chest.volume.grid, planes
    standard = version.lung_rads_version + ("" if version.guideline == "lung-rads" else f" {version.guideline}")
    asked = standard, [hashlib.sha256(file).digest() for file in given]
    return hashlib.sha256(repr((facts, voxels, asked)).encode()).hexdigest()


def _all_other_versions(session: Session, version: VersionRow) -> list[VersionRow]:
    same_exam = select(VersionRow).filter_by(study_uid=version.study_uid, hospital_id=version.hospital_id, same_as=None)
    others = same_exam.where(VersionRow.id != version.id).order_by(VersionRow.arrival)
    return list(session.scalars(others)) if version.study_uid else []


def other_versions(session: Session, version: VersionRow) -> list[VersionRow]:
    """Those that still stand, oldest first."""
    return [other for other in _all_other_versions(session, version) if not other.superseded_by]


def drafted_alternatives(session: Session, version: VersionRow) -> list[VersionRow]:
    """The standing drafts and reports of its study UID: under its patient ID, and then under any other."""
    same_uid = select(VersionRow).where(VersionRow.study_uid == version.study_uid, VersionRow.drafted_at.is_not(None))
    elsewhere = same_uid.where(VersionRow.hospital_id.is_distinct_from(version.hospital_id), *STANDING)
    own = [other for other in other_versions(session, version) if other.drafted_at]
    return [*own, *session.scalars(elsewhere.limit(MAX_UNDER_OTHER_IDS))]


def original_of(session: Session, version: VersionRow, mark: str) -> VersionRow | None:
    """Any earlier version counts, even one that has been replaced since."""
    alike = (other for other in _all_other_versions(session, version) if other.fingerprint == mark)
    return next((other for other in alike if other.job or other.drafted_at), None)


def fold_into(session: Session, copy: VersionRow, original: VersionRow) -> None:
    """From now on the copy's id leads to the original."""
    copy.same_as = original.id
    finish(copy, VersionState.DRAFT)
    session.execute(update(VersionRow).filter_by(same_as=copy.id).values(same_as=original.id))
    hurry(session, original, copy.priority)
    if original.reference and not copy.reference:
        original.reference = False
        set_state(original, original.state, original.reason)


def supersede(old: VersionRow, new: VersionRow) -> None:
    old.superseded_by = new.id
    finish(old, VersionState.DRAFT if old.job else old.state, old.reason)


def standing_report(session: Session, version: VersionRow) -> ReportRow | None:
    """The last one that was signed on any version of its exam."""
    return session.scalar(select(ReportRow).filter_by(exam_id=version.exam_id, stands=True))


def as_revision(session: Session, version: VersionRow, result: Result) -> Result:
    """A draft for an exam that has a signed report is its amendment."""
    if not version.drafted_at and any(other.edits for other in other_versions(session, version)):
        result = result.changed(notes=list(dict.fromkeys([*result.notes, EDITS_LEFT_BEHIND])))
    signed = standing_report(session, version)
    if signed and (result.amendment is None or result.amendment.number <= signed.number):
        reason = result.amendment.reason if result.amendment else SENT_AGAIN
        result = result.changed(amendment=Amendment(number=signed.number + 1, reason=reason))
    return result


def _merit(version: VersionRow) -> tuple[bool, bool, bool, int]:
    return bool(version.drafted_at), not version.reference, version.shows_whole_lungs, version.arrival


def settle_versions(session: Session, version: VersionRow) -> None:
    """After a study ends or is signed. A signed report stands until another is signed, and whole lungs beat part."""
    ended = [other for other in other_versions(session, version) if other.drafted_at or not other.job]
    if version.state == VersionState.SIGNED:
        for old in (other for other in ended if other.signed_at):
            supersede(old, version)
        return
    unsigned = [each for each in (*ended, version) if not each.signed_at]
    if not ended or not unsigned or version.superseded_by:
        return
    best = max(unsigned, key=_merit)
    for old in unsigned:
        # A later upload that failed stays in view, as does a later one with less lung: someone sent it for a reason.
        if old is not best and (old.arrival < best.arrival or old.reference or old.shows_whole_lungs):
            supersede(old, best)
