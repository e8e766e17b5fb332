"""A signed exam as a row for a screening registry, with the exam fields of the ACR's."""

from dataclasses import dataclass, fields
from datetime import date

from lungscreen.chest_findings.reading import statements
from lungscreen.guidelines.incomplete import exam_flags
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import ExamFlag, Result
from lungscreen.records.words import joined, name_groups, person_name
from lungscreen.reporting.impression import warnings_of
from lungscreen.reporting.standard import is_screening

ROUNDS = {True: "baseline", False: "annual", None: None}


@dataclass(frozen=True)
class _Exam:
    """The columns in their order, which programs rely on: new ones go last. None is an empty cell."""

    patient_id: str | None
    patient_name: str
    birth_date: date | None
    sex: str | None
    age: int | None
    smoking: str | None
    pack_years: float | None
    family_history: bool | None
    study_uid: str
    accession_number: str | None
    exam_date: date | None
    prior_date: date | None
    scanner: str | None
    ctdi_vol_mgy: float | None
    dlp_mgy_cm: float | None
    slice_mm: float | None
    lung_rads_version: str
    category: str
    significant_other: bool
    other_findings: str
    nodules: int
    largest_mm: float | None
    management: str
    follow_up_date: date | None
    signed_by: str
    signed_at: str
    outcome: str | None
    outcome_date: date | None
    facility: str | None
    family_name: str
    given_name: str
    years_quit: float | None
    cessation_advised: bool | None
    shared_decision: bool | None
    height_cm: float | None
    weight_kg: float | None
    prior_lung_cancer: bool | None
    ordering_practitioner: str | None
    ordering_npi: str | None
    symptoms: bool | None
    indication: str | None
    screening: bool
    screening_round: str | None
    modality: str
    kvp: float | None
    guideline: str
    action: str
    recall_reasons: str
    significant_other_kinds: str
    cautions: str


def _chest_cells(result: Result) -> dict[str, object]:
    """Each kind's grade, and its figure if it can have one; empty where it was not assessed."""
    cells: dict[str, object] = {}
    for statement in statements(result):
        kind = statement.kind
        cells[kind.name] = statement.grade and statement.grade.name
        if kind.quantity:
            cells[f"{kind.name}_value"] = statement.finding.value if statement.grade else None
    return cells


COLUMNS = (*(field.name for field in fields(_Exam)), *_chest_cells(Result(study_uid="")))


def _significant_kinds(result: Result) -> str:
    grades = (statement.grade for statement in statements(result) if statement.finding.significant)
    kinds = dict.fromkeys(grade.registry_kind for grade in grades if grade)
    return ";".join(kinds) or ("other" if ExamFlag.SIGNIFICANT_OTHER in result.flags else "")


def _exam(result: Result, facility: str | None, outcome: str | None, outcome_date: date | None) -> _Exam:
    assert result.lung_rads is not None and result.signature is not None
    patient = result.patient
    referral = result.referral
    recommendation = recommendation_of(result)
    family_name, *other_names = next(iter(name_groups(patient.name or "")), [""])
    return _Exam(
        patient_id=patient.id,
        patient_name=person_name(patient.name or ""),
        birth_date=patient.birth_date,
        sex=patient.sex,
        age=patient.age,
        smoking=patient.smoking,
        pack_years=patient.pack_years,
        family_history=patient.family_history,
        study_uid=result.study_uid,
        accession_number=result.exam.accession_number,
        exam_date=result.exam.date,
        prior_date=result.comparison.date if result.comparison else None,
        scanner=result.technique.scanner,
        ctdi_vol_mgy=result.technique.ctdi_vol_mgy,
        dlp_mgy_cm=result.exam.dlp_mgy_cm,
        slice_mm=result.technique.thickness_mm,
        lung_rads_version=result.lung_rads.version,
        category=result.lung_rads.category.base,
        significant_other=result.lung_rads.category.significant_other,
        other_findings=";".join(result.other_findings),
        nodules=len(result.nodules),
        largest_mm=max((nodule.mean_mm for nodule in result.nodules), default=None),
        management=recommendation.text,
        follow_up_date=recommendation.due_date,
        signed_by=result.signature.name,
        signed_at=result.signature.at.isoformat(),
        outcome=outcome,
        outcome_date=outcome_date,
        facility=facility,
        family_name=family_name,
        given_name=joined(*other_names[:2], separator=" "),
        years_quit=patient.years_quit,
        cessation_advised=referral.cessation_advised,
        shared_decision=referral.shared_decision,
        height_cm=patient.height_cm,
        weight_kg=patient.weight_kg,
        prior_lung_cancer=patient.prior_lung_cancer,
        ordering_practitioner=referral.ordering_practitioner,
        ordering_npi=referral.ordering_npi,
        symptoms=referral.symptoms,
        indication=referral.indication,
        screening=is_screening(result),
        screening_round=ROUNDS[referral.baseline_screen],
        modality="CT",
        kvp=result.technique.kvp,
        guideline=recommendation.guideline,
        action=recommendation.action,
        recall_reasons=";".join(sorted(exam_flags(result) - {ExamFlag.SIGNIFICANT_OTHER})),
        significant_other_kinds=_significant_kinds(result),
        cautions=" ".join(warnings_of(result)),
    )


def registry_row(
    result: Result, facility: str | None = None, outcome: str | None = None, outcome_date: date | None = None
) -> list[object]:
    """A cell for each of `COLUMNS`."""
    return [*vars(_exam(result, facility, outcome, outcome_date)).values(), *_chest_cells(result).values()]
