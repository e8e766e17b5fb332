"""The one place that decides whether a nodule is solid, part-solid or non-solid."""

from datetime import date
from itertools import takewhile

from lungscreen.follow_up.tracks import has_grown
from lungscreen.guidelines.lung_rads.findings import rank
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.nodule_findings import finding_of
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Nodule, NoduleType

PLAUSIBLE = 0.3
PART_SOLID_FROM = 0.23  # readers call many nodules part-solid that the models, trained on few, lean to call solid
FILLS_THE_NODULE = 0.85  # a core this wide, against the whole, leaves no rim of ground glass
CLEAR_RIM = (0.7, 4.0)  # a core under this share of the whole, and this many mm narrower, has one beyond doubt
CLEAR_CORE_MM = 3.0
ALWAYS_A_CORE_MM = 10.0  # a smaller solid nodule can be blurred until it has none
DENSE_HU = -250
SAME_DENSITY_HU = 100
SAME_CORE_MM = 1.5


def _has_core(nodule: Nodule) -> bool:
    return bool(nodule.core_mm or nodule.faint_core_mm)


def _shows_ground_glass(nodule: Nodule) -> bool:
    core, whole = nodule.core_mm, nodule.mean_mm
    is_mostly_rim = core < CLEAR_RIM[0] * whole and whole - core >= CLEAR_RIM[1] if core else whole >= ALWAYS_A_CORE_MM
    return is_mostly_rim and nodule.mean_hu < DENSE_HU


def type_chances(nodule: Nodule) -> dict[NoduleType, float]:
    """The models' view, corrected by what the measured core rules in or out."""
    assert nodule.hsnet is not None
    if nodule.measured_flags:
        return {"solid": 1.0, "part_solid": 0.0, "non_solid": 0.0}
    solid, part_share = nodule.hsnet.texture, 0.5
    if nodule.ct2rep:
        scores = nodule.ct2rep.texture_scores
        solid = (solid + scores["solid"]) / 2
        part_share = (scores["part_solid"] + 1e-3) / (scores["part_solid"] + scores["non_solid"] + 2e-3)
    core, whole = nodule.core_mm, nodule.mean_mm
    if not _has_core(nodule):
        part_share = 0.0
    elif core >= CLEAR_CORE_MM:
        part_share = max(part_share, 0.8)
    if core >= FILLS_THE_NODULE * whole and nodule.mean_hu >= DENSE_HU:
        solid = max(solid, 0.8)
    elif _shows_ground_glass(nodule):
        solid *= 0.5
    return {"solid": solid, "part_solid": (1 - solid) * part_share, "non_solid": (1 - solid) * (1 - part_share)}


def _unchanged_type(nodule: Nodule) -> NoduleType | None:
    """The earlier type, where the density is as it was: a borderline type that flips would read as a new core."""
    if not nodule.history:
        return None
    # Against the first exam with that type, so that small steps cannot add up unseen.
    *_, then = takewhile(lambda earlier: earlier.type == nodule.history[-1].type, reversed(nodule.history))
    alike = abs(nodule.mean_hu - then.mean_hu) <= SAME_DENSITY_HU and abs(nodule.core_mm - then.core_mm) <= SAME_CORE_MM
    if not alike:
        return None
    # A core too faint to outline comes and goes with the noise. Without it the nodule has not turned solid.
    return "non_solid" if then.type == "part_solid" and not _has_core(nodule) else then.type


def with_type(nodule: Nodule, exam_date: date | None, policy: Policy) -> Nodule:
    """Of the plausible types, take the one with the higher category; between equals, part-solid, then the likelier."""
    chances = type_chances(nodule)

    def category(kind: NoduleType) -> int:
        return rank(categorise(finding_of(nodule, exam_date, policy, kind), policy).category)

    plausible = [kind for kind, chance in chances.items() if chance >= PLAUSIBLE]
    if not nodule.measured_flags and (before := _unchanged_type(nodule)):
        # Growth counts for more in a solid nodule, so the earlier type must not hide it.
        may_be_solid = "solid" in plausible and before != "solid" and has_grown(nodule, nodule.history[-1])
        plausible = [before, "solid"] if may_be_solid else [before]
    elif PART_SOLID_FROM <= chances["part_solid"] < PLAUSIBLE:
        as_solid = "solid" in plausible and category("part_solid") == category("solid")
        plausible += ["part_solid"] if as_solid else []
    kind, *others = sorted(plausible, key=lambda kind: (-category(kind), kind != "part_solid", -chances[kind]))
    return nodule.changed(type=kind, other_type=others[0] if others else None)
