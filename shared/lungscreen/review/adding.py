"""A nodule that a reader points at."""

import math

import numpy as np

from lungscreen.errors import QuestionError
from lungscreen.follow_up.tracks import own_track
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Grid
from lungscreen.inference.backend import Backend
from lungscreen.nodules.assessing import assess_outline
from lungscreen.nodules.imagery import Imagery
from lungscreen.nodules.in_chest import ChestMeasurer
from lungscreen.nodules.outlining import contains, outline_nodule
from lungscreen.nodules.painting import painted
from lungscreen.records import Nodule, Point, Result
from lungscreen.review.edits import Add

SAME_NODULE_MM = 1.5
PLEURA_CUBE_MM = 7  # a click on a nodule at the pleura has lung within this cube
OUTSIDE = "that point lies outside the lungs, as in the heart, the mediastinum or the chest wall"


def _listed(nodule: Nodule, verb: str) -> QuestionError:
    return QuestionError(f"that point {verb} nodule {nodule.number}", "listed_nodule", False, nodule.number)


def _is_by_lung(imagery: Imagery, point: Point) -> bool:
    return bool(np.any(resample_labels(imagery.region.sides, Grid.around(point, PLEURA_CUBE_MM))))


def new_nodule(result: Result, imagery: Imagery, edit: Add, backend: Backend) -> tuple[Nodule, Imagery]:
    point = edit.center_mm
    for listed in result.nodules:
        if contains(painted(imagery.views[listed.number], listed.strokes).outline, point, 0.5):
            raise _listed(listed, "lies in")
    measurer = ChestMeasurer(imagery.region, backend)
    if not imagery.region.volume.grid.contains(point):
        raise QuestionError("that point lies outside the scan of the lungs", "outside_lung", confirmable=False)
    if not edit.confirmed and not _is_by_lung(imagery, point):
        raise QuestionError(OUTSIDE, "outside_lung")
    nodule, view = measurer.measure(outline_nodule(imagery.region.volume, point, backend), "reader")
    for listed in result.nodules:
        if math.dist(listed.center_mm, nodule.center_mm) < SAME_NODULE_MM:
            raise _listed(listed, "leads to")
    if nodule.outside_lung and not edit.confirmed:
        raise QuestionError("most of what lies at that point is outside the lungs", "outside_lung")
    # Above every stored view, so that no other revision's outline is overwritten.
    number = max(result.next_number, max(imagery.views, default=0) + 1)
    nodule = assess_outline(nodule.changed(number=number), view, backend, result.technique.has_contrast)
    return own_track(nodule, result.study_uid), Imagery(imagery.region, imagery.views | {number: view})
