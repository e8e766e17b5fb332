"""Joining readers' marks into nodules, and writing their cubes and tables."""

import hashlib
import io
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd

from lungscreen.errors import InputError, RefusedError
from lungscreen.files import write_file
from lungscreen.imaging.dicom.series_choice import Series
from lungscreen.imaging.nifti import RAS_TO_LPS
from lungscreen.imaging.resampling import resample_probability
from lungscreen.imaging.sources import walk
from lungscreen.imaging.studies import find_studies
from lungscreen.imaging.volume import Grid, Image, Volume
from lungscreen.nodules.measuring import measure_axes
from lungscreen.nodules.outlining import centroid
from lungscreen.nodules.views import CUBE, NoduleView
from lungscreen.training.cubes import FOLDS, fold_of
from lungscreen.training.preparation.marks import SCALES, Ratings, ReaderOutline, read_marks

WHOLE_SCANS = 8
CALIPER_MM = 0.4  # how much longer readers' axes are than their masks'
Reading = tuple[Image, Ratings]


def _by_nodule(readings: Sequence[Reading]) -> list[list[Reading]]:
    """Marks are of one nodule when one's centre lies within the other's radius."""
    groups: list[list[Reading]] = []
    for reading in sorted(readings, key=lambda reading: -np.count_nonzero(reading[0].values)):
        center = centroid(reading[0])
        for group in groups:
            if math.dist(center, centroid(group[0][0])) <= max(group[0][0].grid.extent_mm[:2].max() / 2, 3):
                group.append(reading)
                break
        else:
            groups.append([reading])
    return groups


def _consensus(volume: Volume, masks: Sequence[Image]) -> Image:
    """The voxels that at least half of the readers took."""
    reach = 3 * max(mask.grid.extent_mm.max() for mask in masks)
    grid = volume.grid.cropped(volume.grid.box_of(Grid.around(centroid(masks[0]), 1, reach)))
    votes = np.mean([resample_probability(mask, grid) >= 0.5 for mask in masks], axis=0)
    return Image((votes >= min(0.5, max(votes.max(), 1e-6))).astype(np.float32), grid)


class _Folder:
    def __init__(self) -> None:
        self.nodules: list[dict[str, object]] = []
        self.readers: list[dict[str, object]] = []
        self.cubes: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {fold: [] for fold in FOLDS}

    def add(self, patient: str, volume: Volume, series: Series, marks: Sequence[ReaderOutline]) -> None:
        drawn = [(mask, mark.ratings) for mark in marks if (mask := mark.draw(series.stack))]
        for group in _by_nodule(drawn):
            outline = _consensus(volume, [mask for mask, _ in group])
            fold = fold_of(patient)
            if not outline.values.any():
                raise InputError(f"an outline of series {series.technique.series_uid} lies outside its scan")
            center = centroid(outline)
            name = f"{patient}-{len(self.nodules) + 1}"
            each = []
            for mask, ratings in group:
                axes = measure_axes(mask, (CALIPER_MM, CALIPER_MM))
                each.append({"long_mm": axes.long_mm, "short_mm": axes.short_mm, **ratings})
            self.readers += [{"nodule_id": name, **reader} for reader in each]
            self.nodules.append(
                {
                    **{"nodule_id": name, "patient_id": patient, "fold": fold, "row": len(self.cubes[fold])},
                    **{column: np.mean([reader[column] for reader in each]) for column in each[0]},
                    **dict(zip(("x_mm", "y_mm", "z_mm"), center, strict=True)),
                    "readers": len(group),
                    "not_calcified": np.mean([reader["calcification"] == SCALES["calcification"] for reader in each]),
                    **{"slice_mm": volume.spacing_mm[2], "field_mm": CUBE, "black_fraction": 0},
                }
            )
            self.cubes[fold].append(NoduleView(volume, outline).training_cubes(center))

    def write(self, folder: Path) -> None:
        for fold, pairs in self.cubes.items():
            stacked = np.array(pairs, np.uint8).reshape(-1, 2, CUBE, CUBE, CUBE)
            buffer = io.BytesIO()
            np.savez_compressed(buffer, image=stacked[:, 0], mask=stacked[:, 1])
            write_file(folder / f"fold_{fold}.npz", buffer.getvalue())
        for name, rows in (("readers", self.readers), ("nodules", self.nodules)):
            write_file(folder / f"{name}.csv", pd.DataFrame(rows).round(2).to_csv(index=False).encode())


def _write_nifti(volume: Volume, path: Path) -> None:
    affine = np.diag([*volume.spacing_mm, 1.0])
    affine[:3, 3] = volume.origin_mm
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.Nifti1Image(volume.hu.T, RAS_TO_LPS @ affine).to_filename(path)


def _file_safe(patient: str) -> str:
    return patient if re.fullmatch(r"\w[\w-]{0,63}", patient) else hashlib.sha256(patient.encode()).hexdigest()[:16]


def prepare(paths: Sequence[Path], ratings: Path | None, out: Path, log: Callable[[str], None]) -> int:
    """Returns the number of nodules. Scans that no XML or SEG names were not read, so they are left out."""
    if (out / "lidc_nodules").exists():
        raise InputError(f"{out} already holds nodules: name a new folder")
    marks = read_marks((file for path in paths for file in walk(path)), ratings)
    scans = [
        (study, series, marks.pop(uid))
        for study in find_studies(paths)
        for series in study.series
        if (uid := str(series.technique.series_uid)) in marks
    ]
    for series_uid in marks:
        log(f"Left out: series {series_uid} is outlined, but its CT is missing or unusable")
    folder = _Folder()
    whole = set[str]()
    # Those with the fewest nodules come first, and become the finder's negatives.
    for study, series, own in sorted(scans, key=lambda scan: len(scan[2])):
        patient = _file_safe(study.patient.id or study.uid)
        try:
            volume = study.read(series)
        except RefusedError as error:
            log(f"Left out: {study.origin}: {error}")
            continue
        folder.add(patient, volume, series, own)
        if len(whole) < WHOLE_SCANS and patient not in whole:
            _write_nifti(volume, out / "volumes" / f"{patient}.nii.gz")
            whole.add(patient)
    if not folder.nodules:
        raise InputError("no nodule was found: the paths must hold CT series with LIDC's XML, or with SEGs")
    folder.write(out / "lidc_nodules")
    return len(folder.nodules)
