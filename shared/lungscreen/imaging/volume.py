"""Voxel grids in patient space. Arrays are (z, y, x); points and spacings are LPS (x, y, z) in mm."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.errors import InputError

Point = tuple[float, float, float]
Box = tuple[slice, ...]

AIR_HU = -1024
MAX_HU = np.iinfo(np.int16).max


def as_point(values: ArrayLike) -> Point:
    x, y, z = np.broadcast_to(np.asarray(values, float), 3).tolist()
    return x, y, z


@dataclass(frozen=True)
class Grid:
    """Axis-aligned voxels; `origin_mm` is the centre of the first one."""

    shape: tuple[int, ...]
    spacing_mm: Point
    origin_mm: Point

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or min(self.shape) < 1:
            raise InputError(f"a volume needs three axes with voxels on each, not the shape {self.shape}")
        if not (np.isfinite([*self.spacing_mm, *self.origin_mm]).all() and min(self.spacing_mm) > 0):
            raise InputError(f"the voxel spacing must be positive and the origin finite: spacing {self.spacing_mm}")

    @classmethod
    def around(cls, center_mm: ArrayLike, voxels: int, spacing_mm: float = 1.0) -> Grid:
        origin = np.asarray(center_mm) - (voxels - 1) / 2 * spacing_mm
        return cls((voxels,) * 3, as_point(spacing_mm), as_point(origin))

    @property
    def voxel_mm3(self) -> float:
        return float(np.prod(self.spacing_mm))

    @property
    def extent_mm(self) -> np.ndarray:
        return np.multiply(self.shape[::-1], self.spacing_mm)

    @property
    def center_mm(self) -> np.ndarray:
        return self.to_mm((np.array(self.shape) - 1) / 2)

    def to_index(self, points_mm: ArrayLike) -> np.ndarray:
        return ((np.asarray(points_mm, float) - self.origin_mm) / self.spacing_mm)[..., ::-1]

    def to_mm(self, indices: ArrayLike) -> np.ndarray:
        return np.asarray(indices, float)[..., ::-1] * self.spacing_mm + self.origin_mm

    def nearest_voxel(self, point_mm: ArrayLike) -> tuple[int, ...]:
        index = np.clip(np.rint(self.to_index(point_mm)), 0, np.array(self.shape) - 1)
        return tuple(index.astype(int).tolist())

    def contains(self, point_mm: ArrayLike) -> bool:
        index = self.to_index(point_mm)
        return bool(((index >= -0.5) & (index <= np.array(self.shape) - 0.5)).all())

    def respaced(self, spacing_mm: ArrayLike) -> Grid:
        """The same region, about the same centre, in voxels of another size."""
        spacing = np.array(as_point(spacing_mm))
        counts = np.maximum(np.rint(self.extent_mm / spacing), 1).astype(int)
        origin = self.center_mm - (counts - 1) / 2 * spacing
        return Grid(tuple(counts[::-1].tolist()), as_point(spacing), as_point(origin))

    def cropped(self, box: Box) -> Grid:
        shape = tuple(int(part.stop - part.start) for part in box)
        return Grid(shape, self.spacing_mm, as_point(self.to_mm([part.start for part in box])))

    def box_of(self, other: Grid) -> Box:
        """The voxels of this grid that the other one covers; at least one."""
        first, last = (self.nearest_voxel(other.center_mm + side * other.extent_mm / 2) for side in (-1, 1))
        return tuple(slice(low, high + 1) for low, high in zip(first, last, strict=True))


def bounding_box(mask: np.ndarray, margin: int = 0) -> Box:
    """The box around the set voxels of a mask, which must have some."""
    rows = np.any(mask, axis=2)
    profiles = np.any(rows, axis=1), np.any(rows, axis=0), np.any(np.any(mask, axis=0), axis=0)
    return tuple(
        slice(max(int(filled[0]) - margin, 0), min(int(filled[-1]) + 1 + margin, size))
        for filled, size in zip(map(np.flatnonzero, profiles), mask.shape, strict=True)
    )


def to_hu(values: np.ndarray) -> np.ndarray:
    """Whole Hounsfield units; padding below air, and NaN, become air."""
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU))
    elif values.dtype != np.int16:
        values = values.astype(np.int64)
    return np.clip(values, AIR_HU, MAX_HU).astype(np.int16, order="C", copy=False)


@dataclass(frozen=True, eq=False)
class Volume:
    """A CT. `hu` is int16; its indices rise towards the head, the back and the patient's left."""

    hu: np.ndarray
    grid: Grid

    @classmethod
    def from_array(cls, hu: ArrayLike, spacing_mm: ArrayLike, origin_mm: ArrayLike = 0.0) -> Volume:
        array = np.asarray(hu)
        grid = Grid(array.shape, as_point(spacing_mm), as_point(origin_mm))
        return cls(to_hu(array), grid)

    @property
    def spacing_mm(self) -> Point:
        return self.grid.spacing_mm

    @property
    def origin_mm(self) -> Point:
        return self.grid.origin_mm

    def check_mask(self, mask: ArrayLike) -> np.ndarray:
        array = np.asarray(mask)
        if array.shape != self.hu.shape:
            raise InputError(f"the mask has the shape {array.shape}, but the volume has {self.hu.shape}")
        return array.astype(bool, copy=False)


@dataclass(frozen=True, eq=False)
class Image:
    """Labels, grey levels or shares of a voxel, with the grid that places them."""

    values: np.ndarray
    grid: Grid

    def cropped(self, box: Box) -> Image:
        return Image(self.values[box], self.grid.cropped(box))
