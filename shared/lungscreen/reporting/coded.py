"""A result as coded facts, chosen once for DICOM SR, FHIR and HL7."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from lungscreen.records import Category, Nodule, Result
from lungscreen.records.words import LOBES, TYPES
from lungscreen.reporting.content import report_content

OURS = "99LUNGSCREEN"  # for concepts that have no public code


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str


@dataclass(frozen=True)
class Amount:
    value: float
    unit: str  # UCUM


Fact = tuple[Code, Code | Amount | date | str]


def _radlex(number: int, meaning: str) -> Code:
    return Code(f"RID{number}", "RADLEX", meaning)


PROCEDURE = Code("79086-5", "LN", "CT Chest for screening WO contrast")
REPORT = Code("24627-2", "LN", "CT Chest")
NODULE, LUNG = Code("27925004", "SCT", "Nodule"), Code("39607008", "SCT", "Lung")
LONG_AXIS, SHORT_AXIS = Code("103339001", "SCT", "Long axis"), Code("103340004", "SCT", "Short axis")
VOLUME, MEAN_DIAMETER = Code("118565006", "SCT", "Volume"), _radlex(50155, "Mean diameter")
ASSESSMENT, MODIFIER_S = _radlex(50134, "Lung-RADS assessment"), _radlex(50710, "Lung-RADS S")
PROBABILITY = Code("111047", "DCM", "Probability of cancer")
COMMENT = Code("121106", "DCM", "Comment")
LOBE_CODES = {
    lobe: _radlex(number, name)
    for (lobe, name), number in zip(LOBES.items(), (1303, 1310, 1315, 1327, 1338), strict=True)
}
TYPE_CODES = {kind: _radlex(n, name) for (kind, name), n in zip(TYPES.items(), (5741, 46011, 46016), strict=True)}
CATEGORY_CODES = {
    name: _radlex(50135 + index, f"Lung-RADS {name}") for index, name in enumerate(sorted(map(str, Category)))
}
CHANGE_CODES = {
    "baseline": Code("C1442488", "UMLS", "Baseline"),
    "new": _radlex(5720, "new"),
    "stable": _radlex(39268, "unchanged"),
    "growing": _radlex(36043, "increased"),
    "smaller": _radlex(36044, "decreased"),
}
MARGIN_CODES = {
    "sharp": _radlex(5714, "smooth"),
    "lobulated": _radlex(5711, "lobular"),
    "spiculated": _radlex(5713, "spiculated"),
    "indistinct": Code("INDISTINCT", OURS, "indistinct"),
}


def percentage(chance: float) -> float:
    return round(100 * chance, 3)


def nodule_facts(nodule: Nodule) -> Iterator[Fact]:
    """All but the lobe, for which each format has a place of its own."""
    yield LONG_AXIS, Amount(nodule.long_mm, "mm")
    yield SHORT_AXIS, Amount(nodule.short_mm, "mm")
    yield MEAN_DIAMETER, Amount(nodule.mean_mm, "mm")
    yield VOLUME, Amount(nodule.volume_mm3, "mm3")
    if nodule.type == "part_solid" and nodule.solid_mm:
        yield Code("SOLID-CORE", OURS, "Mean diameter of the solid core"), Amount(nodule.solid_mm, "mm")
    if nodule.suspicion is not None:
        yield Code("SUSPICION", OURS, "Suspicion of malignancy"), Amount(percentage(nodule.suspicion), "%")
    yield Code("TYPE", OURS, "Nodule type"), TYPE_CODES[str(nodule.type)]
    if nodule.ct2rep:
        yield Code("MARGIN", OURS, "Margin"), MARGIN_CODES[nodule.ct2rep.margin]
    yield Code("CHANGE", OURS, "Change since the prior"), CHANGE_CODES[nodule.change]
    yield ASSESSMENT, CATEGORY_CODES[str(nodule.category)]


def exam_facts(result: Result) -> Iterator[Fact]:
    """The category comes first."""
    lung_rads, words = result.lung_rads, report_content(result)
    assert lung_rads is not None and result.risk is not None
    yield ASSESSMENT, CATEGORY_CODES[lung_rads.category.removesuffix("S")]
    yield Code("VERSION", OURS, "Lung-RADS version"), lung_rads.version
    if lung_rads.category.endswith("S"):
        yield Code("MODIFIER", OURS, "Lung-RADS modifier"), MODIFIER_S
    yield PROBABILITY, Amount(percentage(result.risk.ann), "%")
    yield Code("111053", "DCM", "Recommended Follow-up"), lung_rads.management
    if lung_rads.follow_up_date:
        yield Code("111054", "DCM", "Recommended Follow-up Date"), lung_rads.follow_up_date
    if lung_rads.follow_up_months is not None:
        yield Code("111055", "DCM", "Recommended Follow-up Interval"), Amount(lung_rads.follow_up_months, "mo")
    for remark in filter(str.strip, (*words["warnings"], words["other_findings"], result.comment)):
        yield COMMENT, remark
    yield Code("MODELS", OURS, "Software and model versions"), words["provenance"]
    yield Code("NOTICE", OURS, "Notice"), result.notice
