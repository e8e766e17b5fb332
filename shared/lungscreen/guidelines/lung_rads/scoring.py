"""The Lung-RADS stage: from a result's nodules to their categories, the exam's, and what the reader should check."""

from collections.abc import Iterator
from dataclasses import replace

from lungscreen.follow_up.tracks import as_measured
from lungscreen.guidelines.lung_rads.cautions import nodule_cautions
from lungscreen.guidelines.lung_rads.exam import assess_exam
from lungscreen.guidelines.lung_rads.findings import Finding, Verdict, rank
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.nodule_findings import finding_of, with_change
from lungscreen.guidelines.policy import Policy
from lungscreen.nodules.composition import FAT_HU
from lungscreen.records import ExamFlag, Flag, Nodule, Result
from lungscreen.records.words import MEASURED, TYPES

SUGGEST_FROM = 0.6
SUGGEST_FAT_FROM_MM = 12.0  # in a smaller nodule, blur alone gives fat's number


def _content_notes(nodule: Nodule) -> Iterator[str]:
    is_large_solid = nodule.type == "solid" and nodule.short_mm >= SUGGEST_FAT_FROM_MM
    if nodule.measured_flags:
        yield f"Measures as {MEASURED[nodule.measured_flags[0]]}, which does not count here; you may confirm it."
    elif nodule.hsnet and nodule.hsnet.calcification >= SUGGEST_FROM:
        yield "Looks calcified: a benign pattern, if you confirm it, is category 1."
    elif is_large_solid and nodule.interior_hu and FAT_HU[0] <= nodule.interior_hu <= FAT_HU[1]:
        yield "Its interior may hold fat, or only air blurred into it. Fat, if you confirm it, is category 1."


def _notes(nodule: Nodule, finding: Finding, verdict: Verdict, policy: Policy) -> Iterator[str]:
    """Models only ever suggest here: none of this changes a category."""
    if nodule.type and nodule.other_type:
        yield f"Could also be {TYPES[nodule.other_type]}; scored as {TYPES[nodule.type]}, whose category is not lower."
    if nodule.other_lobe:
        yield f"Near a fissure: the lobe could be {nodule.other_lobe}."
    if nodule.outside_lung:
        yield "It seems to lie outside the lung, on the pleura or in the wall: reject it if it is no lung nodule."
    location = "lobe" not in nodule.corrected and nodule.ct2rep and nodule.ct2rep.location
    if location and location.replace("lingula", "LUL") not in (nodule.lobe, nodule.other_lobe):
        yield f"CT2Rep places it in the {location}; the lobe shown comes from the anatomy."
    if nodule.history and nodule.history[-1].category is None:
        yield "Not reported before; found in the prior on a second look."
    if nodule.type == "part_solid" and not nodule.core_mm:
        yield "The core is too faint to outline; its size is estimated from its density."
    if nodule.source == "second_look":
        yield "Faint; found on a second look at the place of an earlier nodule."
    other_measure = replace(policy, size_by="volume" if policy.size_by == "diameter" else "diameter")
    if (other := categorise(finding, other_measure).category) != verdict.category:
        yield f"Sized by {other_measure.size_by} it would be category {other}."
    if verdict.category != "1" and Flag.CONTENT_OVERRULED not in nodule.flags:
        yield from _content_notes(nodule)
    spiculated = nodule.sccnn and nodule.sccnn.spiculation >= SUGGEST_FROM
    if verdict.suggest_4x or (spiculated and rank("3") <= rank(verdict.category) < rank("4X")):
        yield f"{'Looks spiculated' if spiculated else 'Large ground glass that grows'}: consider 4X."


def add_lung_rads(result: Result, policy: Policy) -> Result:
    nodules, findings = [], []
    for nodule in map(as_measured, result.nodules):
        finding = finding_of(nodule, result.exam.date, policy)
        verdict = categorise(finding, policy)
        assert finding.core is not None
        nodule = nodule.changed(solid_mm=finding.core.tenths / 10)
        notes = list(_notes(nodule, finding, verdict, policy))
        nodule = with_change(nodule, finding, result.exam.date, policy)
        nodules.append(nodule.changed(category=verdict.category, rule=verdict.rule, notes=notes))
        findings.append(finding)
    # With given nodules all set aside, nothing was searched that could make the exam negative.
    partial = result.unseen_lung or (result.comparison and result.comparison.unseen) or not (result.searched or nodules)
    exam = assess_exam(
        findings, [*result.flags, *([ExamFlag.LUNGS_NOT_EVALUABLE] if partial else [])], policy, result.exam.date
    )
    lung_rads = exam.changed(nodule=exam.nodule and nodules[exam.nodule - 1].number)
    cautions = [caution for pair in zip(nodules, findings, strict=True) for caution in nodule_cautions(*pair, policy)]
    of_the_scan = [caution for caution in result.cautions if caution.nodule is None]  # no edit changes these
    return result.changed(nodules=nodules, lung_rads=lung_rads, cautions=of_the_scan + cautions)
