"""The finder: sensitivity on unseen patients' cubes, and false positives on whole scans that it never saw."""

from pathlib import Path

import numpy as np
import pandas as pd

from lungscreen.api import find_nodules, screen
from lungscreen.imaging.studies import Study, find_studies
from lungscreen.inference.backend import Backend
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE
from lungscreen.training.backgrounds import unseen_patient
from lungscreen.training.cubes import POSITION, load_cubes, read_nodule_table, volume_paths
from lungscreen.training.evaluation import plots
from lungscreen.training.evaluation.sections import Figure, Section, by_unseen_fold, fold_names
from lungscreen.training.evaluation.statistics import proportion, rate

MIN_REACH_MM = 3.0
SCORED_READERS = 3


def _reach(long_mm: np.ndarray | float) -> np.ndarray:
    return np.maximum(np.asarray(long_mm) / 2, MIN_REACH_MM)


def _nodule_scores(data: Path, fold: int, backend: Backend) -> pd.DataFrame:
    cubes = load_cubes(data, (fold,))
    cubes = cubes.where(cubes.table["readers"] >= SCORED_READERS)
    scores = []
    for row, reach in enumerate(_reach(cubes.table["long_mm"].to_numpy())):
        volume = cubes.volume(row)
        found = find_nodules(volume, np.ones(volume.hu.shape, bool), 0.0, backend)
        scores.append(max((nodule.score for nodule in found if np.linalg.norm(nodule.center_mm) <= reach), default=0.0))
    return cubes.table.assign(score=scores)


def _false_scores(study: Study, marked: pd.DataFrame, backend: Backend) -> list[float]:
    """A place that any reader marked is neither a hit nor false."""
    centers, reach = marked[POSITION[::-1]].to_numpy(), _reach(marked["long_mm"].to_numpy())
    found = find_nodules(study.read(), None, 0.0, backend)
    return [nodule.score for nodule in found if not (np.linalg.norm(centers - nodule.center_mm, axis=1) <= reach).any()]


def evaluate_finder(data: Path, repositories: list[Path]) -> Section:
    backends, table = by_unseen_fold(repositories, "finder", "verifier", "outliner"), read_nodule_table(data)
    nodules = pd.concat([_nodule_scores(data, fold, backend) for fold, backend in backends.items()])
    scores, large = nodules["score"].to_numpy(), (nodules["long_mm"] + nodules["short_mm"]).to_numpy() >= 12
    unseen = volume_paths(data)[unseen_patient(data)]
    studies = [study for study in find_studies([unseen, data / "scans"]) if not study.refusal]
    runs = [(study, backend) for study in studies for backend in backends.values()]
    false = [
        s
        for study, backend in runs
        for s in _false_scores(study, table[table["patient_id"] == study.patient.id], backend)
    ]
    thresholds = np.sort([*false, *[0.0] * (8 * len(runs) + 1)])[::-1]

    def found(hits: np.ndarray) -> str:
        return f"{proportion(hits.sum(), len(hits)).text(1, percent=True)}, {hits.sum()} of {len(hits)}"

    figures = []
    for allowed, baseline in ((1, "87 %"), (2, "92 %"), (4, "94 %")):
        figures.append(
            Figure(f"Found at {allowed} false a scan", found(scores > thresholds[allowed * len(runs)]), baseline)
        )
    count = int((thresholds >= DEFAULT_MIN_SCORE).sum())
    figures += [
        Figure("From 6 mm, at 1 false a scan", found(scores[large] > thresholds[len(runs)])),
        Figure("Found at the default threshold", found(scores >= DEFAULT_MIN_SCORE)),
        Figure("False a scan at the default threshold", f"{rate(count, len(runs)).text(1)}, {count} in {len(runs)}"),
    ]
    if not (table["patient_id"] == unseen_patient(data)).any():
        calls = [screen(unseen, None, backend).lung_rads for backend in backends.values()]
        figures.append(
            Figure("Lung-RADS of the unseen nodule-free scan", ", ".join(call.category for call in calls if call))
        )
    steps = np.arange(len(thresholds)) / len(runs)
    curves = {
        name: (steps, (part > thresholds[:, None]).mean(axis=1))
        for name, part in (("All", scores), ("From 6 mm", scores[large]))
    }
    method = (
        f"Nodules of {SCORED_READERS} or more readers in {fold_names(backends)}, each sought in its own cube; a hit "
        f"lies within its radius, or {MIN_REACH_MM:.0f} mm. False positives are counted on {len(studies)} whole scans, "
        "so the operating points are rough. The baseline is a single-stage U-Net. This is not LUNA16's protocol."
    )
    return Section("Finder", method, figures, [plots.froc(curves)])
