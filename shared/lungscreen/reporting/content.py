"""The report's sentences, worded once for every format."""

from collections.abc import Iterator
from typing import Any

from lungscreen.guidelines.incomplete import GAPS
from lungscreen.guidelines.lung_rads.exam import CANCER_RISK_V1_1, MEANINGS
from lungscreen.records import Category, LungRads, Nodule, Result, Technique
from lungscreen.records.words import FLAGS, LOBES, TYPES, graded, percent, percent_span, person_name, sentence

SCREENING_THICKNESS_MM = 2.5
CLEAR_INTERIOR_MM, CLEAR_INTERIOR_SLICES = 10, 4  # a narrower nodule has lung blurred into its middle
COLOURS = {
    "0": "#57606a",
    "1": "#1a7f37",
    "2": "#1a7f37",
    "3": "#8a6100",
    "4A": "#c2500a",
    "4B": "#b3121f",
    "4X": "#b3121f",
}


def _joined(*parts: object, separator: str = " · ") -> str:
    return separator.join(str(part) for part in parts if part)


def _technique(technique: Technique) -> str:
    step = technique.spacing_mm and technique.spacing_mm[2]
    thickness = technique.thickness_mm
    contrast = {True: "with contrast", False: "no contrast recorded", None: ""}[technique.contrast]
    return _joined(
        _joined(
            f"{technique.slices} axial slices",
            thickness and f"of {thickness:g} mm",
            f"every {step:g} mm",
            separator=" ",
        ),
        contrast,
        technique.kernel and f"kernel {technique.kernel}",
        technique.kvp and f"{technique.kvp:g} kV",
        technique.ctdi_vol_mgy and f"CTDIvol {technique.ctdi_vol_mgy:.1f} mGy",
        technique.scanner,
    )


def _thickness_mm(technique: Technique) -> float:
    return max(technique.thickness_mm or 0, technique.spacing_mm[2] if technique.spacing_mm else 0)


def _technique_notes(technique: Technique) -> Iterator[str]:
    thickness = _thickness_mm(technique)
    if thickness > SCREENING_THICKNESS_MM + 0.05:
        yield f"Slices of {thickness:g} mm are thicker than screening allows; small nodules may be missed."
    if technique.contrast:
        yield "Screening is normally done without contrast."


def _attributes(nodule: Nodule) -> Iterator[tuple[str, str]]:
    def scored(chance: float, *words: str) -> str:
        return f"{graded(chance, *words)} ({chance:.2f})"

    if nodule.hsnet and nodule.sccnn and nodule.suspicion is not None:
        hsnet, sccnn = nodule.hsnet, nodule.sccnn
        yield "Suspicion", scored(nodule.suspicion, "low", "moderate", "high")
        yield "HSNet; SCCNN", f"{hsnet.malignancy:.2f}; {sccnn.malignancy:.2f}"
        yield "Spiculation", scored(sccnn.spiculation, "unlikely", "possible", "likely")
        yield "Lobulation", scored(sccnn.lobulation, "unlikely", "possible", "likely")
        yield "Calcium", scored(hsnet.calcification, "unlikely", "possible", "likely")
        yield "Margin", scored(hsnet.margin, "ill-defined", "fairly sharp", "sharp")
        yield "Shape", scored(hsnet.sphericity, "not round", "ovoid", "round")
        yield "Texture", scored(hsnet.texture, "subsolid", "mixed", "solid")
        yield "Visibility", scored((hsnet.subtlety + sccnn.subtlety) / 2, "subtle", "fair", "obvious")
    if labels := nodule.ct2rep:
        yield "CT2Rep", _joined(TYPES[labels.texture], labels.margin, labels.location, separator=", ")


