"""The one place that decides whether a nodule is solid, part-solid or non-solid."""

from datetime import date
from itertools import takewhile

from lungscreen.follow_up.tracks import has_grown
from lungscreen.guidelines.lung_rads.nodule_findings import finding_of
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy
from lungscreen.nodules.texture import has_core, plausible_types, type_chances
from lungscreen.records import Nodule, NoduleType
from lungscreen.records.sizes import has_grown_by_volume

PART_SOLID_FROM = 0.23  # readers call many nodules part-solid that the models, trained on few, lean to call solid
SAME_DENSITY_HU = 100
SAME_CORE_MM = 1.5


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
    return "non_solid" if then.type == "part_solid" and not has_core(nodule) else then.type


def _has_grown(nodule: Nodule, policy: Policy) -> bool:
    then = nodule.history[-1]
    if policy.size_by == "volume":
        return has_grown_by_volume(then.volume_mm3, nodule.volume_mm3)
    return has_grown(nodule, then)


def with_type(nodule: Nodule, exam_date: date | None, policy: Policy) -> Nodule:
    """Of the plausible types, take the one with the higher category; between equals, part-solid, then the likelier."""
    chances = type_chances(nodule)
    plausible = plausible_types(nodule)

    def rank(kind: NoduleType) -> int:
        finding = finding_of(nodule.changed(type=kind, override=None), exam_date, policy)
        return categorise(finding, policy).category.rank

    if not nodule.measured_flags and (before := _unchanged_type(nodule)):
        # Growth counts for more in a solid nodule, so the earlier type must not hide it.
        may_be_solid = "solid" in plausible and before != "solid" and _has_grown(nodule, policy)
        plausible = [before, "solid"] if may_be_solid else [before]
    elif "part_solid" not in plausible and chances["part_solid"] >= PART_SOLID_FROM:
        as_solid = "solid" in plausible and rank("part_solid") == rank("solid")
        plausible += ["part_solid"] if as_solid else []
    kind, *others = sorted(plausible, key=lambda kind: (-rank(kind), kind != "part_solid", -chances[kind]))
    return nodule.changed(type=kind, other_type=others[0] if others else None)
