"""Entering facts without a draft: on the patient's page, or many at once."""

from collections.abc import Mapping, Sequence
from datetime import date

from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.records import Patient, Record
from lungscreen.tables.patients import FACTS
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import FactSource
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.events import Actor
from lungscreen_services.workflow.facts import new_entry
from lungscreen_services.workflow.identity import fitting
from lungscreen_services.workflow.locks import locked, patient_lock
from lungscreen_services.workflow.patients import find_patient, with_hospital_id
from lungscreen_services.workflow.reconciling import reconcile

PATIENTS_A_COMMIT = 200
MAX_ID_LENGTH = 256


class UnusedFacts(Record):
    patient_id: str
    reason: str


class ImportSummary(Record):
    patients: int
    unknown_ids: list[str] = []  # their facts are kept for when a study comes
    not_used: list[UnusedFacts] = []
    unread_columns: list[str] = []


def enter_facts(runtime: Runtime, actor: Actor, patient_ref: str, facts: Mapping[str, object]) -> None:
    with locked(runtime, patients=[patient_ref]) as session:
        file = find_patient(session, patient_ref)
        if facts:
            session.add(new_entry(actor.username, FactSource.FORM, facts, patient_id=file.id, stated_on=date.today()))
        audit(session, actor.username, "facts", patient_ref=file.id)
        reconcile(session, file.members[file.id])


def _import(session: Session, actor: Actor, patient: Patient, summary: ImportSummary) -> None:
    hospital_id = str(patient.id)
    known = with_hospital_id(session, hospital_id)
    owners = fitting(session, patient)
    if len(owners) > 1:
        reason = "several people have this ID: give the birth date, or enter the facts on the patient's page"
        summary.not_used.append(UnusedFacts(patient_id=hospital_id, reason=reason))
        return
    if not known:
        summary.unknown_ids.append(hospital_id)
    elif not owners:
        reason = "the patient with this ID has another name, birth date or sex"
        summary.not_used.append(UnusedFacts(patient_id=hospital_id, reason=reason))
    facts = patient.model_dump(include={*FACTS, "name", "issuer"}, exclude_none=True)
    owner = {"hospital_id": hospital_id, "patient_id": owners[0].id if owners else None}
    session.add(new_entry(actor.username, FactSource.IMPORT, facts, **owner))
    reconcile(session, *(owners or known[:1]))


def import_facts(runtime: Runtime, actor: Actor, patients: Sequence[Patient]) -> ImportSummary:
    if bad := [str(n) for n, patient in enumerate(patients, 1) if not 0 < len(patient.id or "") <= MAX_ID_LENGTH]:
        raise InputError(
            f"every patient needs an id, of at most {MAX_ID_LENGTH} characters: see {', '.join(bad[:100])}"
        )
    with runtime.database.write() as session:
        audit(session, actor.username, "facts", detail=f"{len(patients)} patients")
    summary = ImportSummary(patients=0)
    for start in range(0, len(patients), PATIENTS_A_COMMIT):
        some = patients[start : start + PATIENTS_A_COMMIT]
        with locked(runtime, names=[patient_lock(patient.id) for patient in some]) as session:
            for patient in some:
                _import(session, actor, patient, summary)
    return summary.changed(patients=len(patients) - len(summary.not_used))
