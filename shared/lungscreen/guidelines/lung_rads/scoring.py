"""From a result's nodules to their categories, and the exam's."""

from lungscreen.follow_up.tracks import as_measured, solid_part
from lungscreen.guidelines.incomplete import exam_flags
from lungscreen.guidelines.lung_rads.exam import assess_exam
from lungscreen.guidelines.lung_rads.nodule_findings import finding_of, with_change
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Nodule, Override, Result


def _standing_override(result: Result, nodules: list[Nodule]) -> Override | None:
    """A reader's word on the exam does not cover a worse nodule that was listed after it."""
    override = result.override
    if not override or not override.category:
        return None
    later = [nodule.category for nodule in nodules if nodule.category and nodule.number not in override.nodules]
    is_outdone = any(category.is_positive and category.rank > override.category.rank for category in later)
    return None if is_outdone else override


def add_lung_rads(result: Result, policy: Policy) -> Result:
    nodules = []
    findings = []
    for nodule in map(as_measured, result.nodules):
        finding = finding_of(nodule, result.exam.date, policy)
        verdict = categorise(finding, policy)
        nodule = with_change(nodule, finding, result.exam.date, policy)
        nodules.append(nodule.changed(solid_mm=solid_part(nodule)[0], category=verdict.category, rule=verdict.rule))
        findings.append(finding)
    exam = assess_exam(findings, exam_flags(result), policy, result.exam.date, _standing_override(result, nodules))
    if not exam.nodule:
        return result.changed(nodules=nodules, lung_rads=exam)
    lead = nodules[exam.nodule - 1]
    # The next exam steps down from the nodule's category, so one that a reader raised must be there too.
    if exam.category.base.rank > (lead.category or Category.NEGATIVE).rank:
        nodules[exam.nodule - 1] = lead.changed(category=exam.category.base, rule=exam.rule)
    return result.changed(nodules=nodules, lung_rads=exam.changed(nodule=lead.number))
