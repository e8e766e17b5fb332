"""Who a report or a letter comes from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sender:
    institution: str | None = None
    patient_id_system: str | None = None


@dataclass(frozen=True)
class Clinic:
    name: str | None = None
    telephone: str | None = None
