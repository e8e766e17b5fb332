"""One nodule in a radiologist's words. The models' scores are left to the appendix."""

from collections.abc import Iterator

from lungscreen.follow_up.tracks import comparable_mm3
from lungscreen.guidelines.cautions.appearance import LIKELY, POSSIBLE, looks_spiculated
from lungscreen.records import Category, Flag, Margin, Measurement, Nodule, Result, Technique
from lungscreen.records.nodule import BENIGN_CONTENT
from lungscreen.records.sizes import has_grown_by_volume
from lungscreen.records.words import FLAGS, LOBES, TYPES, capitalised, joined, sentence

MASS_MM = 30
# A narrower nodule has lung blurred into its middle.
CLEAR_INTERIOR_MM = 10
CLEAR_INTERIOR_SLICES = 4
MARGIN_FROM_MM = 6  # a smaller nodule has too few voxels to show one
EARLIER_SIZES = 3
LONGEST_DOUBLING_DAYS = 600  # of a change too small to measure; a longer one is all noise
MARGINS: dict[Margin, str] = {
    "sharp": "smooth",
    "lobulated": "lobulated",
    "indistinct": "ill-defined",
    "spiculated": "spiculated",
}
# With one of these the reader has said what the finding is, and the models' margin could only gainsay it.
EXPLAINING = {*BENIGN_CONTENT, Flag.BENIGN_SHAPE, Flag.PROVEN_BENIGN, Flag.INFECTION}


def kind_of(nodule: Nodule) -> str:
    assert nodule.type is not None
    if nodule.form == "airway":
        return "airway nodule"
    if nodule.form == "cyst":
        return "cavitary nodule" if Flag.CAVITARY in nodule.flags else "cyst"
    if Flag.INFECTION in nodule.flags:
        return f"{TYPES[nodule.type]} opacity"
    stated = [flag for flag in BENIGN_CONTENT if flag in nodule.flags]
    if nodule.category == Category.NEGATIVE and (content := [*stated, *nodule.measured_flags]):
        return "fat-containing nodule" if content[0] == Flag.FAT else "calcified nodule"
    is_mass = nodule.mean_mm > MASS_MM and nodule.type != "non_solid"
    return f"{TYPES[nodule.type]} {'mass' if is_mass else 'nodule'}"


def nodule_title(nodule: Nodule) -> str:
    news = nodule.change in ("new", "growing") and nodule.change
    what = joined(news, f"{nodule.mean_mm:.1f} mm", kind_of(nodule), separator=" ")
    return capitalised(joined(what, nodule.lobe and LOBES[nodule.lobe], separator=", "))


def centre_of(nodule: Nodule) -> str:
    x, y, z = nodule.center_mm
    return f"x {x:.0f}, y {y:.0f}, z {z:.1f} mm"


def position_of(nodule: Nodule) -> str:
    """Where to find it in a PACS; by its centre where the images have no numbers."""
    if nodule.image_number is None:
        return f"centre {centre_of(nodule)}"
    series = nodule.series_number is not None and f"series {nodule.series_number}"
    return joined(series, f"image {nodule.image_number}", separator=", ")


def core_of(nodule: Nodule) -> str:
    if nodule.type != "part_solid" or not nodule.solid_mm:
        return ""
    return f"solid core {'' if nodule.core_mm else 'about '}{nodule.solid_mm:.1f} mm"


def has_clear_interior(nodule: Nodule, technique: Technique) -> bool:
    return nodule.short_mm >= max(CLEAR_INTERIOR_MM, CLEAR_INTERIOR_SLICES * technique.slice_mm)


def size_of(nodule: Nodule, technique: Technique) -> str:
    return joined(
        f"{nodule.long_mm:.1f} × {nodule.short_mm:.1f} mm",
        core_of(nodule),
        f"{nodule.volume_mm3:,} mm³",
        has_clear_interior(nodule, technique)
        and nodule.interior_hu is not None
        and f"interior {nodule.interior_hu} HU",
    )


