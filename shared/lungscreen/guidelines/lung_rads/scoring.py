"""From a result's nodules to their categories, and the exam's."""

from lungscreen.follow_up.tracks import as_measured, solid_part
from lungscreen.guidelines.incomplete import exam_flags, gaps_of
from lungscreen.guidelines.lung_rads.exam import assess_exam
from lungscreen.guidelines.lung_rads.guideline import STEPS
from lungscreen.guidelines.lung_rads.nodule_findings import finding_of, with_change
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, ExamFlag, Override, Result, Urgency


def _standing_override(result: Result) -> Override | None:
    """A reader's word on the exam covers no nodule that has since come or got worse, and no later reason for 0."""
    override = result.override
    if not override or not override.category:
        return None
    for nodule in result.nodules:
        category = nodule.category or Category.NEGATIVE
        is_unweighed = STEPS[category][1].rank > override.nodules.get(nodule.number, Urgency.NONE).rank
        if is_unweighed and category.is_positive and category.rank > override.category.rank:
            return None
    if override.category == Category.NEGATIVE and ExamFlag.LUNGS_NOT_EVALUABLE in exam_flags(result):
        return None
    has_new_gap = any(gap.reason not in override.incomplete for gap in gaps_of(result))
    return None if has_new_gap and override.category.rank < Category.INCOMPLETE.rank else override


def add_lung_rads(result: Result, policy: Policy) -> Result:
    nodules = []
    findings = []
    for nodule in map(as_measured, result.nodules):
        finding = finding_of(nodule, result.exam.date, policy)
        verdict = categorise(finding, policy)
        nodule = with_change(nodule, finding, result.exam.date, policy)
        nodules.append(nodule.changed(solid_mm=solid_part(nodule)[0], category=verdict.category, rule=verdict.rule))
        findings.append(finding)
    result = result.changed(nodules=nodules)
    exam = assess_exam(findings, exam_flags(result), policy, result.exam.date, _standing_override(result))
    if not exam.nodule:
        return result.changed(lung_rads=exam)
    lead = nodules[exam.nodule - 1]
    # The next exam steps down from the nodule's category, so one that a reader raised must be there too.
    if exam.category.base.rank > (lead.category or Category.NEGATIVE).rank:
        nodules[exam.nodule - 1] = lead.changed(category=exam.category.base, rule=exam.rule)
    return result.changed(nodules=nodules, lung_rads=exam.changed(nodule=lead.number))
