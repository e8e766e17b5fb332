"""Who was scanned, why and how, and what the scan was compared with."""

from collections.abc import Iterator, Sequence
from datetime import UTC

from lungscreen.chest_findings.emphysema import EMPHYSEMA
from lungscreen.chest_findings.reading import finding_of
from lungscreen.records import EarlierNodule, Patient, Result, Technique
from lungscreen.records.words import LOBES, counted, joined, listed, person_name, sentence
from lungscreen.reporting.standard import predates_recommendations

SCREENING_THICKNESS_MM = 2.5
MOST_RESOLVED_NAMED = 4
SEXES = {"F": "female", "M": "male", None: ""}
SMOKING = {"current": "current smoker", "former": "former smoker", "never": "never smoked", None: ""}
FAMILY = {
    True: "Family history of lung cancer.",
    False: "No family history of lung cancer.",
    None: "Family history not stated.",
}
ROUNDS = {True: "baseline", False: "annual", None: ""}
SYMPTOMS = {True: "Has symptoms of lung cancer.", False: "No symptoms of lung cancer.", None: ""}


def status_of(result: Result) -> str:
    if not result.signature:
        return "Draft, not signed"
    verb = "Amended and signed" if result.amendment else "Signed"
    return f"{verb} by {result.signature.name}, {result.signature.at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def identity_of(patient: Patient) -> str:
    name = patient.name != patient.id and person_name(patient.name or "")
    return joined(name, patient.id and f"ID {patient.id}") or "Patient not identified"


def details_of(patient: Patient) -> str:
    born = patient.birth_date and f"born {patient.birth_date}"
    return joined(born, patient.age and f"{patient.age} years", SEXES[patient.sex])


def exam_of(result: Result) -> str:
    accession = result.exam.accession_number
    return joined(f"Exam {result.exam.date or 'date not recorded'}", accession and f"accession {accession}")


def indication_of(result: Result) -> str:
    referral = result.referral
    is_screen = referral.screening or (referral.screening is None and referral.baseline_screen is not None)
    screen = is_screen and joined(ROUNDS[referral.baseline_screen], "lung cancer screening", separator=" ")
    reasons = joined(sentence(screen or ""), sentence((referral.indication or "").strip()), separator=" ")
    referrer = referral.ordering_practitioner and sentence(f"Referred by {referral.ordering_practitioner}")
    return joined(reasons or "Not stated.", SYMPTOMS[referral.symptoms], referrer, separator=" ")


def _smoking(patient: Patient) -> str:
    pack_years = patient.pack_years and f"{patient.pack_years:g} pack-years"
    has_quit = patient.smoking in ("former", None) and patient.years_quit is not None
    quit_ago = has_quit and f"quit {patient.years_quit:g} year{'' if patient.years_quit == 1 else 's'} ago"
    return sentence(joined(SMOKING[patient.smoking], pack_years, quit_ago, separator=", ") or "smoking not stated")


def history_of(result: Result) -> str:
    patient = result.patient
    # A reader's grade of emphysema sets the patient's fact too, and is a finding.
    is_known_emphysema = patient.emphysema and finding_of(result, EMPHYSEMA).source != "reader"
    return joined(
        _smoking(patient),
        FAMILY[patient.family_history],
        is_known_emphysema and "Known emphysema.",
        patient.prior_lung_cancer and "Earlier lung cancer.",
        patient.known_cancer and "Known cancer.",
        patient.immunosuppressed and "Immunosuppressed.",
        patient.high_risk is not None and f"Judged to be at {'high' if patient.high_risk else 'low'} risk.",
        separator=" ",
    )


def _contrast(technique: Technique) -> str:
    if technique.has_contrast:
        return "with contrast"
    if technique.contrast_seen is False:
        return "without contrast"
    return "with no contrast recorded" if technique.contrast is False else ""


def _dose(result: Result) -> str:
    ctdi = result.technique.ctdi_vol_mgy
    dlp = result.exam.dlp_mgy_cm
    doses = joined(ctdi and f"CTDIvol {ctdi:.1f} mGy", dlp and f"DLP {dlp:.0f} mGy·cm", separator=", ")
    return f"Dose: {doses or 'not recorded'}."


def _limits_as_signed(technique: Technique) -> Iterator[str]:
    """The reports of 0.4 and before said this here. It has been a caution since."""
    if technique.slice_mm > SCREENING_THICKNESS_MM + 0.05:
        yield f"Slices of {technique.slice_mm:g} mm are thicker than screening allows; small nodules may be missed."
    if technique.contrast:
        yield "Screening is normally done without contrast."


def technique_of(result: Result) -> str:
    technique = result.technique
    slices = joined(
        technique.slices,
        "axial slices",
        technique.thickness_mm and f"of {technique.thickness_mm:.3g} mm",
        technique.spacing_mm and f"every {technique.spacing_mm[2]:.3g} mm",
        technique.series_number is not None and f"(series {technique.series_number})",
        separator=" ",
    )
    settings = joined(
        slices,
        technique.kernel and f"kernel {technique.kernel}",
        technique.kvp and f"{technique.kvp:g} kV",
        technique.scanner,
        separator=", ",
    )
    limits = _limits_as_signed(technique) if predates_recommendations(result) else ()
    scan = joined("Chest CT", _contrast(technique), separator=" ")
    return joined(sentence(f"{scan}: {settings}"), _dose(result), *limits, separator=" ")


def _earlier_nodules(lead_in: str, nodules: Sequence[EarlierNodule]) -> str:
    largest = sorted(nodules, key=lambda old: -old.history[-1].mean_mm)[:MOST_RESOLVED_NAMED]
    named = []
    for old in largest:
        place = old.lobe and f"in the {LOBES[old.lobe]}"
        named.append(joined(f"{old.history[-1].mean_mm:.1f} mm", place, f"(nodule {old.number})", separator=" "))
    if more := len(nodules) - len(named):
        named.append(counted(more, "smaller nodule"))
    return f"{lead_in}: {listed(named)}." if named else ""


def resolved_of(result: Result) -> str:
    """The prior's nodules that are not listed today. One that the reader has rejected may well still be there."""
    rejected = {nodule.track_uid for nodule in result.rejected}
    gone = [old for old in result.resolved if old.track_uid not in rejected]
    set_aside = [old for old in result.resolved if old.track_uid in rejected]
    return joined(
        _earlier_nodules("Resolved", gone),
        _earlier_nodules("Reported before, and not taken for a nodule now", set_aside),
        separator=" ",
    )


def comparison_of(result: Result) -> str:
    prior = result.comparison
    if not prior:
        return "No earlier CT was compared, so this is scored as a baseline."
    return joined(
        f"CT of {prior.date}{'' if prior.signed else ', whose report is not signed'}.",
        prior.differences and f"The scans differ in {listed(prior.differences)}, which can move sizes.",
        resolved_of(result),
        separator=" ",
    )
