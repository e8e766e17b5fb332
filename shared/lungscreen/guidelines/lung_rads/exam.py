"""The exam's category, and what should happen next."""

from collections.abc import Collection, Sequence
from datetime import date

from dateutil.relativedelta import relativedelta

from lungscreen.errors import InputError
from lungscreen.guidelines.lung_rads.findings import Finding, Verdict, worst
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy
from lungscreen.records import ExamCategory, ExamFlag, LungRads

REASONS_FOR_0 = {
    ExamFlag.LUNGS_NOT_EVALUABLE: "Part of the lungs cannot be assessed",
    ExamFlag.AWAITING_PRIOR: "An earlier CT is awaited for comparison",
    ExamFlag.SUSPECTED_INFECTION: "The findings suggest infection or inflammation",
}
STEPS_FOR_0: dict[ExamFlag, tuple[str, int | None]] = {
    ExamFlag.LUNGS_NOT_EVALUABLE: ("Scan the lung that could not be assessed.", None),
    ExamFlag.AWAITING_PRIOR: ("Obtain the earlier CT and compare.", None),
    ExamFlag.SUSPECTED_INFECTION: ("Low-dose CT in 1 to 3 months.", 3),
}
MEANINGS = {
    "0": "Incomplete",
    "1": "Negative",
    "2": "Benign appearance",
    "3": "Probably benign",
    "4A": "Suspicious",
    "4B": "Very suspicious",
    "4X": "Very suspicious",
}
CANCER_RISK_V1_1 = {
    "1": "under 1 %",
    "2": "under 1 %",
    "3": "1 to 2 %",
    "4A": "5 to 15 %",
    "4B": "over 15 %",
    "4X": "over 15 %",
}


def _next_step(category: str, leading: Sequence[Finding], policy: Policy) -> tuple[str, int | None]:
    solid_parts = (finding.size if finding.kind == "solid" else finding.core for finding in leading)
    suits_pet = any(part and part.reaches(8, policy) for part in solid_parts)
    if category in ("1", "2"):
        return "Screen again with low-dose CT in 12 months.", 12
    if category == "3":
        return "Low-dose CT in 6 months.", 6
    if category == "4A":
        return "Low-dose CT in 3 months." + (" PET/CT is an option." if suits_pet else ""), 3
    return f"Work up now: diagnostic chest CT, {'PET/CT, ' if suits_pet else ''}tissue sampling or referral.", 0


def assess_exam(
    findings: Sequence[Finding], flags: Collection[ExamFlag], policy: Policy, exam_date: date | None = None
) -> LungRads:
    """`nodule` in the answer counts the findings from 1."""
    if ExamFlag.SUSPECTED_INFECTION in flags and policy.version == "1.1":
        raise InputError("Lung-RADS v1.1 has no category 0 for suspected infection")
    verdicts = [categorise(finding, policy) for finding in findings]
    reasons = [flag for flag in REASONS_FOR_0 if flag in flags]
    verdict = worst(*verdicts, *(Verdict("0", REASONS_FOR_0[flag]) for flag in reasons), Verdict("1", "No nodules"))

    steps = [STEPS_FOR_0[flag] for flag in reasons]
    if verdict.category != "0":
        leading = [finding for finding, own in zip(findings, verdicts, strict=True) if own.category == verdict.category]
        steps.insert(0, _next_step(verdict.category, leading, policy))
    suffix = "S" if ExamFlag.SIGNIFICANT_OTHER in flags else ""
    if suffix:
        steps.append(("Manage the other significant finding as it requires.", None))
    months = min((months for _, months in steps if months is not None), default=0)
    return LungRads(
        version=policy.version,
        category=ExamCategory(verdict.category + suffix),
        rule=verdict.rule,
        management=" ".join(text for text, _ in steps),
        nodule=verdicts.index(verdict) + 1 if verdict in verdicts else None,
        follow_up_months=months,
        follow_up_date=exam_date and exam_date + relativedelta(months=months),
        size_by=policy.size_by,
        incomplete=[REASONS_FOR_0[flag] for flag in reasons],
    )
