"""Whether values are Hounsfield units, by what every chest CT shows: air, fat and soft tissue."""

import numpy as np

from lungscreen.imaging.volume import AIR_HU

MOST_SAMPLES = 40_000
PEAK_WIDTH_HU = 25
DENSER_THAN_LUNG_HU = -400
HIGHEST_AIR_HU = -925
HIGHEST_LUNG_HU = -650  # in a picture cropped to the body, the darkest peak is the lungs'
LOWEST_FAT_HU = -190
# The upper quartile of all that is denser than lung is muscle, blood or liver; in a very fat chest, fat.
SOFT_TISSUE_HU = (-90, 250)
USUAL_SOFT_TISSUE_HU = 110


def _darkest_peak(values: np.ndarray, least_share: float) -> int:
    density = np.convolve(np.bincount(values - AIR_HU), np.ones(PEAK_WIDTH_HU))[PEAK_WIDTH_HU // 2 :]
    first = int(np.argmax(density >= min(least_share * values.size, density.max())))
    return first + int(density[first : first + 2 * PEAK_WIDTH_HU].argmax()) + AIR_HU


def miscalibration(samples: np.ndarray) -> str | None:
    """What shows that the values are not Hounsfield units, if anything does."""
    spread = samples.ravel()[:: samples.size // MOST_SAMPLES | 1].astype(np.int32)
    values = spread[spread > AIR_HU]  # the rest is padding, or air that was clipped
    dense = values[values > DENSER_THAN_LUNG_HU]
    if dense.size < 0.02 * spread.size:
        return "nothing is as dense as soft tissue"
    air = _darkest_peak(values, 0.015)
    fat = _darkest_peak(dense, 0.06)
    tissue = int(np.percentile(dense, 75))
    shows_air = values.size > 0.7 * spread.size
    if (air > HIGHEST_AIR_HU and tissue > USUAL_SOFT_TISSUE_HU) or (air > HIGHEST_LUNG_HU and shows_air):
        return f"the darkest common value is {air}, where air is -1000"
    if not SOFT_TISSUE_HU[0] <= tissue <= SOFT_TISSUE_HU[1]:
        return f"soft tissue reads {tissue}, where it is about 50"
    return f"fat reads {fat}, where it is about -100" if fat < LOWEST_FAT_HU else None
