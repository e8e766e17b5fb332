"""The piece of a scan that later stages work from, so that only one stage holds the whole volume."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.imaging.resampling import resample_probability, resample_windowed, share_bytes
from lungscreen.imaging.volume import Grid, Image, Volume, as_point, bounding_box
from lungscreen.nodules.outlining import centroid, mask_on

CUBE = 40
MIN_FIELD_MM = 64.0
FIELD_PER_WIDTH = 1.9


@dataclass(frozen=True, eq=False)
class NoduleView:
    surroundings: Volume  # the scan's own voxels
    outline: Image

    @classmethod
    def cut(cls, volume: Volume, outline: Image) -> NoduleView:
        width = outline.grid.cropped(bounding_box(outline.values >= 0.5)).extent_mm.max()
        field = Grid.around(centroid(outline), 1, max(MIN_FIELD_MM, FIELD_PER_WIDTH * width))
        box = volume.grid.box_of(field)
        return cls(Volume(volume.hu[box].copy(), volume.grid.cropped(box)), outline)

    def mask(self, grid: Grid) -> np.ndarray:
        """The outline as a binary mask of a whole grid."""
        part = mask_on(self.outline, grid)
        whole = np.zeros(grid.shape, bool)
        whole[grid.box_of(self.outline.grid)] = part.values
        return whole

    def training_cubes(self, center_mm: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Grey levels and shares at 1 mm, as a data folder holds them: the centre lies on voxel 20."""
        grid = Grid.around(np.subtract(center_mm, 0.5), CUBE)
        return resample_windowed(self.surroundings, grid).values, share_bytes(resample_probability(self.outline, grid))

    def to_bytes(self) -> bytes:
        return pack_images(Image(self.surroundings.hu, self.surroundings.grid), self.outline)

    @classmethod
    def from_bytes(cls, data: bytes) -> NoduleView:
        surroundings, outline = unpack_images(data)
        return cls(Volume(surroundings.values, surroundings.grid), outline)


def pack_images(*patches: Image) -> bytes:
    """An .npz: each patch's values, and last their spacings and origins."""
    buffer = io.BytesIO()
    grids = np.array([(patch.grid.spacing_mm, patch.grid.origin_mm) for patch in patches])
    np.savez(buffer, *(patch.values for patch in patches), grids)
    return buffer.getvalue()


def unpack_images(data: bytes) -> list[Image]:
    with np.load(io.BytesIO(data)) as archive:
        *arrays, grids = archive.values()
    return [
        Image(values, Grid(values.shape, as_point(spacing), as_point(origin)))
        for values, (spacing, origin) in zip(arrays, grids, strict=True)
    ]
