"""A whole scan with its model-labelled anatomy, kept in the work folder because it is slow to make."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.anatomy.organs import LUNGS
from lungscreen.anatomy.sides import VOXEL_MM
from lungscreen.errors import InputError
from lungscreen.files import write_file
from lungscreen.imaging.resampling import pool, resample_probability, resample_windowed, share_bytes
from lungscreen.imaging.volume import Grid, Image, Volume
from lungscreen.inference.backend import open_backend
from lungscreen.nodules.outlining import outline_nodule, voxel_for
from lungscreen.nodules.views import pack_images, unpack_images
from lungscreen.training.chests import labelling
from lungscreen.training.chests.scans import Mark, WholeScan, training_scans
from lungscreen.training.run import TrainingRun

# From these sizes a mark is outlined and joined to its lung. The lung's closing takes in smaller ones.
OUTLINED_FROM_MM = {"tumour": 9.0, "nodule": 9.0, "unsure": 25.0}


@dataclass(frozen=True, eq=False)
class LabelledChest:
    name: str
    windowed: Image  # at 1 mm
    labels: Image  # an Organ for each voxel of 2 mm
    lesions: Image  # the share of each such voxel, 0 to 255
    marks: tuple[Mark, ...] = ()

    @property
    def lungs(self) -> np.ndarray:
        return np.isin(self.labels.values, LUNGS)

    @property
    def sides(self) -> Image:
        return Image(self.labels.values * self.lungs, self.labels.grid)

    def near_marks(self, grid: Grid, margin_mm: float, *kinds: str) -> np.ndarray:
        near = np.zeros(grid.shape, bool)
        for mark in self.marks:
            if mark.kind in kinds:
                near[grid.box_of(Grid.around(mark.center_mm, 1, mark.diameter_mm + 2 * margin_mm))] = True
        return near


def _outlined(marks: Iterable[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.diameter_mm >= OUTLINED_FROM_MM.get(mark.kind, math.inf)]


def label_chest(name: str, volume: Volume, marks: tuple[Mark, ...]) -> LabelledChest:
    """The marked lesions are outlined by the shipped outliner."""
    windowed = resample_windowed(volume, volume.grid.respaced(1.0))
    coarse = pool(windowed, round(VOXEL_MM))
    backend = open_backend()
    lesions = np.zeros(coarse.grid.shape, np.float32)
    opaque = np.zeros(coarse.grid.shape, bool)
    for mark in _outlined(marks):
        outline = outline_nodule(volume, mark.center_mm, backend, voxel_for(mark.diameter_mm))
        probability = resample_probability(outline, coarse.grid)
        opaque |= probability >= 0.5
        lesions = np.maximum(lesions, probability * mark.is_lesion)
    try:
        labels = labelling.label_anatomy(coarse.values, opaque)
    except InputError as error:
        raise InputError(f"the whole scan {name} cannot be labelled: {error}") from error
    return LabelledChest(name, windowed, Image(labels, coarse.grid), Image(share_bytes(lesions), coarse.grid), marks)


def labelled_chest(scan: WholeScan, work: Path) -> LabelledChest:
    lesions = [(mark.center_mm, mark.diameter_mm) for mark in _outlined(scan.marks)]
    made_from = repr((scan.path.stat().st_size, lesions)).encode() + Path(labelling.__file__).read_bytes()
    kept = work / "chests" / f"{scan.name}-{hashlib.sha256(made_from).hexdigest()[:8]}.npz"
    if not kept.exists():
        chest = label_chest(scan.name, scan.study().read(), scan.marks)
        write_file(kept, pack_images(chest.windowed, chest.labels, chest.lesions))
    windowed, labels, shares = unpack_images(kept.read_bytes())
    return LabelledChest(scan.name, windowed, labels, shares, scan.marks)


def training_chests(run: TrainingRun) -> list[LabelledChest]:
    return [labelled_chest(scan, run.work) for scan in training_scans(run.data, run.training_folds)]
