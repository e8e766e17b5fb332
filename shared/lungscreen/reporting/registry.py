"""A signed exam as a row for a screening registry."""

from lungscreen.records import Result

COLUMNS = (
    *("patient_id", "patient_name", "birth_date", "sex", "age", "smoking", "pack_years", "family_history"),
    *("study_uid", "accession_number", "exam_date", "prior_date", "scanner", "ctdi_vol_mgy", "dlp_mgy_cm", "slice_mm"),
    *("lung_rads_version", "category", "significant_other", "other_findings", "nodules", "largest_mm"),
    *("management", "follow_up_date", "signed_by", "signed_at"),
)


def registry_row(result: Result) -> list[object]:
    patient, exam, technique, lung_rads = result.patient, result.exam, result.technique, result.lung_rads
    assert lung_rads is not None and result.signature is not None
    return [
        *(patient.id, patient.name, patient.birth_date, patient.sex, patient.age),
        *(patient.smoking, patient.pack_years, patient.family_history),
        *(result.study_uid, exam.accession_number, exam.date, result.comparison and result.comparison.date),
        *(technique.scanner, technique.ctdi_vol_mgy, exam.dlp_mgy_cm, technique.thickness_mm),
        *(lung_rads.version, lung_rads.category.removesuffix("S"), lung_rads.category.endswith("S")),
        ";".join(result.other_findings),
        *(len(result.nodules), max((nodule.mean_mm for nodule in result.nodules), default=None)),
        *(lung_rads.management, lung_rads.follow_up_date, result.signature.name, result.signature.at.isoformat()),
    ]
