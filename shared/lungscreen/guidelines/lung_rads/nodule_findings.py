"""A nodule and its history as Lung-RADS takes them."""

from dataclasses import replace
from datetime import date
from itertools import pairwise, takewhile

from lungscreen.follow_up.doubling import doubling_days, months_between
from lungscreen.follow_up.tracks import comparable_mm3, solid_part
from lungscreen.guidelines.lung_rads.findings import Finding, Prior, Size
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Flag, Measurement, Nodule
from lungscreen.records.sizes import tenths


def _whole(nodule: Nodule | Measurement) -> Size:
    return Size(tenths(nodule.mean_mm), nodule.volume_mm3)


def _creeps(sizes: list[Size], policy: Policy) -> bool:
    """Growth in all, though never from one screen to the next: since the first, or since the last clear change."""
    starts = [0]
    for index, (earlier, later) in enumerate(pairwise(sizes), 1):
        if later.grew_from(earlier, policy):
            starts = [index]
        elif earlier.grew_from(later, policy):
            starts.append(index)
    return any(sizes[-1].grew_from(sizes[start], policy) for start in starts)


def _grows_slowly(nodule: Nodule, core: Size, policy: Policy) -> bool:
    """As a whole, or in a core that was outlined each time."""
    if _creeps([*map(_whole, nodule.history), _whole(nodule)], policy):
        return True
    with_core = takewhile(lambda then: then.type == "part_solid" and then.core_mm, reversed(nodule.history))
    cores = [Size(tenths(then.solid_mm), then.solid_volume_mm3) for then in with_core]
    return nodule.type == "part_solid" and _creeps([*reversed(cores), core], policy)


def finding_of(nodule: Nodule, exam_date: date | None, policy: Policy) -> Finding:
    assert nodule.type is not None
    core_mm, core_mm3 = solid_part(nodule)
    core = Size(tenths(core_mm), core_mm3)
    finding = Finding(
        kind=nodule.type if nodule.form == "nodule" else nodule.form,
        size=_whole(nodule),
        core=core,
        timing="new" if nodule.change == "new" else "baseline",
        flags=frozenset(nodule.flags_in_force),
        measured=next(iter(nodule.measured_flags), None),
        override=nodule.override,
    )
    if not nodule.history or not exam_date:
        return finding
    last = nodule.history[-1]
    prior = Prior(
        size=_whole(last),
        core=Size(tenths(last.solid_mm), last.solid_volume_mm3),
        months_ago=months_between(last.date, exam_date),
        category=last.category,
        was_infection=last.category == Category.INCOMPLETE,
    )
    flags = finding.flags
    if Flag.NO_GROWTH in flags:
        prior = replace(prior, size=finding.size, core=finding.core)
    elif _grows_slowly(nodule, core, policy):
        flags |= {Flag.SLOW_GROWTH}
    return replace(finding, timing="existing", prior=prior, flags=flags)


def with_change(nodule: Nodule, finding: Finding, exam_date: date | None, policy: Policy) -> Nodule:
    if not finding.prior or not exam_date:
        return nodule
    grew = finding.size.grew_from(finding.prior.size, policy) or finding.core_has_grown(policy)
    slow = Flag.SLOW_GROWTH in finding.flags
    change = "growing" if grew or slow else "smaller" if finding.has_shrunk(policy) else "stable"
    since = nodule.history[0 if slow and not grew else -1]
    days = doubling_days(comparable_mm3(since, nodule), nodule.volume_mm3, (exam_date - since.date).days)
    return nodule.changed(change=change, doubling_days=None if days is None else round(days))
