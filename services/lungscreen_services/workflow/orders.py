"""Studies that are named and not sent: by a batch, by a message, or as another study's prior."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.records import Exam, Patient, Record, Version
from lungscreen.tables.rows import normalise
from lungscreen_services.platform.config.site import Site
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.platform.queue.stages import FETCH
from lungscreen_services.workflow.studies import add_study, enqueue, identify

MAX_PRIORS_TRIED = 6
# Wildcards and lists would match other patients' studies.
Accession = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^*?\\\x00-\x1f]{1,64}$")]


class Order(Record):
    """One of `accession`, `study_uid` and `path`. The archive or folder may be left out when there is only one."""

    accession: Accession | None = None
    study_uid: str | None = Field(None, pattern=r"^[0-9][0-9.]{0,63}$")
    archive: str | None = Field(None, max_length=40)
    path: str | None = Field(None, pattern=r"^[^\x00]{1,1000}$")
    folder: str | None = Field(None, max_length=40)

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(map(bool, (self.accession, self.study_uid, self.path))) != 1:
            raise ValueError("give one of accession, study_uid and path")
        if self.archive if self.path else self.folder:
            raise ValueError("a path lies in a folder, and an accession or study_uid in an archive")
        return self

    def at(self, site: Site) -> Self:
        """With its source named."""
        kind, known = ("folder", list(site.folders)) if self.path else ("archive", list(site.archives))
        given = getattr(self, kind)
        alike = (
            [given] if given in known else [name for name in known if not given or normalise(name) == normalise(given)]
        )
        if len(alike) != 1:
            raise InputError(f"name a configured {kind}: {', '.join(known) or 'the site has none'}")
        if self.path and (self.path.startswith("/") or ".." in self.path.split("/")):
            raise InputError("a path must lie inside its folder: relative, and without `..`")
        return self.changed(**{kind: alike[0]})


class PriorSearch(Record):
    patient: Patient
    before: date


def add_order(session: Session, order: Order, version: Version, **fields: object) -> StudyRow:
    label = order.accession or order.study_uid or order.path
    row = add_study(session, version, FETCH, request=order.model_dump_json(), label=label, **fields)
    identify(row, None, Patient(), Exam(accession_number=order.accession))
    return row


def _searches(session: Session, patient_id: str | None, study_uid: str | None) -> list[StudyRow]:
    return list(session.scalars(select(StudyRow).filter_by(patient_id=patient_id, prior_for=study_uid)))


def _add_search(session: Session, like: StudyRow, search: PriorSearch, study_uid: str | None) -> None:
    fields = {"request": search.model_dump_json(), "prior_for": study_uid, "priority": like.priority}
    # With its study's place in the queue, and not behind the rest of a batch.
    row = add_study(session, like.lung_rads_version, FETCH, reference=True, created_at=like.created_at, **fields)
    identify(row, None, search.patient, Exam())


def seek_prior(session: Session, site: Site, row: StudyRow, patient: Patient) -> bool:
    """Have the archives searched for this study's prior, and say whether that is under way."""
    if row.reference or not (site.prior_archives and patient.id and row.exam_date):
        return False
    searches = _searches(session, patient.id, row.study_uid)
    if not any(search.stage for search in searches):
        if failed := next((search for search in searches if search.status == "failed"), None):
            enqueue(failed, FETCH)
        else:
            _add_search(session, row, PriorSearch(patient=patient, before=row.exam_date), row.study_uid)
    return True


def after_search(session: Session, search: StudyRow, is_usable: bool) -> None:
    """Try the next older CT if this one shows no whole lungs; otherwise the study need wait no longer."""
    if search.study_uid and search.status != "failed" and not is_usable:
        searches = _searches(session, search.patient_id, search.prior_for)
        if len(searches) < MAX_PRIORS_TRIED and not any(other.stage for other in searches):
            _add_search(session, search, PriorSearch.model_validate_json(str(search.request)), search.prior_for)
            return
    waiting = select(StudyRow).filter_by(study_uid=search.prior_for, stage="preprocessing", lease=None)
    for row in session.scalars(waiting):
        row.available_at = 0.0
