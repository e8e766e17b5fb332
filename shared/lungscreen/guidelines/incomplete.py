"""What keeps an exam from a final answer, under any guideline."""

from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

from lungscreen.records import Category, ExamFlag, Flag, Result


@dataclass(frozen=True)
class Gap:
    reason: str
    step: str
    months: int | None = None  # until the step is due; None sets no date of its own


GAPS = {
    ExamFlag.LUNGS_NOT_EVALUABLE: Gap(
        "Part of the lungs cannot be assessed", "Read any lung that was not searched, and scan any that is not shown."
    ),
    ExamFlag.AWAITING_PRIOR: Gap("An earlier CT is awaited for comparison", "Obtain the earlier CT and compare."),
    ExamFlag.SUSPECTED_INFECTION: Gap(
        "The findings suggest infection or inflammation", "Low-dose CT in 1 to 3 months.", 3
    ),
}


def _is_negative_unsearched(result: Result) -> bool:
    """With given nodules all set aside or benign, nothing was searched that could make the exam negative."""
    was_signed_negative = result.signature and result.lung_rads and result.lung_rads.category.base == Category.NEGATIVE
    has_none = all(nodule.category == Category.NEGATIVE for nodule in result.nodules)
    is_read_as_negative = result.override and result.override.category == Category.NEGATIVE
    return not result.searched and has_none and not (was_signed_negative or is_read_as_negative)


def exam_flags(result: Result) -> set[ExamFlag]:
    """The reader's, and those that follow from the analysis."""
    flags = set(result.flags)
    if result.unseen_lung or (result.comparison and result.comparison.unseen) or _is_negative_unsearched(result):
        flags.add(ExamFlag.LUNGS_NOT_EVALUABLE)
    if any(Flag.INFECTION in nodule.flags for nodule in result.nodules):
        flags.add(ExamFlag.SUSPECTED_INFECTION)
    return flags


def gaps_of(result: Result) -> list[Gap]:
    flags = exam_flags(result)
    return [gap for flag, gap in GAPS.items() if flag in flags]


def due_date(exam_date: date | None, months: int | None) -> date | None:
    return None if exam_date is None or months is None else exam_date + relativedelta(months=months)
