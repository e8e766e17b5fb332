"""`train` and `evaluate` on a small slice of the data. Nothing trained here ships."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from lungscreen.inference.backend import open_backend
from lungscreen.inference.repository import shipped_models
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.nodules.attributes.hsnet import hsnet_scores
from lungscreen.risk.scoring import add_risk
from lungscreen.risk.site_ann import SITE_INPUTS
from lungscreen.training.chests.scans import patient_of, training_scans, whole_scans
from lungscreen.training.cubes import FOLDS, load_cubes
from lungscreen.training.outlined import outline_cube
from lungscreen.training.run import PROBE
from lungscreen.training.trial import load_trial
from lungscreen_services.cli.main import main

NODULES_A_FOLD = 14


@pytest.fixture(scope="module")
def small_data(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name in ("lidc_nodules", "volumes", "lobe_masks", "nlst", "scans"):
        (folder / name).mkdir()
    table = pd.read_csv(data / "lidc_nodules" / "nodules.csv")
    table[table["readers"] >= 3].groupby("fold").head(NODULES_A_FOLD).to_csv(
        folder / "lidc_nodules" / "nodules.csv", index=False
    )
    for name in ("screens", "nodules"):
        trial = pd.read_csv(data / "nlst" / f"{name}.csv.gz")
        trial[trial["participant"] % 8 == 0].to_csv(folder / "nlst" / f"{name}.csv.gz", index=False)
    for pattern in ("lidc_nodules/fold_?.npz", "volumes/*0028*", "volumes/*0306*", "lobe_masks/lobes_0[12]*"):
        for path in data.glob(pattern):
            (folder / path.relative_to(data)).symlink_to(path)
    return folder


def test_no_patient_is_in_two_folds_and_the_whole_scans_are_in_none(data, small_data):
    table = load_cubes(data).table
    assert table.groupby("patient_id")["fold"].nunique().max() == 1
    assert not {"LIDC-IDRI-0001", "LIDC-IDRI-0003"} & set(table["patient_id"])
    trial = load_trial(small_data)
    assert pd.Series(trial.folds).groupby(trial.participants).nunique().max() == 1


def test_every_model_trains_exports_and_resumes(small_data, tmp_path, capsys):
    def train(model, *more):
        options = ["--data", small_data, "--work", tmp_path / "work", "--out", tmp_path / "models", "--steps", 2, *more]
        assert main(["train", model, *map(str, options)]) == 0
        return capsys.readouterr().out

    # The outliner comes last, so that the classifiers get the shipped one's outlines.
    for model in sorted(SIGNATURES, key=lambda name: name == "outliner"):
        assert "step 2 of 2" in train(model)
        assert open_backend(models=tmp_path / "models").version(model).startswith("2-")
        assert "versions: [2]" in (tmp_path / "models" / model / "config.pbtxt").read_text()
    assert "going on from step 2" in train("ann", "--model-version", 3)
    inputs = load_trial(small_data).inputs
    assert open_backend(models=tmp_path / "models").infer("ann", inputs).mean() == pytest.approx(0.009, abs=0.004)

    [checkpoint] = (tmp_path / "work").glob("ann-*")
    assert "step 2 of 2" in train("ann", "--start-from", checkpoint, "--test-fold", "none")
    page = ["--out", str(tmp_path / "page.html")]
    assert (
        main(["evaluate", "--data", str(small_data), "--models", str(tmp_path / "models"), "--only", "ann", *page]) == 0
    )
    assert "left no fold out" in " ".join(capsys.readouterr().out.split())


def test_evaluate_writes_one_page_with_baselines(small_data, tmp_path):
    options = ["--data", str(small_data), "--work", str(tmp_path)]
    assert main(["train", "sccnn-plain", *options, "--out", str(tmp_path / "models"), "--steps", "2"]) == 0
    assert main(["evaluate", *options, "--out", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") == 10
    assert page.count(": lobes</figcaption>") == 2 and "LEARNT FROM" in page
    assert all(
        words in page
        for words in (
            "Outline Dice",
            "baseline sccnn-plain",
            "DeLong",
            "not LUNA16",
            "False recalls",
            "Lobe of a lung voxel",
        )
    )


def test_the_shipped_models_that_are_scored_together_left_out_the_same_fold():
    paths = shipped_models().glob("*/*/training.json")
    folds = {path.parents[1].name: json.loads(path.read_text())["test_fold"] for path in paths}
    assert folds == dict.fromkeys(SIGNATURES, 3) | dict.fromkeys(
        ("anatomy", "fissures", "finder", "verifier", "context", "ann")
    )


def test_the_shipped_models_can_be_fine_tuned(small_data, tmp_path, backend):
    options = ["--data", small_data, "--work", tmp_path, "--out", tmp_path / "models", "--steps", 1]
    assert main(["train", "outliner", *map(str, options), "--start-from", "shipped"]) == 0
    cube = load_cubes(small_data, (3,)).images[:1, 8:32, 8:32, 8:32, None]
    before, after = (each.infer("outliner", cube) > 0 for each in (backend, open_backend(models=tmp_path / "models")))
    assert before.any() and (before != after).sum() < 0.05 * before.sum()


@pytest.mark.parametrize("has_probe", [True, False])
def test_a_classifier_is_fine_tuned_with_its_probe_or_gets_one(small_data, tmp_path, backend, has_probe):
    left_out = shutil.ignore_patterns(*(() if has_probe else (PROBE,)))
    start = shutil.copytree(shipped_models() / "hsnet", tmp_path / "start" / "hsnet", ignore=left_out).parent
    options = ["--data", small_data, "--work", tmp_path, "--out", tmp_path / "models", "--steps", 1]
    assert main(["train", "hsnet", *map(str, options), "--start-from", str(start)]) == 0
    cubes, tuned = load_cubes(small_data, (3,)), open_backend(models=tmp_path / "models")
    seen = [outline_cube(cubes, row, backend) for row in range(len(cubes))]
    before, after = ([hsnet_scores(*each, models).malignancy for each in seen] for models in (backend, tuned))
    assert 0 < np.abs(np.subtract(before, after)).mean() < (0.05 if has_probe else 0.2)


def test_a_sites_table_trains_an_ann_on_22_inputs_which_screening_then_uses(tmp_path, phantom_draft, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(0, 2, 800) for name in SITE_INPUTS[1:]})
    table = table.assign(participant=range(800), sex="F", age=60, solid_mm=rng.uniform(0, 20, 800), dose_msv=None)
    table.assign(cancer_1y=table["mediastinal_tumour"] & (table["solid_mm"] > 8)).to_csv(tmp_path / "site.csv", sep=";")
    options = ["--data", str(tmp_path / "site.csv"), "--work", str(tmp_path)]
    assert (
        len(SITE_INPUTS) == 22
        and main(["train", "ann", *options, "--out", str(tmp_path / "own"), "--steps", "600"]) == 0
    )
    assert main(["evaluate", *options, "--models", str(tmp_path / "own"), "--out", str(tmp_path / "page.html")]) == 0
    assert main(["evaluate", *options]) == 2 and "other inputs" in capsys.readouterr().err
    own, draft = open_backend(models=tmp_path / "own"), phantom_draft[0]
    without, with_it = (
        add_risk(draft.changed(other_findings=seen), own).risk.ann for seen in ([], ["mediastinal_tumour"])
    )
    assert with_it > 3 * without


def test_a_patients_scans_and_cubes_share_a_fold_and_the_test_scans_are_in_none(data):
    scans, cubes = whole_scans(data), load_cubes(data).table
    pairs = {(patient_of(scan.name), scan.fold) for scan in scans} | set(
        zip(cubes["patient_id"], cubes["fold"], strict=True)
    )
    assert len(pairs) == len({patient for patient, _ in pairs})
    assert {scan.fold for scan in scans} == {*FOLDS, None}
    learnt = {scan.name for scan in training_scans(data, FOLDS)}
    assert {scan.name for scan in scans} - learnt == {"LIDC-IDRI-0001", "LIDC-IDRI-0003"}
