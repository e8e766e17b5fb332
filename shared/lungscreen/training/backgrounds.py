"""Nodule-free lung from whole scans, with the places where a network errs drawn more often."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.anatomy.lungs import find_lungs
from lungscreen.anatomy.morphology import dilate
from lungscreen.imaging.nifti import read_nifti
from lungscreen.imaging.resampling import grey_of, pool, resample_grey, resample_labels
from lungscreen.imaging.volume import Grid, Patch
from lungscreen.nodules.finding import MASS_POOLING
from lungscreen.nodules.heat import Network, heat_map, peaks
from lungscreen.nodules.views import CUBE
from lungscreen.training.augmentation import reslice
from lungscreen.training.cubes import POSITION, read_nodule_table, volume_paths

MISTAKES_KEPT = 300


@dataclass
class Background:
    """One scan at one voxel size."""

    grey: Patch
    region: Patch
    anywhere: np.ndarray  # indices in or near the lungs
    aerated: np.ndarray  # indices where a nodule could lie
    mistakes: np.ndarray

    def cube(self, index: np.ndarray) -> np.ndarray:
        box = tuple(slice(at - CUBE // 2, at + CUBE // 2) for at in index)
        return self.grey.values[box].copy()

    def mine(self, rng: np.random.Generator, network: Network) -> None:
        values = self.grey.values
        if rng.random() < 0.4:
            values = reslice(values, rng.uniform(1.5, 3.0), rng.random())
        positions, _ = peaks(heat_map(Patch(values, self.grey.grid), self.region, network), floor=-6.0)
        found = np.rint(self.grey.grid.to_index(positions[: MISTAKES_KEPT // int(self.grey.grid.spacing_mm[0])]))
        if len(found):
            self.mistakes = found.astype(int)

    def mistake(self, rng: np.random.Generator) -> np.ndarray:
        """The stronger the false alarm, the more often it is drawn."""
        return self.mistakes[int(rng.random() ** 2 * len(self.mistakes))]


def _background(grey: Patch, lungs: Patch, nodules: np.ndarray) -> Background:
    margin = CUBE // 2 + 2
    grid = grey.grid.cropped(tuple(slice(-margin, size + margin) for size in grey.grid.shape))
    values = np.pad(grey.values, margin, mode="edge")
    coarse = grey.grid.respaced(np.multiply(grey.grid.spacing_mm, 2))
    lung = resample_labels(lungs, coarse) > 0
    near = dilate(lung, 3)
    for *position, diameter in nodules:
        reach = diameter + CUBE * grid.spacing_mm[0]
        near[coarse.box_of(Grid.around(position[::-1], 1, reach))] = False
    region = np.pad(resample_labels(Patch(near, coarse), grey.grid), margin)
    lung_voxels = np.pad(resample_labels(Patch(lung & near, coarse), grey.grid), margin) & (values < grey_of(-600))
    anywhere, aerated = (np.argwhere(mask[::2, ::2, ::2]) * 2 for mask in (region, lung_voxels))
    return Background(Patch(values, grid), Patch(region, grid), anywhere, aerated, anywhere)


def unseen_patient(data: Path, place: int | None) -> str | None:
    """The whole scan that the networks do not learn from, so that false positives can be counted on it."""
    patients = list(volume_paths(data))
    return None if place is None else patients[place % len(patients)]


def load_backgrounds(data: Path, unseen_scan: int | None) -> tuple[list[Background], list[Background]]:
    """The training scans at 1 mm, and at the voxel size where masses are sought."""
    table = read_nodule_table(data)
    fine, coarse = [], []
    for patient, path in volume_paths(data).items():
        if patient == unseen_patient(data, unseen_scan):
            continue
        volume = read_nifti(path)
        grey = resample_grey(volume, volume.grid.respaced(1.0))
        lungs = find_lungs(grey).sides
        nodules = table.loc[table["patient_id"] == patient, [*POSITION, "long_mm"]].to_numpy()
        fine.append(_background(grey, lungs, nodules))
        coarse.append(_background(pool(grey, MASS_POOLING), lungs, nodules))
    return fine, coarse
