"""Running the anatomy network over a whole scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lungscreen.anatomy.organs import ANATOMY_VOXEL_MM, LUNGS, Organ
from lungscreen.imaging.resampling import grey_of, pool, resample
from lungscreen.imaging.volume import Grid, Patch, bounding_box
from lungscreen.inference.backend import Backend

ALIGNMENT = 16  # the network's pooling needs sides that are multiples of this
TISSUE_HU = -400


@dataclass(frozen=True, eq=False)
class Anatomy:
    grey: Patch  # on the network's voxels, as all here
    logits: np.ndarray  # a volume for each Organ
    lesions: Patch  # the logit of a nodule or mass

    @cached_property
    def organs(self) -> Patch:
        return Patch(self.logits.argmax(axis=0).astype(np.uint8), self.grey.grid)

    def lungs_on(self, grid: Grid) -> np.ndarray:
        """0 or the lung's Organ. The logits are interpolated, which places the pleura within a coarse voxel."""
        right, left = self.logits[list(LUNGS)]
        others = np.delete(self.logits, LUNGS, axis=0).max(axis=0)
        inside = resample(Patch(np.maximum(right, left) - others, self.grey.grid), grid) > 0
        on_left = resample(Patch(left - right, self.grey.grid), grid) > 0
        return inside * np.where(on_left, np.uint8(Organ.LEFT_LUNG), np.uint8(Organ.RIGHT_LUNG))


def segment_anatomy(coarse: Patch, backend: Backend) -> Anatomy:
    """`coarse` is the scan in grey levels of 2 mm."""
    grey = pool(coarse, round(ANATOMY_VOXEL_MM / coarse.grid.spacing_mm[0]))
    tissue = grey.values > grey_of(TISSUE_HU)
    if tissue.any():
        grey = grey.cropped(bounding_box(tissue, margin=2))
    margins = [-size % ALIGNMENT for size in grey.grid.shape]
    own = tuple(slice(extra // 2, extra // 2 + size) for extra, size in zip(margins, grey.grid.shape, strict=True))
    padding = [(extra // 2, extra - extra // 2) for extra in margins]
    # Beyond its ends the body goes on; beyond the field of view there is nothing.
    padded = np.pad(np.pad(grey.values, [padding[0], (0, 0), (0, 0)], mode="edge"), [(0, 0), *padding[1:]])
    logits = np.ascontiguousarray(np.moveaxis(backend.infer("anatomy", padded[None, ..., None])[0][own], -1, 0))
    return Anatomy(grey, logits[:-1], Patch(logits[-1], grey.grid))
