"""What keeps an exam from a final answer, under any guideline."""

from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

from lungscreen.records import ExamFlag, Flag, Result


@dataclass(frozen=True)
class Gap:
    reason: str
    step: str
    months: int | None = None  # until the step is due; None sets no date of its own


GAPS = {
    ExamFlag.LUNGS_NOT_EVALUABLE: Gap(
        "Part of the lungs cannot be assessed", "Scan the lung that could not be assessed."
    ),
    ExamFlag.AWAITING_PRIOR: Gap("An earlier CT is awaited for comparison", "Obtain the earlier CT and compare."),
    ExamFlag.SUSPECTED_INFECTION: Gap(
        "The findings suggest infection or inflammation", "Low-dose CT in 1 to 3 months.", 3
    ),
}


def exam_flags(result: Result) -> set[ExamFlag]:
    """The reader's, and those that follow from the analysis."""
    flags = set(result.flags)
    # With given nodules all set aside, nothing was searched that could make the exam negative.
    if (
        result.unseen_lung
        or (result.comparison and result.comparison.unseen)
        or not (result.searched or result.nodules)
    ):
        flags.add(ExamFlag.LUNGS_NOT_EVALUABLE)
    if any(Flag.INFECTION in nodule.flags for nodule in result.nodules):
        flags.add(ExamFlag.SUSPECTED_INFECTION)
    return flags


def due_date(exam_date: date | None, months: int | None) -> date | None:
    return None if exam_date is None or months is None else exam_date + relativedelta(months=months)
