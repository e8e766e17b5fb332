"""Kinds of lesion that the real data has too few of, generated in whole scans: is each one reported?"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage

from lungscreen.api import find_nodules, search_field
from lungscreen.imaging.morphology import erode
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Grid, Image, Point, Volume, as_point
from lungscreen.inference.backend import Backend
from lungscreen.training.chests.scans import Mark, WholeScan

CLEARANCE_MM = 15.0
SMALL_ONES_A_SCAN = 4
MASSES_A_SCAN = 2
TISSUE_HU = 35

# From the Hounsfield units, the distance outside the lesion in mm, and the lungs' mask: the new Hounsfield units.
Painter = Callable[[np.random.Generator, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _share(outside_mm: np.ndarray, edge_mm: float = 1.5) -> np.ndarray:
    return np.clip(0.5 - outside_mm / edge_mm, 0, 1)


def _mass(rng: np.random.Generator, hu: np.ndarray, outside_mm: np.ndarray, lungs: np.ndarray) -> np.ndarray:
    tissue = TISSUE_HU + rng.normal(0, 15, hu.shape)
    return np.asarray(hu + _share(outside_mm) * (lungs | (hu < -150)) * np.maximum(tissue - hu, 0))


def _cavity(rng: np.random.Generator, hu: np.ndarray, outside_mm: np.ndarray, lungs: np.ndarray) -> np.ndarray:
    solid = _mass(rng, hu, outside_mm, lungs)
    return np.asarray(solid + _share(outside_mm + rng.uniform(2, 4.5)) * lungs * (-980 - solid))


def _ground_glass(rng: np.random.Generator, hu: np.ndarray, outside_mm: np.ndarray, lungs: np.ndarray) -> np.ndarray:
    return np.asarray(hu + _share(outside_mm, 3.0) * rng.uniform(0.15, 0.4) * np.maximum(-hu, 0))


# Its painter, its range of diameters in mm, and whether it is centred on the lung's surface.
KINDS: dict[str, tuple[Painter, tuple[float, float], bool]] = {
    "Cavities of 12 to 40 mm": (_cavity, (12, 40), False),
    "Ground glass of 8 to 25 mm": (_ground_glass, (8, 25), False),
    "Masses of 25 to 100 mm on the wall, diaphragm or mediastinum": (_mass, (25, 100), True),
}


def _paint(rng: np.random.Generator, volume: Volume, lungs: Image, lesion: Mark, painter: Painter) -> None:
    box = volume.grid.box_of(Grid.around(lesion.center_mm, 1, 1.4 * lesion.diameter_mm + 6))
    grid = volume.grid.cropped(box)
    offsets = (grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)) - lesion.center_mm) * rng.uniform(0.87, 1.15, 3)
    outside_mm = np.linalg.norm(offsets, axis=-1) - lesion.diameter_mm / 2
    inside = resample_labels(lungs, grid) > 0
    # Air beyond the lung, as in the trachea, the bowel or the room, stays air.
    outside_mm[~ndimage.binary_dilation(inside, iterations=3)] = np.inf
    volume.hu[box] = painter(rng, volume.hu[box].astype(float), outside_mm, inside)


def _free_place(rng: np.random.Generator, places: np.ndarray, diameter_mm: float, taken: list[Mark]) -> Point | None:
    for place in rng.choice(places, 50):
        gaps = (math.dist(place, mark.center_mm) - (diameter_mm + mark.diameter_mm) / 2 for mark in taken)
        if min(gaps, default=math.inf) > CLEARANCE_MM:
            return as_point(place)
    return None


def with_pasted_lesions(scan: WholeScan, volume: Volume, backend: Backend) -> tuple[Volume, list[Mark]]:
    rng = np.random.default_rng(list(scan.name.encode()))
    lungs = search_field(volume, None, backend).lungs
    inside = lungs.values > 0
    volume = Volume(volume.hu.copy(), volume.grid)
    pasted = list[Mark]()
    for kind, (painter, diameters, on_surface) in reversed(KINDS.items()):
        places = lungs.grid.to_mm(np.argwhere(erode(inside, 1) & ~erode(inside, 3) if on_surface else erode(inside, 4)))
        smallest, largest = np.log(diameters)
        for diameter in np.exp(rng.uniform(smallest, largest, MASSES_A_SCAN if on_surface else SMALL_ONES_A_SCAN)):
            if place := _free_place(rng, places, diameter, [*scan.marks, *pasted]):
                pasted.append(Mark(place, diameter, "nodule", kind))
                _paint(rng, volume, lungs, pasted[-1], painter)
    return volume, pasted


def find_pasted(scan: WholeScan, volume: Volume, backend: Backend) -> Iterator[tuple[str, bool]]:
    """Each lesion's kind, and whether it was found."""
    diseased, pasted = with_pasted_lesions(scan, volume, backend)
    found = find_nodules(diseased, backend=backend)
    for lesion in pasted:
        yield lesion.what, any(lesion.covers(each.center_mm) for each in found)
