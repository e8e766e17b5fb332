"""The finder: sensitivity on unseen patients' cubes, and false positives on whole scans that it never saw."""

from pathlib import Path

import numpy as np
import pandas as pd

from lungscreen.api import find_nodules, screen
from lungscreen.errors import InputError
from lungscreen.imaging.studies import Study, find_studies, only_study
from lungscreen.inference.backend import Backend
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE
from lungscreen.training.backgrounds import unseen_patient
from lungscreen.training.cubes import POSITION, load_cubes, read_nodule_table, volume_paths
from lungscreen.training.evaluation import plots
from lungscreen.training.evaluation.sections import Figure, Section, by_unseen_fold, fold_names, unseen_scan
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
    left_out = [
        (volume_paths(data)[patient], backend)
        for repository, backend in zip(repositories, backends.values(), strict=True)
        if (patient := unseen_patient(data, unseen_scan(repository)))
    ]
    runs = [(only_study(path), backend) for path, backend in left_out]
    runs += [(scan, b) for scan in find_studies([data / "scans"]) if not scan.refusal for b in backends.values()]
    if not runs:
        raise InputError("no whole scan is unseen by both the finder and the verifier")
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
    results = [screen(path, None, backend) for path, backend in left_out]
    if calls := [r.lung_rads.category for r in results if r.lung_rads and r.patient.id not in set(table["patient_id"])]:
        figures.append(Figure("Lung-RADS of each unseen nodule-free scan", ", ".join(calls)))
    steps = np.arange(len(thresholds)) / len(runs)
    curves = {
        name: (steps, (part > thresholds[:, None]).mean(axis=1))
        for name, part in (("All", scores), ("From 6 mm", scores[large]))
    }
    method = (
        f"Nodules of {SCORED_READERS} or more readers in {fold_names(backends)}, each sought in its own cube; a hit "
        f"lies within its radius, or {MIN_REACH_MM:.0f} mm. False positives are counted in {len(runs)} runs on "
        f"{len({study.uid for study, _ in runs})} whole scans that were left out, "
        "so the operating points are rough. The baseline is a single-stage U-Net. This is not LUNA16's protocol."
    )
    return Section("Finder", method, figures, [plots.froc(curves)])
