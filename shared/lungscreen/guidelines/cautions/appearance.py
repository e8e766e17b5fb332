"""Findings that look more like cancer, or more like infection, than their size says."""

from collections.abc import Iterator

from lungscreen.follow_up.doubling import months_between
from lungscreen.guidelines.cautions.reading import Doubt, Reading, is_indeterminate
from lungscreen.guidelines.incomplete import exam_flags
from lungscreen.guidelines.lung_rads.nodule_findings import finding_of
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.records import Category, ExamFlag, Nodule, Result, Urgency
from lungscreen.records.category import NEED_WORKUP

LIKELY = 0.5
POSSIBLE = 0.35
HIGH_SUSPICION = 0.8
HIGH_BROCK = 0.1  # where BTS goes from watching to PET
PATCH_MM = 6.0
FEWEST_PATCHES = 3
MOST_NEW = 6  # Lung-RADS v2022 takes more as a sign of infection
QUICK_MM = 8.0
QUICK_MONTHS = 6


def _is_patch(nodule: Nodule) -> bool:
    is_ill_defined = nodule.hsnet is not None and nodule.hsnet.margin < LIKELY
    return nodule.mean_mm >= PATCH_MM and (nodule.type != "solid" or is_ill_defined)


def _infection_pattern(result: Result) -> tuple[list[Nodule], str] | None:
    """The findings that make it, and what it is. What an earlier exam showed is no acute infection."""
    fresh = [nodule for nodule in result.nodules if is_indeterminate(nodule) and not nodule.history]
    patches = list(filter(_is_patch, fresh))
    lobes = {patch.lobe for patch in patches}
    sizeable = [nodule for nodule in fresh if nodule.mean_mm >= PATCH_MM]
    if len(patches) >= FEWEST_PATCHES and len(lobes) > 1 and 2 * len(patches) > len(sizeable):
        return patches, f"There are {len(patches)} subsolid or ill-defined opacities in {len(lobes)} lobes"
    new = [nodule for nodule in fresh if nodule.change == "new"]
    if len(new) > MOST_NEW:
        return new, f"There are {len(new)} new nodules"
    large = [nodule for nodule in new if nodule.type == "solid" and nodule.mean_mm >= QUICK_MM]
    prior = result.comparison
    if large and prior and result.exam.date and months_between(prior.date, result.exam.date) <= QUICK_MONTHS:
        return large, f"A solid nodule of {QUICK_MM:.0f} mm or more has arisen within {QUICK_MONTHS} months"
    return None


def possible_infection(reading: Reading) -> Iterator[Doubt]:
    pattern = _infection_pattern(reading.result)
    if pattern and ExamFlag.SUSPECTED_INFECTION not in exam_flags(reading.result):
        prompt = "If you agree, mark the findings that it explains." if reading.policy.version == "2022" else None
        yield Doubt(f"{pattern[1]}, which may be infection or inflammation", prompt)


def looks_spiculated(nodule: Nodule) -> bool:
    """By SCCNN alone, or by a lower score of it that CT2Rep seconds."""
    is_seconded = nodule.ct2rep is not None and nodule.ct2rep.margin == "spiculated"
    return nodule.sccnn is not None and nodule.sccnn.spiculation >= (POSSIBLE if is_seconded else LIKELY)


def suspicious_features(nodule: Nodule, reading: Reading) -> Doubt | None:
    """Any two of margin, suspicion and Brock. In a 4B the size alone raises the last two, so there the margin must."""
    category = nodule.category
    if not is_indeterminate(nodule) or not category or not category.is_positive or category == Category.FURTHER_SIGNS:
        return None
    prompt = "Consider category 4X." if reading.is_lung_rads else "Consider work-up now."
    if categorise(finding_of(nodule, reading.result.exam.date, reading.policy), reading.policy).suggest_4x:
        return Doubt("is ground glass of 30 mm or more that grows, which suggests cancer", prompt)
    spiculation = nodule.sccnn.spiculation if nodule.sccnn else 0.0
    pattern = _infection_pattern(reading.result)
    if pattern and spiculation < LIKELY and any(member.number == nodule.number for member in pattern[0]):
        return None
    is_spiculated = looks_spiculated(nodule)
    signs = ["a spiculated margin"] if is_spiculated else []
    if nodule.suspicion and nodule.suspicion >= HIGH_SUSPICION:
        signs.append("a high suspicion of malignancy")
    if nodule.brock and nodule.brock.low >= HIGH_BROCK:
        signs.append("a high Brock risk")
    if len(signs) < 2 or (category == Category.VERY_SUSPICIOUS and not is_spiculated):
        return None
    return Doubt(f"has features that suggest cancer: {', '.join(signs[:-1])} and {signs[-1]}", prompt)


def only_watched(nodule: Nodule, reading: Reading) -> Doubt | None:
    """The choice of a guideline must not hide what Lung-RADS would work up."""
    if reading.is_lung_rads or nodule.override or nodule.category not in NEED_WORKUP:
        return None
    outlook = reading.outlooks[nodule.number]
    if outlook.urgency.rank >= Urgency.SUSPICIOUS.rank:
        return None
    text = f"gets {outlook.words} by this guideline, while Lung-RADS would work it up as category {nodule.category}"
    return Doubt(text, "Consider work-up now.")
