"""The stage that holds the whole scan: lungs, lobes, and each nodule found, outlined and measured."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lungscreen.anatomy.lobes import Lobes
from lungscreen.anatomy.lungs import LEFT, RIGHT
from lungscreen.chest import Chest, load_chest
from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume import Patch, as_point, bounding_box
from lungscreen.inference.backend import Backend
from lungscreen.nodules.assessing import measure_nodule
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE, NEAR_MISS_SCORE, search
from lungscreen.nodules.given import Given
from lungscreen.nodules.outlining import centroid, outline_nodule
from lungscreen.nodules.views import NoduleView
from lungscreen.patients import with_facts
from lungscreen.radiomics.slices import SliceProfile
from lungscreen.records import Candidate, Nodule, Patient, Result
from lungscreen.reporting.pictures import key_images, overview
from lungscreen.version import VERSION

MAX_MM_FROM_LUNG = 30.0
MAX_NEAR_MISSES = 10


@dataclass(frozen=True, eq=False)
class Imagery:
    """The pixels that later stages need."""

    views: dict[int, NoduleView]  # by nodule number
    pictures: dict[str, bytes]  # PNG files by name


class Surveyor:
    """Measures outlines and places them in one chest."""

    def __init__(self, chest: Chest) -> None:
        self.chest = chest
        self.lobes = Lobes(chest.lungs.sides, chest.grey)
        self._profile = SliceProfile(chest.lungs.sides)

    def survey(self, outline: Patch, source: Literal["finder", "point", "mask"]) -> tuple[Nodule, NoduleView]:
        view = NoduleView.cut(self.chest.volume, outline)
        nodule = measure_nodule(view, source)
        place = self.lobes.place(nodule.center_mm)
        height_mm = outline.grid.cropped(bounding_box(outline.values >= 0.5)).extent_mm[2]
        slice_features = self._profile.features(nodule.center_mm, height_mm)
        return nodule.changed(
            side=place.side, lobe=place.lobe, other_lobe=place.other_lobe, slice_features=slice_features
        ), view

    def survey_given(self, given: Given, backend: Backend) -> tuple[Nodule, NoduleView]:
        frames = {given.frame_of_reference_uid, self.chest.technique.frame_of_reference_uid} - {None}
        if len(frames) > 1:
            raise RefusedError(f"{given.label} was drawn on another scan: its frame of reference differs")
        point = centroid(given.where) if isinstance(given.where, Patch) else given.where
        if not self.chest.volume.grid.contains(point):
            raise RefusedError(f"{given.label} lies outside the scan; positions are patient LPS in mm")
        if self.lobes.nearest_side(point)[1] > MAX_MM_FROM_LUNG:
            raise RefusedError(
                f"{given.label} lies over {MAX_MM_FROM_LUNG:.0f} mm from the lungs; positions are LPS in mm"
            )
        if isinstance(given.where, Patch):
            return self.survey(given.where, "mask")
        return self.survey(outline_nodule(self.chest.volume, point, backend), "point")


def _notes(chest: Chest) -> Iterator[str]:
    yield from chest.series.stack.notes if chest.series else ()
    for series in chest.passed_over:
        if series.broken:
            yield f"Another series of this study could not be used: {series.reason}."


def preprocess(
    study: Study,
    backend: Backend,
    given: Sequence[Given] = (),
    patients: Mapping[str, Patient] = {},
    min_score: float = DEFAULT_MIN_SCORE,
) -> tuple[Result, Imagery]:
    patient = with_facts(study.patient, patients, study.exam.date)
    chest = load_chest(study)
    surveyor, notes = Surveyor(chest), list(_notes(chest))
    own = [nodule for nodule in given if nodule.belongs_to(study)]
    if len(own) > limits.MAX_NODULES:
        raise RefusedError(f"{len(own):,} nodules were given, and the limit is {limits.MAX_NODULES:,}")
    near_misses = []
    if own:
        surveyed = [surveyor.survey_given(nodule, backend) for nodule in own]
        used = [] if all(isinstance(nodule.where, Patch) for nodule in own) else ["outliner"]
        notes.append("The nodules were given by the user. The lungs were not searched for others.")
    else:
        surveyed, used = [], ["finder", "verifier", "outliner"]
        for found in search(
            chest.volume, chest.grey, chest.lungs.sides, backend, min(NEAR_MISS_SCORE, min_score), min_score
        ):
            if found.outline:
                nodule, view = surveyor.survey(found.outline, "finder")
                surveyed.append((nodule.changed(score=round(found.score, 4)), view))
            else:
                near_misses.append(
                    Candidate(center_mm=as_point(np.round(found.center_mm, 1)), score=round(found.score, 4))
                )
        notes += ["None of the given nodules is for this study, so the lungs were searched."] if given else []

    surveyed.sort(key=lambda pair: (-pair[0].mean_mm, pair[0].center_mm))
    nodules = [nodule.changed(number=number) for number, (nodule, _) in enumerate(surveyed, 1)]
    views = {number: view for number, (_, view) in enumerate(surveyed, 1)}
    pictures = {f"nodule-{nodule.number}.png": key_images(nodule, views[nodule.number]) for nodule in nodules}
    pictures["overview.png"] = overview(chest.grey, chest.lungs.sides, nodules)
    sides = chest.lungs.sides
    millilitres = np.bincount(sides.values.ravel(), minlength=3) * sides.grid.voxel_mm3 / 1000
    result = Result(
        study_uid=study.uid,
        patient=patient,
        exam=study.exam,
        technique=chest.technique,
        passed_over=list(chest.passed_over),
        lung_volume_ml={"right": round(millilitres[RIGHT]), "left": round(millilitres[LEFT])},
        unseen_lung=list(chest.lungs.unseen),
        searched=not own,
        nodules=nodules,
        near_misses=near_misses[:MAX_NEAR_MISSES],
        notes=notes,
        models=backend.versions(*used),
        software=f"lungscreen {VERSION}",
    )
    return result, Imagery(views, pictures)
