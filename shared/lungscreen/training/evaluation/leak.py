"""What HSNet's score gains when readers' samples are split at random, as its paper splits them."""

from pathlib import Path

import numpy as np

from lungscreen.inference.backend import open_backend
from lungscreen.nodules.attributes.hsnet import OUTPUTS, hsnet_scores
from lungscreen.training import ratings
from lungscreen.training.cubes import load_cubes, per_reader
from lungscreen.training.evaluation.sections import Figure, Section, unseen_fold
from lungscreen.training.evaluation.statistics import auc, by_patient
from lungscreen.training.outlined import outline_cube
from lungscreen.training.run import baseline_repository


def evaluate_leak(data: Path, repository: Path, work: Path) -> list[Section]:
    """Nothing unless `hsnet-leaky` has been trained."""
    leaky = baseline_repository(work, "hsnet-leaky")
    if not leaky.is_dir():
        return []
    cubes = load_cubes(data)
    fold = unseen_fold(leaky, ("hsnet",))
    ours = open_backend(models=repository)
    samples = per_reader(data, cubes.table)
    network = open_backend(models=leaky)
    tested = samples[samples["fold"] == fold]
    # The last of the other folds validates, and is not learnt from.
    learnt = samples["fold"].isin(sorted(set(samples["fold"]) - {fold})[:-1])
    seen = tested["cube"].isin(samples["cube"][learnt]).to_numpy()
    scores = {row: hsnet_scores(*outline_cube(cubes, row, ours), network) for row in tested["cube"].unique()}

    def score(name: str, part: np.ndarray) -> str:
        truth = ratings.labels(tested, name)
        part = part & ~np.isnan(truth)
        given = np.array([getattr(scores[row], name) for row in tested["cube"]])[part]
        return by_patient(
            lambda rows: auc(truth[part][rows], given[rows]), tested["patient_id"].to_numpy()[part]
        ).text()

    figures = [
        Figure(f"{name.capitalize()} AUC", score(name, np.ones_like(seen)), f"{score(name, ~seen)}, unseen nodules")
        for name in OUTPUTS
    ]
    method = (
        f"HSNet as published, on {len(tested):,} single readers' ratings drawn at random; {seen.mean():.0%} of them "
        "are of a nodule that it learnt from. The baseline is the same network on the others."
    )
    return [Section("HSNet under its paper's split", method, figures)]
