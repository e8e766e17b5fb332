"""Finds, outlines and measures nodules, and matches them with the prior's."""

from contextlib import suppress

from sqlalchemy.orm import Session

from lungscreen.anatomy.chest import Chest, load_chest
from lungscreen.errors import RefusedError
from lungscreen.follow_up.comparing import PriorExam, compare, with_prior_awaited
from lungscreen.follow_up.identity import with_facts
from lungscreen.imaging.studies import Study
from lungscreen.nodules.imagery import Imagery, Region, save_region, save_scan, save_views
from lungscreen.nodules.site_detectors import load_detector
from lungscreen.pipeline.preprocessing import preprocess
from lungscreen.records import Patient, Result
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.jobs import Commit, Job, awaits_images, pass_on, under_lease
from lungscreen_services.workflow.priors import Chain
from lungscreen_services.workflow.versions import fingerprint, fold_into, original_of, other_versions


def _load(runtime: Runtime, row: StudyRow) -> tuple[Study, Chest, str]:
    files = runtime.files(row)
    with files.upload() as upload:
        chest = load_chest(study := files.plan(upload), runtime.backend)
    return study, chest, fingerprint(row, study, chest, (file.read_bytes() for file in files.given_files()))


def _original(runtime: Runtime, job: Job, mark: str) -> StudyRow | None:
    with runtime.database.read() as session:
        unmarked = [row for row in other_versions(session, job.row) if row.drafted_at and not row.fingerprint]
    for row in unmarked:  # stored by a version that took no fingerprints
        with suppress(RefusedError):
            own_mark = _load(runtime, row)[2]
            with runtime.database.write() as session:
                session.get_one(StudyRow, row.id).fingerprint = own_mark
    with runtime.database.read() as session:
        return original_of(session, job.row, mark)


def _as_copy(runtime: Runtime, original: StudyRow, chest: Chest, mark: str) -> Commit:
    if restores := original.lungs_removed:
        with runtime.store.writing(runtime.files(original).imagery_key) as folder:
            save_region(Region.of(chest), folder)

    def commit(session: Session, row: StudyRow) -> None:
        if still := original_of(session, row, mark):
            still.lungs_removed &= not (restores and still.id == original.id)
            fold_into(session, row, still)
        else:
            row.lease, row.available_at, row.attempts = None, 0.0, 0

    return commit


def _compared(runtime: Runtime, job: Job, result: Result, imagery: Imagery, name: str) -> Commit:
    """Stores what is new in the imagery of that name."""
    stored = set(imagery.views) if job.stored else set()
    with runtime.database.read() as session:
        chain = Chain(session, result.patient.id)
        choice = chain.prior_of(job.id, result)
    prior = None
    if choice.row and choice.result:
        prior = PriorExam(choice.result, runtime.files(choice.row).imagery(choice.result).region)
    result = with_facts(result, Patient.model_validate_json(chain.facts) if chain.facts else None)
    result, imagery = compare(result, imagery, prior, runtime.backend, choice.not_compared)
    with runtime.store.writing(study_key(job.id, name)) as folder:
        save_views(((number, view) for number, view in imagery.views.items() if number not in stored), folder)
        if not job.stored:
            save_region(imagery.region, folder)

    def commit(session: Session, row: StudyRow) -> None:
        row.prior_id, row.compared_with, row.imagery_name = choice.row.id if choice.row else None, choice.stamp, name
        pass_on(with_prior_awaited(result, choice.awaited))(session, row)

    return commit


def _first_pass(runtime: Runtime, job: Job) -> Commit:
    study, chest, mark = _load(runtime, job.row)
    if original := _original(runtime, job, mark):
        return _as_copy(runtime, original, chest, mark)

    def wait_for_the_rest(session: Session, row: StudyRow) -> None:
        awaits_images(session, row, chest.lungs.unseen[0], runtime.settings.incomplete_seconds)

    if chest.lungs.unseen and not ((row := under_lease(runtime.database, job, wait_for_the_rest)) and row.lease):
        return lambda session, row: None
    given = runtime.files(job.row).given()
    detector = load_detector(runtime.settings.detector)
    result, imagery = preprocess(study, runtime.backend, given, runtime.settings.min_score, chest, detector)
    with runtime.store.writing(study_key(job.id, f"imagery-{job.lease}")) as folder:
        save_scan(chest.volume, folder)
    onwards = _compared(runtime, job, result, imagery, f"imagery-{job.lease}")

    def commit(session: Session, row: StudyRow) -> None:
        if twin := original_of(session, row, mark):  # another worker had a copy at the same time
            fold_into(session, row, twin)
        else:
            row.fingerprint, row.held = mark, False
            onwards(session, row)

    return commit


def handle(runtime: Runtime, job: Job) -> Commit:
    if not job.stored:
        return _first_pass(runtime, job)
    # A study that has a result is here for a redraft: its nodules and a reader's edits stand.
    return _compared(runtime, job, job.result, runtime.files(job.row).imagery(job.result), job.row.imagery_name)
