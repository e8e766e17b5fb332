"""Reading a DICOM SEG as masks in patient space."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.headers import PARSE_ERRORS, Frame, frame_group, plain, quietly, read_frames, slice_normal
from lungscreen.imaging.dicom.stacking import SAME_POSITION_MM, Stack
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.sources import Source
from lungscreen.imaging.volume import Patch, bounding_box


class Segmentation:
    def __init__(self, path: Path) -> None:
        try:
            with quietly():
                self._dataset = dataset = pydicom.dcmread(path, force=True)
                if plain(dataset, "Modality") != "SEG":
                    raise RefusedError("this DICOM file is not a segmentation (SEG)")
                self._frames = read_frames(dataset, Source(path))
                self._planes = self._read_planes()
                self._step_mm = self._read_step()
        except PARSE_ERRORS as error:
            raise RefusedError("the segmentation is truncated or damaged") from error
        self.study_uid = plain(dataset, "StudyInstanceUID") or None
        self.frame_of_reference_uid = plain(dataset, "FrameOfReferenceUID") or None

    def _read_planes(self) -> dict[int, list[tuple[Frame, np.ndarray]]]:
        dataset, planes = self._dataset, defaultdict(list)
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

    def _read_step(self) -> float:
        """A SEG leaves out empty slices, so its stated spacing counts; the positions can only show a finer one."""
        measures = frame_group(self._dataset, 0, "PixelMeasuresSequence")
        gaps = np.diff(np.sort([np.dot(frame.position, slice_normal(self._frames[0])) for frame in self._frames]))
        steps = [
            *gaps[gaps > SAME_POSITION_MM],
            abs(float(measures.get("SpacingBetweenSlices") or measures.SliceThickness)),
        ]
        if not min(steps) > 0:
            raise RefusedError("the segmentation has no slice spacing")
        return float(min(steps))

    def segments(self) -> Iterator[tuple[int, Patch]]:
        normal = slice_normal(self._frames[0])
        for number, planes in sorted(self._planes.items()):
            heights = np.array([frame.position for frame, _ in planes]) @ normal
            levels = np.rint((heights - heights.min()) / self._step_mm).astype(int)
            first, last = planes[heights.argmin()][0], planes[heights.argmax()][0]
            if not levels.max():
                last = replace(first, position=tuple(first.position + normal * self._step_mm))
            affine = Stack((first, last)).affine
            affine[:3, 0] /= max(levels.max(), 1)
            limits.check_voxels((int(levels.max()) + 1, *first.size))
            mask = np.zeros((levels.max() + 1, *first.size), np.uint8)
            for level, (_, plane) in zip(levels, planes, strict=True):
                mask[level] |= plane
            box = bounding_box(mask)
            affine[:3, 3] += affine[:3, :3] @ [part.start for part in box]
            yield number, align_to_lps(mask[box], affine, 0, order=0)
