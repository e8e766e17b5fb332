import tracemalloc
from dataclasses import replace

import highdicom
import numpy as np
import pytest

from lungscreen.imaging.dicom.headers import quietly
from lungscreen.imaging.dicom.writing import ct_slices
from lungscreen.imaging.studies import only_study
from lungscreen.imaging.volume import Image, Volume
from lungscreen.nodules.views import NoduleView
from lungscreen.reporting.dicom.seg import segmentation
from lungscreen.reporting.issued import IssuedReport
from tests.support.scans import save

SLICES = 80


def issue_with(boxes, size, draft, folder):
    volume = Volume.from_array(np.zeros((SLICES, *size), np.int16), 1.0, 0.0)
    study = only_study(save(list(ct_slices(volume, "outlines")), folder))
    grids = [volume.grid.cropped(box) for box in boxes]
    views = {n: NoduleView(volume, Image(np.ones(grid.shape, np.float32), grid)) for n, grid in enumerate(grids, 1)}
    nodules = [draft.nodules[0].changed(number=number) for number in views]
    return IssuedReport(draft.changed(nodules=nodules, technique=study.series[0].technique), study, views, {})


@pytest.mark.parametrize(
    ("count", "size", "shift", "overlap"),
    [(148, (512, 512), 1, "YES"), (5, (67, 75), 3, "NO"), (5, (67, 75), 2, "YES")],
)
def test_a_seg_needs_little_more_memory_than_its_own_frames(phantom_draft, tmp_path, count, size, shift, overlap):
    corners = [(0, 4, 4 + shift)] + [(n // 2, 4 + 3 * n, 4) for n in range(count - 1)]
    boxes = [tuple(slice(start, start + 3) for start in corner) for corner in corners]
    issue = issue_with(boxes, size, phantom_draft[0], tmp_path / "scan")
    stack = issue.stack
    with quietly():
        segmentation(replace(issue, result=issue.result.changed(nodules=issue.result.nodules[:1])), stack)  # imports
        tracemalloc.start()
        seg, _ = segmentation(issue, stack)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(seg.PixelData) + 10e6

    seg.save_as(tmp_path / "seg.dcm")
    stored = highdicom.seg.segread(tmp_path / "seg.dcm")
    assert (stored.NumberOfFrames, stored.SegmentsOverlap) == (3 * count, overlap)
    for number in (1, 2, count):
        box = boxes[number - 1]
        sources = [frame.sop_instance_uid for frame in stack.frames[box[0]]]
        expected = np.zeros((3, *size), bool)
        expected[:, box[1], box[2]] = True
        assert np.array_equal(stored.get_pixels_by_source_instance(sources, segment_numbers=[number])[..., 0], expected)
