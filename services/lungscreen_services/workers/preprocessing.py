"""Finds, outlines and measures nodules, and matches them with the patient's past."""

from sqlalchemy.orm import Session

from lungscreen.anatomy.chest import Chest, load_chest
from lungscreen.follow_up.comparing import compare, with_prior_awaited
from lungscreen.imaging.studies import Study
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.nodules.site_detectors import load_detector
from lungscreen.pipeline.preprocessing import preprocess
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import JobKind, JobRow, VersionRow
from lungscreen_services.workflow.drafts import Draft
from lungscreen_services.workflow.facts import patient_at, patient_notes, with_patient
from lungscreen_services.workflow.identity import attach
from lungscreen_services.workflow.inbox import awaits_images
from lungscreen_services.workflow.jobs import Claim, Commit, pass_on, under_lease
from lungscreen_services.workflow.patients import file_of
from lungscreen_services.workflow.priors import PastImages, past_of
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.studies import describe, end_job, find_study, move_job
from lungscreen_services.workflow.study_files import StudyFiles
from lungscreen_services.workflow.versions import fingerprint, fold_into, original_of

NOTHING = Commit(lambda session, version, job: None)


def _load(runtime: Runtime, version: VersionRow) -> tuple[Study, Chest, str]:
    files = StudyFiles(runtime, version)
    with files.upload() as upload:
        chest = load_chest(study := files.plan(upload), runtime.backend)
    return study, chest, fingerprint(version, study, chest, (file.read_bytes() for file in files.given_files()))


def _as_copy(runtime: Runtime, original: VersionRow, chest: Chest, mark: str) -> Commit:
    restores = original.lungs_removed
    if original.upload_removed:
        StudyFiles(runtime, original).save_images(chest, Region.of(chest) if restores else None)

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        if still := original_of(session, version, mark):
            still.lungs_removed &= not (restores and still.id == original.id)
            fold_into(session, version, still)
        else:
            move_job(session, job, job.stage)

    return Commit(write)


def compared(runtime: Runtime, study_id: str, draft: Draft, imagery: Imagery, files: StudyFiles) -> Draft:
    """With the patient's past and facts as they are now. Stores the views that are new."""
    with runtime.database.read() as session:
        version = find_study(session, study_id)
        file = file_of(session, version)
        past = past_of(file, version)
        images = PastImages(runtime, file, past)
        patient = patient_at(version, file.facts)
        notes = patient_notes(file, version, patient)
    result, imagery = compare(draft.result, imagery, images.prior(), runtime.backend, past.not_compared, images.others)
    draft = draft.changed(
        result=with_prior_awaited(result, past.awaited),
        views=files.save_views(imagery.views),
        prior_id=past.prior.version.id if past.prior else None,
        compared_with=past.stamp,
    )
    return with_patient(draft, patient, notes)


def _may_go_on(runtime: Runtime, claim: Claim, study: Study, chest: Chest) -> bool:
    """Not if it was pushed, its lungs are cut off, and more images may come."""

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        describe(version, study.uid, study.patient, study.exam)
        attach(session, version)
        if chest.lungs.unseen:
            awaits_images(session, version, chest.lungs.unseen[0], runtime.settings.incomplete_seconds)

    # A study that was ingested before an upgrade has no exam yet.
    if claim.version.exam_id and not chest.lungs.unseen:
        return True
    version = under_lease(runtime, claim, Commit(write))
    return bool(version and version.job and version.job.lease)


def _first_pass(runtime: Runtime, claim: Claim) -> Commit:
    study, chest, mark = _load(runtime, claim.version)
    with runtime.database.read() as session:
        original = original_of(session, claim.version, mark)
    if original:
        return _as_copy(runtime, original, chest, mark)
    if not _may_go_on(runtime, claim, study, chest):
        return NOTHING
    imagery_name = f"imagery-{claim.lease}"
    files = StudyFiles(runtime, claim.version, imagery_name)
    detector = load_detector(runtime.settings.detector)
    result, imagery = preprocess(study, runtime.backend, files.given(), runtime.settings.min_score, chest, detector)
    files.save_images(chest, imagery.region)
    draft = compared(runtime, claim.version.id, Draft(result=result), imagery, files)

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        if twin := original_of(session, version, mark):  # another worker had a copy at the same time
            fold_into(session, version, twin)
            return
        version.fingerprint = mark
        version.imagery_name = imagery_name
        job.held = False
        pass_on(session, job, draft)

    return Commit(write)


def _redraft(runtime: Runtime, claim: Claim) -> Commit:
    files = StudyFiles(runtime, claim.version)
    draft = compared(runtime, claim.version.id, claim.draft, files.imagery(claim.draft.result), files)
    return Commit(lambda session, version, job: pass_on(session, job, draft))


def _take_fingerprint(runtime: Runtime, claim: Claim) -> Commit:
    mark = _load(runtime, claim.version)[2]

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        version.fingerprint = mark
        end_job(job)
        reconcile_study(session, version)

    return Commit(write)


def handle(runtime: Runtime, claim: Claim) -> Commit:
    if claim.job.kind == JobKind.FINGERPRINT:
        return _take_fingerprint(runtime, claim)
    return _redraft(runtime, claim) if claim.version.drafted_at else _first_pass(runtime, claim)
