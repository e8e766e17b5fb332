"""Applying a reader's edit to a draft."""

import math
from collections.abc import Callable

from lungscreen.chest_findings.reading import reconciled
from lungscreen.errors import InputError
from lungscreen.follow_up.comparing import PriorExam, link
from lungscreen.follow_up.tracks import continuing, own_track
from lungscreen.guidelines.nodule_type import with_type
from lungscreen.guidelines.policy import Policy
from lungscreen.inference.backend import Backend, also_used
from lungscreen.nodules.imagery import Imagery
from lungscreen.nodules.painting import painted
from lungscreen.records import Nodule, Point, Result
from lungscreen.review.adding import new_nodule
from lungscreen.review.chest_edits import apply_chest_edit
from lungscreen.review.correcting import brushed, corrected, measured
from lungscreen.review.edits import (
    Accept,
    Add,
    Brush,
    Correct,
    Edit,
    ExamEdit,
    MatchNodule,
    Measure,
    Reject,
    RejectCandidate,
)
from lungscreen.review.exam_edits import apply_exam_edit
from lungscreen.review.listing import find_nodule, noting, with_nodule

SAME_CANDIDATE_MM = 4.0


def _matched(result: Result, edit: MatchNodule) -> Result:
    if result.comparison is None:
        raise InputError("there is no prior to match with")
    nodule = noting(find_nodule(result.nodules, edit.nodule), "match")
    if edit.earlier is None:
        return with_nodule(result, own_track(nodule, result.study_uid, "new"))
    earlier = next((old for old in result.comparison.nodules if old.number == edit.earlier), None)
    if earlier is None:
        raise InputError(f"the prior has no nodule {edit.earlier}")
    for other in result.nodules:
        if other.track_uid == earlier.track_uid:
            result = with_nodule(result, own_track(noting(other, "match"), result.study_uid, "new"))
    return with_nodule(result, continuing(nodule, earlier))


def _without_candidate(result: Result, point: Point) -> Result:
    others = [miss for miss in result.near_misses if math.dist(miss.center_mm, point) > SAME_CANDIDATE_MM]
    return result.changed(near_misses=others)


def apply_edit(
    result: Result, imagery: Imagery, edit: Edit, backend: Backend, prior: Callable[[], PriorExam], policy: Policy
) -> tuple[Result, Imagery]:
    """The edited draft, not yet scored again, and the views to store, which hold no strokes.

    `prior` is only called when a nodule needs its past looked up.
    """

    def linked(nodule: Nodule) -> Nodule:
        if not result.comparison:
            return nodule
        return link(nodule, painted(imagery.views[nodule.number], nodule.strokes), result, prior(), backend)

    match edit:
        case Reject():
            nodule = find_nodule(result.nodules, edit.nodule)
            others = [other for other in result.nodules if other is not nodule]
            result = result.changed(nodules=others, rejected=[*result.rejected, nodule])
        case RejectCandidate():
            result = _without_candidate(result, edit.center_mm)
        case Accept():
            nodule = find_nodule(result.nodules + result.rejected, edit.nodule)
            result = with_nodule(result, noting(nodule if nodule in result.nodules else linked(nodule), "accepted"))
        case Add():
            nodule, imagery = new_nodule(result, imagery, edit, backend)
            result = with_nodule(result, with_type(linked(nodule), result.exam.date, policy))
            used = also_used(result.models, backend.versions("outliner", "hsnet", "sccnn", "ct2rep"))
            result = _without_candidate(result, edit.center_mm).changed(models=used)
        case Correct():
            result = with_nodule(result, corrected(find_nodule(result.nodules, edit.nodule), edit))
        case Measure():
            nodule = measured(find_nodule(result.nodules, edit.nodule), edit)
            result = with_nodule(result, imagery.region.numbering.numbered(nodule))
        case Brush():
            nodule = find_nodule(result.nodules, edit.nodule)
            nodule = brushed(nodule, edit, imagery.views[nodule.number], backend, result.technique.has_contrast)
            result = with_nodule(result, imagery.region.numbering.numbered(nodule))
        case MatchNodule():
            result = _matched(result, edit)
        case _ if isinstance(edit, ExamEdit):
            result = apply_exam_edit(result, edit, policy)
        case _:
            result = apply_chest_edit(result, imagery.region.volume, edit)
    return reconciled(result), imagery
