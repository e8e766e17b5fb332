"""What the pixels themselves say about a scan, before anything is concluded from it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungscreen.errors import RefusedError
from lungscreen.imaging.calibration import miscalibration
from lungscreen.imaging.damage import MISPLACED, SEAM, Damage, damaged_slices, runs, sample
from lungscreen.imaging.damaged_parts import damaged_parts
from lungscreen.imaging.posture import Posture, check_posture
from lungscreen.imaging.volume import Grid, Image, Volume, as_point, bounding_box

MIN_SOUND_SHARE = 0.2
MIN_SOUND_MM = 150  # this much may be a whole chest, in a volume that was padded
NOT_HOUNSFIELD = "no lungs are in view, or the values are not Hounsfield units"
MOST_NAMED = 4
NEAR_LUNGS_MM = 5.0
EDGE_MM = 6.0  # the stump of a vessel that damage cuts off looks like a nodule
MIN_CLEAR_MM3 = 268  # a ball of 8 mm, which is suspicious by itself
MAX_FIELD_MM = 650
CHEST_FIELD_MM = 600  # holds both lungs, even when it is centred on one


def in_words(damage: Sequence[Damage]) -> tuple[str, ...]:
    named = damage[:MOST_NAMED]
    rest = damage[MOST_NAMED:]
    words = tuple(dict.fromkeys(map(str, named)))
    if not rest:
        return words
    levels = [level for each in rest for level in each.levels_mm]
    return (*words, f"there is more damage between z = {min(levels):.1f} and {max(levels):.1f} mm")


@dataclass(frozen=True)
class Soundness:
    damage: tuple[Damage, ...] = ()  # at the lungs' levels
    doubts: tuple[str, ...] = ()  # sentences for the reader

    @property
    def unseen(self) -> tuple[str, ...]:
        return in_words(self.damage)

    def is_artefact(self, outline: Image) -> bool:
        """Whether most of a finding lies in damaged pixels, or little of it lies clear of their edge."""
        garbled = [each.region for each in self.damage if each.what != SEAM]
        if not garbled:
            return False
        points = outline.grid.to_mm(np.argwhere(outline.values >= 0.5))
        beyond_mm = np.min(
            [(np.abs(points - box.center_mm) - box.extent_mm / 2).max(axis=1) for box in garbled], axis=0
        )
        is_clear = beyond_mm > EDGE_MM
        is_stump = is_clear.mean() < 0.5 and is_clear.sum() * outline.grid.voxel_mm3 < MIN_CLEAR_MM3
        return bool(is_stump or np.mean(beyond_mm <= 0) > 0.5)


class Inspection:
    """Raises RefusedError when the values or the geometry cannot be right, or nearly all slices are damaged."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._samples = sample(volume)
        self._damage = damaged_slices(self._samples)
        sound = ~self._slices_of(self._damage)
        if sound.mean() < MIN_SOUND_SHARE and sound.sum() * volume.spacing_mm[2] < MIN_SOUND_MM:
            raise RefusedError(self._verdict)
        if sign := miscalibration(self._samples.values[sound, ::2, ::2]):
            raise RefusedError(f"{NOT_HOUNSFIELD}: {sign}; check the rescale slope and intercept")
        longest = max(runs(sound), key=lambda run: run.stop - run.start)
        in_plane = (slice(0, size) for size in self._samples.grid.shape[1:])
        self._doubts = check_posture(self._samples.cropped((longest, *in_plane)), volume.grid)

    @property
    def field(self) -> Grid:
        """The scan's grid; of a scan far larger than a chest, the part around the lungs, which bounds the memory."""
        grid = self._volume.grid
        if (grid.extent_mm <= MAX_FIELD_MM).all():
            return grid
        chest = Posture(self._samples)
        center = grid.origin_mm + chest.center_mm if chest.lungs.any() else grid.center_mm
        size = np.where(grid.extent_mm > MAX_FIELD_MM, CHEST_FIELD_MM, 2 * MAX_FIELD_MM)
        return grid.cropped(grid.box_of(Grid((1, 1, 1), as_point(size), as_point(center))))

    @property
    def _verdict(self) -> str:
        return f"the scan is damaged: {'; '.join(in_words(self._damage))}"

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        """A refusal inside names any damage first, as its likely cause."""
        try:
            yield
        except RefusedError as error:
            if not self._damage:
                raise
            raise RefusedError(f"{self._verdict}; {error}") from error

    def _slices_of(self, damage: Iterable[Damage]) -> np.ndarray:
        marked = np.zeros(len(self._volume.hu), bool)
        for each in damage:
            first = self._volume.grid.nearest_voxel(each.region.origin_mm)[0]
            marked[first : first + each.region.shape[0]] = True
        return marked

    def bridged(self, windowed: Image) -> Image:
        """With each damaged slice replaced by the nearest sound one, so that the anatomy is seen whole."""
        damaged = self._slices_of(self._damage)
        if not damaged.any():
            return windowed
        scan = self._volume.grid
        levels_mm = windowed.grid.origin_mm[2] + windowed.grid.spacing_mm[2] * np.arange(len(windowed.values))
        is_sound = np.interp(levels_mm, scan.origin_mm[2] + scan.spacing_mm[2] * np.arange(len(damaged)), damaged) == 0
        if not is_sound.any():
            return windowed
        nearest = ndimage.distance_transform_edt(~is_sound, return_distances=False, return_indices=True)[0]
        return Image(windowed.values[nearest], windowed.grid)

    def with_lungs(self, lungs: Image) -> Soundness:
        """Damage counts when it reaches the lungs' levels or borders on them, since it may hide their ends."""
        extent = lungs.grid.cropped(bounding_box(lungs.values)) if lungs.values.any() else self._volume.grid
        reach = extent.extent_mm[2] / 2 + self._volume.spacing_mm[2] + NEAR_LUNGS_MM
        levels = extent.center_mm[2] - reach, extent.center_mm[2] + reach
        elsewhere = [each for each in self._damage if not each.meets(*levels)]
        notes = [f"Clear of the lungs, {'; '.join(in_words(elsewhere))}."] if elsewhere else []

        vague = [each for each in self._damage if each.what in (MISPLACED, SEAM) and each.meets(*levels)]
        plain = [each for each in self._damage if each.what not in (MISPLACED, SEAM) and each.meets(*levels)]
        parts = damaged_parts(self._volume, self._samples, lungs, self._slices_of(plain))
        unexplained = [each for each in vague if not any(part.meets(*each.levels_mm) for part in parts)]
        damage = sorted([*plain, *parts, *unexplained], key=lambda each: each.levels_mm)
        return Soundness(tuple(damage), (*self._doubts, *notes))
