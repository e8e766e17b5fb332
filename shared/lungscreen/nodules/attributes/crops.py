"""The cube about a nodule that HSNet and SCCNN cut their inputs from."""

import numpy as np

from lungscreen.imaging.resampling import resample, resample_probability, resample_windowed
from lungscreen.imaging.volume import Grid, Image
from lungscreen.nodules.views import NoduleView


def image_and_outline(view: NoduleView, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 255, by way of 1 mm voxels as in training: a sharper picture or outline reads as a rougher nodule."""
    cube = Grid.around(np.round(grid.center_mm), 2 * int(grid.extent_mm[0] / 2) + 5)
    windowed = resample(resample_windowed(view.surroundings, cube), grid)
    return windowed, 255 * resample(Image(resample_probability(view.outline, cube), cube), grid)
