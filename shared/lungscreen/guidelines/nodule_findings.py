"""A nodule and its history as the rules take them."""

from dataclasses import replace
from datetime import date
from itertools import pairwise

from dateutil.relativedelta import relativedelta

from lungscreen.follow_up.doubling import doubling_days
from lungscreen.follow_up.tracks import solid_size
from lungscreen.guidelines.lung_rads.findings import Finding, Prior, Size
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Flag, Measurement, Nodule, NoduleType
from lungscreen.records.sizes import tenths


def _whole(earlier: Measurement) -> Size:
    return Size(tenths(earlier.mean_mm), earlier.volume_mm3)


def _grows_slowly(nodule: Nodule, policy: Policy) -> bool:
    """Growth in all over three or more screens, though never from one to the next."""
    sizes = [*map(_whole, nodule.history), solid_size(nodule, "solid")]
    steady = not any(later.grew_from(earlier, policy) for earlier, later in pairwise(sizes))
    return len(sizes) >= 3 and steady and sizes[-1].grew_from(sizes[0], policy)


def finding_of(nodule: Nodule, exam_date: date | None, policy: Policy, kind: NoduleType | None = None) -> Finding:
    """The nodule as the rules take it; `kind` tries it as another type."""
    kind = kind or nodule.type
    assert kind is not None
    size, core, flags = solid_size(nodule, "solid"), solid_size(nodule, kind), frozenset(nodule.flags)
    scored_as = kind if nodule.form == "nodule" else nodule.form
    measured = next(iter(nodule.measured_flags), None)
    if not nodule.history or not exam_date:
        return Finding(scored_as, size, core, "new" if nodule.change == "new" else "baseline", None, flags, measured)
    last = nodule.history[-1]
    between = relativedelta(exam_date, last.date)
    months = 12 * between.years + between.months + between.days / 31
    prior = Prior(_whole(last), Size(tenths(last.solid_mm), last.solid_volume_mm3), months, last.category)
    if Flag.NO_GROWTH in flags:
        prior = replace(prior, size=size, core=core)
    elif _grows_slowly(nodule, policy):
        flags |= {Flag.SLOW_GROWTH}
    return Finding(scored_as, size, core, "existing", prior, flags, measured)


def with_change(nodule: Nodule, finding: Finding, exam_date: date | None, policy: Policy) -> Nodule:
    prior = finding.prior
    if not prior or not exam_date:
        return nodule
    assert finding.core is not None and prior.core is not None
    core_grew = finding.core.grew_from(prior.core, policy) or (finding.core.tenths > 0 and not prior.core.tenths)
    grew = finding.size.grew_from(prior.size, policy) or core_grew
    slow = Flag.SLOW_GROWTH in finding.flags
    change = "growing" if grew or slow else "smaller" if prior.size.grew_from(finding.size, policy) else "stable"
    since = nodule.history[0 if slow and not grew else -1]
    days = doubling_days(since.volume_mm3, nodule.volume_mm3, (exam_date - since.date).days)
    return nodule.changed(change=change, doubling_days=days and round(days))
