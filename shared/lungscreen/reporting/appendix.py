"""What the models said, whole, and how the draft became this report."""

from collections.abc import Iterator

from lungscreen.chest_findings.reading import statements
from lungscreen.guidelines.lung_rads.exam import CANCER_RISK_V1_1
from lungscreen.records import Nodule, Result, Technique
from lungscreen.records.words import MEASURED, TYPES, graded, joined, percent, percent_span, sentence
from lungscreen.reporting.chest import by_lobe, is_abnormal_anywhere
from lungscreen.reporting.nodule_words import centre_of, has_clear_interior
from lungscreen.reporting.report import Paragraph
from lungscreen.reporting.risk import missing_facts
from lungscreen.reporting.standard import leading_lung_rads

LIKELIHOODS = ("unlikely", "possible", "likely")
SOURCES = {
    "second_look": "on a second look",
    "point": "at a given point",
    "mask": "as a given mask",
    "reader": "by the reader",
}
ABOUT_SCORES = (
    "They run from 0 to 1, and come from models that learnt radiologists' ratings, not pathology. They can disagree "
    "with each other and with the reader, whose findings stand above."
)


def _scored(chance: float, words: tuple[str, str, str]) -> str:
    return f"{graded(chance, *words)} ({chance:.2f})"


def _scores(nodule: Nodule) -> Iterator[tuple[str, str]]:
    hsnet = nodule.hsnet
    sccnn = nodule.sccnn
    if hsnet and sccnn and nodule.suspicion is not None:
        yield "Suspicion", _scored(nodule.suspicion, ("low", "moderate", "high"))
        yield "HSNet; SCCNN", f"{hsnet.malignancy:.2f}; {sccnn.malignancy:.2f}"
        yield "Spiculation", _scored(sccnn.spiculation, LIKELIHOODS)
        yield "Lobulation", _scored(sccnn.lobulation, LIKELIHOODS)
        yield "Calcium", _scored(hsnet.calcification, LIKELIHOODS)
        yield "Margin", _scored(hsnet.margin, ("ill-defined", "fairly sharp", "sharp"))
        yield "Shape", _scored(hsnet.sphericity, ("not round", "ovoid", "round"))
        yield "Texture", _scored(hsnet.texture, ("subsolid", "mixed", "solid"))
        yield "Visibility", _scored((hsnet.subtlety + sccnn.subtlety) / 2, ("subtle", "fair", "obvious"))
    if labels := nodule.ct2rep:
        yield "CT2Rep", joined(TYPES[labels.texture], labels.margin, labels.location, separator=", ")
    if nodule.brock:
        yield "Brock", percent_span(nodule.brock)
    if nodule.score is not None:
        yield "Finder", f"{nodule.score:.2f}"


def _density(nodule: Nodule, technique: Technique) -> str:
    mean = f"mean {nodule.mean_hu} HU"
    if nodule.interior_hu is None:
        return mean
    blur = not has_clear_interior(nodule, technique) and "with partial volume"
    content = (f"measures as {MEASURED[flag]}" for flag in nodule.measured_flags)
    return joined(mean, f"interior {nodule.interior_hu} HU", blur, *content, separator=", ")


def attributes_of(nodule: Nodule, result: Result) -> Iterator[tuple[str, str]]:
    yield from _scores(nodule)
    yield "Density", _density(nodule, result.technique)
    yield "Centre", centre_of(nodule)
    if not leading_lung_rads(result):
        yield "Lung-RADS", str(nodule.category)
    if nodule.source in SOURCES:
        yield "Added", SOURCES[nodule.source]
    if changed := [what for what in nodule.corrected if what not in ("accepted", "flags")]:
        yield "Corrected by the reader", ", ".join(changed)


def _risks(result: Result) -> Iterator[str]:
    assert result.risk is not None and result.lung_rads is not None
    risk = result.risk
    yield f"ANN, lung cancer within a year: {percent(risk.ann)}."
    if risk.drivers:
        yield sentence("factors: " + ", ".join(f"{name} × {factor:.1f}" for name, factor in risk.drivers.items()))
    if risk.brock:
        yield f"Brock, the highest of any nodule, within two to four years: {percent_span(risk.brock)}."
    if risk.brock and result.comparison:
        yield "Brock was fitted on first screens."
    if risk.missing:
        yield f"Not entered for the models: {missing_facts(risk)}."
    if result.lung_rads.version == "1.1" and (band := CANCER_RISK_V1_1.get(result.lung_rads.category.base)):
        yield f"Lung-RADS v1.1 gives {band} for category {result.lung_rads.category.base}."


def appendix_of(result: Result) -> Iterator[Paragraph]:
    assert result.lung_rads is not None
    yield Paragraph(title="Risk models", text=" ".join(_risks(result)))
    if not leading_lung_rads(result):
        text = f"It does not guide this report. In a screening, v{result.lung_rads.version} would give category"
        yield Paragraph(title="Lung-RADS", text=f"{text} {result.lung_rads.category}.")
    for statement in statements(result):
        if statement.finding.lobes and not is_abnormal_anywhere(statement):
            yield Paragraph(title=f"{statement.kind.title} by lobe", text=f"{by_lobe(statement)}.")
    if result.nodules:
        yield Paragraph(title="Nodule scores", text=ABOUT_SCORES)
