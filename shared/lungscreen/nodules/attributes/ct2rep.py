"""CT2Rep: location, texture and margin from radiomics."""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from lungscreen.imaging.resampling import hu_of, resample_windowed
from lungscreen.imaging.volume import Grid, Volume
from lungscreen.inference.backend import Backend
from lungscreen.nodules.views import NoduleView
from lungscreen.radiomics import features, slices
from lungscreen.records import Ct2repLabels, Location, Margin, Nodule, NoduleType

LOCATIONS: tuple[Location, ...] = get_args(Location)
TEXTURES: tuple[NoduleType, ...] = get_args(NoduleType)
MARGINS: tuple[Margin, ...] = get_args(Margin)
HEADS = (len(LOCATIONS), len(LOCATIONS) + len(TEXTURES))  # where the output splits


def standard_radiomics(nodule: Nodule, view: NoduleView) -> dict[str, float]:
    """The 107 features on 1 mm voxels clipped at +300 HU: alike across scanners, and as CT2Rep learnt them."""
    grid = Grid.around(nodule.center_mm, 2 * int(view.outline.grid.extent_mm.max()) + 3)
    grid = grid.cropped(grid.box_of(view.outline.grid))
    cube = Volume.from_array(hu_of(resample_windowed(view.surroundings, grid).values), 1.0, grid.origin_mm)
    return features.radiomics_features(cube, view.mask(grid))


def ct2rep_input(radiomics: Mapping[str, float | None], slice_features: Mapping[str, float] | None) -> np.ndarray:
    # Radiomics span many orders of magnitude, in both signs.
    compressed = np.arcsinh(100 * np.array([radiomics[name] for name in features.NAMES], float))
    return np.array([*compressed, *((slice_features or {}).get(name, 0.0) for name in slices.NAMES)], np.float32)


def ct2rep_labels(nodule: Nodule, backend: Backend) -> Ct2repLabels | None:
    """None for a nodule too small to have texture features."""
    if len(nodule.radiomics) < len(features.NAMES):
        return None
    output = backend.infer("ct2rep", ct2rep_input(nodule.radiomics, nodule.slice_features)[None])[0]
    location, texture, margin = np.split(output, HEADS)
    return Ct2repLabels(
        location=LOCATIONS[location.argmax()] if nodule.slice_features else None,
        texture=TEXTURES[texture.argmax()],
        margin=MARGINS[margin.argmax()],
        texture_scores={name: round(float(score), 4) for name, score in zip(TEXTURES, texture, strict=True)},
    )
