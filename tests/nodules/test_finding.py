import shutil

import numpy as np
import pytest

from lungscreen import find_nodules
from lungscreen.imaging.phantom import DEMO_NODULES
from lungscreen.imaging.resampling import resample_windowed
from lungscreen.imaging.volume import Grid, Image
from lungscreen.inference.backend import open_backend
from lungscreen.inference.repository import shipped_models
from lungscreen.nodules.finding import Found, merged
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
