"""Whether a chest lies, and measures, as its header says. It is judged from the pixels alone, on coarse voxels."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungscreen.errors import RefusedError
from lungscreen.imaging.damage import SAMPLE_MM, TISSUE_HU
from lungscreen.imaging.morphology import enclosed
from lungscreen.imaging.volume import Grid, Image, as_point

BONE_HU = 150
AIRWAY_HU = -700
# Both lungs together. Real chests reach 295 × 200 × 245 mm and 7.6 litres, and are at least 0.72 as tall as wide.
MAX_SIZE_MM = (380, 290, 380)
USUAL_SIZE_MM = (330, 240, 310)
MIN_TALLNESS = 0.42
USUAL_TALLNESS = 0.55

MIN_LUNG_VOXELS = 1000
MIN_HEIGHT_MM = 120  # less of the lungs than this does not show which way they point
MAX_LITRES = 11
ORIENTATION = "the anatomy contradicts the orientation in the header"
SPACING = "the anatomy contradicts the voxel spacing in the header"


def _pieces(mask: np.ndarray, share_of_largest: float) -> np.ndarray:
    """The large pieces of a mask, once thin links such as airways and the couch's shell are gone."""
    core = mask[:, 1:] & mask[:, :-1]
    labels, _ = ndimage.label(core[..., 1:] & core[..., :-1])
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    core = (sizes >= max(share_of_largest * sizes.max(), 1))[labels]
    rows = np.pad(core, ((0, 0), (1, 1), (1, 1)))
    rows = rows[:, 1:] | rows[:, :-1]
    return rows[..., 1:] | rows[..., :-1]


class Posture:
    def __init__(self, samples: Image) -> None:
        every = max(round(SAMPLE_MM / samples.grid.spacing_mm[2]), 1)
        self.hu = samples.values[::every]
        self.grid = Grid(self.hu.shape, as_point(np.multiply(samples.grid.spacing_mm, (1, 1, every))), (0, 0, 0))
        tissue = self.hu > TISSUE_HU
        self.body = _pieces(tissue, 1)
        self.lungs = _pieces(enclosed(self.body, 1) & enclosed(self.body, 2) & ~tissue, 0.15)
        self.levels, self.rows = (np.arange(size) for size in self.hu.shape[:2])

    @cached_property
    def _profiles(self) -> list[np.ndarray]:
        """How much lung lies at each z, y and x."""
        return [self.lungs.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]

    def _at(self, axis: int, share: float) -> int:
        """The index along an axis that has this share of the lungs before it."""
        total = np.cumsum(self._profiles[axis])
        return int(np.searchsorted(total, share * total[-1]))

    def _across(self, axis: int) -> np.ndarray:
        """Each index along an axis, from -1 at one end of the lungs to 1 at the other."""
        low = self._at(axis, 0.005)
        high = self._at(axis, 0.995)
        return (np.arange(self.hu.shape[axis]) - (low + high) / 2) / max((high - low) / 2, 1)

    @property
    def size_mm(self) -> np.ndarray:
        return np.array([self._at(axis, 0.995) - self._at(axis, 0.005) for axis in (2, 1, 0)]) * self.grid.spacing_mm

    @property
    def center_mm(self) -> np.ndarray:
        """Of the lungs, from the first voxel."""
        return self.grid.to_mm([self._at(axis, 0.5) for axis in range(3)])

    @property
    def litres(self) -> float:
        return float(self._profiles[0].sum()) * self.grid.voxel_mm3 / 1e6

    @property
    def is_whole(self) -> bool:
        areas = self._profiles[0]
        return bool(max(areas[0], areas[-1]) < 0.15 * areas.max())

    def gap(self, axis: int) -> float:
        """How nearly the lungs fall into two like parts along an axis, from 0 to 1."""
        profile = ndimage.uniform_filter1d(self._profiles[axis].astype(float), 3)
        dips = enclosed(profile, 0) - profile
        return float(dips[self._at(axis, 0.25) : self._at(axis, 0.75) + 1].max() / profile.max())

    @property
    def is_balanced(self) -> bool:
        """Otherwise one lung is shrunken, and pulls the heart over."""
        return bool(abs(self._profiles[2] @ np.sign(self._across(2))) < 0.25 * self._profiles[2].sum())

    @cached_property
    def taper(self) -> float:
        """How far from the midline the top of the lungs lies, for each millimetre that their bottom does."""
        top = self.lungs[self._at(0, 0.88) :].sum(axis=(0, 1))
        bottom = self.lungs[: self._at(0, 0.12) + 1].sum(axis=(0, 1))
        away = np.abs(self._across(2))
        return float(np.average(away, weights=top) / max(np.average(away, weights=bottom), 0.01))

    @property
    def trachea(self) -> float:
        """From 1, when a tube of air runs between the lungs' upper ends, to -1 for their lower ends."""
        middle = np.ix_(self.levels, np.abs(self._across(1)) < 0.8, np.abs(self._across(2)) < 0.3)
        in_plane = np.zeros((3, 3, 3), bool)
        in_plane[1] = ndimage.generate_binary_structure(2, 1)
        labels, count = ndimage.label(self.hu[middle] < AIRWAY_HU, in_plane)
        is_tube = np.bincount(labels.ravel(), minlength=count + 1) >= 2
        for rim in (0, labels[:, [0, -1]], labels[..., [0, -1]]):
            is_tube[rim] = False
        has_tube = is_tube[labels].any(axis=(1, 2))
        height = self._across(0)
        upper, lower = (has_tube[(end > 0.6) & (end < 1.3)].mean() for end in (height, -height))
        return float(upper - lower)

    @property
    def is_upside_down(self) -> bool:
        if not self.is_whole:
            return self.taper > 1.15 and self.trachea < -0.8
        return self.taper > 1.03 and self.trachea < (0 if self.taper > 1.25 else -0.3)

    @cached_property
    def spine(self) -> float:
        """From 1, when the bone that is in nearly every slice lies behind, to -1 when it lies in front."""
        inside = np.ix_(np.abs(self._across(0)) <= 1, self.rows, np.abs(self._across(2)) < 0.2)
        bone = (self.hu[inside] > BONE_HU) & self.body[inside]
        depth = self._across(1)
        back, front = (
            np.percentile(bone[:, (end > 0.25) & (end < 1.3)].sum(axis=(1, 2)), 10) for end in (depth, -depth)
        )
        return float((back - front) / (back + front + 4))

    @property
    def heart(self) -> float:
        """How far behind the centre the lower, inner parts of the lungs lie: the heart takes the front."""
        inner = self.lungs[: self._at(0, 0.5) + 1][..., np.abs(self._across(2)) < 0.5].sum(axis=(0, 2))
        return float(inner @ self._across(1) / max(inner.sum(), 1))

    def _more_on_the_right(self, heights: tuple[float, float], depths: tuple[float, float], reach: float) -> float:
        depth = self._across(1)
        side = self._across(2)
        part = self.lungs[self._at(0, heights[0]) : self._at(0, heights[1]) + 1]
        profile = part[:, (depth > depths[0]) & (depth < depths[1])].sum(axis=(0, 1)) * (np.abs(side) < reach)
        return float(profile @ -np.sign(side) / max(profile.sum(), 1))

    @property
    def leftness(self) -> float:
        """From 1, when the heart and the descending aorta take room from the left lung, to -1 for the right."""
        heart = self._more_on_the_right((0.1, 0.5), (-0.8, 0), 0.7)
        aorta = self._more_on_the_right((0.3, 0.75), (0.1, 0.6), 0.35)
        return (heart + aorta) / 2


