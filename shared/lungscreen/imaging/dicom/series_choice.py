"""Which series of a study to screen: named rules, with a reason for each series that is passed over."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lungscreen.errors import RefusedError
from lungscreen.imaging.dicom.description import describe_technique
from lungscreen.imaging.dicom.headers import CT_CLASSES, Instance, read_header
from lungscreen.imaging.dicom.stacking import Stack, is_axial, stack_frames
from lungscreen.imaging.sources import Files
from lungscreen.records import PassedOver, Technique

PROJECTIONS = {"MIP", "MINIP", "PROJECTION", "VRT"}
REFORMATS = {"REFORMATTED", "MPR"}
WHOLE_LUNGS_MM = 200


@dataclass(frozen=True)
class Series:
    stack: Stack
    technique: Technique
    original: bool


def _words(*texts: str | None) -> set[str]:
    return set(re.split(r"[^A-Z]+", " ".join(filter(None, texts)).upper()))


# An image is left out for the first of these reasons that holds.
EXCLUSIONS: dict[str, Callable[[Instance], bool]] = {
    "it holds no images": lambda file: not file.is_image and file.sop_class_uid not in CT_CLASSES,
    "it is not a CT image": lambda file: file.sop_class_uid not in CT_CLASSES,
    "it is a scout view": lambda file: "LOCALIZER" in file.image_type,
    "it is a projection (MIP)": lambda file: bool(PROJECTIONS & _words(*file.image_type)),
    "it is a reformat": lambda file: bool(REFORMATS & set(file.image_type)),
}

# Between usable series, the first of these that differs decides; the lower value wins.
PREFERENCES: dict[str, Callable[[Series], float | str]] = {
    "it is too short for whole lungs": lambda series: len(series.stack.frames) * series.stack.step_mm < WHOLE_LUNGS_MM,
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


def _usable(files: Files, images: Sequence[Instance]) -> Series | str:
    """The series, or why it is of a kind that is not screened. Raises when it is of the right kind, but broken."""
    if fault := next((file.fault for file in images if file.fault), None):
        raise RefusedError(fault)
    with files.open(images[0].source) as stream:
        technique = describe_technique(read_header(stream)[0])
    original = images[0].image_type[0] != "DERIVED"
    if PROJECTIONS & _words(technique.series_description) and not original:
        return "it is a projection (MIP)"
    axial = [frame for file in images for frame in file.frames if is_axial(frame)]
    return Series(stack_frames(files, axial), technique, original) if axial else "the slices are not axial"


def rank_series(files: Files, by_series: dict[str, list[Instance]]) -> tuple[list[Series], list[PassedOver]]:
    """The usable series, best first, and the others; of those, the broken ones come first, largest first."""
    usable, broken, excluded = [], [], []
    for series_uid, members in sorted(by_series.items(), key=lambda item: (-len(item[1]), item[0])):
        images = [file for file in members if not exclusion(file)]
        try:
            outcome = _usable(files, images) if images else str(exclusion(members[0]))
        except RefusedError as error:
            broken.append(PassedOver(series_uid=series_uid, reason=str(error), broken=True))
            continue
        if isinstance(outcome, str):
            excluded.append(PassedOver(series_uid=series_uid, reason=outcome))
        else:
            usable.append(outcome)
    return sorted(usable, key=lambda series: [key(series) for key in PREFERENCES.values()]), broken + excluded
