import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lungscreen import InputError, Volume
from lungscreen.imaging.resampling import pool, resample, resample_windowed
from lungscreen.imaging.volume import Grid, Image

grids = st.builds(
    Grid, st.tuples(*[st.integers(1, 9)] * 3), st.tuples(*[st.floats(0.4, 3)] * 3), st.tuples(*[st.floats(-6, 6)] * 3)
)


@given(grids, grids)
def test_resampling_equals_scipys(source, target):
    values = np.random.default_rng(0).random(source.shape, np.float32)
    indices = source.to_index(target.to_mm(np.moveaxis(np.indices(target.shape), 0, -1)))
    expected = ndimage.map_coordinates(values, np.moveaxis(indices, -1, 0), order=1, mode="nearest")
    assert resample(Image(values, source), target) == pytest.approx(expected, abs=1e-5)


@given(grids, st.floats(0.3, 4))
def test_respacing_keeps_the_centre(grid, spacing):
    assert grid.respaced(spacing).center_mm == pytest.approx(grid.center_mm, abs=1e-9)


def test_grey_levels_span_air_to_300_hu():
    volume = Volume.from_array([[[-3000, -1024, -362, 300, 3000]]], 1.0)
    assert resample_windowed(volume, volume.grid).values.ravel().tolist() == [0, 0, 128, 255, 255]


def test_pooling_averages_blocks_about_their_centres():
    pooled = pool(Image(np.arange(64, dtype=np.uint8).reshape(4, 4, 4) * 2, Grid((4, 4, 4), (1, 1, 1), (0, 0, 0))), 2)
    assert (pooled.values[0, 0, 0], pooled.grid.origin_mm, pooled.grid.spacing_mm) == (21, (0.5,) * 3, (2,) * 3)


@pytest.mark.parametrize(
    ("shape", "spacing"), [((4, 4), 1), ((0, 4, 4), 1), ((4, 4, 4), (1, 0, 1)), ((4, 4, 4), np.nan)]
)
def test_a_volume_is_valid_or_an_error(shape, spacing):
    with pytest.raises(InputError):
        Volume.from_array(np.zeros(shape), spacing)


SHAPES = st.tuples(*[st.integers(1, 12)] * 3)


@given(SHAPES, st.integers(1, 5), st.integers(0, 99))
def test_pooling_gives_each_blocks_rounded_mean(shape, factor, seed):
    values = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    padded = np.pad(values, [(0, -size % factor) for size in shape], mode="edge")
    blocks = padded.reshape([side for size in padded.shape for side in (size // factor, factor)])
    pooled = pool(Image(values, Grid(shape, (1, 1, 1), (0, 0, 0))), factor)
    assert (pooled.values == np.floor(blocks.mean(axis=(1, 3, 5)) + 0.5)).all()
