"""What a detector is given and what it answers, whether it is ours or a site's."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lungscreen.imaging.morphology import dilate
from lungscreen.imaging.volume import Image, Point, Volume

TINY_MM = 5.0
LUNG_MARGIN_MM = 4.0  # the centre of a nodule on the pleura can lie this far outside the lung


@dataclass(frozen=True, eq=False)
class SearchField:
    volume: Volume
    windowed: Image  # the scan at 1 mm
    lungs: Image  # set where to search
    lesions: Image | None = None  # the anatomy network's logits, where there is a whole chest

    def near_lungs(self, margin_mm: float) -> Image:
        steps = round(margin_mm / self.lungs.grid.spacing_mm[0])
        grid = self.lungs.grid.cropped(tuple(slice(-steps - 1, size + steps + 1) for size in self.lungs.grid.shape))
        return Image(dilate(np.pad(self.lungs.values > 0, steps + 1), steps), grid)


@dataclass(frozen=True, eq=False)
class Detection:
    center_mm: Point
    score: float
    size_mm: float = 0.0  # set for a mass, roughly
    score_if_tiny: float | None = None  # stands instead when its outline is under TINY_MM
    extent: Image | None = None  # its share of each coarse voxel, where that is known


class Detector(Protocol):
    def detect(self, field: SearchField) -> list[Detection]:
        """One nodule may be named several times."""

    def versions(self) -> dict[str, str]:
        """For a result's `models`."""
