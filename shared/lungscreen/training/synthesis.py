"""Nodules that the data lacks: real ones moved into other lungs, and generated ones of exact shape."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungscreen.imaging.resampling import grey_of
from lungscreen.nodules.views import CUBE
from lungscreen.training.cubes import CUBE_CENTER

_OFFSETS = (np.indices((CUBE,) * 3).reshape(3, -1).T - CUBE_CENTER).astype(np.float32)


def transplant(background: np.ndarray, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    share = np.minimum(ndimage.gaussian_filter(mask.astype(np.float32), 1.0, truncate=2.5) * (3.5 / 255), 1)
    return (background + share * (np.maximum(background, image) - background)).astype(np.uint8)


def ellipsoid_distance(rng: np.random.Generator, diameter: float, irregularity: float) -> np.ndarray:
    """Roughly the distance, in voxels, outside a random ellipsoid at the cube's centre."""
    stretch = np.exp(rng.normal(0, irregularity, 3))
    axes = (Rotation.random(rng=rng).as_matrix() * stretch / stretch.prod() ** (1 / 3)).astype(np.float32)
    return (np.linalg.norm(_OFFSETS @ axes, axis=1) - diameter / 2).reshape((CUBE,) * 3)


def generate_nodule(rng: np.random.Generator, background: np.ndarray, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """A solid, part-solid or ground-glass nodule in the background, and its mask."""
    softness = rng.uniform(0.2, 0.55)

    def share(distance: np.ndarray) -> np.ndarray:
        return 0.5 - 0.5 * np.tanh(distance / (2 * softness))

    distance = ellipsoid_distance(rng, diameter, rng.uniform(0, 0.2))
    solid_grey = grey_of(rng.uniform(-60, 100))
    density: np.ndarray | float = solid_grey
    if diameter > 6 and rng.random() < 0.45:
        glass_grey = grey_of(rng.uniform(-700, -400))
        core = share(ellipsoid_distance(rng, diameter * rng.uniform(0.2, 0.7), 0.1)) * (rng.random() < 0.55)
        density = glass_grey + core * (solid_grey - glass_grey)
    image = background + share(distance) * np.maximum(density - background.astype(np.float32), 0)
    # Axes read 0.4 mm longer than outlines, so an outline 0.1 mm inside splits the error between size and volume.
    return image.astype(np.uint8), (np.clip(0.4 - distance, 0, 1) * 255).astype(np.uint8)


def plain_lung(rng: np.random.Generator) -> np.ndarray:
    """Featureless lung, at times beside a flat chest wall, as in a test object."""
    grey = np.full((CUBE,) * 3, grey_of(rng.uniform(-950, -750)), np.float32)
    if rng.random() < 0.4:
        normal = Rotation.random(rng=rng).as_matrix()[0]
        wall = np.clip((_OFFSETS @ normal).reshape(grey.shape) - rng.uniform(3, 18), 0, 1)
        grey += wall * (grey_of(40) - grey)
    return grey.astype(np.uint8)
