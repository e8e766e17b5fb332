"""The mix of cubes that the finder, the verifier and the outliner learn from."""

from dataclasses import dataclass, field

import numpy as np

from lungscreen.nodules.views import CUBE
from lungscreen.training.backgrounds import Background, load_backgrounds
from lungscreen.training.cubes import load_cubes
from lungscreen.training.job import Job
from lungscreen.training.synthesis import generate_nodule, plain_lung, transplant

# How far a nodule counts, by the number of readers who marked it.
TRUST = {1: 0.25, 2: 0.6, 3: 1.0, 4: 1.0}


@dataclass(frozen=True)
class Specimen:
    image: np.ndarray
    mask: np.ndarray | None = None  # None when there is no nodule
    diameter: float = 0.0
    trust: float = 1.0
    field_mm: float = CUBE
    others: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))


class Specimens:
    def __init__(self, job: Job) -> None:
        self.cubes = load_cubes(job.data, job.training_folds)
        self.fine, self.coarse = load_backgrounds(job.data, job.unseen_scan)
        table = self.cubes.table
        self._others = self.cubes.neighbours()
        self._diameters, self._fields = table["long_mm"].to_numpy(), table["field_mm"].to_numpy()
        self._trust = table["readers"].clip(upper=4).map(TRUST).to_numpy()
        # Large and subsolid nodules are few, and matter most.
        odds = np.sqrt(self._trust) * np.where(self._diameters > 10, 1.6, 1) * np.where(table["texture"] < 4, 1.4, 1)
        self._odds = odds / odds.sum()
        self._blank = np.flatnonzero(table["black_fraction"] > 0)
        self._blank_share = len(self._blank) / len(table)
        self._clear = np.flatnonzero((self._trust > 0.5) & (table["black_fraction"] == 0))
        self._large = self._clear[self._diameters[self._clear] > 10] if self._diameters.max() > 10 else self._clear

    def real(self, rng: np.random.Generator) -> Specimen:
        row = rng.choice(len(self._odds), p=self._odds)
        image, mask = self.cubes.images[row], self.cubes.masks[row]
        return Specimen(image, mask, self._diameters[row], self._trust[row], self._fields[row], self._others[row])

    def transplanted(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        row = rng.choice(self._large if as_mass else self._clear)
        image = transplant(self._lung(rng, as_mass), self.cubes.images[row], self.cubes.masks[row])
        return Specimen(image, self.cubes.masks[row], self._diameters[row], self._trust[row])

    def generated(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        diameter = float(np.exp(rng.uniform(np.log(10 if as_mass else 3.5), np.log(28))))
        background = plain_lung(rng) if rng.random() < 0.3 else self._lung(rng, as_mass)
        return Specimen(*generate_nodule(rng, background, diameter), diameter)

    def empty(self, rng: np.random.Generator, as_mass: bool) -> Specimen:
        """Lung without a nodule. It gets the blank parts and narrow fields of real cubes, so that neither is a clue."""
        scan = self._scan(rng, as_mass)
        index = scan.mistake(rng) if rng.random() < 0.65 else rng.choice(scan.anywhere)
        image = scan.cube(index)
        if rng.random() < self._blank_share:
            blank = self.cubes.images[rng.choice(self._blank)] == 0
            image[:, blank.all(axis=0)] = 0
        return Specimen(image, field_mm=rng.choice(self._fields))

    def _scan(self, rng: np.random.Generator, as_mass: bool) -> Background:
        scans = self.coarse if as_mass else self.fine
        return scans[rng.integers(len(scans))]

    def _lung(self, rng: np.random.Generator, as_mass: bool) -> np.ndarray:
        scan = self._scan(rng, as_mass)
        return scan.cube(rng.choice(scan.aerated))
