"""Nodules that the data lacks: real ones moved into other lungs, and generated ones of exact shape."""

from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungscreen.imaging.resampling import window
from lungscreen.nodules.views import CUBE
from lungscreen.training.cubes import CUBE_CENTER

OFFSETS = (np.indices((CUBE,) * 3).reshape(3, -1).T - CUBE_CENTER).astype(np.float32)


def transplant(background: np.ndarray, image: np.ndarray, mask: np.ndarray, rim: float = 1.0) -> np.ndarray:
    """The nodule brings about `rim` voxels of its surroundings with it."""
    probability = np.minimum(ndimage.gaussian_filter(mask.astype(np.float32), rim, truncate=2.5) * (3.5 / 255), 1)
    return (background + probability * (np.maximum(background, image) - background)).astype(np.uint8)


def ellipsoid_distance(rng: np.random.Generator, diameter: float, irregularity: float) -> np.ndarray:
    """Roughly the distance, in voxels, outside a random ellipsoid at the cube's centre."""
    stretch = np.exp(rng.normal(0, irregularity, 3))
    axes = (Rotation.random(rng=rng).as_matrix() * stretch / stretch.prod() ** (1 / 3)).astype(np.float32)
    return (np.linalg.norm(OFFSETS @ axes, axis=1) - diameter / 2).reshape((CUBE,) * 3)


def generate_nodule(rng: np.random.Generator, background: np.ndarray, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """A solid, part-solid or ground-glass nodule in the background, and its mask."""
    softness = rng.uniform(0.2, 0.55)

    def probability(distance: np.ndarray) -> np.ndarray:
        return 0.5 - 0.5 * np.tanh(distance / (2 * softness))

    distance = ellipsoid_distance(rng, diameter, rng.uniform(0, 0.2))
    solid_grey = window(rng.uniform(-60, 100))
    density: np.ndarray | float = solid_grey
    if diameter > 6 and rng.random() < 0.45:
        glass_grey = window(rng.uniform(-700, -400))
        core = probability(ellipsoid_distance(rng, diameter * rng.uniform(0.2, 0.7), 0.1)) * (rng.random() < 0.55)
        density = glass_grey + core * (solid_grey - glass_grey)
    image = background + probability(distance) * np.maximum(density - background.astype(np.float32), 0)
    # Axes read 0.4 mm longer than outlines, so an outline 0.1 mm inside splits the error between size and volume.
    return image.astype(np.uint8), (np.clip(0.4 - distance, 0, 1) * 255).astype(np.uint8)


def plain_lung(rng: np.random.Generator) -> np.ndarray:
    """Featureless lung, at times beside a flat chest wall, as in a test object."""
    windowed = np.full((CUBE,) * 3, window(rng.uniform(-950, -750)), np.float32)
    if rng.random() < 0.4:
        normal = Rotation.random(rng=rng).as_matrix()[0]
        wall = np.clip((OFFSETS @ normal).reshape(windowed.shape) - rng.uniform(3, 18), 0, 1)
        windowed += wall * (window(40) - windowed)
    return windowed.astype(np.uint8)


@cache
def _ripples() -> np.ndarray:
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((96,) * 3, np.float32), 2.5, mode="wrap")
    return field / field.std()


def ripple(rng: np.random.Generator) -> np.ndarray:
    """A smooth random field over a cube, of unit spread."""
    return _ripples()[tuple(slice(start, start + CUBE) for start in rng.integers(0, 96 - CUBE, 3))]


def lump_distance(rng: np.random.Generator, diameter: float) -> np.ndarray:
    """Like `ellipsoid_distance`, with an uneven surface."""
    return ellipsoid_distance(rng, diameter, 0.15) + rng.uniform(0, 0.08) * diameter * ripple(rng)


def hollowed(rng: np.random.Generator, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The nodule as a cavity, with a wall from thin to thick, and uneven."""
    depth = ndimage.distance_transform_edt(mask >= 128)
    wall = rng.uniform(1.5, max(0.7 * depth.max(), 1.6)) * np.exp(rng.uniform(0.1, 0.45) * ripple(rng))
    air = np.clip(0.7 * (depth - np.maximum(wall, 1.2)) + 0.3, 0, 1)
    return (image + air * (window(rng.uniform(-1000, -850)) - image)).astype(np.uint8)


def as_ground_glass(rng: np.random.Generator, background: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """A haze of the given shape, from barely seen to plain, through which the vessels still show."""
    outline = ndimage.gaussian_filter(probability.astype(np.float32), rng.uniform(0.5, 1.4), truncate=2.5)
    density = np.exp(rng.uniform(np.log(0.11), np.log(0.45))) * np.clip(1 + rng.uniform(0, 0.3) * ripple(rng), 0.2, 2)
    return (background + outline * density * np.maximum(window(0) - background, 0)).astype(np.uint8)


def in_dense_lung(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """The lung of the whole cube, or of one side of it, with less air: as in oedema, pneumonia or expiration."""
    density = np.full(image.shape, rng.uniform(0.1, 0.58), np.float32)
    if rng.random() < 0.4:
        across = (OFFSETS @ Rotation.random(rng=rng).as_matrix()[0]).reshape(image.shape)
        density *= np.clip((across + rng.uniform(-4, 18)) / rng.uniform(2, 15) + 0.5, 0, 1)
    density *= 1 + rng.uniform(0, 0.06) * ripple(rng)
    return (image + density * np.maximum(window(0) - image, 0)).astype(np.uint8)
