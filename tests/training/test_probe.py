"""The ridge regression beside HSNet and SCCNN, and the features that it stands on."""

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import expit

from lungscreen.errors import InputError
from lungscreen.inference.repository import newest_model_file, shipped_models
from lungscreen.training.probe import fit_head
from lungscreen.training.resnet import RESNET_FEATURES, read_resnet, resnet_features
from lungscreen.training.run import PROBE
from lungscreen.training.summaries import waviness


def nodules(count, seed=0):
    """Both features tell the rating, but another scanner changes the second."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=count)
    features = np.repeat(hidden[:, None, None] + rng.normal(0, 0.2, (count, 1, 2)), 3, axis=1)
    features[:, 1:, 1] += rng.normal(0, 2, (count, 2))
    return features, expit(2 * hidden)[:, None], np.ones(count)


def chances(head, features):
    answers = ((features[:, 0] - head["mean"]) * head["scale"]) @ head["line"][:-1] + head["line"][-1]
    return expit(answers * head["link"][:, 0] + head["link"][:, 1])


def test_it_is_calibrated_and_leans_on_what_scanners_leave_alone():
    head, (features, truth, _) = fit_head(*nodules(2000)), nodules(500, seed=1)
    assert np.abs(chances(head, features) - truth).mean() < 0.06
    assert head["line"][0, 0] > 2 * head["line"][1, 0] > 0


def test_fine_tuning_on_a_few_nodules_of_one_rating_keeps_what_it_knew():
    head, (features, truth, trust) = fit_head(*nodules(2000)), nodules(500, seed=1)
    few = np.flatnonzero(truth < 0.3)[:12]
    tuned = fit_head(features[few], truth[few].round(), trust[few], head)
    assert np.corrcoef(chances(tuned, features)[:, 0], truth[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("lobes", [2, 3, 5, 8])
@pytest.mark.parametrize("turn", [0, 0.4])
def test_waviness_gives_the_number_and_depth_of_an_outlines_lobes(lobes, turn):
    y, x = np.indices((40, 40)) - 19.5
    inside = np.clip(12.5 + 2 * np.cos(lobes * (np.arctan2(y, x) + turn)) - np.hypot(y, x), 0, 1)
    power = np.exp(waviness(inside[None, None].astype(np.float32)))[0]
    assert power.argmax() + 2 == lobes and power.max() == pytest.approx(1, abs=0.1)


def test_the_shipped_probes_hold_the_resnet():
    resnet = read_resnet(newest_model_file(shipped_models(), "hsnet").with_name(PROBE))
    y, x = np.indices((24, 24)) - 11.5
    pictures = np.stack([200 * np.clip(radius - np.hypot(y, x), 0, 1) for radius in (6, 6.3, 2)]).astype(np.float32)
    features = np.array(resnet_features(np.repeat(pictures[..., None], 3, axis=-1), resnet))
    alike, unlike = np.linalg.norm(features[1:] - features[0], axis=1)
    assert features.shape == (3, RESNET_FEATURES) and 0 < alike < unlike / 2


def test_a_file_that_is_no_resnet_is_named(tmp_path):
    (tmp_path / "text").write_text("not weights")
    save_file({"conv1.weight": np.zeros((64, 3, 7, 7), np.float32)}, tmp_path / "other")
    for name, cause in (("absent", "not a safetensors"), ("text", "not a safetensors"), ("other", "ResNet-18")):
        with pytest.raises(InputError, match=cause):
            read_resnet(tmp_path / name)
