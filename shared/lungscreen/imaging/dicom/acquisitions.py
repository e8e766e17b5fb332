"""One run of slices from a series whose acquisitions overlap: phases of contrast, or parts of the body."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lungscreen.imaging.damage import LUNG_HU, SAMPLE_MM, sample
from lungscreen.imaging.dicom.headers import Frame
from lungscreen.imaging.dicom.pixels import read_hu
from lungscreen.imaging.posture import Posture
from lungscreen.imaging.sources import Files
from lungscreen.imaging.volume import Volume

SLICES_TO_LOOK_AT = 9
LIKE_AMOUNT_OF_LUNG = 0.85
LUNG_AT_AN_END_MM2 = 1000
SHARED_SEAM_MM = 10.0
SAME_LEVEL_MM = 0.11


def _level(frame: Frame) -> float:
    return frame.position[2]


def _span(frames: Sequence[Frame]) -> float:
    return _level(frames[-1]) - _level(frames[0])


def _lung_mm2(files: Files, frames: Sequence[Frame]) -> float:
    """The mean area of lung in some of the slices."""
    hu = read_hu(files, frames[:: len(frames) // SLICES_TO_LOOK_AT + 1])
    samples = sample(Volume.from_array(hu, (*frames[0].pixel_spacing[::-1], SAMPLE_MM)))
    is_lung = Posture(samples).lungs & (samples.values > LUNG_HU[0])  # bowel gas is darker
    return float(np.count_nonzero(is_lung) / len(hu) * np.prod(samples.grid.spacing_mm[:2]))


def by_acquisition(frames: Sequence[Frame]) -> list[list[Frame]]:
    """In the order of their numbers, each from the feet up."""
    groups = defaultdict(list)
    for frame in sorted(frames, key=_level):
        groups[frame.acquisition].append(frame)
    return [groups[number] for number in sorted(groups, key=lambda number: (len(number), number))]


def with_most_lung(files: Files, acquisitions: Sequence[list[Frame]]) -> list[Frame]:
    """The first that covers all positions; failing that, the first of those that show the most lung."""
    levels = [_level(frame) for frames in acquisitions for frame in frames]
    for frames in acquisitions:
        if _span(frames) > max(levels) - min(levels) - SAME_LEVEL_MM:
            return frames
    amounts = [_lung_mm2(files, frames) * _span(frames) for frames in acquisitions]
    return acquisitions[int(np.argmax(np.array(amounts) >= LIKE_AMOUNT_OF_LUNG * max(amounts)))]


def continued(files: Files, chosen: list[Frame], acquisitions: Sequence[list[Frame]]) -> list[Frame]:
    """With the slices of others beyond its ends, where it ends in lung or they merely share the seam."""
    for sign in (-1, 1):
        for other in sorted(acquisitions, key=lambda frames: sign * _level(frames[::sign][0])):
            end = chosen[::sign][-1]
            beyond = [frame for frame in other if sign * (_level(frame) - _level(end)) > SAME_LEVEL_MM]
            overlap_mm = sign * (_level(end) - _level(other[::sign][0]))
            if beyond and (overlap_mm <= SHARED_SEAM_MM or _lung_mm2(files, [end]) > LUNG_AT_AN_END_MM2):
                chosen = sorted(chosen + beyond, key=_level)
    return chosen
