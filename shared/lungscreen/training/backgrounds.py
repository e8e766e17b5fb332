"""Lung from whole scans, with the places where a network errs drawn more often."""

from dataclasses import dataclass

import numpy as np

from lungscreen.imaging.morphology import dilate, erode
from lungscreen.imaging.resampling import pool, resample_labels, window
from lungscreen.imaging.volume import Image, bounding_box
from lungscreen.inference.heat_maps import Network, peaks, predict_heat_map
from lungscreen.nodules.views import CUBE
from lungscreen.training.augmentation import reslice
from lungscreen.training.chests.labelled import LabelledChest
from lungscreen.training.chests.scans import Mark

MISTAKES_KEPT = 300
NEAR_THE_LUNGS = 4  # voxels of 2 mm
MARK_MARGIN_MM = 4.0
AERATED_HU = -600


@dataclass
class Background:
    """One scan at one voxel size."""

    windowed: Image
    region: Image  # in or near the lungs, and clear of all that may be a nodule
    marks: list[Mark]  # those that may be nodules
    anywhere: np.ndarray  # indices in the region
    aerated: np.ndarray  # indices where a nodule could lie
    pleural: np.ndarray  # those of them by the wall, the diaphragm or a hilum
    mistakes: np.ndarray

    def cube(self, index: np.ndarray) -> np.ndarray:
        box = tuple(slice(at - CUBE // 2, at + CUBE // 2) for at in index)
        return self.windowed.values[box].copy()

    def marks_in_cube(self, index: np.ndarray) -> np.ndarray:
        """Rows of z, y, x and diameter, in the cube's voxels. Sizes are rough, so they are taken generously."""
        grid = self.windowed.grid
        places = grid.to_index(np.reshape([mark.center_mm for mark in self.marks], (-1, 3))) - index
        sizes = np.array([1.3 * mark.diameter_mm / grid.spacing_mm[0] for mark in self.marks])
        near = np.abs(places).max(axis=1) < (CUBE + sizes) / 2
        return np.column_stack([places[near] + CUBE / 2, sizes[near]])

    def mine(self, rng: np.random.Generator, network: Network) -> None:
        values = self.windowed.values
        voxel_mm = self.windowed.grid.spacing_mm[0]
        if rng.random() < 0.3:
            values = reslice(values, max(rng.uniform(1.5, 3.0) / voxel_mm, 1), rng.random())
        positions, _ = peaks(predict_heat_map(Image(values, self.windowed.grid), self.region, network), floor=-6.0)
        found = np.rint(self.windowed.grid.to_index(positions[: MISTAKES_KEPT // int(voxel_mm)]))
        if len(found):
            self.mistakes = found.astype(int)

    def mistake(self, rng: np.random.Generator) -> np.ndarray:
        """The stronger the false alarm, the more often it is drawn."""
        return self.mistakes[int(rng.random() ** 2.5 * len(self.mistakes))]


def background_of(chest: LabelledChest, voxel_mm: int) -> Background:
    windowed = pool(chest.windowed, voxel_mm) if voxel_mm > 1 else chest.windowed
    coarse = chest.labels.grid
    lungs = chest.lungs
    clear = ~chest.near_marks(coarse, MARK_MARGIN_MM * voxel_mm, "tumour", "nodule", "unsure")
    near = dilate(lungs, NEAR_THE_LUNGS * voxel_mm)
    box = windowed.grid.box_of(coarse.cropped(bounding_box(near)))
    margin = CUBE // 2 + 2
    grid = windowed.grid.cropped(tuple(slice(part.start - margin, part.stop + margin) for part in box))
    values = np.ascontiguousarray(resample_labels(windowed, grid))

    def on_grid(mask: np.ndarray) -> np.ndarray:
        return np.pad(resample_labels(Image(mask & clear, coarse), windowed.grid.cropped(box)), margin)

    def indices(mask: np.ndarray) -> np.ndarray:
        return (np.argwhere(mask[::2, ::2, ::2]) * 2).astype(np.int32)

    region = on_grid(near)
    is_air = values < window(AERATED_HU)
    anywhere = indices(region)
    aerated = indices(on_grid(lungs) & is_air)
    pleural = indices(on_grid(lungs & ~erode(lungs, 2 * voxel_mm)) & is_air)
    marks = [mark for mark in chest.marks if mark.kind != "not_nodule"]
    return Background(Image(values, grid), Image(region, grid), marks, anywhere, aerated, pleural, anywhere)
