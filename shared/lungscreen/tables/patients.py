"""Clinical facts that DICOM does not carry."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Literal

from lungscreen.errors import InputError
from lungscreen.records import Patient
from lungscreen.tables.rows import Row, parse_table, read_table

MAX_NAMED_ROWS = 1000
SEXES: dict[str, Literal["F", "M"]] = {"F": "F", "M": "M", "female": "F", "male": "M", "woman": "F", "man": "M"}
SMOKING: dict[str, Literal["current", "former", "never"]] = {"current": "current", "former": "former", "never": "never"}
FACTS: tuple[str, ...] = ("birth_date", "sex", "age", "family_history", "emphysema", "smoking", "pack_years")
FACTS += ("years_quit", "height_cm", "weight_kg", "prior_lung_cancer", "known_cancer", "immunosuppressed", "high_risk")
ALIASES = {"id": "patient_id", "patient": "patient_id", "mrn": "patient_id", "gender": "sex", "dob": "birth_date"}
ALIASES |= {"date_of_birth": "birth_date", "smoking_status": "smoking", "age_years": "age"}


class PatientTable(dict[str, Patient]):
    """Facts by patient ID."""

    unread_columns: tuple[str, ...] = ()


def _patient(row: Row) -> Patient:
    patient_id = row.need("patient_id", row.text("patient_id"))
    age = row.number("age", 0, 120)
    return Patient(
        id=patient_id,
        birth_date=row.date("birth_date"),
        sex=row.choice("sex", SEXES),
        age=None if age is None else int(age),
        family_history=row.yes_no("family_history"),
        emphysema=row.yes_no("emphysema"),
        smoking=row.choice("smoking", SMOKING),
        pack_years=row.number("pack_years", 0, 400),
        years_quit=row.number("years_quit", 0, 100),
        height_cm=row.number("height_cm", 50, 275),
        weight_kg=row.number("weight_kg", 15, 650),
        prior_lung_cancer=row.yes_no("prior_lung_cancer"),
        known_cancer=row.yes_no("known_cancer"),
        immunosuppressed=row.yes_no("immunosuppressed"),
        high_risk=row.yes_no("high_risk"),
    )


def patients_from(rows: Iterable[Row]) -> PatientTable:
    """The error names every bad row, so that one round of corrections is enough."""
    patients = PatientTable()
    problems = []
    for row in rows:
        patients.unread_columns = row.unread
        try:
            patient = _patient(row)
            if patients.setdefault(str(patient.id), patient) != patient:
                raise row.error("this patient is already on an earlier line, with other facts")
        except InputError as error:
            problems.append(str(error))
    if problems:
        more = len(problems) - MAX_NAMED_ROWS
        raise InputError("\n".join(problems[:MAX_NAMED_ROWS]) + (f"\nand {more:,} more lines" if more > 0 else ""))
    return patients


def read_patients(path: Path) -> PatientTable:
    return patients_from(read_table(path, ["patient_id"], FACTS, ALIASES))


def parse_patients(stream: IO[bytes], name: str) -> PatientTable:
    return patients_from(parse_table(stream, name, ["patient_id"], FACTS, ALIASES))
