"""A report as coded facts, chosen once for DICOM SR, FHIR and HL7."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from lungscreen.chest_findings.kind import Grade
from lungscreen.chest_findings.reading import Statement, statements
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Nodule, Result
from lungscreen.records.words import capitalised
from lungscreen.reporting import concepts
from lungscreen.reporting.chest import not_assessed
from lungscreen.reporting.concepts import OURS, Code
from lungscreen.reporting.findings import category_of
from lungscreen.reporting.nodule_words import doubling_time, margin_of, position_of, readers_findings
from lungscreen.reporting.report import Report
from lungscreen.reporting.standard import is_screening, leading_lung_rads


@dataclass(frozen=True)
class Amount:
    value: float
    unit: str  # UCUM


Fact = tuple[Code, Code | Amount | date | str]


@dataclass(frozen=True)
class CodedFinding:
    """One that has been assessed in the rest of the chest."""

    name: str
    title: str
    site: Code
    facts: list[Fact]  # the grade comes first


def percentage(chance: float) -> float:
    return round(100 * chance, 3)


def procedure_of(result: Result) -> Code:
    return concepts.SCREENING_CT if is_screening(result) else concepts.REPORT


def nodule_facts(nodule: Nodule, result: Result) -> Iterator[Fact]:
    """All but the lobe, for which each format has a place of its own."""
    yield concepts.LONG_AXIS, Amount(nodule.long_mm, "mm")
    yield concepts.SHORT_AXIS, Amount(nodule.short_mm, "mm")
    yield concepts.MEAN_DIAMETER, Amount(nodule.mean_mm, "mm")
    yield concepts.VOLUME, Amount(nodule.volume_mm3, "mm3")
    if nodule.type == "part_solid" and nodule.solid_mm:
        yield concepts.SOLID_CORE, Amount(nodule.solid_mm, "mm")
    if nodule.suspicion is not None:
        yield concepts.SUSPICION, Amount(percentage(nodule.suspicion), "%")
    if days := doubling_time(nodule):
        yield concepts.DOUBLING_TIME, Amount(days, "d")
    yield concepts.TYPE, concepts.TYPE_CODES[str(nodule.type)]
    if margin := margin_of(nodule, result):
        yield concepts.MARGIN, concepts.MARGIN_CODES[margin]
    yield concepts.CHANGE, concepts.CHANGE_CODES[nodule.change]
    if leading_lung_rads(result):
        yield concepts.ASSESSMENT, concepts.CATEGORY_CODES[category_of(nodule)]
    if nodule.image_number is not None:
        yield concepts.POSITION, position_of(nodule)
    if findings := readers_findings(nodule):
        yield concepts.DESCRIPTION, findings


def _own_code(name: str, meaning: str) -> Code:
    return Code(name.upper().replace("_", "-"), OURS, meaning)


def _chest_facts(statement: Statement, grade: Grade) -> Iterator[Fact]:
    kind = statement.kind
    yield _own_code(kind.name, kind.title), _own_code(f"{kind.name}-{grade.name}", grade.words)
    if grade.code:
        yield concepts.FINDING, Code(*grade.code)
    if kind.quantity and statement.finding.value is not None:
        own = _own_code(f"{kind.name}-value", capitalised(kind.quantity.words))
        yield Code(*(kind.quantity.code or own)), Amount(statement.finding.value, kind.quantity.ucum)
    if statement.finding.significant:
        yield concepts.SIGNIFICANT, concepts.YES
    yield concepts.DESCRIPTION, statement.text
    if grade.advice:
        yield concepts.ADVICE, grade.advice


def chest_findings(result: Result) -> Iterator[CodedFinding]:
    for statement in statements(result):
        if grade := statement.grade:
            kind = statement.kind
            yield CodedFinding(kind.name, kind.title, Code(*kind.site), list(_chest_facts(statement, grade)))


def _assessment(result: Result, report: Report) -> Iterator[Fact]:
    if lung_rads := leading_lung_rads(result):
        yield concepts.ASSESSMENT, concepts.CATEGORY_CODES[lung_rads.category.base]
        yield concepts.VERSION, lung_rads.version
        if lung_rads.category.significant_other:
            yield concepts.MODIFIER, concepts.MODIFIER_S
    else:
        recommendation = recommendation_of(result)
        yield concepts.ACTION, Code(recommendation.action, OURS, recommendation.label)
        yield concepts.GUIDELINE, report.standard


def exam_facts(result: Result, report: Report) -> Iterator[Fact]:
    """The category comes first, or the action where another guideline leads."""
    assert result.risk is not None
    recommendation = recommendation_of(result)
    yield from _assessment(result, report)
    yield concepts.IMPRESSION, "\r\n".join(line.text for line in report.impression)
    yield concepts.PROBABILITY, Amount(percentage(result.risk.ann), "%")
    yield concepts.FOLLOW_UP, recommendation.text
    if recommendation.due_date:
        yield concepts.FOLLOW_UP_DATE, recommendation.due_date
    if recommendation.due_months is not None:
        yield concepts.FOLLOW_UP_INTERVAL, Amount(recommendation.due_months, "mo")
    for remark in filter(str.strip, (*report.warnings, report.other_findings, report.comment)):
        yield concepts.COMMENT, remark
    if unread := not_assessed(result):
        yield concepts.NOT_ASSESSED, unread
    yield concepts.MODELS, report.provenance
    yield concepts.NOTICE, report.notice
