"""What a sender asks for a study, and moving it along: trying again, hurrying, dismissing."""

from dataclasses import dataclass

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.guidelines.policy import Policy
from lungscreen.pipeline.stage_names import Stage
from lungscreen.records import GuidelineName, Version
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import FactRow
from lungscreen_services.platform.database.study_schema import JobRow, Priority, VersionRow, VersionState
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.workflow.errors import ConflictError, ForbiddenError
from lungscreen_services.workflow.events import Actor, record_event
from lungscreen_services.workflow.locks import locked, send_after_commit
from lungscreen_services.workflow.outbox import withdraw_drafts
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.studies import find_study, hurry, set_state, start_job
from lungscreen_services.workflow.versions import drafted_alternatives, supersede


@dataclass(frozen=True)
class Wishes:
    """What a sender may choose. None leaves it to the batch, or to the site's settings."""

    lung_rads: Version | None = None
    guideline: GuidelineName | None = None
    urgent: bool = False

    def policy(self, runtime: Runtime) -> Policy:
        return runtime.settings.policy(self.lung_rads, self.guideline)

    def priority(self, otherwise: int = Priority.ROUTINE) -> int:
        return Priority.URGENT if self.urgent else otherwise


def try_again(session: Session, version: VersionRow) -> JobRow:
    """From the first stage whose work is not certain to be there."""
    if version.upload_removed and not version.drafted_at:
        raise InputError("the retention period has removed this study's images: send it again")
    if not version.drafted_at:
        version.fingerprint = None
    has_plan = version.drafted_at or (version.study_uid and not version.inbox_id)
    return start_job(
        session, version, Stage.PREPROCESSING if has_plan else FETCH if version.retrieval else Stage.INGEST
    )


def retry_study(runtime: Runtime, actor: Actor, study_id: str) -> None:
    with locked(runtime, studies=[study_id]) as session:
        version = find_study(session, study_id)
        if version.state not in (VersionState.FAILED, VersionState.CANCELLED) or version.superseded_by:
            standing = "superseded" if version.superseded_by else version.state
            raise ConflictError(f"only a failed study can be tried again, and this one is {standing}")
        try_again(session, version)
        record_event(session, version, actor, "retry")


def hurry_study(runtime: Runtime, actor: Actor, study_id: str) -> None:
    with locked(runtime, studies=[study_id]) as session:
        version = find_study(session, study_id)
        hurry(session, version, Priority.URGENT)
        if (job := version.job) and job.held:
            job.held = False
            send_after_commit(session, job)
        record_event(session, version, actor, "urgent")


def _set_aside(runtime: Runtime, session: Session, version: VersionRow, heir: VersionRow) -> None:
    supersede(version, heir)
    if heir.state != VersionState.SIGNED:  # even if it came only as a prior, it is now the one to be read
        heir.reference = heir.dismissed = False
        set_state(heir, heir.state, heir.reason)
    if heir.exam_id != version.exam_id:  # what was entered on it is about someone else
        session.execute(delete(FactRow).filter_by(exam_id=version.exam_id))
    for destination in runtime.site.all_destinations:
        withdraw_drafts(session, version, destination)
    reconcile_study(session, heir)


def dismiss_study(runtime: Runtime, actor: Actor, study_id: str, may_read: bool) -> None:
    """A draft can go only in favour of another of its study UID, so that no exam goes unread."""
    with runtime.database.read() as session:
        seen = [other.id for other in drafted_alternatives(session, find_study(session, study_id))]
    # With the others' patients, or two drafts could each be dismissed for the other.
    with locked(runtime, studies=[study_id, *seen]) as session:
        version = find_study(session, study_id)
        others = [other for other in drafted_alternatives(session, version) if other.id in seen]
        is_spare = version.state == VersionState.DRAFT and not (version.signed_at or version.superseded_by)
        if version.state in (VersionState.REFUSED, VersionState.FAILED, VersionState.CANCELLED):
            version.dismissed = True
            set_state(version, version.state, version.reason)
        elif is_spare and others:
            if not may_read:
                raise ForbiddenError("this needs the role reader")
            _set_aside(runtime, session, version, others[0])
        else:
            raise ConflictError(f"only a refused or failed study can be dismissed, and this one is {version.state}")
        record_event(session, version, actor, "dismiss")
        reconcile_study(session, version)
