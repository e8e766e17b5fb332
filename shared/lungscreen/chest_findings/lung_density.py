"""Measuring emphysema in the whole lung and in each lobe."""

import numpy as np

from lungscreen.anatomy.lobes import LOBES, Lobes
from lungscreen.anatomy.organs import Organ
from lungscreen.chest_findings.densitometry import AERATED_HU, LOW_HU, Floor, densities, evened, histograms
from lungscreen.chest_findings.emphysema import EMPHYSEMA, GRADES_FROM_PERCENT, as_measured, emphysema_grade
from lungscreen.chest_findings.noise import noise_in
from lungscreen.imaging.morphology import dilate
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Grid, Image, Volume, as_point
from lungscreen.records import ChestFinding, LobeDensity

AIRWAY_VOXELS = 2  # around the network's label, which is narrower than the lumen
LOBE_VOXEL_MM = 5.0
MIN_LOBE_ML = 20
MAX_EVENED_NOISE_HU = 45  # beyond it, noise is wider than the lung's own histogram
NOISE_SEEN = 0.95  # evened noise is coarse, and differences between near pixels miss a part of it
SEEK_FISSURES_FROM_PERCENT = GRADES_FROM_PERCENT[0] / 2  # one lobe may then be past the first grade


def _aerated_sides(image: Image, sides: Image, organs: Image) -> np.ndarray:
    airways = Image(dilate(organs.values == Organ.AIRWAY, AIRWAY_VOXELS), organs.grid)
    counted = (image.values < AERATED_HU) & ~resample_labels(airways, image.grid)
    return np.asarray(resample_labels(sides, image.grid) * counted)


def _lobe_labels(image: Image, sides: np.ndarray, lobes: Lobes) -> np.ndarray:
    """Seeking a fissure costs more than all else here, and in a lung without emphysema it changes little."""
    steps = np.maximum(np.rint(LOBE_VOXEL_MM / np.array(image.grid.spacing_mm)), 1).astype(int)
    coarse = sides[:: steps[2], :: steps[1], :: steps[0]]
    grid = Grid(coarse.shape, as_point(steps * image.grid.spacing_mm), image.grid.origin_mm)
    labels = np.zeros(sides.shape, np.uint8)
    for side in lobes.points:
        lung = sides == side
        if lung.any():
            seek = 100 * np.mean(image.values[lung] < LOW_HU) >= SEEK_FISSURES_FROM_PERCENT
            near = dilate(coarse == side, 2)
            own = np.zeros(grid.shape, np.uint8)
            own[near] = lobes.labels_at(side, grid.to_mm(np.argwhere(near)), seek)
            labels += resample_labels(Image(own, grid), image.grid) * lung
    return labels


def measure_emphysema(volume: Volume, lobes: Lobes, organs: Image, even: Image) -> ChestFinding:
    """For a scan that shows the whole lungs. `even` is a mask of the tissue in which to measure noise."""
    finding = ChestFinding(kind=EMPHYSEMA.name)
    image = evened(volume, volume.grid.box_of(lobes.sides.grid))
    noise_hu = noise_in(even, image) / NOISE_SEEN
    if noise_hu > MAX_EVENED_NOISE_HU:
        return finding.changed(not_measured="the scan is too noisy")
    sides = _aerated_sides(image, lobes.sides, organs)
    lungs = sides > 0
    hu = image.values[lungs]
    floor = Floor.of(resample_labels(Image(volume.hu, volume.grid), image.grid)[lungs], hu)
    counts = histograms(hu, _lobe_labels(image, sides, lobes)[lungs], len(LOBES) + 1, noise_hu * floor.noise_kept)

    by_lobe = {}
    for lobe, histogram in zip(LOBES, counts[1:], strict=True):
        if histogram.sum() * image.grid.voxel_mm3 >= MIN_LOBE_ML * 1000:
            laa_950, perc15_hu = densities(histogram, floor)
            by_lobe[lobe] = LobeDensity(laa_950=laa_950, perc15_hu=perc15_hu, grade=emphysema_grade(laa_950))
    if not by_lobe:
        return finding.changed(not_measured="the lungs hold too little air")
    laa_950, perc15_hu = densities(counts.sum(axis=0), floor)
    return as_measured(finding.changed(value=laa_950, unit="%", perc15_hu=perc15_hu, lobes=by_lobe))