def nodule_title(nodule: Nodule) -> str:
    noun = "mass" if nodule.mean_mm > 30 and nodule.type == "solid" else "nodule"
    what = {"nodule": f"{TYPES[str(nodule.type)]} {noun}", "airway": "airway nodule", "cyst": "cyst"}[nodule.form]
    news = f"{nodule.change} " if nodule.change in ("new", "growing") else ""
    return f"{news.capitalize()}{nodule.mean_mm:.1f} mm {what}, {LOBES[str(nodule.lobe)]}"


def _change(nodule: Nodule) -> str:
    if not nodule.history:
        return "New." if nodule.change == "new" else ""
    then = nodule.history[-1]
    was = _joined(f"{then.mean_mm:.1f} mm", then.type != nodule.type and TYPES[then.type], separator=" ")
    core = f", core {then.solid_mm:.1f} mm," if then.type == "part_solid" else ""
    doubling = nodule.change == "growing" and (nodule.doubling_days or 0) > 0
    return f"{nodule.change.capitalize()}: {was}{core} on {then.date}" + (
        f"; volume doubling time {nodule.doubling_days} days." if doubling else "."
    )


def _readers_words(nodule: Nodule) -> Iterator[str]:
    if nodule.flags:
        yield f"Reader: {', '.join(FLAGS[flag] for flag in nodule.flags)}."
    if changed := [what for what in nodule.corrected if what not in ("accepted", "flags")]:
        yield f"Corrected by the reader: {', '.join(changed)}."
    if nodule.source == "reader":
        yield "Added by the reader."


def _comparison(result: Result) -> str:
    if not (prior := result.comparison):
        return "No earlier CT was compared, so this is scored as a baseline."
    gone = ", ".join(f"{old.history[-1].mean_mm:.1f} mm in the {old.lobe}" for old in result.resolved)
    return _joined(
        f"CT of {prior.date}{'' if prior.signed else ', whose report is not signed'}.",
        prior.differences and f"The scans differ in {', '.join(prior.differences)}, which can move sizes.",
        gone and f"Resolved: {gone}.",
        result.nodules and "Brock was fitted on first screens.",
        separator=" ",
    )


def _warnings(result: Result) -> Iterator[str]:
    assert result.lung_rads is not None
    outside = ["an earlier nodule lies outside the scan"] if result.comparison and result.comparison.unseen else []
    stated = [GAPS[flag].reason for flag in result.flags if flag in GAPS]
    if reasons := [*result.unseen_lung, *outside, *(reason[0].lower() + reason[1:] for reason in stated)]:
        yield f"Incomplete: {'; '.join(reasons)}."
    yield from result.not_compared
    for caution in result.cautions:
        yield f"{caution.text} {caution.prompt}" if caution.prompt and result.status == "draft" else caution.text
    if result.amendment:
        yield f"Amendment {result.amendment.number}: {result.amendment.reason}"


def _status(result: Result) -> str:
    if not result.signature:
        return "Draft, not signed"
    return f"Signed by {result.signature.name}, {result.signature.at:%Y-%m-%d %H:%M} UTC"


def _density(nodule: Nodule, technique: Technique) -> str:
    if nodule.interior_hu is None:  # drafted before interiors were measured
        return f"mean {nodule.mean_hu} HU"
    is_blurred = nodule.short_mm < max(CLEAR_INTERIOR_MM, CLEAR_INTERIOR_SLICES * _thickness_mm(technique))
    return f"interior {nodule.interior_hu} HU{', with partial volume' if is_blurred else ''}"


