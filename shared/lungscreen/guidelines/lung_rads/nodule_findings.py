"""A nodule and its history as Lung-RADS takes them."""

from dataclasses import replace
from datetime import date
from itertools import pairwise

from lungscreen.follow_up.doubling import doubling_days, months_between
from lungscreen.follow_up.tracks import comparable_mm3, solid_part
from lungscreen.guidelines.lung_rads.findings import Finding, Prior, Size
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Flag, Measurement, Nodule
from lungscreen.records.sizes import tenths


def _whole(nodule: Nodule | Measurement) -> Size:
    return Size(tenths(nodule.mean_mm), nodule.volume_mm3)


def _grows_slowly(nodule: Nodule, policy: Policy) -> bool:
    """Growth in all over three or more screens, though never from one to the next."""
    sizes = [*map(_whole, nodule.history), _whole(nodule)]
    steady = not any(later.grew_from(earlier, policy) for earlier, later in pairwise(sizes))
    return len(sizes) >= 3 and steady and sizes[-1].grew_from(sizes[0], policy)


def finding_of(nodule: Nodule, exam_date: date | None, policy: Policy) -> Finding:
    assert nodule.type is not None
    core_mm, core_mm3 = solid_part(nodule)
    finding = Finding(
        kind=nodule.type if nodule.form == "nodule" else nodule.form,
        size=_whole(nodule),
        core=Size(tenths(core_mm), core_mm3),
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
    elif _grows_slowly(nodule, policy):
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
