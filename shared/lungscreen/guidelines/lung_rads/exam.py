"""The exam's category, and what should happen next."""

from collections.abc import Collection, Sequence
from datetime import date

from lungscreen.errors import InputError
from lungscreen.guidelines.incomplete import GAPS, due_date
from lungscreen.guidelines.lung_rads.findings import Finding, Verdict, worst
from lungscreen.guidelines.lung_rads.rules import categorise, overridden
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, ExamCategory, ExamFlag, Flag, LungRads, Override

MEANINGS = {
    Category.INCOMPLETE: "Incomplete",
    Category.NEGATIVE: "Negative",
    Category.BENIGN: "Benign appearance",
    Category.PROBABLY_BENIGN: "Probably benign",
    Category.SUSPICIOUS: "Suspicious",
    Category.VERY_SUSPICIOUS: "Very suspicious",
    Category.FURTHER_SIGNS: "Very suspicious",
}
CANCER_RISK_V1_1 = {
    Category.NEGATIVE: "under 1 %",
    Category.BENIGN: "under 1 %",
    Category.PROBABLY_BENIGN: "1 to 2 %",
    Category.SUSPICIOUS: "5 to 15 %",
    Category.VERY_SUSPICIOUS: "over 15 %",
    Category.FURTHER_SIGNS: "over 15 %",
}


def _has_large_solid_part(finding: Finding, policy: Policy) -> bool:
    """In the lung's tissue, and large enough for PET."""
    part = finding.size if finding.kind == "solid" else finding.core
    return finding.kind != "airway" and part is not None and part.reaches(8, policy)


def _workup(category: Category, leading: Sequence[Finding], policy: Policy) -> str:
    airways = [finding for finding in leading if finding.kind == "airway"]
    if airways and len(airways) == len(leading):
        return "Refer now for bronchoscopy."
    large = [finding for finding in leading if _has_large_solid_part(finding, policy)]
    steps = [f"Work up now: diagnostic chest CT, {'PET/CT, ' if large else ''}tissue sampling or referral."]
    if airways:
        steps.append("The airway nodule needs bronchoscopy.")
    if leading and category == Category.VERY_SUSPICIOUS:
        if all(finding.timing == "new" and finding in large for finding in leading):
            steps.append("A large new nodule can be infection: a low-dose CT in 1 month may come first.")
        elif all(finding.has_shrunk(policy) for finding in leading):
            steps.append("As it is smaller, a low-dose CT in 1 to 3 months may come first.")
    return " ".join(steps)


def _next_step(category: Category, leading: Sequence[Finding], policy: Policy) -> tuple[str, int]:
    """The words, and the months until it is due."""
    match category:
        case Category.INCOMPLETE:
            return "Complete the assessment.", 0
        case Category.NEGATIVE | Category.BENIGN:
            return "Screen again with low-dose CT in 12 months.", 12
        case Category.PROBABLY_BENIGN:
            return "Low-dose CT in 6 months.", 6
        case Category.SUSPICIOUS:
            steps = ["Low-dose CT in 3 months."]
            if any(_has_large_solid_part(finding, policy) for finding in leading):
                steps.append("PET/CT is an option.")
            if any(finding.kind == "airway" for finding in leading):
                steps.append("Bronchoscopy if the airway nodule is still there.")
            return " ".join(steps), 3
    return _workup(category, leading, policy), 0


def assess_exam(
    findings: Sequence[Finding],
    flags: Collection[ExamFlag],
    policy: Policy,
    exam_date: date | None = None,
    override: Override | None = None,
) -> LungRads:
    """`nodule` in the answer counts the findings from 1."""
    if any(Flag.INFECTION in finding.flags for finding in findings):
        flags = {*flags, ExamFlag.SUSPECTED_INFECTION}
    if ExamFlag.SUSPECTED_INFECTION in flags and policy.version == "1.1":
        raise InputError("Lung-RADS v1.1 has no category 0 for suspected infection")
    gaps = [gap for flag, gap in GAPS.items() if flag in flags]
    verdicts = [categorise(finding, policy) for finding in findings]
    incomplete = [Verdict(Category.INCOMPLETE, gap.reason) for gap in gaps]
    by_rules = worst(*incomplete, *verdicts, Verdict(Category.NEGATIVE, "No nodules"))
    verdict = overridden(by_rules, override)
    lead = worst(*verdicts) if verdicts and verdict.category.is_positive else verdict

    steps = [(gap.step, gap.months) for gap in gaps]
    if verdict.category != Category.INCOMPLETE or not gaps:
        leading = [finding for finding, own in zip(findings, verdicts, strict=True) if own.category == lead.category]
        steps.insert(0, _next_step(verdict.category, leading, policy))
    significant_other = ExamFlag.SIGNIFICANT_OTHER in flags
    if significant_other:
        steps.append(("Manage the other significant finding as it requires.", None))
    months = min((months for _, months in steps if months is not None), default=0)
    return LungRads(
        version=policy.version,
        category=ExamCategory.of(verdict.category, significant_other),
        rule=verdict.rule,
        management=" ".join(text for text, _ in steps),
        nodule=verdicts.index(lead) + 1 if lead in verdicts else None,
        follow_up_months=months,
        follow_up_date=due_date(exam_date, months),
        size_by=policy.size_by,
        incomplete=[gap.reason for gap in gaps],
    )
