"""A reader's entries that depart from the rules, or cannot take effect."""

from collections.abc import Iterator

from lungscreen.chest_findings.reading import statements
from lungscreen.guidelines.cautions.reading import Doubt, Reading
from lungscreen.guidelines.incomplete import exam_flags
from lungscreen.records import Category, ExamFlag, Flag, Nodule, Override, Urgency

SET_AGAIN = "Set it again, or take it back."


def idle_4x(nodule: Nodule, reading: Reading) -> Doubt | None:
    if Flag.SUSPICIOUS_FEATURES not in nodule.flags or not nodule.category or nodule.category.is_positive:
        return None
    text = f"is marked as having further signs of cancer, but is category {nodule.category}, and 4X needs a 3 or 4"
    if reading.is_lung_rads:
        return Doubt(text, "Take the mark back, or override the category with a reason.")
    if reading.outlooks[nodule.number].urgency == Urgency.WORKUP:
        return None
    return Doubt("is marked as having further signs of cancer, but counts as benign", "Take one of the two back.")


def idle_exam_flags(reading: Reading) -> Iterator[Doubt]:
    result = reading.result
    is_named = any(statement.finding.significant for statement in statements(result))
    if ExamFlag.SIGNIFICANT_OTHER in result.flags and not (is_named or result.other_findings or result.comment.strip()):
        yield Doubt("A significant other finding is marked, but none is named", "Name it, or take the mark back.")
    is_marked = any(Flag.INFECTION in nodule.flags for nodule in result.nodules)
    is_outranked = any(nodule.category and nodule.category.rank > Category.INCOMPLETE.rank for nodule in result.nodules)
    if ExamFlag.SUSPECTED_INFECTION in exam_flags(result) and not is_marked and is_outranked:
        text = "Infection is suspected, but no nodule is put down to it, so all of them count"
        yield Doubt(text, "Mark the findings that it explains.")


def _override_doubt(override: Override, stands: bool, subject: str) -> Doubt:
    chosen = f"category {override.category}" if override.category else "another next step"
    if not stands:
        return Doubt(f"{subject} {chosen} by the reader, which has lapsed because the findings changed", SET_AGAIN)
    rules = f"category {override.instead_of}" if override.category else "the guideline's"
    return Doubt(f"{subject} {chosen} by the reader, in place of {rules}: {override.reason.rstrip('.')}")


def _idle_override(override: Override, subject: str) -> Doubt:
    chosen = f"Lung-RADS category {override.category}" if override.category else f"the next step {override.action}"
    text = f"{subject} {chosen} by the reader, under another guideline than this: {override.reason.rstrip('.')}"
    return Doubt(text, SET_AGAIN)


def nodule_override(nodule: Nodule, reading: Reading) -> Doubt | None:
    override = nodule.override
    if not override:
        return None
    if not reading.is_lung_rads:
        return _idle_override(override, "was given")
    return _override_doubt(override, nodule.category == override.category, "was given")


def exam_override(reading: Reading) -> Iterator[Doubt]:
    result = reading.result
    override = result.override
    assert result.lung_rads is not None and result.recommendation is not None
    if override and override.category and reading.is_lung_rads:
        yield _override_doubt(override, result.lung_rads.category.base == override.category, "The exam was given")
    elif override and override.action in reading.guideline.actions:
        yield _override_doubt(override, result.recommendation.action == override.action, "The exam was given")
    elif override:
        yield _idle_override(override, "The exam was given")
