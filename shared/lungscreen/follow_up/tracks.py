"""A nodule through the years: its identity, its measurements, and how it has changed."""

from itertools import takewhile

from lungscreen.identifiers import derived_uid
from lungscreen.records import Change, EarlierNodule, Flag, GrowthCheck, Measurement, Nodule, Result
from lungscreen.records.nodule import BENIGN_CONTENT
from lungscreen.records.sizes import GROWTH_TENTHS, sphere_mm3, tenths

# What a reader confirmed of a nodule stays true until it grows. The other flags describe one interval.
LASTING = set(Flag) - {
    *(Flag.BECAME_MULTILOCULAR, Flag.CYSTIC_PART_GROWING, Flag.WALL_GROWING, Flag.MORE_LOCULATION_OR_OPACITY),
    *(Flag.SLOW_GROWTH, Flag.SUSPICIOUS_FEATURES, Flag.NO_GROWTH, Flag.INFECTION),
}
LOWERING = {*BENIGN_CONTENT, Flag.PROVEN_BENIGN}


def solid_part(nodule: Nodule) -> tuple[float, int]:
    """Its mean diameter in mm and its volume in mm³, as the nodule's type has it."""
    if nodule.type != "part_solid":
        return (nodule.mean_mm, nodule.volume_mm3) if nodule.type == "solid" else (0.0, 0)
    is_faint = nodule.faint_core_mm and not nodule.core_mm
    core_mm = nodule.faint_core_mm if is_faint else nodule.core_mm
    core_mm3 = sphere_mm3(core_mm) if is_faint else nodule.core_volume_mm3
    return min(core_mm, nodule.mean_mm), min(core_mm3, nodule.volume_mm3)


def measurement_of(nodule: Nodule, exam: Result) -> Measurement:
    assert nodule.type is not None and exam.exam.date is not None
    solid_mm, solid_mm3 = solid_part(nodule)
    return Measurement(
        date=exam.exam.date,
        study_uid=exam.study_uid,
        solid_mm=solid_mm,
        solid_volume_mm3=solid_mm3,
        sized_by_reader="size" in nodule.corrected,
        **nodule.model_dump(include=set(Measurement.model_fields) - {"solid_mm"}),
    )


def as_measured(nodule: Nodule) -> Nodule:
    """Drafts of 0.3.0 put the prior's size in the place of a larger one that the images disputed: undo that."""
    if not nodule.as_outlined:
        return nodule
    disputed = GrowthCheck(prior=None, new_tissue=0.0)
    return nodule.changed(as_outlined=None, growth_check=disputed, **dict(nodule.as_outlined))


def own_track(nodule: Nodule, study_uid: str, change: Change = "baseline") -> Nodule:
    """The nodule as first seen in this study. Its number may yet change, so that is no part of the UID."""
    track_uid = derived_uid(f"{study_uid} {nodule.center_mm} {nodule.mean_hu}".encode())
    if nodule.track_uid and not nodule.history:  # it is on its own track already
        track_uid = nodule.track_uid
    kept = {} if "flags" in nodule.corrected else {"flags": [], "form": "nodule"}
    nodule = as_measured(nodule).changed(history=[], doubling_days=None, growth_check=None)
    return nodule.changed(track_uid=track_uid, change=change, **kept)


def continuing(nodule: Nodule, earlier: EarlierNodule) -> Nodule:
    nodule = as_measured(nodule).changed(history=earlier.history, growth_check=None)
    nodule = nodule.changed(track_uid=earlier.track_uid, change="stable")
    return _with_lasting_flags(nodule, earlier)


def comparable_mm3(then: Measurement, nodule: Nodule) -> int:
    """The earlier volume. A size that a reader gave has a sphere's, which compares only with another sphere's."""
    return sphere_mm3(then.mean_mm) if "size" in nodule.corrected else then.volume_mm3


def has_grown(nodule: Nodule, then: Measurement) -> bool:
    return tenths(nodule.mean_mm) - tenths(then.mean_mm) > GROWTH_TENTHS


def _has_outgrown(nodule: Nodule, history: list[Measurement]) -> bool:
    """Against every exam since its category last changed, so that small steps cannot add up unseen."""
    alike = takewhile(lambda then: then.category == history[-1].category, reversed(history))
    return any(
        has_grown(nodule, then)
        or (then.type != "solid" and tenths(nodule.core_mm) - tenths(then.core_mm) > GROWTH_TENTHS)
        for then in alike
    )


def _with_lasting_flags(nodule: Nodule, earlier: EarlierNodule) -> Nodule:
    if "flags" in nodule.corrected:
        return nodule
    grew = _has_outgrown(nodule, earlier.history)
    flags = [flag for flag in earlier.flags if flag in LASTING and not (grew and flag in LOWERING)]
    if Flag.BECAME_MULTILOCULAR in earlier.flags and Flag.MULTILOCULAR not in flags:
        flags.append(Flag.MULTILOCULAR)
    return nodule.changed(form=earlier.form, flags=flags)
