import shutil

import numpy as np
import pytest

from lungscreen import Volume, find_nodules
from lungscreen.imaging.phantom import DEMO_NODULES, Ball, add_balls
from lungscreen.imaging.resampling import resample_windowed
from lungscreen.imaging.volume import Grid, Image
from lungscreen.inference.backend import open_backend
from lungscreen.inference.repository import shipped_models
from lungscreen.nodules.detection import Detection, SearchField
from lungscreen.nodules.finding import Found, merged, search
from lungscreen.nodules.verifying import verify


def ball(x, long_mm, score):
    if not long_mm:
        return Found((x, 0, 0), score)
    grid = Grid.around((x, 0, 0), long_mm)
    return Found((x, 0, 0), score, Image(np.ones(grid.shape), grid), long_mm)


@pytest.mark.parametrize(
    ("candidates", "kept"),
    [
        ([(0, 6, 0.6), (20, 6, 0.9)], [(20, 6, 0.9), (0, 6, 0.6)]),
        ([(0, 6, 0.6), (3, 5, 0.9)], [(0, 6, 0.9)]),
        ([(12, 6, 0.99), (0, 40, 0.7)], [(0, 40, 0.99)]),
        ([(0, 40, 0.7), (12, 0, 0.2)], [(0, 40, 0.7)]),
        ([(0, 0, 0.2), (2, 0, 0.3), (9, 0, 0.1)], [(2, 0, 0.3), (9, 0, 0.1)]),
    ],
    ids=["apart", "twice", "a knob on a mass", "a near miss in a mass", "near misses"],
)
def test_each_nodule_is_kept_once_with_its_largest_outline_and_best_score(candidates, kept):
    for order in (candidates, candidates[::-1]):
        assert [(f.center_mm[0], f.long_mm, f.score) for f in merged(ball(*each) for each in order)] == kept


LARGE, SMALL, TINY = (25, 25, 25), (75, 25, 25), (25, 75, 25)


@pytest.fixture(scope="module")
def field():
    lung = Volume.from_array(np.full((50, 100, 100), -850), 1.0)
    volume = add_balls(lung, [Ball(LARGE, 24), Ball(SMALL, 8), Ball(TINY, 3.6)])
    return SearchField(volume, resample_windowed(volume, volume.grid), Image(np.ones(volume.hu.shape), volume.grid))


SEARCHES = {
    "nothing": ([], []),
    "best first": ([Detection(SMALL, 0.6), Detection(LARGE, 0.9)], [(LARGE, 0.9, True), (SMALL, 0.6, True)]),
    "a near miss has no outline": ([Detection(SMALL, 0.3)], [(SMALL, 0.3, False)]),
    "too faint to mention": ([Detection(SMALL, 0.05)], []),
    "twice": ([Detection(SMALL, 0.6), Detection((77, 25, 25), 0.8)], [(SMALL, 0.8, True)]),
    "a knob on a mass": ([Detection((33, 25, 25), 0.9), Detection(LARGE, 0.6, 24)], [(LARGE, 0.9, True)]),
    "a near miss in a mass": ([Detection((33, 25, 25), 0.2), Detection(LARGE, 0.6, 24)], [(LARGE, 0.6, True)]),
    "a mass that is none": ([Detection(SMALL, 0.9, 24)], []),
    "and is still a nodule": ([Detection(SMALL, 0.9, 24), Detection(SMALL, 0.7)], [(SMALL, 0.7, True)]),
    "a speck needs more": ([Detection(TINY, 0.6, score_if_tiny=0.3)], [(TINY, 0.3, False)]),
    "a larger nodule does not": ([Detection(SMALL, 0.6, score_if_tiny=0.3)], [(SMALL, 0.6, True)]),
}


@pytest.mark.parametrize(("detections", "expected"), SEARCHES.values(), ids=SEARCHES)
def test_detections_become_nodules_and_near_misses(field, backend, detections, expected):
    for order in (detections, detections[::-1]):
        found = search(field, order, backend, min_score=0.1, outline_from=0.5)
        assert [(each.score, each.outline is not None) for each in found] == [row[1:] for row in expected]
        assert [each.center_mm for each in found] == [pytest.approx(row[0], abs=1) for row in expected]


def test_a_score_does_not_depend_on_where_in_the_nodule_it_was_proposed(phantom, backend):
    windowed = resample_windowed(phantom, phantom.grid.respaced(1.0))
    for nodule in DEMO_NODULES:
        starts = np.add(nodule.center_mm, np.random.default_rng(0).uniform(-2, 2, (6, 3)))
        assert np.ptp([verify(windowed, start[None], backend, -np.inf)[1].max() for start in starts]) < 1e-4


def test_the_finder_in_integers_and_in_floating_point_give_the_same_findings(tmp_path, real_volumes, backend):
    shutil.copytree(shipped_models() / "finder", tmp_path / "finder", ignore=shutil.ignore_patterns("int8.onnx"))
    exact = open_backend(models=tmp_path)
    assert exact.version("finder") != backend.version("finder")
    quick, slow = (find_nodules(real_volumes["0003"], min_score=0.3, backend=each) for each in (backend, exact))
    assert len(quick) >= 3
    assert [(*n.center_mm, n.score) for n in slow] == [pytest.approx((*n.center_mm, n.score), abs=1e-3) for n in quick]
