"""Labelled chests at the anatomy network's voxel size, bent into other builds."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungscreen.anatomy.organs import ANATOMY_VOXEL_MM, LUNGS, Organ
from lungscreen.imaging.resampling import resample, window
from lungscreen.imaging.volume import Grid, Image, as_point, bounding_box
from lungscreen.training.chests.labelled import LabelledChest

CONTROL_POINTS = 8
RIPPLE_FIELD = 128
Shape = tuple[int, ...]


@dataclass
class SyntheticChest:
    windowed: np.ndarray  # float32
    labels: np.ndarray  # Organs
    lesions: np.ndarray  # the share of each voxel
    lesion_weight: np.ndarray  # 0 where it cannot be said whether there is a lesion

    @property
    def lungs(self) -> np.ndarray:
        return (self.labels == Organ.RIGHT_LUNG) | (self.labels == Organ.LEFT_LUNG)

    @property
    def axes(self) -> tuple[np.ndarray, ...]:
        """z, y and x in mm, ready to broadcast."""
        return np.ix_(*(np.arange(size, dtype=np.float32) * ANATOMY_VOXEL_MM for size in self.windowed.shape))

    def blend(self, probability: np.ndarray | float, hu: float) -> None:
        self.windowed += probability * (np.float32(window(hu)) - self.windowed)


@cache
def _ripples(grain: float) -> np.ndarray:
    noise = np.random.default_rng(0).standard_normal((RIPPLE_FIELD,) * 3, np.float32)
    field = ndimage.gaussian_filter(noise, grain, mode="wrap")
    return field / field.std()


def ripple(rng: np.random.Generator, shape: Shape, grain: float) -> np.ndarray:
    """A random field of unit spread, smooth over `grain` voxels."""
    corner = rng.integers(0, RIPPLE_FIELD + 1 - np.array(shape))
    return _ripples(grain)[tuple(slice(start, start + size) for start, size in zip(corner, shape, strict=True))]


class SceneSource:
    """One chest, to cut scenes from."""

    def __init__(self, chest: LabelledChest) -> None:
        grid = chest.labels.grid
        # The mean of 4 mm about each voxel of 2 mm, so that any of them can stand for a coarse voxel.
        even = np.pad(chest.windowed.values, [(0, size % 2) for size in chest.windowed.grid.shape], mode="edge")
        windowed = ndimage.uniform_filter(even.astype(np.uint16) * 64, ANATOMY_VOXEL_MM)[1::2, 1::2, 1::2] // 64
        unsure = chest.near_marks(grid, 4.0, "unsure", "nodule", "tumour") & (chest.lesions.values < 128)
        layers = np.stack([windowed.astype(np.uint8), chest.labels.values, chest.lesions.values, unsure], axis=-1)
        self._layers = np.pad(layers, ((0, 0), (1, 1), (1, 1), (0, 0)))
        self._step_mm = grid.spacing_mm[0]
        box = bounding_box(np.isin(self._layers[..., 1], LUNGS))
        self._center = np.array([(part.start + part.stop) / 2 for part in box])
        self._half = np.array([(part.stop - part.start) / 2 for part in box])

    def _places(self, rng: np.random.Generator, shape: Shape, mirrored: bool) -> np.ndarray:
        """Where each control point of the scene lies in the chest."""
        step = ANATOMY_VOXEL_MM / self._step_mm
        reach = (np.array(shape) - 1) / 2 * step
        offsets = np.moveaxis(np.indices((CONTROL_POINTS,) * 3), 0, -1) / (CONTROL_POINTS - 1) * 2 - 1
        angles = rng.normal(0, (0.1, 0.05, 0.06)) * (3 if rng.random() < 0.07 else 1)
        stretch = np.exp(rng.normal(0, 0.06) + rng.normal(0, (0.13, 0.09, 0.06))) * (1, 1, -1 if mirrored else 1)
        places = (offsets * reach * stretch) @ Rotation.from_euler("xyz", angles).as_matrix()
        places += rng.uniform(-1, 1, 3) * (np.abs(self._half - reach) + (12, 4, 4))
        places += rng.normal(0, rng.uniform(0, 3.2), places.shape)
        if rng.random() < 0.25:  # a lobe is missing: on one side the diaphragm rises, and the heart moves over
            side = rng.choice([-1, 1])
            on_side = np.exp(-np.square((places[..., 2] / self._half[2] - 0.55 * side) / 0.55))
            low = np.clip(0.6 - 0.6 * places[..., 0] / self._half[0], 0, 1)
            places[..., 0] -= on_side * low * rng.uniform(10, 40)
            places[..., 2] -= side * rng.uniform(0, 18) * np.exp(-np.square(places[..., 1:] / 45).sum(axis=-1))
        return places + self._center

    def scene(self, rng: np.random.Generator, shape: Shape) -> SyntheticChest:
        mirrored = rng.random() < 0.25
        places = self._places(rng, shape, mirrored)
        spacing = as_point((np.array(shape[::-1]) - 1) / (CONTROL_POINTS - 1))
        controls = Grid(places.shape[:3], spacing, (0, 0, 0))
        voxels = Grid(shape, (1, 1, 1), (0, 0, 0))
        flat = np.zeros(shape, np.int32)
        for axis, size in enumerate(self._layers.shape[:3]):
            position = resample(Image(places[..., axis].astype(np.float32), controls), voxels)
            flat = flat * size + np.clip(position + 0.5, 0, size - 1).astype(np.int32)
        packed = self._layers.view(np.uint32).ravel().take(flat)
        windowed, labels, lesions, unsure = np.moveaxis(packed[..., None].view(np.uint8), -1, 0)
        names = np.arange(len(Organ), dtype=np.uint8)
        if mirrored:
            names[list(LUNGS)] = LUNGS[::-1]
        weight = np.where(lesions >= 128, np.float32(2), 1 - unsure)
        return SyntheticChest(
            windowed.astype(np.float32), names[labels], lesions / np.float32(255), weight.astype(np.float32)
        )


def plain_chest(rng: np.random.Generator, shape: Shape) -> SyntheticChest:
    """Two plain lungs in a plain body, as in the phantoms that a site tests with."""
    scene = SyntheticChest(
        np.zeros(shape, np.float32), np.zeros(shape, np.uint8), np.zeros(shape, np.float32), np.ones(shape, "f")
    )
    z, y, x = (axis - axis.mean() + rng.normal(0, 12) for axis in scene.axes)
    wide = rng.uniform(115, 185)
    deep = rng.uniform(85, 130)
    power = rng.choice([2.0, 3.0, 4.0])

    def paint(reach: np.ndarray, radius_mm: float, organ: Organ, hu: float) -> None:
        probability = np.clip(0.5 + (1 - reach) * radius_mm / ANATOMY_VOXEL_MM, 0, 1).astype(np.float32)
        scene.blend(np.broadcast_to(probability, shape), hu)
        scene.labels[np.broadcast_to(probability >= 0.5, shape)] = organ

    scene.blend(1.0, -1000)
    paint(
        (np.abs(x / wide) ** power + np.abs(y / deep) ** power) ** (1 / power), deep, Organ.BODY, rng.uniform(-20, 60)
    )
    radii = rng.uniform(70, 150), deep * rng.uniform(0.55, 0.75), wide * rng.uniform(0.28, 0.38)
    apart = radii[2] + wide * rng.uniform(0.04, 0.13)
    lung_hu = rng.uniform(-920, -720)
    for side, lung in zip((-1, 1), LUNGS, strict=True):
        reach = np.sqrt((z / radii[0]) ** 2 + (y / radii[1]) ** 2 + ((x - side * apart) / radii[2]) ** 2)
        paint(reach, radii[2], lung, lung_hu)
    return scene
