"""Points and masks that a user gives in place of the finder."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.contours import Contours
from lungscreen.imaging.dicom.headers import MAGIC_BYTES, PARSE_ERRORS, looks_like_dicom, plain, quietly, read_header
from lungscreen.imaging.dicom.references import References
from lungscreen.imaging.dicom.segmentation import Segmentation
from lungscreen.imaging.dicom.structure_set import Structure, StructureSet
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume import Grid, Image, Point
from lungscreen.imaging.volume_files import format_of, read_labels, volume_stem
from lungscreen.nodules.points import System, read_points, turned

Drawing = Callable[[Grid], Image]  # a mask that needs the scan's grid to take shape

# A structure set or a Slicer segmentation also holds organs, margins and aids to planning.
LESION_NAMES = re.compile(r"gtv|nodul|tumou?r|lesion|mass|cancer|carcinoma|neoplasm|metasta|ggo|ggn", re.IGNORECASE)
OTHER_NAMES = re.compile(
    r"lung|lobe|heart|o?esophag|cord|spin|canal|body|skin|external|patient|couch|table|trachea|bronch|airway|carina"
    r"|aorta|vessel|liver|rib|chest ?wall|plexus|[cip]tv|prv|iso|dose|ring|bolus",
    re.IGNORECASE,
)
OTHER_TYPES = {
    "EXTERNAL",
    "PTV",
    "CTV",
    "ITV",
    "AVOIDANCE",
    "SUPPORT",
    "FIXATION",
    "BOLUS",
    "ISOCENTER",
    "REGISTRATION",
}
OTHER_TYPES |= {"TREATED_VOLUME", "IRRAD_VOLUME", "DOSE_REGION", "CONTROL"}


@dataclass(frozen=True, eq=False)
class Annotation:
    """One nodule, or a drawing of some, with whatever says which scan it belongs to."""

    where: Point | Image | Drawing
    label: str
    study_uid: str | None = None
    series_uid: str | None = None
    patient_id: str | None = None
    frame_of_reference_uid: str | None = None
    references: References | None = None
    may_be_ras: bool = False  # a point whose coordinate system nobody stated
    note: str | None = None  # for the report

    @property
    def names_its_scan(self) -> bool:
        return any((self.study_uid, self.series_uid, self.patient_id, self.references))

    def belongs_to(self, study: Study) -> bool:
        if self.references:
            return self.references.point_to(study)
        series_names = [series.technique.series_uid for series in study.series]
        if study.volume_file:  # collections such as LUNA16 name each file after its series
            series_names += [study.volume_file.name, volume_stem(study.volume_file.name)]
        return (
            self.study_uid in (None, study.uid)
            and self.series_uid in (None, *series_names)
            and self.patient_id in (None, study.patient.id)
        )

    def on(self, grid: Grid) -> Iterator["Annotation"]:
        """Itself; for a drawing, each nodule in it."""
        if callable(self.where):
            yield from (replace(self, where=piece) for piece in _pieces(self.where(grid)))
        else:
            yield self


def _pieces(mask: Image) -> Iterator[Image]:
    """Each connected piece is a nodule."""
    labels, count = ndimage.label(mask.values, np.ones((3, 3, 3)))
    if count > limits.MAX_NODULES:
        raise RefusedError(f"the mask has {count:,} separate pieces, and the limit is {limits.MAX_NODULES:,} nodules")
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        yield Image((labels[box] == label).astype(np.float32), mask.grid.cropped(box))


def _is_lesion(name: str, interpreted_type: str = "") -> bool:
    if interpreted_type == "GTV" or (LESION_NAMES.search(name) and not re.search(r"-\s*i?gtv|[cp]tv", name.lower())):
        return True
    return interpreted_type not in OTHER_TYPES and not OTHER_NAMES.search(name)


def _left_out(path: Path, numbers: Sequence[int]) -> str | None:
    """By number, since a name may be a patient's."""
    listed = ", ".join(map(str, numbers))
    return f"These structures of {path.name} are not nodules, and were left out: {listed}." if numbers else None


def _points(path: Path, start: bytes, system: System | None) -> Iterator[Annotation]:
    for point in read_points(path, start):
        if system and point.system not in (None, system):
            raise InputError(
                f"{path.name} says that its positions are {str(point.system).upper()}, not {system.upper()}"
            )
        stated = point.system or system
        position = turned(point.position) if stated == "ras" else point.position
        yield Annotation(
            position, point.label, point.study_uid, point.series_uid, point.patient_id, may_be_ras=not stated
        )


