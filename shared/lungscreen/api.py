"""The Python interface. Each function runs the shipped models in process unless it is given a backend."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, Field

from lungscreen.anatomy.chest import Chest
from lungscreen.anatomy.lobes import lobes_of_mask
from lungscreen.anatomy.lungs import find_lungs
from lungscreen.anatomy.segmentation import segment_anatomy
from lungscreen.anatomy.sides import VOXEL_MM
from lungscreen.chest_findings.heart import Heart
from lungscreen.errors import InputError, RefusedError
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.imaging.resampling import pool, resample, resample_labels, resample_windowed
from lungscreen.imaging.studies import only_study
from lungscreen.imaging.volume import Image, Volume, as_point
from lungscreen.inference.backend import Backend, open_backend
from lungscreen.nodules.assessing import measure_nodule
from lungscreen.nodules.detection import SearchField
from lungscreen.nodules.finder import Finder
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE, search
from lungscreen.nodules.imagery import Region
from lungscreen.nodules.in_chest import ChestMeasurer
from lungscreen.nodules.outlining import outline_nodule
from lungscreen.nodules.views import NoduleView
from lungscreen.pipeline.stages import Options, add_attributes, add_radiomics, analyse
from lungscreen.records import Candidate, Nodule, Result, Technique

MIN_CHEST_WIDTH_MM = 150


class AssessedNodule(Nodule):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    mask: np.ndarray = Field(exclude=True, repr=False)


@cache
def _default_backend() -> Backend:
    return open_backend()


def screen(path: str | Path, options: Options | None = None, backend: Backend | None = None) -> Result:
    """The draft for the one study at a path. Raises RefusedError, with the cause, when it cannot be screened."""
    return analyse(only_study(path), options or Options(), backend or _default_backend())[0]


def segment_lungs(volume: Volume, backend: Backend | None = None) -> np.ndarray:
    """Each lung's whole cavity, with the nodules, masses and fluid in it, as a mask on the volume's grid."""
    lungs = find_lungs(resample_windowed(volume, volume.grid.respaced(1.0)), backend or _default_backend())
    mask = np.zeros(volume.hu.shape, bool)
    box = volume.grid.box_of(lungs.sides.grid)
    grid = volume.grid.cropped(box)
    mask[box] = resample(Image((lungs.sides.values > 0).view(np.uint8), lungs.sides.grid), grid) >= 0.5
    return mask


def label_lobes(volume: Volume, lungs: ArrayLike, backend: Backend | None = None) -> np.ndarray:
    """0 outside the lungs; 1 to 5 for RUL, RML, RLL, LUL and LLL."""
    return lobes_of_mask(volume, volume.check_mask(lungs), backend or _default_backend())


def _may_be_a_chest(volume: Volume) -> bool:
    return bool(volume.grid.extent_mm[0] >= MIN_CHEST_WIDTH_MM)


def search_field(volume: Volume, lungs: ArrayLike | None, backend: Backend) -> SearchField:
    windowed = resample_windowed(volume, volume.grid.respaced(1.0))
    if lungs is None:
        own = find_lungs(windowed, backend)
        return SearchField(volume, windowed, own.sides, own.anatomy.lesions)
    grid = volume.grid.respaced(VOXEL_MM)
    given = Image(resample_labels(Image(volume.check_mask(lungs), volume.grid), grid), grid)
    lesions = segment_anatomy(pool(windowed, round(VOXEL_MM)), backend).lesions if _may_be_a_chest(volume) else None
    return SearchField(volume, windowed, given, lesions)


def find_nodules(
    volume: Volume, lungs: ArrayLike | None = None, min_score: float = DEFAULT_MIN_SCORE, backend: Backend | None = None
) -> list[Candidate]:
    """Best first. `lungs` is a mask on the volume's grid; without it the lungs are segmented."""
    backend = backend or _default_backend()
    field = search_field(volume, lungs, backend)
    found = search(field, Finder(backend).detect(field), backend, min_score, max(min_score, DEFAULT_MIN_SCORE))
    return [Candidate(center_mm=nodule.center_mm, score=nodule.score) for nodule in found]


def _chest_in(volume: Volume, backend: Backend) -> Chest | None:
    try:
        return Chest.of(volume, backend) if _may_be_a_chest(volume) else None
    except RefusedError:
        return None


def assess_nodule(volume: Volume, center_mm: ArrayLike, backend: Backend | None = None) -> AssessedNodule:
    """Outline, measure, explain and categorise the nodule at a point. On a cube, lobe and location are None."""
    if not volume.grid.contains(center_mm):
        raise InputError(f"the point {as_point(center_mm)} lies outside the volume; positions are (x, y, z) in mm")
    backend = backend or _default_backend()
    outline = outline_nodule(volume, center_mm, backend)
    technique = Technique()
    if chest := _chest_in(volume, backend):
        if heart := Heart.find(chest.lungs.anatomy.organs, chest.lungs.sides):
            technique = Technique(aorta_hu=heart.aorta_hu(volume))
        nodule, view = ChestMeasurer(Region.cut(volume, chest.lungs.sides), backend, volume).measure(outline, "point")
    else:
        view = NoduleView.cut(volume, outline)
        nodule = measure_nodule(view, "point", backend)
    result = Result(study_uid="", technique=technique, nodules=[nodule])
    views = {nodule.number: view}
    result = add_guideline(add_attributes(add_radiomics(result, views), views, backend, Policy()), Policy())
    return AssessedNodule(**dict(result.nodules[0]), mask=view.mask(volume.grid))
