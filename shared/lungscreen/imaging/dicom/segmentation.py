"""Reading a DICOM SEG as masks in patient space."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.headers import PARSE_ERRORS, Frame, frame_group, plain, quietly, read_frames, slice_normal
from lungscreen.imaging.dicom.stacking import POSITION_TOLERANCE_MM, SAME_POSITION_MM, Stack
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.sources import Source
from lungscreen.imaging.volume import Grid, Image, bounding_box


class Segmentation:
    def __init__(self, path: Path) -> None:
        try:
            with quietly():
                self._dataset = dataset = pydicom.dcmread(path, force=True)
                if plain(dataset, "Modality") != "SEG":
                    raise RefusedError("this DICOM file is not a segmentation (SEG)")
                self._frames = read_frames(dataset, Source(path))
                self._planes = self._read_planes()
                self._stated_mm = self._read_stated_steps()
        except PARSE_ERRORS as error:
            raise RefusedError("the segmentation is truncated or damaged") from error
        self.numbers = sorted(self._planes)

    def _read_planes(self) -> dict[int, list[tuple[Frame, np.ndarray]]]:
        dataset = self._dataset
        planes = defaultdict(list)
        pixels = dataset.pixel_array.reshape(len(self._frames), *self._frames[0].size)
        half = dataset.MaximumFractionalValue / 2 if dataset.SegmentationType == "FRACTIONAL" else 1
        for frame, values in zip(self._frames, pixels, strict=True):
            if dataset.SegmentationType == "LABELMAP":
                for number in np.unique(values[values > 0]).tolist():
                    planes[number].append((frame, values == number))
            elif (values >= half).any():
                number = frame_group(dataset, frame.index, "SegmentIdentificationSequence").ReferencedSegmentNumber
                planes[int(number)].append((frame, values >= half))
        return planes

    def _read_stated_steps(self) -> list[float]:
        measures = frame_group(self._dataset, 0, "PixelMeasuresSequence")
        return [abs(float(plain(measures, keyword) or 0)) for keyword in ("SpacingBetweenSlices", "SliceThickness")]

    def _step_mm(self, scan: Grid | None) -> float:
        """The positions decide. But a SEG leaves out empty slices, so a single gap may be several steps."""
        normal = slice_normal(self._frames[0])
        gaps = np.diff(np.sort([np.dot(frame.position, normal) for frame in self._frames]))
        gaps = gaps[gaps > SAME_POSITION_MM]
        least = float(gaps.min()) if gaps.size else 0.0
        like_gaps = gaps[gaps < least + 2 * POSITION_TOLERANCE_MM]
        if len(like_gaps) > 1 and least <= limits.MAX_SLICE_STEP_MM:
            return float(like_gaps.mean())
        spacing, thickness = self._stated_mm
        own = float(np.abs(normal) @ scan.spacing_mm) if scan else 0.0
        for step in (spacing, own, thickness):
            if step > SAME_POSITION_MM and abs(math.remainder(least, step)) <= min(POSITION_TOLERANCE_MM, least / 2):
                return step
        if not least:
            raise RefusedError("the segmentation has one slice, and no slice spacing")
        return least

    def segment(self, number: int, scan: Grid | None = None) -> Image:
        """The scan's grid gives the step where the SEG itself leaves it open."""
        planes = self._planes[number]
        normal = slice_normal(self._frames[0])
        step_mm = self._step_mm(scan)
        heights = np.array([frame.position for frame, _ in planes]) @ normal
        # Gap by gap, so that the rounding of positions cannot add up.
        distinct, places = np.unique(heights, return_inverse=True)
        levels = np.append(0, np.cumsum(np.rint(np.diff(distinct) / step_mm))).astype(int)[places]
        first = planes[heights.argmin()][0]
        last = planes[heights.argmax()][0]
        if not levels.max():
            last = replace(first, position=tuple(first.position + normal * step_mm))
        affine = Stack((first, last)).affine
        affine[:3, 0] /= max(levels.max(), 1)
        limits.check_voxels((int(levels.max()) + 1, *first.size))
        mask = np.zeros((levels.max() + 1, *first.size), np.uint8)
        for level, (_, plane) in zip(levels, planes, strict=True):
            mask[level] |= plane
        box = bounding_box(mask)
        affine[:3, 3] += affine[:3, :3] @ [part.start for part in box]
        return align_to_lps(mask[box], affine, 0, order=0)

    def segments(self) -> Iterator[tuple[int, Image]]:
        return ((number, self.segment(number)) for number in self.numbers)
