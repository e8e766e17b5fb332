"""The outlines as a DICOM SEG, on the slices that they were found in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from scipy import ndimage

from lungscreen.imaging.dicom.stacking import Stack
from lungscreen.imaging.volume import Box, Image
from lungscreen.nodules.outlining import centroid
from lungscreen.records import Nodule
from lungscreen.reporting import concepts
from lungscreen.reporting.dicom.common import MAKER, concept, frame_number, identity, source_image, stamp
from lungscreen.reporting.issued import IssuedReport


@dataclass(frozen=True, eq=False)
class SourceMask:
    """A mask in a box of the scanner's own voxels."""

    box: Box
    values: np.ndarray

    @cached_property
    def levels(self) -> list[int]:
        return (self.box[0].start + np.flatnonzero(self.values.any(axis=(1, 2)))).tolist()

    def paint(self, plane: np.ndarray, level: int) -> int:
        """Adds it to a whole slice, and counts its own pixels there."""
        own = self.values[level - self.box[0].start]
        plane[self.box[1:]] |= own
        return int(np.count_nonzero(own))


def stack_indices(stack: Stack, points_mm: np.ndarray) -> np.ndarray:
    """As slice, row and column."""
    return (points_mm - stack.affine[:3, 3]) @ np.linalg.inv(stack.affine[:3, :3]).T


def _on_source(outline: Image, stack: Stack) -> SourceMask:
    """The outline in the scanner's own voxels, whatever their order or tilt; never empty."""
    corners = outline.grid.to_mm(np.argwhere(np.ones((2, 2, 2))) * (np.array(outline.grid.shape) + 1) - 1)
    reach = stack_indices(stack, corners)
    last = np.array([len(stack.frames), *stack.frames[0].size]) - 1
    low = np.clip(reach.min(axis=0), 0, last).astype(int)
    high = np.clip(np.ceil(reach.max(axis=0)), 0, last).astype(int)
    mask = np.zeros(high - low + 1, bool)
    in_plane = np.moveaxis(np.indices((1, *mask.shape[1:])), 0, -1)[0] + low
    for offset, plane in enumerate(mask):
        places = outline.grid.to_index((in_plane + [offset, 0, 0]) @ stack.affine[:3, :3].T + stack.affine[:3, 3])
        shares = ndimage.map_coordinates(outline.values, np.moveaxis(places, -1, 0), order=1, mode="grid-constant")
        plane[:] = shares >= 0.5
    if not mask.any():
        mask[tuple(np.clip(np.rint(stack_indices(stack, centroid(outline))), low, high).astype(int) - low)] = True
    return SourceMask(tuple(slice(start, stop + 1) for start, stop in zip(low, high, strict=True)), mask)


def _overlap(masks: Sequence[SourceMask], level: int, size: tuple[int, int]) -> bool:
    covered = np.zeros(size, bool)
    painted = sum(mask.paint(covered, level) for mask in masks if level in mask.levels)
    return painted > int(np.count_nonzero(covered))


def _pixel_data(frames: Sequence[tuple[SourceMask, int]], size: tuple[int, int]) -> bytes:
    """A bit for each pixel, with no gap between frames; so they are packed by eights, which fill whole bytes."""
    packed = bytearray()
    for start in range(0, len(frames), 8):
        eight = frames[start : start + 8]
        planes = np.zeros((len(eight), *size), bool)
        for plane, (mask, level) in zip(planes, eight, strict=True):
            mask.paint(plane, level)
        packed += np.packbits(planes, bitorder="little").tobytes()
    packed += bytes(len(packed) % 2)
    return bytes(packed)