def margin_of(nodule: Nodule, result: Result) -> Margin | None:
    """One on which the models agree, and against which neither the reader nor a caution speaks."""
    if not (nodule.ct2rep and nodule.hsnet and nodule.sccnn):
        return None
    if nodule.form != "nodule" or nodule.mean_mm < MARGIN_FROM_MM or EXPLAINING & set(nodule.flags):
        return None
    if looks_spiculated(nodule):
        return "spiculated"
    is_suspect = any(each.code == "suspicious_features" and each.nodule == nodule.number for each in result.cautions)
    if is_suspect or Flag.SUSPICIOUS_FEATURES in nodule.flags or nodule.sccnn.spiculation >= POSSIBLE:
        return None
    agrees = {
        "sharp": nodule.hsnet.margin >= LIKELY and nodule.sccnn.lobulation < LIKELY,
        "lobulated": nodule.sccnn.lobulation >= LIKELY,
        "indistinct": nodule.hsnet.margin < LIKELY,
    }
    return nodule.ct2rep.margin if agrees.get(nodule.ct2rep.margin) else None


def readers_findings(nodule: Nodule) -> str:
    return ", ".join(FLAGS[flag] for flag in nodule.flags_in_force)


def description_of(nodule: Nodule, result: Result) -> str:
    margin = margin_of(nodule, result)
    return joined(margin and f"The margin looks {MARGINS[margin]}.", sentence(readers_findings(nodule)), separator=" ")


def change_in_a_word(nodule: Nodule) -> str:
    if nodule.change == "baseline":
        return ""
    if nodule.change != "stable" or Flag.NO_GROWTH in nodule.flags or not nodule.history:
        return nodule.change
    has_more_volume = has_grown_by_volume(comparable_mm3(nodule.history[-1], nodule), nodule.volume_mm3)
    return "larger by volume only" if has_more_volume else "stable"


def _as_it_was(then: Measurement, nodule: Nodule) -> str:
    kind = then.type != nodule.type and TYPES[then.type]
    core = then.type == "part_solid" and f"core {then.solid_mm:.1f} mm"
    volume = f"{comparable_mm3(then, nodule):,} mm³"
    return joined(kind, f"{then.mean_mm:.1f} mm", core, volume, separator=", ") + f" on {then.date}"


def doubling_time(nodule: Nodule) -> int | None:
    """In days; None if it has not grown, or the reader says so."""
    has_one = (nodule.doubling_days or 0) > 0 and Flag.NO_GROWTH not in nodule.flags
    return nodule.doubling_days if has_one else None


def _doubling(nodule: Nodule, then: Measurement) -> str:
    if not (days := doubling_time(nodule)):
        return ""
    words = f"Volume doubling time {days:,} days"
    if nodule.change == "growing" or has_grown_by_volume(comparable_mm3(then, nodule), nodule.volume_mm3):
        return f"{words}."
    if days > LONGEST_DOUBLING_DAYS:
        return f"Volume doubling time over {LONGEST_DOUBLING_DAYS} days."
    return f"{words}, from a change within the error of measurement."


def change_since_prior(nodule: Nodule) -> str:
    """Then and now, with the doubling time. Empty without an earlier size."""
    if not nodule.history:
        return ""
    then = nodule.history[-1]
    hindsight = ", seen in retrospect" if then.category is None else ""
    now = f"{nodule.mean_mm:.1f} mm, {nodule.volume_mm3:,} mm³"
    if "size" in nodule.corrected:
        now += " (both volumes from the diameters)"
    verdict = nodule.change != "growing" and change_in_a_word(nodule)  # growth stands in the title
    sizes = joined(verdict, f"was {_as_it_was(then, nodule)}{hindsight}; now {now}", separator=": ")
    return joined(sentence(sizes), _doubling(nodule, then), separator=" ")


def _older_sizes(nodule: Nodule) -> Iterator[str]:
    """The latest before the prior, and always the first."""
    first, *later = nodule.history[:-1]
    for then in [*later[::-1][: EARLIER_SIZES - 1], first]:
        yield f"{then.mean_mm:.1f} mm on {then.date}"


def change_of(nodule: Nodule, result: Result) -> str:
    if nodule.change == "new":
        return f"New since {result.comparison.date}." if result.comparison else "New."
    older = len(nodule.history) > 1 and f"Before that: {', '.join(_older_sizes(nodule))}."
    return joined(change_since_prior(nodule), older, separator=" ")
