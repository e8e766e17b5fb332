"""The outlines as a DICOM SEG, on the slices that they were found in."""

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from scipy import ndimage

from lungscreen.imaging.dicom.stacking import Stack
from lungscreen.imaging.volume import Box, Patch
from lungscreen.nodules.outlining import centroid
from lungscreen.records import Nodule
from lungscreen.reporting import coded
from lungscreen.reporting.dicom.common import MAKER, concept, frame_number, identity, source_image, stamp
from lungscreen.reporting.issue import Issue


def stack_indices(stack: Stack, points_mm: np.ndarray) -> np.ndarray:
    """As slice, row and column."""
    return (points_mm - stack.affine[:3, 3]) @ np.linalg.inv(stack.affine[:3, :3]).T


def _on_source(outline: Patch, stack: Stack) -> tuple[Box, np.ndarray]:
    """The outline in the scanner's own voxels, whatever their order or tilt; never empty."""
    corners = outline.grid.to_mm(np.argwhere(np.ones((2, 2, 2))) * (np.array(outline.grid.shape) + 1) - 1)
    reach, last = stack_indices(stack, corners), np.array([len(stack.frames), *stack.frames[0].size]) - 1
    low, high = (np.clip(end, 0, last).astype(int) for end in (reach.min(axis=0), np.ceil(reach.max(axis=0))))
    indices = np.moveaxis(np.indices(tuple(high - low + 1)), 0, -1) + low
    places = outline.grid.to_index(indices @ stack.affine[:3, :3].T + stack.affine[:3, 3])
    mask = ndimage.map_coordinates(outline.values, np.moveaxis(places, -1, 0), order=1, mode="grid-constant") >= 0.5
    if not mask.any():
        mask[tuple(np.clip(np.rint(stack_indices(stack, centroid(outline))), low, high).astype(int) - low)] = True
    return tuple(slice(start, stop + 1) for start, stop in zip(low, high, strict=True)), mask


def _description(issue: Issue, segment: int, nodule: Nodule) -> highdicom.seg.SegmentDescription:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        f"{MAKER} outliner", codes.DCM.ArtificialIntelligence, issue.result.models.get("outliner", "none")
    )
    kind = {"mask": "MANUAL", "point": "SEMIAUTOMATIC", "reader": "SEMIAUTOMATIC"}.get(nodule.source, "AUTOMATIC")
    return highdicom.seg.SegmentDescription(
        segment,
        f"Nodule {nodule.number}",
        codes.SCT.MorphologicallyAbnormalStructure,
        concept(coded.NODULE),
        kind,
        None if kind == "MANUAL" else algorithm,
        nodule.track_uid,
        f"Nodule {nodule.number}",
        [concept(coded.LUNG)],
    )


def segmentation(issue: Issue, stack: Stack) -> tuple[Dataset, list[list[int]]]:
    """The SEG, and for each segment the slices that it lies on."""
    nodules = issue.result.nodules
    masks = [_on_source(issue.views[nodule.number].outline, stack) for nodule in nodules]
    slices = [(box[0].start + np.flatnonzero(mask.any(axis=(1, 2)))).tolist() for box, mask in masks]
    levels = sorted({level for own in slices for level in own})

    def paint(layers: int) -> np.ndarray:
        planes = np.zeros((len(levels), *stack.frames[0].size, layers), np.uint8 if len(masks) < 256 else np.uint16)
        for index, ((box, mask), own) in enumerate(zip(masks, slices, strict=True)):
            for level in own:
                plane = planes[levels.index(level), box[1], box[2], index % layers]
                plane[mask[level - box[0].start]] = index + 1 if layers == 1 else 1
        return planes

    # One layer of labels is far smaller, and does unless outlines overlap.
    labels = paint(1)[..., 0]
    overlap = np.count_nonzero(labels) < sum(mask.sum() for _, mask in masks)
    frames = {issue.uid(f"slice {level}"): stack.frames[level] for level in levels}
    thickness = issue.result.technique.thickness_mm or stack.step_mm
    seg = highdicom.seg.Segmentation(
        [source_image(issue, frame, stand_in) for stand_in, frame in frames.items()],
        paint(len(masks)) if overlap else labels,
        "BINARY",
        [_description(issue, segment, nodule) for segment, nodule in enumerate(nodules, 1)],
        manufacturer_model_name=MAKER,
        software_versions=issue.result.software,
        device_serial_number="1",
        content_label="NODULES",
        content_description="Not a cleared medical device. Needs a radiologist's signature.",
        pixel_measures=highdicom.PixelMeasuresSequence(
            stack.frames[0].pixel_spacing, thickness, round(stack.step_mm, 6)
        ),
        **identity(issue, "seg"),
    )
    # Each slice stood in as a file of its own, so that multi-frame sources need no other path.
    for item in _references(seg):
        frame = frames[item.ReferencedSOPInstanceUID]
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = frame.sop_class_uid, frame.sop_instance_uid
        if "PurposeOfReferenceCodeSequence" in item and frame_number(frame):
            item.ReferencedFrameNumber = frame_number(frame)
    series = seg.ReferencedSeriesSequence[0]
    for holder, keyword in ((series, "ReferencedInstanceSequence"), (seg, "SourceImageSequence")):
        if keyword in holder:
            setattr(
                holder, keyword, list({item.ReferencedSOPInstanceUID: item for item in holder[keyword].value}.values())
            )
    for item in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        item.DimensionOrganizationUID = issue.uid("dimensions")
    return stamp(seg, issue, "seg"), slices


def _references(dataset: Dataset) -> list[Dataset]:
    items = [item for element in dataset.iterall() if element.VR == "SQ" for item in element.value]
    return list({id(item): item for item in items if "ReferencedSOPInstanceUID" in item}.values())
