import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lungscreen import label_lobes, segment_lungs
from lungscreen.anatomy.chest import Chest
from lungscreen.anatomy.fissures import Fissure, follow
from lungscreen.anatomy.lobes import Lobes
from lungscreen.anatomy.sides import LEFT
from lungscreen.imaging.volume import Grid, Image
from tests.support.scans import small_chest


def test_lobes_fill_the_lungs_and_lie_where_they_should(real_volumes):
    volume = real_volumes["0003"]
    lungs = segment_lungs(volume)
    labels = label_lobes(volume, lungs)
    assert np.array_equal(labels > 0, lungs)
    rul, rml, rll, lul, lll = (
        volume.grid.to_mm(np.argwhere(labels[::2, ::4, ::4] == n).mean(axis=0) * (2, 4, 4)) for n in range(1, 6)
    )
    assert max(rul[0], rml[0], rll[0]) < min(lul[0], lll[0])
    assert rul[2] > rml[2] and rul[2] > rll[2] and lul[2] > lll[2] and rml[1] < rll[1] and lul[1] < lll[1]


@settings(max_examples=15)
@given(st.floats(-25, 25), st.floats(-0.3, 0.3), st.floats(-0.003, 0.003), st.integers(0, 99))
def test_a_sheet_is_followed_through_clutter_and_across_a_gap(offset, slope, bend, seed):
    grid = Grid.around((0, 0, 0), 60, 2.0)
    points = grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))
    x, y, z = np.moveaxis(points, -1, 0)
    above = z - (offset + slope * x + bend * y**2)
    sheet = 0.7 * np.exp(-np.square(above / 2.5)) * (np.hypot(x - 20, y) > 15)
    clutter = 0.8 * np.random.default_rng(seed).random(grid.shape) ** 8
    flat = points.reshape(-1, 3)
    found = follow(Fissure.through(flat, np.array([0, 0, 1.0]), 0.5), flat, Image(np.maximum(sheet, clutter), grid))
    on_sheet = np.abs(above) <= 1
    assert np.abs(found.height(points[on_sheet]) - above[on_sheet]).max() < 5


def test_a_fissure_that_the_ct_shows_is_followed_and_leaves_little_doubt(phantom, backend):
    chest = Chest.of(phantom, backend)
    plain = Lobes.of(chest.lungs.sides, chest.windowed, backend)
    [assumed] = plain.fissures(LEFT)
    sheet = Fissure(assumed.origin + 22 * assumed.axes[2], assumed.axes, assumed.bend)
    windowed = chest.windowed.values.copy()
    voxels = np.argwhere(windowed < 60)
    windowed[tuple(voxels[np.abs(sheet.height(chest.windowed.grid.to_mm(voxels))) < 0.8].T)] += 20
    lobes = Lobes.of(chest.lungs.sides, Image(windowed, chest.windowed.grid), backend)
    on_sheet = plain.points[LEFT][np.abs(sheet.height(plain.points[LEFT])) < 1]
    assert np.median(np.abs(lobes.fissures(LEFT)[0].height(on_sheet))) < 2
    middle = on_sheet[np.linalg.norm(on_sheet - on_sheet.mean(axis=0), axis=1).argmin()]
    places = [lobes.place(middle + mm * sheet.axes[2]) for mm in (-9, 0, 9)]
    assert (places[0].lobe, places[2].lobe) == ("LLL", "LUL")
    assert [bool(place.other_lobe) for place in places] == [False, True, False]


def test_lungs_without_vessels_keep_the_fissures_that_anatomy_expects(backend):
    chest = Chest.of(small_chest(0), backend)
    lobes = Lobes.of(chest.lungs.sides, chest.windowed, backend)
    assert all(np.abs(fissure.course.offsets).max() < 1 for side in lobes.points for fissure in lobes.fissures(side))
