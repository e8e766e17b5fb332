import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungscreen.anatomy.organs import Organ
from lungscreen.imaging.phantom import Ball, chest_phantom
from lungscreen.imaging.resampling import window
from lungscreen.training.chests.disease import Tumour, add_mass, diseased
from lungscreen.training.chests.labelled import label_chest
from lungscreen.training.chests.scans import Mark
from lungscreen.training.chests.scenes import SceneSource

ON_THE_WALL = (122.0, 4.0, -15.0)
BALL = (np.linalg.norm(np.indices((40, 40, 40)) - 20, axis=0) < 10).astype(np.uint8)
TUMOURS = [Tumour(BALL * 200, BALL * 255, 20)]


@pytest.fixture(scope="module")
def chest():
    volume = chest_phantom([Ball(ON_THE_WALL, 30)], (1.5, 1.5, 2.0))
    return label_chest("phantom", volume, (Mark(ON_THE_WALL, 30, "tumour"),))


@pytest.fixture(scope="module")
def source(chest):
    return SceneSource(chest)


@pytest.mark.parametrize(
    ("place", "organ"),
    [
        ((-80, 0, 0), Organ.RIGHT_LUNG),
        (ON_THE_WALL, Organ.LEFT_LUNG),
        ((12, -34, -30), Organ.HEART),
        ((0, 68, 0), Organ.BONE),
        ((-70, 0, -130), Organ.ABDOMEN),
        ((150, 0, 0), Organ.BODY),
        ((160, 120, 0), Organ.OUTSIDE),
    ],
)
def test_the_rules_label_the_phantom(chest, place, organ):
    assert chest.labels.values[chest.labels.grid.nearest_voxel(place)] == organ


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_labels_stay_true_whatever_is_pasted(source, seed):
    rng = np.random.default_rng(seed)
    scene = source.scene(rng, (64, 64, 96))
    right, left = (np.argwhere(scene.labels == lung)[:, 2].mean() for lung in (Organ.RIGHT_LUNG, Organ.LEFT_LUNG))
    assert right < left
    labels, windowed = scene.labels.copy(), scene.windowed.copy()
    add_mass(rng, scene, TUMOURS)
    assert np.array_equal(scene.labels, labels) and np.array_equal(scene.windowed[labels == 0], windowed[labels == 0])
    scene = diseased(rng, scene, TUMOURS)
    assert scene.lungs[scene.lesions > 0.5].all()
    assert np.median(scene.windowed[scene.labels == Organ.BODY]) > window(-200)
    assert scene.windowed.min() >= 0 and scene.windowed.max() <= 255
