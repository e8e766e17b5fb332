"""Points and masks that a user gives in place of the finder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.headers import MAGIC_BYTES, looks_like_dicom
from lungscreen.imaging.dicom.segmentation import Segmentation
from lungscreen.imaging.nifti import is_nifti, read_nifti_array
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume import Patch, Point, as_point
from lungscreen.tables import read_table

COORDINATES = ("x_mm", "y_mm", "z_mm")
ALIASES = {"x": "x_mm", "y": "y_mm", "z": "z_mm", "coordX": "x_mm", "coordY": "y_mm", "coordZ": "z_mm"}
ALIASES |= {
    "patient": "patient_id",
    "StudyInstanceUID": "study_uid",
    "study": "study_uid",
    "SeriesInstanceUID": "series_uid",
}


@dataclass(frozen=True, eq=False)
class Given:
    """One nodule, with whatever says which scan it belongs to."""

    where: Point | Patch
    label: str
    study_uid: str | None = None
    series_uid: str | None = None
    patient_id: str | None = None
    frame_of_reference_uid: str | None = None

    @property
    def names_its_scan(self) -> bool:
        return any((self.study_uid, self.series_uid, self.patient_id))

    def belongs_to(self, study: Study) -> bool:
        return (
            self.study_uid in (None, study.uid)
            and self.series_uid in (None, *(series.technique.series_uid for series in study.series))
            and self.patient_id in (None, study.patient.id)
        )


def _points(path: Path) -> Iterator[Given]:
    for row in read_table(path, COORDINATES, ("study_uid", "series_uid", "patient_id"), ALIASES):
        point = as_point([row.need(column, row.number(column)) for column in COORDINATES])
        owner = row.text("study_uid"), row.text("series_uid"), row.text("patient_id")
        yield Given(point, f"the point on line {row.line} of {path.name}", *owner)


def _pieces(mask: Patch) -> Iterator[Patch]:
    """Each connected piece is a nodule."""
    labels, count = ndimage.label(mask.values, np.ones((3, 3, 3)))
    if count > limits.MAX_NODULES:
        raise InputError(f"the mask has {count:,} separate pieces, and the limit is {limits.MAX_NODULES:,} nodules")
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        yield Patch((labels[box] == label).astype(np.float32), mask.grid.cropped(box))


def _nifti_masks(path: Path) -> Iterator[Given]:
    with path.open("rb") as stream:
        values, affine = read_nifti_array(stream, path.name)
    if not 0 <= values.min() <= values.max() <= 2**16:
        raise InputError(f"{path.name} is not a mask: it has negative or huge values")
    labels = align_to_lps(
        np.floor(values + 0.5).astype(np.int32) if values.dtype.kind == "f" else values, affine, 0, order=0
    )
    boxes = [(value, box) for value, box in enumerate(ndimage.find_objects(labels.values), 1) if box]
    if len(boxes) > limits.MAX_NODULES:
        raise InputError(f"{path.name} has more labels than the limit of {limits.MAX_NODULES:,} nodules")
    for value, box in boxes:
        for piece in _pieces(Patch(labels.values[box] == value, labels.grid.cropped(box))):
            yield Given(piece, f"label {value} of {path.name}")


def _seg_masks(path: Path) -> Iterator[Given]:
    seg = Segmentation(path)
    for number, mask in seg.segments():
        for piece in _pieces(mask):
            yield Given(
                piece, f"segment {number} of {path.name}", seg.study_uid, None, None, seg.frame_of_reference_uid
            )


def read_given(path: Path) -> list[Given]:
    """A table of points, a DICOM SEG or a NIfTI mask."""
    try:
        with path.open("rb") as stream:
            is_dicom = looks_like_dicom(stream.read(MAGIC_BYTES))
        given = list((_nifti_masks if is_nifti(path.name) else _seg_masks if is_dicom else _points)(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except RefusedError as error:
        raise InputError(f"{path.name}: {error}") from error
    if not given:
        raise InputError(f"{path.name} marks no nodule")
    return given


def check_owners(given: Sequence[Given], studies: Sequence[Study]) -> None:
    usable = [study for study in studies if not study.refusal]
    if usable and not any(nodule.belongs_to(study) for nodule in given for study in studies):
        raise InputError("the given nodules name another patient, study or series than those screened")
    if len(usable) > 1 and not all(nodule.names_its_scan for nodule in given):
        raise InputError(
            f"there are {len(usable)} studies, but the nodules do not say whose they are: "
            "screen one study, or give points with a patient_id or study_uid column"
        )
