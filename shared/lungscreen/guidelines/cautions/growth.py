"""Doubts about how a nodule has changed."""

from lungscreen.follow_up.doubling import doubling_days
from lungscreen.follow_up.tracks import comparable_mm3
from lungscreen.guidelines.cautions.reading import Doubt, Reading, is_indeterminate
from lungscreen.guidelines.lung_rads.findings import Size
from lungscreen.guidelines.lung_rads.nodule_findings import finding_of
from lungscreen.records import Flag, Nodule
from lungscreen.records.category import NEED_WORKUP
from lungscreen.records.sizes import has_grown_by_volume, tenths

MIN_GROWTH_SEEN = 0.35  # of the tissue that the sizes say was added
FAST_DAYS = 400
MEASURABLE_MM3 = 100  # below this, two scans of one day can differ by a quarter
MEASURABLE_SLICES = 2
COMPARE = "Compare the images."


def _shows_growth(new_tissue: float, now: Size, then: Size) -> bool:
    return new_tissue >= MIN_GROWTH_SEEN * (1 - (then.tenths / now.tenths) ** 3)


def growth_uncertain(nodule: Nodule, reading: Reading) -> Doubt | None:
    policy = reading.policy
    finding = finding_of(nodule, reading.result.exam.date, policy)
    check = nodule.growth_check
    is_settled = "size" in nodule.corrected or Flag.NO_GROWTH in nodule.flags
    if not check or not finding.prior or nodule.form != "nodule" or is_settled:
        return None
    now = finding.size
    recorded = finding.prior.size
    alike = Size(tenths(check.prior.mean_mm), check.prior.volume_mm3) if check.prior else recorded
    outlined = f"outlined as today's was, the prior measures {alike.shown(policy)}"
    if not now.grew_from(recorded, policy):
        is_hidden = now.grew_from(alike, policy) and _shows_growth(check.new_tissue, now, alike)
        return Doubt(f"is not scored as growing, but {outlined}", COMPARE) if is_hidden else None
    doubts = [] if now.grew_from(alike, policy) else [outlined]
    if not _shows_growth(check.new_tissue, now, recorded):
        doubts.append("subtracting the prior shows little new tissue")
    growth = f"from {recorded.shown(policy)} to {now.shown(policy)}"
    return Doubt(f"is scored as growing, {growth}, but {', and '.join(doubts)}", COMPARE) if doubts else None


def fast_doubling(nodule: Nodule, reading: Reading) -> Doubt | None:
    today = reading.result.exam.date
    spans_slices = nodule.mean_mm >= MEASURABLE_SLICES * reading.result.technique.slice_mm
    is_measurable = nodule.volume_mm3 >= MEASURABLE_MM3 and spans_slices
    if not today or not is_measurable or not is_indeterminate(nodule) or Flag.NO_GROWTH in nodule.flags:
        return None
    for then in reversed(nodule.history):
        then_mm3 = comparable_mm3(then, nodule)
        days = doubling_days(then_mm3, nodule.volume_mm3, (today - then.date).days)
        if days and days < FAST_DAYS and has_grown_by_volume(then_mm3, nodule.volume_mm3):
            growth = f"from {then_mm3:,} to {nodule.volume_mm3:,} mm³ since {then.date}"
            return Doubt(f"has grown {growth}: a doubling time of {days:.0f} days, as a cancer may have", COMPARE)
    return None


def smaller(nodule: Nodule, reading: Reading) -> Doubt | None:
    if nodule.change != "smaller" or nodule.category not in NEED_WORKUP:
        return None
    text = f"has shrunk from {nodule.history[-1].mean_mm:.1f} to {nodule.mean_mm:.1f} mm, as infection does"
    return Doubt(text, "Mark it as infection if you agree.")
