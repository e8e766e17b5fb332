"""A reader's edits, and taking them back. Each names the revision that it was made on, so no one overwrites another."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lungscreen.follow_up.comparing import PriorExam
from lungscreen.follow_up.nodule_numbers import numbers_given, renumbered_after_edit
from lungscreen.pipeline.stages import Options, score
from lungscreen.records import Record
from lungscreen.review.editing import apply_edit
from lungscreen.review.edits import Comment, Edit, History
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.patient_schema import FactRow, FactSource
from lungscreen_services.platform.database.study_schema import UndoRow, VersionRow, VersionState
from lungscreen_services.workflow.drafts import Draft, draft_of
from lungscreen_services.workflow.errors import ConflictError
from lungscreen_services.workflow.events import Actor, record_event
from lungscreen_services.workflow.facts import changed_facts, new_entry, patient_at
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import file_of
from lungscreen_services.workflow.priors import PastImages, past_of
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.studies import find_study, store_draft
from lungscreen_services.workflow.study_files import StudyFiles, need_images


class _Undone(Record):
    edits: list[str]


def options_for(runtime: Runtime, version: VersionRow) -> Options:
    policy = runtime.settings.policy(version.lung_rads_version, version.guideline)
    return Options(policy, radiomics_parameters=runtime.settings.radiomics_parameters)


def unchanged(
    session: Session, study_id: str, revision: int | None, state: VersionState = VersionState.DRAFT
) -> VersionRow:
    """The study, if it is as the reader last saw it."""
    version = find_study(session, study_id)
    if version.superseded_by:
        raise ConflictError("the exam has come again with other images: read that study instead")
    need_images(version)
    if version.state == VersionState.PROCESSING and version.drafted_at:
        raise ConflictError("the draft is being compared with the patient's record again: look at it in a moment")
    if version.state != state:
        hint = ": a change now needs an amendment" if version.state == VersionState.SIGNED else ""
        raise ConflictError(f"the study is {version.state}{hint}")
    if revision not in (None, version.revision):
        raise ConflictError("the study has changed since you loaded it: look at it again")
    return version


def undo_steps(session: Session, version: VersionRow) -> list[UndoRow]:
    """Oldest first."""
    return list(session.scalars(select(UndoRow).filter_by(study_id=version.id).order_by(UndoRow.id)))


def edit_draft(runtime: Runtime, actor: Actor, study_id: str, revision: int, edit: Edit) -> None:
    """Apply one edit, and run the scoring stages again. What it says of the patient goes into the patient's facts."""
    with runtime.database.read() as session:
        # A comment names the text that it replaces, so other changes since do not stand in its way.
        version = unchanged(session, study_id, None if isinstance(edit, Comment) else revision)
        before = draft_of(version)
        file = file_of(session, version)
        past = PastImages(runtime, file, past_of(file, version))
        entries = file.facts
        exam = version.exam
    assert exam is not None

    def prior() -> PriorExam:
        if found := past.prior():
            return found
        raise ConflictError("the prior of this draft is no longer on record")

    files = StudyFiles(runtime, version)
    options = options_for(runtime, version)
    runtime.backend.refresh()
    taken = {*before.result.numbers_taken, *numbers_given((other.result for other in past.others), before.result)}
    result = before.result.changed(numbers_taken=sorted(taken))
    result, imagery = apply_edit(result, files.imagery(result), edit, runtime.backend, prior, options.policy)
    result, imagery = renumbered_after_edit(before.result, result, imagery)
    entry = None
    named = edit.model_fields_set if isinstance(edit, History) else ()
    if facts := changed_facts(before.result.patient, result.patient, named):
        owner = {"patient_id": exam.patient_id, "exam_id": exam.id, "stated_on": version.exam_date}
        entry = new_entry(actor.username, FactSource.FORM, facts, **owner)
        result = result.changed(patient=patient_at(version, [*entries, entry]))
    after = before.changed(
        result=score(result, imagery, options, runtime.backend), views=files.save_views(imagery.views)
    )

    with locked(runtime, studies=[version.id]) as session:
        version = unchanged(session, study_id, version.revision)
        if entry and version.exam:
            entry.patient_id = version.exam.patient_id
            session.add(entry)
            session.flush()
        step = UndoRow(study_id=version.id, kind=edit.action, actor=actor.name, at=now(session))
        step.revision = version.revision + 1
        step.category_before = version.category
        step.fact_id = entry.id if entry else None
        step.draft = before.model_dump_json()
        session.add(step)
        version.edits = [*version.edits, edit.action]
        store_draft(version, after)
        record_event(session, version, actor, "edit", edit)
        reconcile_study(session, version)


def discard_steps(session: Session, steps: list[UndoRow]) -> None:
    """With the facts that they entered."""
    session.execute(delete(FactRow).where(FactRow.id.in_([step.fact_id for step in steps if step.fact_id])))
    session.execute(delete(UndoRow).where(UndoRow.id.in_([step.id for step in steps])))


def undo_edits(runtime: Runtime, actor: Actor, study_id: str, revision: int, count: int) -> None:
    """If the patient's record has changed since those edits, the restored draft is compared with it again."""
    with locked(runtime, studies=[study_id]) as session:
        version = unchanged(session, study_id, revision)
        steps = undo_steps(session, version)
        if count > len(steps):
            raise ConflictError(f"only {len(steps)} edits can be undone" if steps else "there is no edit to undo")
        steps = steps[-count:]
        store_draft(version, Draft.model_validate_json(steps[0].draft))
        version.edits = version.edits[:-count]
        record_event(session, version, actor, "undo", _Undone(edits=[step.kind for step in steps]))
        discard_steps(session, steps)
        reconcile_study(session, version)
