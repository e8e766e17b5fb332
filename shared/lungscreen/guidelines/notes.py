"""Suggestions to the reader of a draft about one nodule. None of them changes a category."""

from collections.abc import Iterator

from lungscreen.nodules.composition import FAT_HU
from lungscreen.records import Category, Flag, Nodule
from lungscreen.records.words import MEASURED, TYPES

SUGGEST_CALCIUM_FROM = 0.6
SUGGEST_FAT_FROM_MM = 12.0  # in a smaller nodule, blur alone gives fat's number


def looks_calcified(nodule: Nodule) -> bool:
    return nodule.hsnet is not None and nodule.hsnet.calcification >= SUGGEST_CALCIUM_FROM


def may_hold_fat(nodule: Nodule) -> bool:
    is_large_solid = nodule.type == "solid" and nodule.short_mm >= SUGGEST_FAT_FROM_MM
    return is_large_solid and nodule.interior_hu is not None and FAT_HU[0] <= nodule.interior_hu <= FAT_HU[1]


def _content_notes(nodule: Nodule) -> Iterator[str]:
    if nodule.measured_flags:
        yield f"Measures as {MEASURED[nodule.measured_flags[0]]}, which does not count here; you may confirm it."
    elif looks_calcified(nodule):
        yield "Looks calcified: a benign pattern, if you confirm it, needs no follow-up."
    elif may_hold_fat(nodule):
        yield "Its interior may hold fat, or only air blurred into it. Fat, if you confirm it, is benign."


def nodule_notes(nodule: Nodule) -> Iterator[str]:
    if nodule.type and nodule.other_type:
        yield f"Could also be {TYPES[nodule.other_type]}; scored as {TYPES[nodule.type]}, the safer of the two."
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
    if nodule.category != Category.NEGATIVE and Flag.CONTENT_OVERRULED not in nodule.flags:
        yield from _content_notes(nodule)
