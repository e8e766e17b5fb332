"""Merging, telling apart and splitting patients."""

from datetime import date

from fastapi import APIRouter
from pydantic import Field

from lungscreen.follow_up.identity import disagreements
from lungscreen.records import Patient, Record
from lungscreen_services.gateway.auth.access import Clinician, Service
from lungscreen_services.gateway.patient_views import PatientRecord
from lungscreen_services.gateway.routes.patients import EntryId, record_of
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.views import StudyState, state_of
from lungscreen_services.workflow import decisions
from lungscreen_services.workflow.drafts import result_of
from lungscreen_services.workflow.patients import PatientFile, file_of
from lungscreen_services.workflow.studies import find_study

router = APIRouter(prefix="/v1", tags=["patients"])


class Namesake(Record):
    id: str
    patient_ref: str
    patient: Patient
    exam_date: date | None
    differs_in: list[str]
    same_patient: bool | None  # null while nobody has said


class OtherRef(Record):
    other_ref: str


class SplitRequest(Record):
    study_ids: list[str] = Field(min_length=1, max_length=100)


@router.get("/studies/{study_id}/namesakes")
def namesakes(study_id: str, caller: Clinician, runtime: Service) -> list[Namesake]:
    """Exams under this patient ID that may be another person's: by name, birth date, sex, issuer or lungs."""
    found = []
    with runtime.database.read() as session:
        version = find_study(session, study_id)
        patient = result_of(version).patient
        own = file_of(session, version)
        others = [
            (PatientFile(session, each.patient.root_id), False if each.is_decided else None) for each in own.namesakes
        ]
        for file, is_same in [(own, True), *others]:
            for exam in (exam for exam in file.exams if exam.version.exam_id != version.exam_id):
                other = exam.draft().result.patient
                is_unlike = exam is own.unlike(version.unlike_id)
                differing = disagreements(patient, other) + ["lungs"] * is_unlike
                is_open = is_unlike and version.exam and not version.exam.lungs_confirmed
                if differing or file is not own:
                    whose = {"id": exam.version.id, "patient_ref": file.id, "patient": other, "exam_date": exam.date}
                    found.append(Namesake(**whose, differs_in=differing, same_patient=None if is_open else is_same))
    viewed(runtime, caller, version.id)
    return found


@router.post("/studies/{study_id}/namesakes")
def decide(study_id: str, decision: decisions.SamePatient, caller: Clinician, runtime: Service) -> StudyState:
    """Say whether another study is of the same patient. It holds for the two patients, and so for later exams too."""
    decisions.decide_on_studies(runtime, caller, study_id, decision)
    return state_of(runtime, caller, study_id)


@router.post("/patients/{patient_ref}/merge")
def merge_patients(patient_ref: str, other: OtherRef, caller: Clinician, runtime: Service) -> PatientRecord:
    """The other is this patient, under whatever ID."""
    decisions.merge_patients(runtime, caller, patient_ref, other.other_ref)
    return record_of(runtime, caller, patient_ref)


@router.post("/patients/{patient_ref}/distinguish")
def distinguish_patients(patient_ref: str, other: OtherRef, caller: Clinician, runtime: Service) -> PatientRecord:
    """The other is someone else."""
    decisions.distinguish_patients(runtime, caller, patient_ref, other.other_ref)
    return record_of(runtime, caller, patient_ref)


@router.post("/patients/{patient_ref}/split")
def split_patient(patient_ref: str, request: SplitRequest, caller: Clinician, runtime: Service) -> PatientRecord:
    """These exams are someone else's. They become a new patient, with the facts and outcomes entered on them."""
    decisions.split_patient(runtime, caller, patient_ref, request.study_ids)
    return record_of(runtime, caller, patient_ref)


@router.post("/patients/{patient_ref}/decisions/{decision_id}/undo")
def undo_decision(patient_ref: str, decision_id: EntryId, caller: Clinician, runtime: Service) -> PatientRecord:
    decisions.undo_decision(runtime, caller, patient_ref, decision_id)
    return record_of(runtime, caller, patient_ref)
