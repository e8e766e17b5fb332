"""The impression: all that a referring doctor needs in order to act, worded once for every format."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lungscreen.guidelines.incomplete import GAPS, exam_flags
from lungscreen.guidelines.lung_rads.exam import MEANINGS
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Category, ExamFlag, Flag, Nodule, Recommendation, Result, Urgency
from lungscreen.records.words import FLAGS, counted, joined, sentence, uncapitalised
from lungscreen.reporting.chest import for_the_impression
from lungscreen.reporting.exam_words import resolved_of
from lungscreen.reporting.findings import by_priority, category_of, no_nodules
from lungscreen.reporting.nodule_words import (
    change_in_a_word,
    change_since_prior,
    core_of,
    nodule_title,
    position_of,
    readers_findings,
)
from lungscreen.reporting.report import ImpressionLine, Role
from lungscreen.reporting.risk import risk_sentence
from lungscreen.reporting.standard import is_overridden, leading_lung_rads, standard_of

MOST_NAMED = 3
NOT_SEARCHED = "Only the given nodules were assessed: the software did not search the lungs for others."


def meaning_of(result: Result) -> str:
    lung_rads = leading_lung_rads(result)
    return MEANINGS[lung_rads.category.base] if lung_rads else recommendation_of(result).label


def _assessment(result: Result) -> str:
    if lung_rads := leading_lung_rads(result):
        return f"{standard_of(result)} category {lung_rads.category}: {meaning_of(result).lower()}."
    return f"{standard_of(result)}: {meaning_of(result)}."


def summary_of(result: Result) -> str:
    """The leading nodule in one line, for a list."""
    if not result.nodules:
        return no_nodules(result)
    lead = by_priority(result)[0]
    others = len(result.nodules) - 1
    return f"{nodule_title(lead)} (nodule {lead.number}){f', and {others} more' if others else ''}."


def _named(nodule: Nodule, result: Result, with_category: bool) -> str:
    what = joined(nodule_title(nodule), core_of(nodule), readers_findings(nodule), separator=", ")
    whose = " by the rules" if is_overridden(result) and not nodule.override else ""
    category = f": category {nodule.category}{whose}" if with_category else ""
    place = f"(nodule {nodule.number}; {position_of(nodule)})"
    return joined(f"{what} {place}{category}.", change_since_prior(nodule), separator=" ")


def _the_rest(nodules: Sequence[Nodule], with_category: bool) -> str:
    largest = max(nodule.mean_mm for nodule in nodules)
    # Category 0 is no step on the scale, and would hide a 3.
    scored = {category_of(nodule) for nodule in nodules} - {Category.INCOMPLETE} or {Category.INCOMPLETE}
    categories = sorted(scored, key=lambda category: category.rank)
    highest = f"category {categories[-1]}{' or lower' if len(categories) > 1 else ''}"
    changes = Counter(filter(None, map(change_in_a_word, nodules)))
    infected = sum(Flag.INFECTION in nodule.flags for nodule in nodules)
    is_infection = infected == len(nodules)
    count = counted(len(nodules), "other finding" if is_infection else "other nodule")
    words = joined(
        f"{count} of {'up to ' if len(nodules) > 1 else ''}{largest:.1f} mm",
        infected and joined(not is_infection and infected, FLAGS[Flag.INFECTION], separator=" "),
        with_category and (f"the rest {highest}" if infected and not is_infection else highest),
        *(change if count == len(nodules) else f"{count} {change}" for change, count in changes.items()),
        separator=", ",
    )
    return f"{words}."


def _findings(result: Result) -> Iterator[str]:
    """The leading nodule and any other that is suspicious by name, and the rest in sum."""
    if not result.nodules:
        yield no_nodules(result)
        return
    lead, *others = by_priority(result)
    lung_rads = leading_lung_rads(result)
    named = [nodule for nodule in others if category_of(nodule).rank >= Category.SUSPICIOUS.rank][: MOST_NAMED - 1]
    yield _named(lead, result, lung_rads is not None and lead.category != lung_rads.category.base)
    for nodule in named:
        yield _named(nodule, result, lung_rads is not None)
    if rest := others[len(named) :]:
        yield _the_rest(rest, lung_rads is not None)


def _incomplete(result: Result) -> str:
    unseen = list(result.unseen_lung)
    if result.comparison and result.comparison.unseen:
        unseen.append("an earlier nodule lies outside the scan")
    flags = exam_flags(result)
    if unseen and ExamFlag.LUNGS_NOT_EVALUABLE not in result.flags:
        flags.discard(ExamFlag.LUNGS_NOT_EVALUABLE)
    reasons = [*unseen, *(uncapitalised(gap.reason) for flag, gap in GAPS.items() if flag in flags)]
    return f"Incomplete: {'; '.join(reasons)}." if reasons else ""


def _doubts(result: Result) -> Iterator[ImpressionLine]:
    for text in (_incomplete(result), "" if result.searched else NOT_SEARCHED, *result.not_compared):
        if text:
            yield ImpressionLine(role="warning", text=text)
    for caution in result.cautions:
        yield ImpressionLine(role="warning", text=caution.text, prompt=None if result.signature else caution.prompt)


def _amendment(result: Result) -> str:
    return f"Amendment {result.amendment.number}: {result.amendment.reason}" if result.amendment else ""


def warnings_of(result: Result) -> list[str]:
    """All that must be read beside the category. A draft's have their prompts."""
    doubts = (joined(line.text, line.prompt, separator=" ") for line in _doubts(result))
    return list(filter(None, (*doubts, _amendment(result))))


def due_of(recommendation: Recommendation) -> str:
    if recommendation.due_months is None:
        return ""
    if recommendation.due_months == 0:
        return "Due without delay."
    due = "If it is done, it is due" if recommendation.optional else "Due"
    if recommendation.due_date:
        return f"{due} {recommendation.due_date}."
    return f"{due} {counted(recommendation.due_months, 'month')} after the exam, whose date is not recorded."


def _lines(role: Role, *texts: str) -> Iterator[ImpressionLine]:
    return (ImpressionLine(role=role, text=text) for text in texts if text)


def impression_of(result: Result) -> list[ImpressionLine]:
    """Of a scored result. Signing takes away the prompts, and changes no line's text."""
    recommendation = recommendation_of(result)
    # Otherwise the rule only repeats a caution, or that there is no nodule.
    has_own_rule = recommendation.nodule is not None and not is_overridden(result)
    says_now = recommendation.urgency == Urgency.WORKUP and recommendation.action != "NOT_APPLICABLE"
    due = not says_now and due_of(recommendation)
    comment = result.comment.strip()
    return [
        *_lines("amendment", _amendment(result)),
        *_lines("assessment", _assessment(result)),
        *_lines("finding", *_findings(result), resolved_of(result)),
        *_lines("rule", f"Basis: {sentence(recommendation.rule)}" if has_own_rule else ""),
        *_doubts(result),
        *_lines("other_finding", *for_the_impression(result)),
        *_lines("comment", comment and f"Comment: {comment}"),
        *_lines("next_step", joined("Next step:", recommendation.text, due, separator=" ")),
        *_lines("risk", risk_sentence(result)),
    ]
