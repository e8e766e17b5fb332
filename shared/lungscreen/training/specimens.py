"""The mix of cubes that the finder, the verifier and the outliner learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lungscreen.imaging.resampling import window
from lungscreen.nodules.masses import POOLINGS
from lungscreen.nodules.views import CUBE
from lungscreen.training.backgrounds import Background, background_of
from lungscreen.training.chests.labelled import training_chests
from lungscreen.training.cubes import load_cubes
from lungscreen.training.run import TrainingRun
from lungscreen.training.synthesis import (
    as_ground_glass,
    generate_nodule,
    hollowed,
    in_dense_lung,
    lump_distance,
    plain_lung,
    transplant,
)

# How far a nodule counts, by the number of readers who marked it.
TRUST = {1: 0.25, 2: 0.6, 3: 1.0, 4: 1.0}
DENSE_SHARE = 0.08
MARKED_VOXELS = (5, 36)  # how wide a whole scan's lesion must be to serve as an example


@dataclass(frozen=True)
class Specimen:
    image: np.ndarray
    mask: np.ndarray | None = None  # None when there is no nodule, or it has no outline
    diameter: float = 0.0  # 0 when there is no nodule
    trust: float = 1.0
    field_mm: float = CUBE
    others: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))


def draw(
    rng: np.random.Generator, kinds: Sequence[tuple[float, Callable[[np.random.Generator], Specimen]]]
) -> Specimen:
    """One of the kinds, by their shares. Any of them may lie in dense lung."""
    specimen = kinds[rng.choice(len(kinds), p=[share for share, _ in kinds])][1](rng)
    return replace(specimen, image=in_dense_lung(rng, specimen.image)) if rng.random() < DENSE_SHARE else specimen


class Specimens:
    def __init__(self, run: TrainingRun) -> None:
        self.cubes = load_cubes(run.data, run.training_folds)
        self.chests = training_chests(run)
        self.by_chest = [[background_of(chest, size) for size in (1, *POOLINGS[:2])] for chest in self.chests]
        self.fine = [sizes[0] for sizes in self.by_chest]
        self.coarse = [scan for sizes in self.by_chest for scan in sizes[1:]]
        self._marked = [
            (scan, mark)
            for scan in self.fine + self.coarse
            for mark in scan.marks
            if mark.is_lesion
            and MARKED_VOXELS[0] <= mark.diameter_mm / scan.windowed.grid.spacing_mm[0] <= MARKED_VOXELS[1]
        ]
        table = self.cubes.table
        self._others = self.cubes.neighbours()
        self._diameters = table["long_mm"].to_numpy()
        self._fields = table["field_mm"].to_numpy()
        self._trust = table["readers"].clip(upper=4).map(TRUST).to_numpy()
        # Large and subsolid nodules are few, and matter most.
        odds = np.sqrt(self._trust) * np.where(self._diameters > 10, 1.6, 1) * np.where(table["texture"] < 4, 1.4, 1)
        self._odds = odds / odds.sum()
        self._blank = np.flatnonzero(table["black_fraction"] > 0)
        self._blank_share = len(self._blank) / len(table)
        self._clear = np.flatnonzero((self._trust > 0.5) & (table["black_fraction"] == 0))
        self._large = self._clear[self._diameters[self._clear] > 10] if self._diameters.max() > 10 else self._clear

    def real(self, rng: np.random.Generator) -> Specimen:
        return self._cube(rng.choice(len(self._odds), p=self._odds))

    def _cube(self, row: int) -> Specimen:
        image = self.cubes.images[row]
        mask = self.cubes.masks[row]
        return Specimen(image, mask, self._diameters[row], self._trust[row], self._fields[row], self._others[row])

    def marked(self, rng: np.random.Generator) -> Specimen:
        """A lesion of a whole scan, where it lies."""
        if not self._marked:
            return self.real(rng)
        scan, mark = self._marked[rng.integers(len(self._marked))]
        index = np.array(scan.windowed.grid.nearest_voxel(mark.center_mm))
        others = scan.marks_in_cube(index)
        others = others[np.abs(others[:, :3] - CUBE / 2).max(axis=1) > 1]
        return Specimen(scan.cube(index), None, mark.diameter_mm / scan.windowed.grid.spacing_mm[0], others=others)

    def transplanted(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        row = rng.choice(self._large if as_mass else self._clear)
        lung = self._lung(rng, as_mass)
        mask = self.cubes.masks[row]
        image = transplant(lung.image, self.cubes.images[row], mask)
        return replace(lung, image=image, mask=mask, diameter=self._diameters[row], trust=self._trust[row])

    def cavity(self, rng: np.random.Generator) -> Specimen:
        if rng.random() < 0.5:
            solid = self._cube(rng.choice(self._large))
        else:
            lung = self._lung(rng, rng.random() < 0.2)
            diameter = rng.uniform(9, 30)
            mask = (np.clip(0.5 - lump_distance(rng, diameter), 0, 1) * 255).astype(np.uint8)
            image = transplant(lung.image, mask / 255 * window(rng.uniform(-50, 60)), mask)
            solid = replace(lung, image=image, mask=mask, diameter=diameter)
        assert solid.mask is not None
        return replace(solid, image=hollowed(rng, solid.image, solid.mask))

    def ground_glass(self, rng: np.random.Generator) -> Specimen:
        lung = self._lung(rng, False)
        diameter = float(np.exp(rng.uniform(np.log(7), np.log(32))))
        share = np.clip(0.5 - lump_distance(rng, diameter), 0, 1)
        image = as_ground_glass(rng, lung.image, share)
        return replace(lung, image=image, mask=(share * 255).astype(np.uint8), diameter=diameter, trust=0.7)

    def generated(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        diameter = float(np.exp(rng.uniform(np.log(10 if as_mass else 3.5), np.log(28))))
        lung = Specimen(plain_lung(rng)) if rng.random() < 0.3 else self._lung(rng, as_mass)
        image, mask = generate_nodule(rng, lung.image, diameter)
        return replace(lung, image=image, mask=mask, diameter=diameter)

    def empty(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        """Lung without a nodule. It gets the blank parts and narrow fields of real cubes, so that neither is a clue."""
        scan = self._scan(rng, as_mass)
        index = scan.mistake(rng) if rng.random() < 0.8 else rng.choice(scan.anywhere)
        image = scan.cube(index)
        if rng.random() < self._blank_share:
            blank = self.cubes.images[rng.choice(self._blank)] == 0
            image[:, blank.all(axis=0)] = 0
        return Specimen(image, field_mm=rng.choice(self._fields), others=scan.marks_in_cube(index))

    def _scan(self, rng: np.random.Generator, as_mass: bool) -> Background:
        scans = self.coarse if as_mass else self.fine
        return scans[rng.integers(len(scans))]

    def _lung(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        scan = self._scan(rng, as_mass)
        index = rng.choice(scan.pleural if rng.random() < 0.3 else scan.aerated)
        return Specimen(scan.cube(index), others=scan.marks_in_cube(index))
