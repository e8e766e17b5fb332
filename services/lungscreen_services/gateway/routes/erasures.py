"""Erasing a patient."""

from typing import Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import Administrator, Service
from lungscreen_services.workflow.erasure import ErasureRequest, erase_patient

PATIENCE_SECONDS = 10
router = APIRouter(prefix="/v1/erasures", tags=["patients"])


class Erasure(Record):
    """`patient_ref` is exactly one person, under all of their IDs. `patient_id` is the hospital's ID."""

    patient_ref: str | None = Field(None, min_length=1)
    patient_id: str | None = Field(None, min_length=1)
    only: list[str] = Field([], max_length=1000)  # the studies, where several people share the `patient_id`

    @model_validator(mode="after")
    def _names_one_patient(self) -> Self:
        if bool(self.patient_ref) == bool(self.patient_id) or (self.only and self.patient_ref):
            raise ValueError("Give either patient_ref, or patient_id and perhaps only")
        return self


class Erased(Record):
    studies: int


@router.post("")
def erase(erasure: Erasure, caller: Administrator, runtime: Service) -> Erased:
    """Remove everything about one patient, for good. While a backup or purge runs, the answer is 503."""
    request = ErasureRequest(erasure.patient_ref, erasure.patient_id, erasure.only)
    return Erased(studies=erase_patient(runtime, caller.username, request, PATIENCE_SECONDS))
