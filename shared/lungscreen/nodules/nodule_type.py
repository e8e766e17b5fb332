"""The one place that decides whether a nodule is solid, part-solid or non-solid."""

from lungscreen.lung_rads.findings import Finding, Policy, Size, rank, tenths
from lungscreen.lung_rads.rules import categorise
from lungscreen.records import Nodule, NoduleType

PLAUSIBLE = 0.3
FILLS_THE_NODULE = 0.85  # a core this wide, against the whole, leaves no rim of ground glass
CLEAR_RIM = (0.7, 4.0)  # a core under this share of the whole, and this many mm narrower, has one beyond doubt
CLEAR_CORE_MM = 4.0
DENSE_HU = -250


def type_chances(nodule: Nodule) -> dict[NoduleType, float]:
    """The models' view, corrected by what the measured core rules in or out."""
    assert nodule.hsnet is not None
    solid, part_share = nodule.hsnet.texture, 0.5
    if nodule.ct2rep:
        scores = nodule.ct2rep.texture_scores
        solid = (solid + scores["solid"]) / 2
        part_share = (scores["part_solid"] + 1e-3) / (scores["part_solid"] + scores["non_solid"] + 2e-3)
    core, whole = nodule.core_mm, nodule.mean_mm
    if not core:
        part_share = 0.0
    elif core >= CLEAR_CORE_MM:
        part_share = max(part_share, 0.8)
    if core >= FILLS_THE_NODULE * whole and nodule.mean_hu >= DENSE_HU:
        solid = max(solid, 0.8)
    elif core and core < CLEAR_RIM[0] * whole and whole - core >= CLEAR_RIM[1] and nodule.mean_hu < DENSE_HU:
        solid *= 0.5
    return {"solid": solid, "part_solid": (1 - solid) * part_share, "non_solid": (1 - solid) * (1 - part_share)}


def solid_size(nodule: Nodule, kind: NoduleType) -> Size:
    whole = Size(tenths(nodule.mean_mm), nodule.volume_mm3)
    core = Size(min(tenths(nodule.core_mm), whole.tenths), min(nodule.core_volume_mm3, nodule.volume_mm3))
    return {"solid": whole, "part_solid": core, "non_solid": Size(0, 0)}[kind]


def baseline_finding(nodule: Nodule, kind: NoduleType) -> Finding:
    return Finding(kind, solid_size(nodule, "solid"), solid_size(nodule, kind))


def with_type(nodule: Nodule) -> Nodule:
    """Of the plausible types, take the one with the higher category; between equals, the likelier."""
    chances = type_chances(nodule)
    plausible = [kind for kind, chance in chances.items() if chance >= PLAUSIBLE]
    kind, *others = sorted(
        plausible,
        key=lambda kind: (-rank(categorise(baseline_finding(nodule, kind), Policy()).category), -chances[kind]),
    )
    return nodule.changed(
        type=kind, other_type=others[0] if others else None, solid_mm=solid_size(nodule, kind).tenths / 10
    )
