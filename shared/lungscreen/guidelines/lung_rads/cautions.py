"""What should make a reader doubt a category. Each check gives the text for one code, or None."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from lungscreen.guidelines.lung_rads.findings import Finding, Size
from lungscreen.guidelines.lung_rads.rules import categorise, counts_measured
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Caution, CautionCode, Flag, Nodule
from lungscreen.records.sizes import tenths
from lungscreen.records.words import MEASURED

MIN_GROWTH_SEEN = 0.35  # of the tissue that the sizes say was added


def _measured_benign(nodule: Nodule, finding: Finding, policy: Policy) -> str | None:
    by_size = categorise(replace(finding, measured=None), policy).category
    if not finding.measured or not counts_measured(finding, policy) or by_size == "1":
        return None
    return f"measures as {MEASURED[finding.measured]} ({nodule.interior_hu} HU), so it is category 1 and not {by_size}"


def _shows_growth(new_tissue: float, now: Size, then: Size) -> bool:
    return new_tissue >= MIN_GROWTH_SEEN * (1 - (then.tenths / now.tenths) ** 3)


def _growth_uncertain(nodule: Nodule, finding: Finding, policy: Policy) -> str | None:
    check, now = nodule.growth_check, finding.size
    is_settled = "size" in nodule.corrected or Flag.NO_GROWTH in nodule.flags
    if not check or not finding.prior or nodule.form != "nodule" or is_settled:
        return None
    recorded = finding.prior.size
    alike = Size(tenths(check.prior.mean_mm), check.prior.volume_mm3) if check.prior else recorded
    outlined = f"outlined as today's was, the prior measures {alike.shown(policy)}"
    if not now.grew_from(recorded, policy):
        is_hidden = now.grew_from(alike, policy) and _shows_growth(check.new_tissue, now, alike)
        return f"is not scored as growing, but {outlined}: compare the images" if is_hidden else None
    doubts = [] if now.grew_from(alike, policy) else [outlined]
    if not _shows_growth(check.new_tissue, now, recorded):
        doubts.append("subtracting the prior shows little new tissue")
    growth = f"from {recorded.shown(policy)} to {now.shown(policy)}"
    return f"is scored as growing, {growth}, but {', and '.join(doubts)}: compare the images" if doubts else None


CHECKS: dict[CautionCode, Callable[[Nodule, Finding, Policy], str | None]] = {
    "measured_benign": _measured_benign,
    "growth_uncertain": _growth_uncertain,
}


def nodule_cautions(nodule: Nodule, finding: Finding, policy: Policy) -> Iterator[Caution]:
    for code, check in CHECKS.items():
        if text := check(nodule, finding, policy):
            yield Caution(code=code, nodule=nodule.number, text=f"Nodule {nodule.number} {text}.")
