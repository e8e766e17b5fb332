"""The rest of the chest, in a report's words."""

from collections.abc import Iterator, Sequence

from lungscreen.chest_findings.reading import Statement, remaining_other_findings, statements
from lungscreen.records import ExamFlag, Result
from lungscreen.records.words import joined, sentence, uncapitalised
from lungscreen.reporting.report import Paragraph
from lungscreen.reporting.standard import predates_recommendations


def _with_advice(statement: Statement) -> str:
    return joined(sentence(statement.text), statement.advice, separator=" ")


def _named(statement: Statement) -> str:
    return f"{statement.kind.title}: {uncapitalised(_with_advice(statement))}"


def is_abnormal_anywhere(statement: Statement) -> bool:
    """As a whole, or in one lobe."""
    lobes = statement.finding.lobes.values()
    return statement.is_abnormal or any(lobe.grade != statement.kind.normal.name for lobe in lobes)


def by_lobe(statement: Statement) -> str:
    return ", ".join(f"{lobe} {density.laa_950:.1f} %" for lobe, density in statement.finding.lobes.items())


def _titles(some: Sequence[Statement]) -> str:
    return ", ".join(uncapitalised(statement.kind.title) for statement in some)


def _remaining(result: Result) -> str:
    return sentence(", ".join(remaining_other_findings(result)).replace("_", " "))


def not_assessed(result: Result) -> str:
    if predates_recommendations(result):
        return ""
    return sentence(_titles([statement for statement in statements(result) if statement.grade is None]))


def chest_paragraphs(result: Result) -> Iterator[Paragraph]:
    """One for each kind that has something to say; one for all the normal ones; one for those not assessed."""
    normal = []
    for statement in statements(result):
        finding = statement.finding
        if statement.grade is None:
            continue
        if statement.is_abnormal or statement.kind.measured or finding.note or finding.value is not None:
            lobes = finding.lobes and is_abnormal_anywhere(statement) and f"By lobe: {by_lobe(statement)}."
            text = joined(sentence(statement.text), lobes, statement.advice, separator=" ")
            yield Paragraph(title=statement.kind.title, text=text)
        else:
            normal.append(statement)
    groups = {"Other": _remaining(result), "No significant finding": sentence(_titles(normal))}
    for title, text in {**groups, "Not assessed": not_assessed(result)}.items():
        if text:
            yield Paragraph(title=title, text=text)


def other_findings(result: Result) -> str:
    """All that is abnormal."""
    abnormal = (_named(statement) for statement in statements(result) if statement.is_abnormal)
    return joined(*abnormal, _remaining(result), separator=" ")


def for_the_impression(result: Result) -> Iterator[str]:
    """The reasons for S, then whatever else calls for a step."""
    abnormal = [statement for statement in statements(result) if statement.is_abnormal]
    significant = [statement for statement in abnormal if statement.finding.significant]
    if ExamFlag.SIGNIFICANT_OTHER in result.flags and not significant:
        # The reader has set S without tying it to one finding.
        where = "see the comment." if result.comment.strip() else "not specified."
        findings = other_findings(result)
        yield f"Significant other finding. {findings}" if findings else f"Significant other finding: {where}"
        return
    for statement in significant:
        yield f"Significant other finding. {_named(statement)}"
    for statement in abnormal:
        if statement.advice and not statement.finding.significant:
            yield _named(statement)
