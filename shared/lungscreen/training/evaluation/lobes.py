"""Sides and lobes from the lungs' shape alone, against masks that nothing was fitted to."""

from pathlib import Path

import numpy as np

from lungscreen.anatomy.lobes import RLL
from lungscreen.api import label_lobes
from lungscreen.errors import InputError
from lungscreen.imaging.nifti import read_nifti
from lungscreen.imaging.volume import Volume
from lungscreen.training.evaluation.sections import Figure, Section
from lungscreen.training.evaluation.statistics import by_patient


def _agreement(path: Path) -> tuple[float, float]:
    truth = read_nifti(path)
    lungs = truth.hu > 0
    ours = label_lobes(Volume(np.where(lungs, -850, 0).astype(np.int16), truth.grid), lungs)[lungs]
    theirs = truth.hu[lungs]
    return ((ours > RLL) == (theirs > RLL)).mean(), (ours == theirs).mean()


def evaluate_lobes(data: Path) -> Section:
    paths = sorted((data / "lobe_masks").glob("*.nii*"))
    if not paths:
        raise InputError(f"{data / 'lobe_masks'} holds no masks; leave this part out with --only")
    side, lobe = np.array([_agreement(path) for path in paths]).T
    masks = np.arange(len(paths))
    figures = [
        Figure("Side of a lung voxel", by_patient(lambda rows: side[rows].mean(), masks).text(2, True)),
        Figure(
            "Lobe of a lung voxel", by_patient(lambda rows: lobe[rows].mean(), masks).text(1, True), "90 %, from shape"
        ),
    ]
    return Section("Lobes", f"{len(paths)} lobe masks without their CTs, so no fissure can be followed.", figures)
