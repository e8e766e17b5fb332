"""A nodule through the years: its identity, its measurements, and how it has changed."""

from dataclasses import replace
from datetime import date
from itertools import pairwise

from dateutil.relativedelta import relativedelta

from lungscreen.identifiers import derived_uid
from lungscreen.lung_rads.findings import GROWTH_TENTHS, Finding, Policy, Prior, Size, sphere_mm3, tenths
from lungscreen.lung_rads.rules import BENIGN_CONTENT
from lungscreen.records import Change, EarlierNodule, Flag, GrowthCheck, Measurement, Nodule, NoduleType, Result
from lungscreen.risk.doubling import doubling_days

# What a reader confirmed of a nodule stays true until it grows. The other flags describe one interval.
LASTING = set(Flag) - {
    *(Flag.BECAME_MULTILOCULAR, Flag.CYSTIC_PART_GROWING, Flag.WALL_GROWING, Flag.MORE_LOCULATION_OR_OPACITY),
    *(Flag.SLOW_GROWTH, Flag.SUSPICIOUS_FEATURES, Flag.NO_GROWTH),
}
LOWERING = {*BENIGN_CONTENT, Flag.PROVEN_BENIGN}


def solid_size(nodule: Nodule, kind: NoduleType) -> Size:
    whole = Size(tenths(nodule.mean_mm), nodule.volume_mm3)
    core_mm, core_mm3 = nodule.core_mm, nodule.core_volume_mm3
    if nodule.faint_core_mm and not core_mm:
        core_mm, core_mm3 = nodule.faint_core_mm, sphere_mm3(nodule.faint_core_mm)
    core = Size(min(tenths(core_mm), whole.tenths), min(core_mm3, nodule.volume_mm3))
    return {"solid": whole, "part_solid": core, "non_solid": Size(0, 0)}[kind]


def measurement_of(nodule: Nodule, exam: Result) -> Measurement:
    assert nodule.type is not None and exam.exam.date is not None
    solid = solid_size(nodule, nodule.type)
    return Measurement(
        date=exam.exam.date,
        study_uid=exam.study_uid,
        solid_mm=solid.tenths / 10,
        solid_volume_mm3=solid.volume_mm3 or 0,
        **nodule.model_dump(include=set(Measurement.model_fields) - {"solid_mm"}),
    )


def as_measured(nodule: Nodule) -> Nodule:
    """Drafts of 0.3.0 put the prior's size in the place of a larger one that the images disputed: undo that."""
    if not nodule.as_outlined:
        return nodule
    disputed = GrowthCheck(prior=None, new_tissue=0.0)
    return nodule.changed(as_outlined=None, growth_check=disputed, **dict(nodule.as_outlined))


def own_track(nodule: Nodule, study_uid: str, change: Change = "baseline") -> Nodule:
    """The nodule as first seen in this study."""
    track_uid = derived_uid(f"{study_uid} {nodule.center_mm} {nodule.number}".encode())
    kept = {} if "flags" in nodule.corrected else {"flags": [], "form": "nodule"}
    nodule = as_measured(nodule).changed(history=[], doubling_days=None, growth_check=None)
    return nodule.changed(track_uid=track_uid, change=change, **kept)


def continuing(nodule: Nodule, earlier: EarlierNodule) -> Nodule:
    nodule = as_measured(nodule).changed(history=earlier.history, growth_check=None)
    nodule = nodule.changed(track_uid=earlier.track_uid, change="stable")
    return _with_lasting_flags(nodule, earlier)


def has_grown(nodule: Nodule, then: Measurement) -> bool:
    return tenths(nodule.mean_mm) - tenths(then.mean_mm) > GROWTH_TENTHS


def _with_lasting_flags(nodule: Nodule, earlier: EarlierNodule) -> Nodule:
    if "flags" in nodule.corrected:
        return nodule
    grew = has_grown(nodule, earlier.history[-1])
    flags = [flag for flag in earlier.flags if flag in LASTING and not (grew and flag in LOWERING)]
    if Flag.BECAME_MULTILOCULAR in earlier.flags and Flag.MULTILOCULAR not in flags:
        flags.append(Flag.MULTILOCULAR)
    return nodule.changed(form=earlier.form, flags=flags)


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