def _description(issued: IssuedReport, segment: int, nodule: Nodule) -> highdicom.seg.SegmentDescription:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        f"{MAKER} outliner", codes.DCM.ArtificialIntelligence, issued.result.models.get("outliner", "none")
    )
    is_guided = nodule.source in ("point", "reader") or nodule.strokes
    kind = "MANUAL" if nodule.source == "mask" else "SEMIAUTOMATIC" if is_guided else "AUTOMATIC"
    return highdicom.seg.SegmentDescription(
        segment,
        f"Nodule {nodule.number}",
        codes.SCT.MorphologicallyAbnormalStructure,
        concept(concepts.NODULE),
        kind,
        None if kind == "MANUAL" else algorithm,
        nodule.track_uid,
        f"Nodule {nodule.number}",
        [concept(concepts.LUNG)],
    )


def segmentation(issued: IssuedReport, stack: Stack) -> tuple[Dataset, list[list[int]]]:
    """The SEG, and for each segment the slices that it lies on."""
    nodules = issued.result.nodules
    masks = [_on_source(issued.painted_views[nodule.number].outline, stack) for nodule in nodules]
    levels = {issued.uid(f"slice {level}"): level for level in sorted({level for m in masks for level in m.levels})}
    frames = {stand_in: stack.frames[level] for stand_in, level in levels.items()}
    # highdicom takes a whole volume for each segment. It lays out the frames from slices of one pixel instead.
    sources = [source_image(issued, frame, stand_in) for stand_in, frame in frames.items()]
    for source in sources:
        source.Rows = source.Columns = 1
    presence = np.array([[level in mask.levels for mask in masks] for level in levels.values()])
    thickness = issued.result.technique.thickness_mm or stack.step_mm
    seg = highdicom.seg.Segmentation(
        sources,
        presence[:, None, None],
        "BINARY",
        [_description(issued, segment, nodule) for segment, nodule in enumerate(nodules, 1)],
        manufacturer_model_name=MAKER,
        software_versions=issued.result.software,
        device_serial_number="1",
        content_label="NODULES",
        content_description="Not a cleared medical device. Needs a radiologist's signature.",
        pixel_measures=highdicom.PixelMeasuresSequence(
            stack.frames[0].pixel_spacing, thickness, round(stack.step_mm, 6)
        ),
        **identity(issued, "seg"),
    )
    size = stack.frames[0].size
    contents = [(masks[segment - 1], levels[stand_in]) for segment, stand_in in _segments_and_sources(seg)]
    seg.Rows, seg.Columns = size
    seg.PixelData = _pixel_data(contents, size)
    seg.SegmentsOverlap = "YES" if any(_overlap(masks, level, size) for level in levels.values()) else "NO"
    # Each slice stood in as a file of its own, so that multi-frame sources need no other path.
    for item in _references(seg):
        frame = frames[item.ReferencedSOPInstanceUID]
        item.ReferencedSOPClassUID = frame.sop_class_uid
        item.ReferencedSOPInstanceUID = frame.sop_instance_uid
        if "PurposeOfReferenceCodeSequence" in item and frame_number(frame):
            item.ReferencedFrameNumber = frame_number(frame)
    series = seg.ReferencedSeriesSequence[0]
    for holder, keyword in ((series, "ReferencedInstanceSequence"), (seg, "SourceImageSequence")):
        if keyword in holder:
            setattr(
                holder, keyword, list({item.ReferencedSOPInstanceUID: item for item in holder[keyword].value}.values())
            )
    for item in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        item.DimensionOrganizationUID = issued.uid("dimensions")
    return stamp(seg, issued, "seg"), [mask.levels for mask in masks]


def _segments_and_sources(seg: Dataset) -> Iterator[tuple[int, str]]:
    """For each frame, its segment's number and its source's UID."""
    for frame in seg.PerFrameFunctionalGroupsSequence:
        groups = frame if "SegmentIdentificationSequence" in frame else seg.SharedFunctionalGroupsSequence[0]
        source = frame.DerivationImageSequence[0].SourceImageSequence[0]
        yield groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber, source.ReferencedSOPInstanceUID


def _references(dataset: Dataset) -> list[Dataset]:
    items = [item for element in dataset.iterall() if element.VR == "SQ" for item in element.value]
    return list({id(item): item for item in items if "ReferencedSOPInstanceUID" in item}.values())
