"""A generated chest with nodules of known size, for the demo and for tests. It is nobody's anatomy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungscreen.imaging.volume import Grid, Point, Volume, as_point

AIR = -1000.0
LUNG = -860.0
TISSUE = 35.0
BONE = 600.0
FIELD_MM = (330.0, 250.0, 290.0)


@dataclass(frozen=True)
class Ball:
    center_mm: Point
    diameter_mm: float
    hu: float = TISSUE
    core_mm: float = 0.0


DEMO_NODULES = (
    Ball((-82.0, -8.0, 62.0), 12.0),
    Ball((92.0, 42.0, -38.0), 14.0, hu=-560.0, core_mm=5.0),
    Ball((-96.0, 38.0, -52.0), 5.0),
)


DEMO_PATIENT = {"PatientName": "Chest phantom", "PatientID": "PHANTOM", "PatientAge": "065Y", "PatientSex": "F"}


def _coordinates(grid: Grid) -> list[np.ndarray]:
    z, y, x = np.ogrid[tuple(slice(size) for size in grid.shape)]
    return [
        (index * step + start).astype(np.float32)
        for index, step, start in zip((x, y, z), grid.spacing_mm, grid.origin_mm, strict=True)
    ]


def _paint(hu: np.ndarray, grid: Grid, center: ArrayLike, radii: ArrayLike, value: float) -> None:
    """An ellipsoid, with partial volume at its edge."""
    center = np.array(as_point(center))
    radii = np.array(as_point(radii))
    box = grid.box_of(Grid((1, 1, 1), as_point(2 * radii + 6), as_point(center)))
    offsets = [
        (axis - np.float32(at)) / np.float32(r)
        for axis, at, r in zip(_coordinates(grid.cropped(box)), center, radii, strict=True)
    ]
    reach = np.sqrt(sum(offset**2 for offset in offsets)) + 1e-6
    per_voxel = np.sqrt(
        sum((offset * np.float32(s / r)) ** 2 for offset, s, r in zip(offsets, grid.spacing_mm, radii, strict=True))
    )
    hu[box] += np.clip(0.5 + (1 - reach) * reach / (per_voxel + 1e-12), 0, 1) * (value - hu[box])


def add_balls(volume: Volume, balls: Sequence[Ball]) -> Volume:
    """Also for putting nodules of known size into a real scan."""
    hu = volume.hu.astype(np.float32)
    for ball in balls:
        _paint(hu, volume.grid, ball.center_mm, ball.diameter_mm / 2, ball.hu)
        if ball.core_mm:
            _paint(hu, volume.grid, ball.center_mm, ball.core_mm / 2, TISSUE)
    return Volume.from_array(hu, volume.spacing_mm, volume.origin_mm)


def _vessels(hu: np.ndarray, grid: Grid, rng: np.random.Generator, balls: Sequence[Ball]) -> None:
    """Trees that thin out from each hilum, so that the finder has something to pass over."""
    branches = [
        (np.array([side * 22.0, 10, 15]), np.array([side, y, z]), 3.0)
        for side in (-1, 1)
        for y, z in ((-0.8, 0.7), (0.5, 1.6), (-0.7, -0.7), (0.7, -1.3), (0.8, 0.1))
    ]
    while branches:
        start, direction, radius = branches.pop()
        direction = direction / np.linalg.norm(direction)
        length = 10 + 8 * radius
        points = start + np.linspace(0, length, 12)[:, None] * direction
        if radius < 1.8 and any(
            np.linalg.norm(points - b.center_mm, axis=1).min() < b.diameter_mm / 2 + 4 for b in balls
        ):
            continue
        box = grid.box_of(Grid((1, 1, 1), as_point(np.abs(direction) * length + 10), as_point(points.mean(axis=0))))
        offsets = [axis - at for axis, at in zip(_coordinates(grid.cropped(box)), start, strict=True)]
        along = np.clip(sum(offset * step for offset, step in zip(offsets, direction, strict=True)), 0, length)
        away = np.sqrt(sum((offset - along * step) ** 2 for offset, step in zip(offsets, direction, strict=True)))
        probability = np.clip(0.5 + (radius * (1 - 0.3 * along / length) - away) / grid.spacing_mm[0], 0, 1)
        hu[box] = np.maximum(hu[box], AIR + probability * (TISSUE - AIR))
        if radius > 0.5:
            turn = rng.normal(0, 0.33, 3)
            branches += [(points[-1], direction + side * turn, radius * 0.68) for side in (-1, 1)]


def chest_phantom(
    balls: Sequence[Ball] = DEMO_NODULES, spacing_mm: Point = (0.8, 0.8, 1.25), noise_hu: float = 25.0, seed: int = 0
) -> Volume:
    grid = Grid((1, 1, 1), FIELD_MM, (0.0, 0.0, 0.0)).respaced(spacing_mm)
    rng = np.random.default_rng(seed)
    hu = np.full(grid.shape, TISSUE, np.float32)
    for side in (-1, 1):
        _paint(hu, grid, (side * 76, 4, -25), (62, 82, 155), LUNG)
    for side in (-1, 1):
        _paint(hu, grid, (side * 66, -8, -190 - side * 6), (125, 135, 105), TISSUE)
    _paint(hu, grid, (12, -34, -48), (56, 50, 58), TISSUE)
    _vessels(hu, grid, rng, balls)
    _paint(hu, grid, (0, -4, 130), (8, 9, 100), AIR)
    _paint(hu, grid, (0, 68, 0), (15, 15, 900), BONE)
    x, y, _ = _coordinates(grid)
    hu[:, (((x / 160) ** 4 + (y / 112) ** 4) > 1)[0]] = AIR
    painted = add_balls(Volume.from_array(hu, grid.spacing_mm, grid.origin_mm), balls).hu
    noisy = painted + rng.standard_normal(grid.shape, np.float32) * np.float32(2 * noise_hu)
    return Volume.from_array(ndimage.gaussian_filter(noisy, (0, 0.6, 0.6)), grid.spacing_mm, grid.origin_mm)
