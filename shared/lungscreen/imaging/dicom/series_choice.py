"""Which series of a study to screen: named rules, with a reason for each series that is passed over."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lungscreen.errors import RefusedError
from lungscreen.imaging.dicom.description import describe_technique
from lungscreen.imaging.dicom.headers import CT_CLASSES, Frame, Instance, read_header
from lungscreen.imaging.dicom.stacking import STRAY_SHARE, Stack, is_axial, stack_frames
from lungscreen.imaging.sources import Files
from lungscreen.records import PassedOver, Technique

PROJECTIONS = {"MIP", "MINIP", "PROJECTION", "VRT"}
REFORMATS = {"REFORMATTED", "MPR"}
WHOLE_LUNGS_MM = 200
MIN_CAPTURED_SLICES = 8
LOSSY = "The images have lossy compression, which can hide faint nodules and change their texture."
MONOENERGETIC = "The images are virtual monoenergetic ones, whose densities may differ from a conventional scan's."


@dataclass(frozen=True)
class Series:
    stack: Stack
    technique: Technique
    original: bool
    lossy: bool = False
    monoenergetic: bool = False


def _words(*texts: str | None) -> set[str]:
    return set(re.split(r"[^A-Z]+", " ".join(filter(None, texts)).upper()))


# An image is left out for the first of these reasons that holds.
EXCLUSIONS: dict[str, Callable[[Instance], bool]] = {
    "it holds no images": lambda file: not file.is_image and not file.is_ct,
    "it is not a CT image": lambda file: not file.is_ct,
    "it is a scout view": lambda file: "LOCALIZER" in file.image_type,
    "it is a projection (MIP)": lambda file: bool(PROJECTIONS & _words(*file.image_type)),
    "it is a multi-energy map, not plain Hounsfield units": lambda file: file.spectral == "map",
    "it is a reformat": lambda file: bool(REFORMATS & set(file.image_type)),
}

# Between usable series, the first of these that differs decides; the lower value wins.
PREFERENCES: dict[str, Callable[[Series], float | str]] = {
    "it is too short for whole lungs": lambda series: len(series.stack.frames) * series.stack.step_mm < WHOLE_LUNGS_MM,
    "it is a virtual monoenergetic image": lambda series: series.monoenergetic,
    "it has lossy compression": lambda series: series.lossy,
    "it is derived from other images": lambda series: not series.original,
    "its slices are thicker": lambda series: round(max(series.technique.thickness_mm or 0, series.stack.step_mm), 1),
    "it has contrast": lambda series: bool(series.technique.contrast),
    "it has fewer slices": lambda series: -len(series.stack.frames),
    "it ties, and its UID sorts later": lambda series: series.technique.series_uid or "",
}


def exclusion(file: Instance) -> str | None:
    return next((reason for reason, applies in EXCLUSIONS.items() if applies(file)), None)


def why_second(other: Series, chosen: Series) -> str:
    return next(reason for reason, key in PREFERENCES.items() if key(other) != key(chosen))


def _is_original(file: Instance) -> bool:
    return file.image_type[0] != "DERIVED" and file.sop_class_uid in CT_CLASSES


def _technique(files: Files, frame: Frame) -> Technique:
    with files.open(frame.source) as stream:
        return describe_technique(read_header(stream)[0], frame.index)


def _stacked(files: Files, series_uid: str, images: Sequence[Instance]) -> Series | str:
    if fault := next((file.fault for file in images if file.fault), None):
        raise RefusedError(fault)
    axial = [frame for file in images for frame in file.frames if is_axial(frame)]
    if not axial:
        return "the slices are not axial"
    if len(axial) < MIN_CAPTURED_SLICES and axial[0].sop_class_uid not in CT_CLASSES:
        return "it is a screenshot"
    typical = images[len(images) // 2]
    if PROJECTIONS & _words(typical.reconstruction[0]) and not _is_original(typical):
        return "it is a projection (MIP)"
    stack = stack_frames(files, axial)
    sources = {frame.source for frame in stack.frames}
    used = [file for file in images if file.source in sources]
    lossy = any(file.lossy for file in used)
    monoenergetic = any(file.spectral == "monoenergetic" for file in used)
    for applies, note in ((lossy, LOSSY), (monoenergetic, MONOENERGETIC)):
        stack = stack.with_note(note) if applies else stack
    technique = _technique(files, stack.frames[len(stack.frames) // 2]).changed(series_uid=series_uid)
    return Series(stack, technique, _is_original(used[len(used) // 2]), lossy, monoenergetic)


def _usable(files: Files, series_uid: str, images: Sequence[Instance]) -> Series | str:
    """The series, or why it is of a kind that is not screened. Raises when it is of the right kind, but broken."""
    try:
        return _stacked(files, series_uid, images)
    except RefusedError:
        # A few derived pictures, such as plans and key images, may share the series.
        slices = [file for file in images if _is_original(file)]
        if not slices or not 0 < len(images) - len(slices) <= max(STRAY_SHARE * len(images), 1):
            raise
        return _stacked(files, series_uid, slices)


def rank_series(files: Files, by_series: dict[str, list[Instance]]) -> tuple[list[Series], list[PassedOver]]:
    """The usable series, best first, and the others; of those, the broken ones come first, largest first."""
    usable = []
    broken = []
    excluded = []
    for series_uid, members in sorted(by_series.items(), key=lambda item: (-len(item[1]), item[0])):
        images = [file for file in members if not exclusion(file)]
        try:
            outcome = _usable(files, series_uid, images) if images else str(exclusion(members[0]))
        except RefusedError as error:
            broken.append(PassedOver(series_uid=series_uid, reason=str(error), broken=True))
            continue
        if isinstance(outcome, str):
            excluded.append(PassedOver(series_uid=series_uid, reason=outcome))
        else:
            usable.append(outcome)
    return sorted(usable, key=lambda series: [key(series) for key in PREFERENCES.values()]), broken + excluded