def _nodule(nodule: Nodule, technique: Technique) -> dict[str, Any]:
    x, y, z = nodule.center_mm
    return {
        "number": nodule.number,
        "title": nodule_title(nodule),
        "category": nodule.category,
        "colour": COLOURS[str(nodule.category)],
        "size": _joined(
            f"{nodule.long_mm:.1f} × {nodule.short_mm:.1f} mm",
            nodule.type == "part_solid" and f"solid core {nodule.solid_mm:.1f} mm",
            f"{nodule.volume_mm3:,} mm³",
            _density(nodule, technique),
            nodule.brock and f"Brock {percent_span(nodule.brock)}",
        ),
        "position": _joined(
            f"Centre x {x:.0f}, y {y:.0f}, z {z:.1f} mm", nodule.score and f"finder {nodule.score:.2f}"
        ),
        "rule": f"{nodule.rule}.",
        "attributes": list(_attributes(nodule)),
        "change": _change(nodule),
        "notes": [*_readers_words(nodule), *nodule.notes],
        "picture": f"nodule-{nodule.number}.png",
    }


def _due(lung_rads: LungRads) -> str:
    if not lung_rads.follow_up_months:
        return (
            f"Due without delay, from {lung_rads.follow_up_date}." if lung_rads.follow_up_date else "Due without delay."
        )
    if lung_rads.follow_up_date:
        return f"Due {lung_rads.follow_up_date}."
    return f"Due {lung_rads.follow_up_months} months after the exam, whose date is not recorded."


def _risks(result: Result) -> Iterator[str]:
    assert result.risk is not None and result.lung_rads is not None
    yield _joined(
        f"Lung cancer within a year: {percent(result.risk.ann)} (ANN)",
        result.risk.brock and f"highest nodule: {percent_span(result.risk.brock)} (Brock)",
        separator="; ",
    ) + (", from the lung that was seen." if result.unseen_lung else ".")
    if result.lung_rads.version == "1.1" and (band := CANCER_RISK_V1_1.get(result.lung_rads.category.base)):
        yield f"Lung-RADS v1.1 gives {band} for this category."
    if result.risk.missing:
        yield f"Not known: {', '.join(result.risk.missing).replace('_', ' ')}."


def report_content(result: Result) -> dict[str, Any]:
    """Plain text and numbers only; each format escapes them in its own way."""
    lung_rads, patient, exam = result.lung_rads, result.patient, result.exam
    assert lung_rads is not None
    category = lung_rads.category.base
    nodules = sorted(result.nodules, key=lambda nodule: (-Category(str(nodule.category)).rank, nodule.number))
    lead = next((nodule for nodule in nodules if nodule.number == lung_rads.nodule), None)
    count = {0: "No nodules were found", 1: "1 nodule"}.get(len(nodules), f"{len(nodules)} nodules")
    return {
        "status": _status(result),
        "patient": _joined(patient.name and person_name(patient.name), patient.id) or "Patient not identified",
        "patient_details": _joined(
            patient.birth_date and f"born {patient.birth_date}",
            patient.age and f"{patient.age} years",
            {"F": "female", "M": "male", None: ""}[patient.sex],
        ),
        "exam": _joined(
            f"Exam {exam.date or 'date not recorded'}", exam.accession_number and f"accession {exam.accession_number}"
        ),
        "standard": f"Lung-RADS v{lung_rads.version}",
        "category": lung_rads.category,
        "colour": COLOURS[category],
        "meaning": MEANINGS[category],
        "summary": f"{sentence(nodule_title(lead))[:-1]} (no. {lead.number} of {len(nodules)})."
        if lead
        else f"{count}.",
        "rule": f"{lung_rads.rule}.",
        "management": lung_rads.management,
        "due": _due(lung_rads),
        "risks": list(_risks(result)),
        "warnings": list(_warnings(result)),
        "nodules": [_nodule(nodule, result.technique) for nodule in nodules],
        "technique": _joined(_technique(result.technique) + ".", *_technique_notes(result.technique), separator=" "),
        "comparison": _comparison(result),
        "other_findings": sentence(", ".join(result.other_findings).replace("_", " ")) if result.other_findings else "",
        "comment": result.comment,
        "notes": result.notes,
        "overview": "overview.png",
        "notice": result.notice,
        "provenance": _joined(result.software, *(f"{name} {version}" for name, version in result.models.items())),
        "study_uid": result.study_uid,
    }
