"""The finder: sensitivity on patients' cubes and on pasted lesions, and false findings on whole scans."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from lungscreen.api import find_nodules
from lungscreen.errors import InputError
from lungscreen.imaging.volume import Volume
from lungscreen.inference.backend import Backend
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE
from lungscreen.training.chests.scans import SURE_READERS, WholeScan
from lungscreen.training.cubes import load_cubes
from lungscreen.training.evaluation import plots
from lungscreen.training.evaluation.pasted import KINDS, find_pasted
from lungscreen.training.evaluation.sections import Figure, Section, by_scored_fold, counted, fold_names
from lungscreen.training.evaluation.statistics import rate
from lungscreen.training.evaluation.unseen import CHEST_MODELS, runs_on_whole_scans, seen_or_not

MIN_REACH_MM = 3.0
BASELINES = {1: "87 %", 2: "92 %", 4: "94 %"}  # by false findings a scan
MOST_FALSE = 8  # a scan, where the curve ends


def _nodule_scores(data: Path, fold: int, backend: Backend) -> pd.DataFrame:
    cubes = load_cubes(data, (fold,))
    cubes = cubes.where(cubes.table["readers"] >= SURE_READERS)
    scores = []
    for row, reach in enumerate(np.maximum(cubes.table["long_mm"] / 2, MIN_REACH_MM)):
        volume = cubes.volume(row)
        found = find_nodules(volume, np.ones(volume.hu.shape, bool), 0.0, backend)
        scores.append(max((nodule.score for nodule in found if np.linalg.norm(nodule.center_mm) <= reach), default=0.0))
    return cubes.table.assign(score=scores)


def _false_scores(scan: WholeScan, volume: Volume, backend: Backend) -> list[float]:
    """A place that any reader marked is neither a hit nor false."""
    marks = [mark for mark in scan.marks if mark.by_readers]
    found = find_nodules(volume, None, 0.0, backend)
    return [nodule.score for nodule in found if not any(mark.covers(nodule.center_mm) for mark in marks)]


def _figures(scores: np.ndarray, large: np.ndarray, thresholds: np.ndarray, scans: int) -> Iterator[Figure]:
    for allowed, baseline in BASELINES.items():
        yield Figure(f"Found at {allowed} false a scan", counted(list(scores > thresholds[allowed * scans])), baseline)
    yield Figure("From 6 mm, at 1 false a scan", counted(list(scores[large] > thresholds[scans])))
    yield Figure("Found at the default threshold", counted(list(scores >= DEFAULT_MIN_SCORE)))
    count = int((thresholds >= DEFAULT_MIN_SCORE).sum())
    yield Figure("False a scan at the default threshold", f"{rate(count, scans).text(1)}, {count} in {scans}")


def evaluate_finder(data: Path, repositories: list[Path]) -> Section:
    backends = by_scored_fold(repositories, *CHEST_MODELS)
    nodules = pd.concat([_nodule_scores(data, fold, backend) for fold, backend in backends.items()])
    scores = nodules["score"].to_numpy()
    large = (nodules["long_mm"] + nodules["short_mm"]).to_numpy() >= 12
    false = list[float]()
    scans = 0
    pasted = defaultdict(list)
    for scan, backend in runs_on_whole_scans(data, repositories, CHEST_MODELS):
        volume = scan.study().read()
        for kind, found in find_pasted(scan, volume, backend):
            pasted[kind].append(found)
        if scan.fully_marked:
            false += _false_scores(scan, volume, backend)
            scans += 1
    if not scans:
        raise InputError("no whole scan with readers' marks was left out, so false findings cannot be counted")
    thresholds = np.sort([*false, *[0.0] * (MOST_FALSE * scans + 1)])[::-1]
    figures = list(_figures(scores, large, thresholds, scans))
    figures += [Figure(f"Pasted and found: {kind.lower()}", counted(pasted[kind])) for kind in KINDS]
    steps = np.arange(len(thresholds)) / scans
    curves = {
        name: (steps, (part > thresholds[:, None]).mean(axis=1))
        for name, part in (("All", scores), ("From 6 mm", scores[large]))
    }
    method = (
        f"Nodules of {SURE_READERS} or more readers in {fold_names(backends)}, "
        f"{seen_or_not(repositories, CHEST_MODELS)}. Each is sought in its own cube, and a hit lies within its radius, "
        f"or {MIN_REACH_MM:.0f} mm. False findings are counted on {scans} whole scans with readers' marks, so the "
        "operating points are rough. The baseline is a single-stage U-Net. This is not LUNA16's protocol."
    )
    return Section("Finder", method, figures, [plots.froc(curves)])
