"""Studies that are named and not sent: by a batch, by a message, or as another study's prior."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Exam, Patient, Record
from lungscreen.tables.rows import normalise
from lungscreen_services.platform.config.site import Site
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import Priority, RetrievalRow, VersionRow, VersionState
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.steering import Wishes
from lungscreen_services.workflow.studies import add_studies, add_study, describe, new_study, start_job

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
        kind = "folder" if self.path else "archive"
        known = list(site.folders if self.path else site.archives)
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


def add_orders(session: Session, orders: Iterable[Order], policy: Policy, **fields: object) -> list[VersionRow]:
    versions = []
    for order in orders:
        retrieval = RetrievalRow(request=order.model_dump_json())
        label = order.accession or order.study_uid or order.path
        versions.append(new_study(session, policy, FETCH, retrieval=retrieval, label=label, **fields))
        describe(versions[-1], None, Patient(), Exam(accession_number=order.accession))
    add_studies(session, versions)
    return versions


def add_request(runtime: Runtime, actor: str, order: Order, wishes: Wishes, request_id: str | None) -> None:
    """The same order under the same id is taken once."""
    order = order.at(runtime.site)
    earlier = select(VersionRow.id).filter_by(request_id=request_id).join(RetrievalRow)
    with locked(runtime, names=[f"request {request_id}"]) as session:
        if not (request_id and session.scalar(earlier.filter_by(request=order.model_dump_json()))):
            policy = wishes.policy(runtime)
            [version] = add_orders(session, [order], policy, priority=wishes.priority(), request_id=request_id)
            audit(session, actor, "submit", version.id)


def _searches(session: Session, hospital_id: str | None, study_uid: str | None) -> list[VersionRow]:
    same_patient = select(VersionRow).filter_by(hospital_id=hospital_id)
    return list(
        session.scalars(same_patient.join(RetrievalRow).filter_by(prior_for=study_uid).order_by(VersionRow.arrival))
    )


def _add_search(session: Session, like: VersionRow, search: PriorSearch, study_uid: str | None) -> None:
    retrieval = RetrievalRow(request=search.model_dump_json(), prior_for=study_uid)
    policy = Policy(like.lung_rads_version, guideline=like.guideline)
    priority = min(like.priority, Priority.ROUTINE)  # its study is waiting, so it does not go behind a batch
    version = add_study(session, policy, FETCH, reference=True, retrieval=retrieval, priority=priority)
    describe(version, None, search.patient, Exam())


def seek_prior(session: Session, site: Site, version: VersionRow, patient: Patient) -> None:
    """Have the archives searched for this study's prior."""
    if version.reference or not (site.prior_archives and patient.id and version.exam_date):
        return
    searches = _searches(session, patient.id, version.study_uid)
    if any(search.job for search in searches):
        return
    if failed := next((search for search in searches if search.state == VersionState.FAILED), None):
        start_job(session, failed, FETCH)
    else:
        _add_search(session, version, PriorSearch(patient=patient, before=version.exam_date), version.study_uid)


def after_search(session: Session, version: VersionRow) -> None:
    """If this was fetched as a prior, and has turned out to show no whole lungs, try the next older CT."""
    retrieval = version.retrieval
    if retrieval and retrieval.prior_for and version.study_uid and version.state != VersionState.FAILED:
        searches = _searches(session, version.hospital_id, retrieval.prior_for)
        if len(searches) < MAX_PRIORS_TRIED and searches[-1:] == [version] and not any(each.job for each in searches):
            _add_search(session, version, PriorSearch.model_validate_json(retrieval.request), retrieval.prior_for)
