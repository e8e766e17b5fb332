"""A patient's record: exams, nodules through the years, facts, outcomes and contacts."""

import io
from typing import Annotated, Any, cast

from anyio import to_thread
from fastapi import APIRouter, Body, Path, Request
from pydantic import Field, create_model

from lungscreen.records import Patient, Record
from lungscreen.tables.patients import FACTS, parse_patients
from lungscreen_services.gateway.auth.access import Caller, Clinician, Service, Viewer
from lungscreen_services.gateway.patient_views import PatientRecord, PatientSummary, patient_record, patient_summary
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.patient_schema import ContactRow, OutcomeRow, PatientRow
from lungscreen_services.workflow import outcomes
from lungscreen_services.workflow.fact_entries import ImportSummary, enter_facts, import_facts
from lungscreen_services.workflow.patients import find_patient
from lungscreen_services.workflow.search import best_patients

router = APIRouter(prefix="/v1", tags=["patients"])
EntryId = Annotated[int, Path(ge=1, lt=2**31)]
_FACT_FIELDS: dict[str, Any] = {
    name: (field.annotation, field) for name, field in Patient.model_fields.items() if name in FACTS
}
NewFacts = create_model(
    "NewFacts", __base__=Record, __doc__="Fields that are left out stay; null makes a fact unknown.", **_FACT_FIELDS
)


class PatientQuery(Record):
    """Sent as a body, because a search holds patient facts and URLs get logged."""

    search: str = Field(min_length=1, max_length=200)
    limit: int = Field(20, ge=1, le=500)


def record_of(runtime: Runtime, caller: Caller, patient_ref: str) -> PatientRecord:
    with runtime.database.read() as session:
        record = patient_record(find_patient(session, patient_ref))
    viewed(runtime, caller, None, "patient", record.ref)
    return record


@router.post("/patients")
def add_patients(patients: Annotated[list[Patient], Body()], caller: Clinician, runtime: Service) -> ImportSummary:
    """Facts by patient ID, for unsigned drafts and later studies. Each replaces any earlier entry of that fact."""
    return import_facts(runtime, caller, patients)


@router.post("/patients/table", openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}})
async def add_patients_table(request: Request, caller: Clinician, runtime: Service) -> ImportSummary:
    """The same from a CSV or xlsx file as the body. With any bad row nothing is stored, and each has its line."""
    table = await to_thread.run_sync(parse_patients, io.BytesIO(await request.body()), "the table")
    summary = await to_thread.run_sync(import_facts, runtime, caller, list(table.values()))
    return summary.changed(unread_columns=list(table.unread_columns))


@router.post("/patients/search")
def search_patients(query: PatientQuery, caller: Viewer, runtime: Service) -> list[PatientSummary]:
    viewed(runtime, caller, None, "patient search")
    with runtime.database.read() as session:
        ids = session.scalars(best_patients(query.search, query.limit)).all()
        return [patient_summary(session.get_one(PatientRow, root_id)) for root_id in ids]


@router.get("/patients/{patient_ref}")
def get_patient(patient_ref: str, caller: Viewer, runtime: Service) -> PatientRecord:
    """By our own id, which a study gives as `patient_ref`."""
    return record_of(runtime, caller, patient_ref)


@router.post("/patients/{patient_ref}/facts")
def add_facts(patient_ref: str, facts: NewFacts, caller: Clinician, runtime: Service) -> PatientRecord:
    """They reach unsigned drafts and the registry. A signed report stays as it is."""
    enter_facts(runtime, caller, patient_ref, cast(Record, facts).model_dump(exclude_unset=True))
    return record_of(runtime, caller, patient_ref)


@router.post("/patients/{patient_ref}/outcomes")
def add_outcome(patient_ref: str, new: outcomes.NewOutcome, caller: Clinician, runtime: Service) -> PatientRecord:
    outcomes.add_outcome(runtime, caller, patient_ref, new)
    return record_of(runtime, caller, patient_ref)


@router.delete("/patients/{patient_ref}/outcomes/{entry_id}")
def withdraw_outcome(patient_ref: str, entry_id: EntryId, caller: Clinician, runtime: Service) -> PatientRecord:
    outcomes.withdraw(runtime, caller, patient_ref, OutcomeRow, entry_id)
    return record_of(runtime, caller, patient_ref)


@router.post("/patients/{patient_ref}/contacts")
def add_contact(patient_ref: str, new: outcomes.NewContact, caller: Clinician, runtime: Service) -> PatientRecord:
    """A letter that was sent, a call, a visit or a message."""
    outcomes.add_contact(runtime, caller, patient_ref, new)
    return record_of(runtime, caller, patient_ref)


@router.delete("/patients/{patient_ref}/contacts/{entry_id}")
def withdraw_contact(patient_ref: str, entry_id: EntryId, caller: Clinician, runtime: Service) -> PatientRecord:
    outcomes.withdraw(runtime, caller, patient_ref, ContactRow, entry_id)
    return record_of(runtime, caller, patient_ref)
