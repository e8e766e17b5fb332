"""Clinical facts, and deciding who is who."""

import io
from datetime import date
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Body, HTTPException, Request
from pydantic import Field

from lungscreen.follow_up.identity import disagreements
from lungscreen.records import Patient, Record
from lungscreen.tables.patients import parse_patients
from lungscreen_services.gateway.auth.access import Administrator, Caller, Clinician, Service
from lungscreen_services.gateway.routes.trail import record, viewed
from lungscreen_services.gateway.views import StudyState, find_study, record_event, result_of, state_of
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import IdentityDecision, PatientFacts
from lungscreen_services.workflow.erasure import erase_patient
from lungscreen_services.workflow.priors import Chain

PATIENTS_A_COMMIT = 200
MAX_ID_LENGTH = 256
router = APIRouter(prefix="/v1", tags=["patients"])


class Stored(Record):
    patients: int


class Namesake(Record):
    id: str
    patient: Patient
    exam_date: date | None
    differs_in: list[str]
    same_patient: bool | None


class Decision(Record):
    other_id: str
    same_patient: bool


class Erasure(Record):
    patient_id: str = Field(min_length=1)
    only: list[str] = Field([], max_length=1000)  # the studies, where several people share the ID


class Erased(Record):
    studies: int


def _store(runtime: Runtime, caller: Caller, patients: list[Patient]) -> Stored:
    if not all(0 < len(patient.id or "") <= MAX_ID_LENGTH for patient in patients):
        raise HTTPException(422, f"every patient needs an id, of at most {MAX_ID_LENGTH} characters")
    record(runtime, caller.username, "facts", detail=f"{len(patients)} patients")
    for start in range(0, len(patients), PATIENTS_A_COMMIT):
        with runtime.database.write() as session:
            for patient in patients[start : start + PATIENTS_A_COMMIT]:
                known = session.get(PatientFacts, patient.id)
                facts = (
                    Patient.model_validate_json(known.facts).changed(**patient.model_dump(exclude_none=True))
                    if known
                    else patient
                )
                session.merge(PatientFacts(patient_id=patient.id, facts=facts.model_dump_json()))
                Chain(session, patient.id).reconcile()
    return Stored(patients=len(patients))


@router.post("/patients")
def add_patients(patients: Annotated[list[Patient], Body()], caller: Clinician, runtime: Service) -> Stored:
    """Facts by patient ID, for unsigned drafts and later studies. They fill in what a study does not know."""
    return _store(runtime, caller, patients)


@router.post("/patients/table", openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}})
async def add_patients_table(request: Request, caller: Clinician, runtime: Service) -> Stored:
    """The same from a CSV or xlsx file as the body."""
    patients = await to_thread.run_sync(parse_patients, io.BytesIO(await request.body()), "the table")
    return await to_thread.run_sync(_store, runtime, caller, list(patients.values()))


@router.get("/studies/{study_id}/namesakes")
def namesakes(study_id: str, caller: Clinician, runtime: Service) -> list[Namesake]:
    """Other studies with this patient ID whose birth date, sex or issuer differs."""
    with runtime.database.read() as session:
        asked = find_study(session, study_id)
        patient, study_id = result_of(asked).patient, asked.id
        viewed(runtime, caller, study_id)
        chain = Chain(session, patient.id)
        return [
            Namesake(
                id=row.id,
                patient=other.patient,
                exam_date=other.exam.date,
                differs_in=facts,
                same_patient=chain.decisions.get((study_id, row.id)),
            )
            for row, other in zip(chain.rows, chain.results, strict=True)
            if row.id != study_id and (facts := disagreements(patient, other.patient))
        ]


@router.post("/studies/{study_id}/namesakes")
def decide(study_id: str, decision: Decision, caller: Clinician, runtime: Service) -> StudyState:
    """Say whether another study is of the same patient. Unsigned drafts follow."""
    with runtime.database.write() as session:
        row, other = find_study(session, study_id), find_study(session, decision.other_id)
        if row is other or row.patient_id is None or row.patient_id != other.patient_id:
            raise HTTPException(409, "the two must be different studies with the same patient ID")
        for one, two in ((row, other), (other, row)):
            session.merge(IdentityDecision(study_id=one.id, other_id=two.id, same_patient=decision.same_patient))
        record_event(session, row, caller, "identity", decision)
        Chain(session, row.patient_id).reconcile()
        return state_of(session, row)


@router.post("/erasures")
def erase(erasure: Erasure, caller: Administrator, runtime: Service) -> Erased:
    """Remove everything about one patient, for good."""
    return Erased(studies=erase_patient(runtime, caller.username, erasure.patient_id, erasure.only))
