"""Which study and series an image belongs to, when de-identification has spoilt its UIDs."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lungscreen.identifiers import derived_uid, is_placeholder
from lungscreen.imaging.dicom.headers import Instance
from lungscreen.imaging.dicom.stacking import is_axial
from lungscreen.imaging.sources import Files

MIN_LONE_IMAGES = 4  # fewer images that each have a UID of their own may well be unrelated


def _is_one_slice(file: Instance) -> bool:
    return len(file.frames) == 1


def _uid_from_content(files: Files, members: Sequence[Instance]) -> str:
    """The same for the same files wherever they lie, and another for another patient's."""
    slices = sorted((file for file in members if file.frames), key=lambda file: file.frames[0].position[::-1])
    with files.open(slices[len(slices) // 2].source if slices else members[0].source) as stream:
        return derived_uid(hashlib.file_digest(stream, "sha256").digest())  # type: ignore[call-overload]


def by_study(files: Files, instances: Sequence[Instance]) -> dict[str, list[Instance]]:
    """Without a usable UID, a study is one patient's images in one folder."""
    sizes = Counter(file.study_uid for file in instances)
    lone = Counter(
        (file.patient_id, file.source.folder)
        for file in instances
        if sizes[file.study_uid] == 1 and _is_one_slice(file)
    )
    studies: dict[str, list[Instance]] = defaultdict(list)
    nameless: dict[object, list[Instance]] = defaultdict(list)
    for file in instances:
        place = file.patient_id, file.source.folder
        is_scattered = sizes[file.study_uid] == 1 and _is_one_slice(file) and lone[place] >= MIN_LONE_IMAGES
        (nameless[place] if is_scattered or is_placeholder(file.study_uid) else studies[file.study_uid]).append(file)
    for members in nameless.values():
        studies[_uid_from_content(files, members)] += members
    return studies


def _with_instance_uids(members: Sequence[Instance], series_uid: str) -> list[Instance]:
    """Exports refer to each image by its UID, so each must have its own."""
    places = defaultdict(set)
    for file in members:
        for frame in file.frames[:1]:
            places[frame.sop_instance_uid].add(frame.position)

    def mended(file: Instance) -> Instance:
        first = file.frames[0] if file.frames else None
        if first is None or not (is_placeholder(first.sop_instance_uid) or len(places[first.sop_instance_uid]) > 1):
            return file
        own = derived_uid(f"{series_uid} {first.position} {first.acquisition}".encode())
        return replace(file, frames=tuple(replace(frame, sop_instance_uid=own) for frame in file.frames))

    return list(map(mended, members))


def by_series(study_uid: str, members: Sequence[Instance]) -> dict[str, list[Instance]]:
    """Without a usable UID, a series is the images that were reconstructed alike."""
    sizes = Counter(file.series_uid for file in members)

    def kind(file: Instance) -> str:
        layout = [(frame.size, frame.pixel_spacing, is_axial(frame)) for frame in file.frames[:1]]
        return repr((file.reconstruction, file.image_type, layout))

    lone = Counter(kind(file) for file in members if sizes[file.series_uid] == 1 and _is_one_slice(file))
    series = defaultdict(list)
    for file in members:
        series_uid = file.series_uid
        if is_placeholder(series_uid):
            series_uid = derived_uid(f"{study_uid} {file.series_number} {kind(file)}".encode())
        elif sizes[series_uid] == 1 and _is_one_slice(file) and lone[kind(file)] >= MIN_LONE_IMAGES:
            series_uid = derived_uid(f"{study_uid} {kind(file)}".encode())
        series[series_uid].append(file)
    return {series_uid: _with_instance_uids(images, series_uid) for series_uid, images in series.items()}
