"""Geometry that the anatomy contradicts is never trusted in silence."""

import pytest

from lungscreen import RefusedError, Volume
from lungscreen.imaging.damage import sample
from lungscreen.imaging.posture import check_posture


def doubts(hu, spacing_mm):
    volume = Volume.from_array(hu, spacing_mm)
    return check_posture(sample(volume), volume.grid)


@pytest.mark.parametrize(
    ("turn", "spacing_mm", "cause"),
    [
        (lambda hu: hu[::-1], (1, 1, 2), "upside down"),
        (lambda hu: hu[:, ::-1, ::-1], (1, 1, 2), "spine lies in front"),
        (lambda hu: hu.transpose(0, 2, 1), (1, 1, 2), "one behind the other"),
        (lambda hu: hu.T, (2, 1, 1), "one above the other"),
        (lambda hu: hu, (1, 1, 1), "voxel spacing"),
        (lambda hu: hu, (1.6, 1.6, 2), "voxel spacing"),
        (lambda hu: hu, (1, 1, 4), "voxel spacing"),
    ],
)
def test_what_no_chest_can_be_is_refused(phantom, turn, spacing_mm, cause):
    with pytest.raises(RefusedError, match=cause):
        doubts(turn(phantom.hu), spacing_mm)


def test_an_unusual_size_is_questioned(phantom):
    assert doubts(phantom.hu, (1, 1, 2)) == []
    assert "Check the voxel spacing" in doubts(phantom.hu, (1.05, 1.05, 3))[0]


def test_real_chests_pass_whole_or_cut_and_are_questioned_when_mirrored(real_volumes):
    for volume in real_volumes.values():
        for part in (slice(None), slice(60), slice(60, None), slice(40, 90)):
            assert doubts(volume.hu[part], volume.spacing_mm) == []
        assert "mirrored" in doubts(volume.hu[..., ::-1], volume.spacing_mm)[0]
        with pytest.raises(RefusedError, match="upside down"):
            doubts(volume.hu[::-1], volume.spacing_mm)
