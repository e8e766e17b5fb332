"""pyradiomics itself is the oracle."""

import importlib.util
import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen import InputError, Volume, radiomics_features
from lungscreen.anatomy.chest import Chest
from lungscreen.pipeline.stages import add_radiomics
from lungscreen.radiomics.features import NAMES
from lungscreen.radiomics.slices import SliceProfile
from tests.support.needs import need


@pytest.fixture(scope="module")
def oracle():
    need(importlib.util.find_spec("radiomics"), "pyradiomics")
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(additionalInfo=False)

    def features(volume, mask):
        images = [SimpleITK.GetImageFromArray(array) for array in (volume.hu, mask.astype(np.uint8))]
        for image in images:
            image.SetSpacing(volume.spacing_mm)
        return pytest.approx(
            {name: float(value) for name, value in extractor.execute(*images).items()}, rel=1e-6, abs=1e-9
        )

    return features


def test_all_107_equal_pyradiomics_on_real_cubes(data, oracle):
    with np.load(data / "lidc_nodules" / "fold_1.npz") as fold:
        images, masks = fold["image"][::8], fold["mask"][::8] >= 128
    for image, mask in zip(images, masks, strict=True):
        volume = Volume.from_array(image * (1324 / 255) - 1024, 1.0)
        ours = radiomics_features(volume, mask)
        assert tuple(ours) == NAMES and len(ours) == 107
        assert ours == oracle(volume, mask)


def test_and_on_a_scans_own_voxels(real_drafts, oracle):
    for view in real_drafts["0003"][1].views.values():
        mask = view.mask(view.surroundings.grid)
        assert radiomics_features(view.surroundings, mask) == oracle(view.surroundings, mask)


@given(st.integers(0, 10**6), st.floats(0.25, 0.9), st.sampled_from([(1, 6, 7), (5, 5, 5), (2, 3, 9)]))
def test_and_on_ragged_masks_which_reach_every_case_of_the_mesh(oracle, seed, density, shape):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < density
    mask[0, :2, :3] = True
    volume = Volume.from_array(np.pad(rng.integers(-300, 100, shape), 1), rng.uniform(0.5, 3, 3))
    assert radiomics_features(volume, np.pad(mask, 1)) == oracle(volume, np.pad(mask, 1))


@pytest.mark.parametrize("length", [1, 4])
def test_one_voxel_or_one_line_has_shape_but_no_texture(length):
    mask = np.zeros((5, 5, 5), bool)
    mask[2, 2, :length] = True
    features = radiomics_features(Volume.from_array(np.full(mask.shape, 40), (1, 1, 2)), mask)
    assert features["original_shape_VoxelVolume"] == 2 * length
    assert len(features) == 14 + 18 and np.isfinite(list(features.values())).all()


def test_an_empty_or_misshapen_mask_is_an_error():
    volume = Volume.from_array(np.zeros((3, 3, 3)), 1)
    for mask, cause in ((np.zeros((3, 3, 3)), "empty"), (np.ones((3, 3, 4)), "shape")):
        with pytest.raises(InputError, match=cause):
            radiomics_features(volume, mask)


def test_a_sites_parameter_file_adds_filtered_features(tmp_path, oracle, phantom_draft):
    parameters = tmp_path / "site.yaml"
    parameters.write_text("imageType: {Wavelet: {}, LoG: {sigma: [2.0]}}\nfeatureClass: {firstorder: [Mean]}\n")
    result, imagery = phantom_draft
    bare = result.changed(nodules=[result.nodules[0].changed(radiomics={})])
    features = add_radiomics(bare, imagery.views, parameters).nodules[0].site_radiomics
    assert len(features) == 9 and {"wavelet-LLH_firstorder_Mean", "log-sigma-2-0-mm-3D_firstorder_Mean"} <= set(
        features
    )


def test_slice_features_say_where_in_the_lungs(phantom, backend):
    profile = SliceProfile(Chest.of(phantom, backend).lungs.sides)
    high_right_front, low_left_back = profile.features((-70, -30, 80), 10), profile.features((90, 50, -60), 20)
    assert high_right_front["left_right"] < 0 < low_left_back["left_right"]
    assert high_right_front["height"] > 0.5 > low_left_back["height"]
    assert high_right_front["depth_in_slice"] < 0.5 < low_left_back["depth_in_slice"]
    assert low_left_back["slice_share"] == pytest.approx(2 * high_right_front["slice_share"], rel=0.01)
