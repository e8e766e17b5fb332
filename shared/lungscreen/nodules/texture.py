"""How likely a nodule is to be solid, part-solid or non-solid."""

from lungscreen.records import Nodule, NoduleType

PLAUSIBLE = 0.3
FILLS_THE_NODULE = 0.85  # a core this wide, against the whole, leaves no rim of ground glass
CLEAR_RIM = (0.7, 4.0)  # a core under this share of the whole, and this many mm narrower, has one beyond doubt
CLEAR_CORE_MM = 3.0
ALWAYS_A_CORE_MM = 10.0  # a smaller solid nodule can be blurred until it has none
DENSE_HU = -250


def has_core(nodule: Nodule) -> bool:
    return bool(nodule.core_mm or nodule.faint_core_mm)


def _shows_ground_glass(nodule: Nodule) -> bool:
    core = nodule.core_mm
    whole = nodule.mean_mm
    is_mostly_rim = core < CLEAR_RIM[0] * whole and whole - core >= CLEAR_RIM[1] if core else whole >= ALWAYS_A_CORE_MM
    return is_mostly_rim and nodule.mean_hu < DENSE_HU


def type_chances(nodule: Nodule) -> dict[NoduleType, float]:
    """The models' view, corrected by what the measured core rules in or out."""
    assert nodule.hsnet is not None
    if nodule.measured_flags:
        return {"solid": 1.0, "part_solid": 0.0, "non_solid": 0.0}
    solid = nodule.hsnet.texture
    part_share = 0.5
    if nodule.ct2rep:
        scores = nodule.ct2rep.texture_scores
        solid = (solid + scores["solid"]) / 2
        part_share = (scores["part_solid"] + 1e-3) / (scores["part_solid"] + scores["non_solid"] + 2e-3)
    core = nodule.core_mm
    whole = nodule.mean_mm
    if not has_core(nodule):
        part_share = 0.0
    elif core >= CLEAR_CORE_MM:
        part_share = max(part_share, 0.8)
    if core >= FILLS_THE_NODULE * whole and nodule.mean_hu >= DENSE_HU:
        solid = max(solid, 0.8)
    elif _shows_ground_glass(nodule):
        solid *= 0.5
    return {"solid": solid, "part_solid": (1 - solid) * part_share, "non_solid": (1 - solid) * (1 - part_share)}


def plausible_types(nodule: Nodule) -> list[NoduleType]:
    """Densest first; never none."""
    return [kind for kind, chance in type_chances(nodule).items() if chance >= PLAUSIBLE]
