"""Doubts about a nodule's measurement, raised only where the exam's next step hangs on it."""

from dataclasses import replace

from lungscreen.guidelines.cautions.reading import Doubt, Reading, is_indeterminate
from lungscreen.guidelines.lung_rads.nodule_findings import finding_of
from lungscreen.guidelines.lung_rads.rules import categorise, counts_measured
from lungscreen.nodules.composition import CALCIUM_HU
from lungscreen.records import Category, Nodule, Urgency
from lungscreen.records.sizes import GROWTH_TENTHS, tenths
from lungscreen.records.words import MEASURED

SURE_SCORE = 0.7
AT_A_LIMIT_MM = 0.2


def measured_benign(nodule: Nodule, reading: Reading) -> Doubt | None:
    finding = finding_of(nodule, reading.result.exam.date, reading.policy)
    if not finding.measured or not counts_measured(finding, reading.policy):
        return None
    by_size = categorise(replace(finding, measured=None), reading.policy).category
    if by_size == Category.NEGATIVE or nodule.category != Category.NEGATIVE:
        return None
    effect = f"is category 1 and not {by_size}" if reading.is_lung_rads else "counts as benign"
    # A small calcification is judged by its peak, and its blurred interior would seem to gainsay that.
    is_blurred = finding.measured == "calc_complete" and (nodule.interior_hu or 0) < CALCIUM_HU[0]
    density = "" if is_blurred else f" ({nodule.interior_hu} HU)"
    return Doubt(f"measures as {MEASURED[finding.measured]}{density}, so it {effect}")


def volume_disagrees(nodule: Nodule, reading: Reading) -> Doubt | None:
    other = reading.by_other_measure(nodule)
    if "size" in nodule.corrected or not reading.would_change_exam(nodule, other):
        return None
    sizes = f"{nodule.mean_mm:.1f} mm and {nodule.volume_mm3:,} mm³"
    return Doubt(f"measures {sizes}: sized by {reading.other_measure}, it would be {other.words}")


def _grown_by(nodule: Nodule, whole_mm: float, core_mm: float) -> Nodule:
    def longer(mm: float, by_mm: float) -> float:
        return mm and max(round(mm + by_mm, 1), 0.1)

    def larger(volume_mm3: int, mm: float, by_mm: float) -> int:
        return round(volume_mm3 * (longer(mm, by_mm) / mm) ** 3) if mm else volume_mm3

    return nodule.changed(
        long_mm=longer(nodule.long_mm, whole_mm),
        mean_mm=longer(nodule.mean_mm, whole_mm),
        volume_mm3=max(larger(nodule.volume_mm3, nodule.mean_mm, whole_mm), 1),
        core_mm=longer(nodule.core_mm, core_mm),
        core_volume_mm3=larger(nodule.core_volume_mm3, nodule.core_mm, core_mm),
    )


def other_plane(nodule: Nodule, reading: Reading) -> Doubt | None:
    if not nodule.other_plane_mm or "size" in nodule.corrected or reading.policy.size_by == "volume":
        return None
    # A slice's thickness blurs one of the two axes, and so adds up to half of itself to their mean.
    excess_mm = nodule.other_plane_mm - nodule.mean_mm - reading.result.technique.slice_mm / 2
    if tenths(nodule.other_plane_mm - nodule.mean_mm) <= GROWTH_TENTHS or excess_mm <= 0:
        return None
    # Earlier exams were measured in the axial plane, so against them this would read as growth.
    alone = nodule.changed(history=[])
    outlook = reading.outlook(_grown_by(alone, excess_mm, 0))
    if outlook <= max(reading.outlook(alone), *reading.outlooks.values()):
        return None
    sizes = f"{nodule.other_plane_mm:.1f} mm in a coronal or sagittal plane and {nodule.mean_mm:.1f} mm in the axial"
    return Doubt(
        f"measures {sizes}; by the larger size it would be {outlook.words} or more", "Measure it in that plane."
    )


def _is_weak(nodule: Nodule) -> bool:
    """Any edit shows that a reader has looked at it, and an earlier report that it is real."""
    was_reported = any(then.category for then in nodule.history)
    return nodule.score is not None and nodule.score < SURE_SCORE and not nodule.corrected and not was_reported


def weak_score(nodule: Nodule, reading: Reading) -> Doubt | None:
    outlook = reading.outlooks[nodule.number]
    if not _is_weak(nodule) or outlook.urgency.rank <= Urgency.ROUTINE.rank or outlook < max(reading.outlooks.values()):
        return None
    if any(reading.outlooks[other.number] == outlook and not _is_weak(other) for other in reading.result.nodules):
        return None
    text = f"is the leading nodule, but was found with a weak score ({nodule.score:.2f}), and may be no nodule"
    return Doubt(text, "Accept or reject it.")


def size_at_limit(nodule: Nodule, reading: Reading) -> Doubt | None:
    if not is_indeterminate(nodule) or "size" in nodule.corrected:
        return None
    for change_mm, word in ((AT_A_LIMIT_MM, "larger"), (-AT_A_LIMIT_MM, "smaller")):
        outlook = reading.outlook(_grown_by(nodule, change_mm, change_mm))
        if reading.would_change_exam(nodule, outlook):
            text = f"lies at a size limit: {AT_A_LIMIT_MM} mm {word}, it would be {outlook.words}"
            return Doubt(text, "Check its measurement.")
    return None
