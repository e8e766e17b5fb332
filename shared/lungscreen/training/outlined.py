"""Cubes as the product sees them: with our own outline, measurements and radiomics, not the readers'."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.imaging.resampling import resample_probability, share_bytes
from lungscreen.inference.backend import Backend
from lungscreen.inference.local import LocalBackend
from lungscreen.nodules.assessing import measure_nodule
from lungscreen.nodules.attributes.ct2rep import standard_radiomics
from lungscreen.nodules.outlining import outline_nodule
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule
from lungscreen.training.cubes import FOLDS, Cubes, load_cubes, per_reader
from lungscreen.training.run import TrainingRun


def outline_cube(cubes: Cubes, row: int, backend: Backend) -> tuple[Nodule, NoduleView]:
    volume = cubes.volume(row)
    view = NoduleView(volume, outline_nodule(volume, (0, 0, 0), backend))
    nodule = measure_nodule(view, "point", backend)
    return nodule.changed(radiomics=standard_radiomics(nodule, view)), view


@dataclass(frozen=True)
class Outlined:
    cubes: Cubes
    outlines: np.ndarray
    nodules: list[Nodule]


def _outline_fold(run: TrainingRun, fold: int, backend: Backend) -> Path:
    """Kept in the work folder for each outliner, since every classifier needs the same."""
    path = run.work / f"outlined-{run.fingerprint(backend.version('outliner'), fold)}.npz"
    if not path.exists():
        run.log(f"outlining fold {fold}")
        cubes = load_cubes(run.data, (fold,))
        found = [outline_cube(cubes, row, backend) for row in range(len(cubes))]
        outlines = [share_bytes(resample_probability(view.outline, view.surroundings.grid)) for _, view in found]
        run.work.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npz")
        np.savez_compressed(partial, outlines=outlines, nodules=[nodule.model_dump_json() for nodule, _ in found])
        partial.replace(path)
    return path


def load_outlined(run: TrainingRun, folds: tuple[int, ...]) -> Outlined:
    """With the outliner in the job's model repository."""
    backend = LocalBackend(run.models)
    archives = [dict(np.load(_outline_fold(run, fold, backend))) for fold in folds]
    nodules = [Nodule.model_validate_json(str(text)) for archive in archives for text in archive["nodules"]]
    return Outlined(load_cubes(run.data, folds), np.concatenate([archive["outlines"] for archive in archives]), nodules)


def load_per_reader(run: TrainingRun, folds: tuple[int, ...]) -> Outlined:
    """Folds of HSNet's paper's kind."""
    whole = load_outlined(run, FOLDS)
    samples = per_reader(run.data, whole.cubes.table)
    table = samples[samples["fold"].isin(folds)].reset_index(drop=True)
    rows = table["cube"].to_numpy()
    cubes = Cubes(table, whole.cubes.images[rows], whole.cubes.masks[rows])
    return Outlined(cubes, whole.outlines[rows], [whole.nodules[row] for row in rows])