def _orientation_doubts(chest: Posture) -> Iterator[str]:
    if chest.gap(2) < 0.3:  # one lung alone shows too little
        for axis, how in ((0, "one above the other"), (1, "one behind the other")):
            if chest.gap(axis) > 0.5 and chest.is_whole:
                raise RefusedError(f"{ORIENTATION}: the lungs lie {how}, so the axes are swapped")
        return
    if chest.size_mm[2] < MIN_HEIGHT_MM and not chest.is_whole:
        return
    if chest.is_upside_down:
        raise RefusedError(f"{ORIENTATION}: the apices and the trachea point to the feet, so the stack is upside down")
    if chest.spine < -0.2 and chest.heart < -0.03:
        raise RefusedError(f"{ORIENTATION}: the spine lies in front of the heart, so left and right are in doubt too")
    if not chest.is_whole:
        return
    if chest.taper > 1.15:
        yield "The lungs are narrower below than above. If the scan is upside down, the lobes are wrong."
    elif chest.spine < -0.4:
        yield "The spine seems to lie in front. If the scan is turned over, the sides and lobes are wrong."
    elif chest.size_mm[1] > 1.2 * chest.size_mm[2]:
        yield "The lungs are deeper than they are tall. Check the scan's orientation and slice spacing."
    elif chest.leftness < -0.15 and chest.is_balanced:
        yield "The heart and aorta seem to lie on the right. If the scan is mirrored, every side is wrong."


def _size_doubts(chest: Posture, has_default_spacing: bool) -> Iterator[str]:
    size = chest.size_mm
    tallness = size[2] / size[0] if chest.is_whole else 1
    measures = f"the lungs would be {size[0]:.0f} mm wide, {size[1]:.0f} mm deep and {size[2]:.0f} mm tall"
    measures += f", and hold {chest.litres:.1f} litres"
    is_unusual = (size > USUAL_SIZE_MM).any() or tallness < USUAL_TALLNESS
    is_impossible = (size > MAX_SIZE_MM).any() or tallness < MIN_TALLNESS or chest.litres > MAX_LITRES
    if is_impossible or (is_unusual and has_default_spacing):
        raise RefusedError(f"{SPACING}: {measures}")
    if is_unusual:
        yield f"Check the voxel spacing, on which every size rests: {measures}."


def check_posture(samples: Image, grid: Grid) -> list[str]:
    """Raises where the anatomy rules the header out; gives a sentence for each lesser doubt. `grid` is the scan's."""
    if min(samples.grid.shape) < 4:
        return []
    chest = Posture(samples)
    if np.count_nonzero(chest.lungs) < MIN_LUNG_VOXELS or chest.size_mm.min() < 4 * SAMPLE_MM:
        return []
    return [*_orientation_doubts(chest), *_size_doubts(chest, grid.spacing_mm == (1, 1, 1))]
