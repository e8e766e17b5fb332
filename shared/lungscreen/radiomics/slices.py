"""CT2Rep's six slice features. Its paper does not list them; docs/models.md defines these."""

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.imaging.volume import Image, bounding_box

NAMES = ("slice_share", "height", "left_right", "depth", "depth_in_slice", "slice_area")


class SliceProfile:
    """The lungs, slice by slice."""

    def __init__(self, sides: Image) -> None:
        self._lungs = sides.cropped(bounding_box(sides.values > 0))
        self._rows = np.count_nonzero(self._lungs.values, axis=2)

    def features(self, center_mm: ArrayLike, height_mm: float) -> dict[str, float]:
        grid = self._lungs.grid
        index = grid.to_index(center_mm)
        height, depth, left_right = (index + 0.5) / grid.shape
        rows = self._rows[grid.nearest_voxel(center_mm)[0]]
        values = (
            height_mm / grid.extent_mm[2],
            height,
            2 * left_right - 1,
            depth,
            rows[: max(round(index[1]), 0)].sum() / max(rows.sum(), 1),
            rows.sum() / self._rows.sum(axis=1).max(),
        )
        return {name: round(float(value), 4) for name, value in zip(NAMES, values, strict=True)}