def _label_maps(path: Path) -> Iterator[Annotation]:
    layers, names = read_labels(path)
    numbers = {key: number for number, key in enumerate(names, 1)}
    others = [numbers[key] for key, name in names.items() if not _is_lesion(name)]
    for layer, labels in enumerate(layers):
        boxes = [(value, box) for value, box in enumerate(ndimage.find_objects(labels.values), 1) if box]
        if len(boxes) > limits.MAX_NODULES:
            raise InputError(f"{path.name} has more labels than the limit of {limits.MAX_NODULES:,} nodules")
        for value, box in boxes:
            number = numbers.get((layer, value))
            label = f"segment {number} of {path.name}" if number else f"label {value} of {path.name}"
            if number not in others:
                for piece in _pieces(Image(labels.values[box] == value, labels.grid.cropped(box))):
                    yield Annotation(piece, label, note=_left_out(path, others))


def _segments(path: Path, drawn_on: Annotation) -> Iterator[Annotation]:
    seg = Segmentation(path)
    for number in seg.numbers:
        yield replace(drawn_on, where=partial(seg.segment, number), label=f"segment {number} of {path.name}")


def _outlined(structure: Structure, grid: Grid) -> Image:
    contours = Contours(structure.polygons)
    low, high = contours.bounds_mm
    x, y, z = (high - low + 2 * limits.MAX_SLICE_STEP_MM).tolist()
    part = grid.cropped(grid.box_of(Grid((1, 1, 1), (x, y, z), tuple((low + high) / 2))))
    # Planes further apart than any slices belong to separate nodules.
    step_mm = contours.step_mm if (contours.step_mm or np.inf) <= limits.MAX_SLICE_STEP_MM else grid.spacing_mm[2]
    mask = contours.mask(part, step_mm)
    if not mask.any():
        raise RefusedError(f"structure {structure.number} lies outside the scan, or holds no whole voxel")
    return Image(mask, part)


def _structures(path: Path, drawn_on: Annotation) -> Iterator[Annotation]:
    structures = [each for each in StructureSet(path).structures if each.polygons or each.points]
    lesions = [each for each in structures if _is_lesion(each.name, each.interpreted_type)]
    if structures and not lesions:
        raise InputError(f"{path.name} marks no nodule: its structures are organs, margins or aids to planning")
    note = _left_out(path, [each.number for each in structures if each not in lesions])
    for structure in lesions:
        places = [partial(_outlined, structure)] if structure.polygons else structure.points
        for place in places:
            yield replace(drawn_on, where=place, label=f"structure {structure.number} of {path.name}", note=note)


def _dicom(path: Path) -> Iterator[Annotation]:
    try:
        with path.open("rb") as stream, quietly():
            header = read_header(stream)[0]
            references = References.of(header)
    except PARSE_ERRORS as error:
        raise RefusedError("the DICOM file is truncated or damaged") from error
    reader = {"SEG": _segments, "RTSTRUCT": _structures}.get(plain(header, "Modality"))
    if reader is None:
        raise RefusedError("this DICOM file is not a segmentation (SEG) or a structure set (RTSTRUCT)")
    frame = references.frame_of_reference_uid
    return reader(path, Annotation((0, 0, 0), path.name, frame_of_reference_uid=frame, references=references))


def read_annotations(path: Path, coordinates: System | None = None) -> list[Annotation]:
    """Points or masks, in any format that is read. `coordinates` is for a table that does not state its own."""
    try:
        with path.open("rb") as stream:
            start = stream.read(MAGIC_BYTES)
            is_label_map = format_of(stream, path.name) is not None
        if is_label_map:
            given = list(_label_maps(path))
        else:
            given = list(_dicom(path) if looks_like_dicom(start) else _points(path, start, coordinates))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except RefusedError as error:
        raise InputError(f"{path.name}: {error}") from error
    if not given:
        raise InputError(f"{path.name} marks no nodule")
    return given


def check_owners(given: Sequence[Annotation], studies: Sequence[Study]) -> None:
    usable = [study for study in studies if not study.refusal]
    if usable and not any(nodule.belongs_to(study) for nodule in given for study in studies):
        raise InputError("the given nodules name another patient, study or series than those screened")
    if len(usable) > 1 and not all(nodule.names_its_scan for nodule in given):
        raise InputError(
            f"there are {len(usable)} studies, but the nodules do not say whose they are: "
            "screen one study, or give points with a patient_id or study_uid column"
        )
