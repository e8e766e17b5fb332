"""Running the anatomy network over a whole scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lungscreen.anatomy.organs import ANATOMY_VOXEL_MM, LUNGS, Organ
from lungscreen.imaging.resampling import pool, resample, window
from lungscreen.imaging.volume import Grid, Image, bounding_box
from lungscreen.inference.backend import Backend

ALIGNMENT = 16  # the network's pooling needs sides that are multiples of this
TISSUE_HU = -400


@dataclass(frozen=True, eq=False)
class Anatomy:
    windowed: Image  # on the network's voxels, as all here
    logits: np.ndarray  # a volume for each Organ
    lesions: Image  # the logit of a nodule or mass

    @cached_property
    def organs(self) -> Image:
        return Image(self.logits.argmax(axis=0).astype(np.uint8), self.windowed.grid)

    def lungs_on(self, grid: Grid) -> np.ndarray:
        """0 or the lung's Organ. The logits are interpolated, which places the pleura within a coarse voxel."""
        right, left = self.logits[list(LUNGS)]
        others = np.delete(self.logits, LUNGS, axis=0).max(axis=0)
        inside = resample(Image(np.maximum(right, left) - others, self.windowed.grid), grid) > 0
        on_left = resample(Image(left - right, self.windowed.grid), grid) > 0
        return inside * np.where(on_left, np.uint8(Organ.LEFT_LUNG), np.uint8(Organ.RIGHT_LUNG))


def segment_anatomy(coarse: Image, backend: Backend) -> Anatomy:
    """`coarse` is the scan in grey levels of 2 mm."""
    windowed = pool(coarse, round(ANATOMY_VOXEL_MM / coarse.grid.spacing_mm[0]))
    tissue = windowed.values > window(TISSUE_HU)
    if tissue.any():
        windowed = windowed.cropped(bounding_box(tissue, margin=2))
    margins = [-size % ALIGNMENT for size in windowed.grid.shape]
    own = tuple(slice(extra // 2, extra // 2 + size) for extra, size in zip(margins, windowed.grid.shape, strict=True))
    padding = [(extra // 2, extra - extra // 2) for extra in margins]
    # Beyond its ends the body goes on; beyond the field of view there is nothing.
    padded = np.pad(np.pad(windowed.values, [padding[0], (0, 0), (0, 0)], mode="edge"), [(0, 0), *padding[1:]])
    logits = np.ascontiguousarray(np.moveaxis(backend.infer("anatomy", padded[None, ..., None])[0][own], -1, 0))
    return Anatomy(windowed, logits[:-1], Image(logits[-1], windowed.grid))
