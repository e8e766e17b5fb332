"""Matching an exam's nodules with those of the one before: the same, new or resolved."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lungscreen.follow_up.growth import with_growth_checked
from lungscreen.follow_up.history import NOT_ALIKE, with_older_exams
from lungscreen.follow_up.identity import age_on, with_facts
from lungscreen.follow_up.matching import OtherExam, paired, spots_today
from lungscreen.follow_up.nodule_numbers import numbers_given, numbers_in_later_exams, renumbered
from lungscreen.follow_up.registration import Mapping, register
from lungscreen.follow_up.second_look import is_still_there, was_there
from lungscreen.follow_up.tracks import continuing, measurement_of, own_track
from lungscreen.imaging.volume import as_point
from lungscreen.inference.backend import Backend, also_used
from lungscreen.nodules.assessing import assess_outline, measure_nodule
from lungscreen.nodules.finding import look_again
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.nodules.in_chest import ChestMeasurer
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Candidate, Comparison, EarlierNodule, ExamFlag, Nodule, Patient, Result, Technique


@dataclass(frozen=True, eq=False)
class PriorExam:
    result: Result
    region: Region


def _differences(now: Technique, before: Technique) -> Iterator[str]:
    for name, label in (
        ("thickness_mm", "slice thickness"),
        ("kernel", "kernel"),
        ("scanner", "scanner"),
        ("contrast", "contrast"),
    ):
        if len({getattr(now, name), getattr(before, name)} - {None}) > 1:
            yield label


def _facts_today(prior: Result, result: Result) -> Patient:
    """The history entered at the earlier exam. Who the patient is has been settled, so it cannot disagree."""
    age = prior.patient.age and age_on(result.exam.date, prior.patient.age, prior.exam.date)
    sex = result.patient.sex or prior.patient.sex
    return prior.patient.changed(age=age, name=None, issuer=None, birth_date=None, sex=sex)


def _pairs(nodules: Sequence[Nodule], earlier: Sequence[EarlierNodule]) -> dict[int, EarlierNodule]:
    """The best one-to-one matches, by the current nodule's number."""
    today = [(nodule.center_mm, nodule.long_mm) for nodule in nodules]
    expected = [(old.expected_mm, old.history[-1].long_mm) for old in earlier]
    return {nodules[i].number: earlier[j] for i, j in paired(today, expected)}


def _earlier_nodules(prior: Result, mapping: Mapping) -> list[EarlierNodule]:
    return [
        EarlierNodule(
            history=[*nodule.history, measurement_of(nodule, prior)],
            expected_mm=place_mm,
            **nodule.model_dump(include={"track_uid", "number", "lobe", "form", "flags"}),
        )
        for nodule, (place_mm, _) in zip(prior.nodules, spots_today(prior.nodules, mapping), strict=True)
    ]


def trace_back(
    nodule: Nodule, view: NoduleView, study_uid: str, prior: PriorExam, place_mm: np.ndarray, backend: Backend
) -> Nodule:
    """A nodule that the prior does not list is new only if a second look there finds nothing."""
    volume = prior.region.volume
    if not volume.grid.contains(place_mm):
        return own_track(nodule, study_uid)
    found = look_again(volume, prior.region.windowed, place_mm, nodule.long_mm, backend)
    listed = [old.center_mm for old in prior.result.nodules]
    # What turns out to be a listed neighbour is not this nodule.
    if not found or not found.outline or any(np.linalg.norm(np.subtract(found.center_mm, at)) < 2 for at in listed):
        return own_track(nodule, study_uid, "new")
    if not was_there(found, nodule, view, volume, place_mm):
        return own_track(nodule, study_uid, "new")
    earlier = NoduleView.cut(volume, found.outline)
    then = assess_outline(measure_nodule(earlier, "second_look", backend), earlier, backend)
    return own_track(nodule, study_uid, "stable").changed(history=[measurement_of(then, prior.result)])


def place_in_prior(comparison: Comparison, point_mm: Sequence[float]) -> np.ndarray:
    return Mapping.through(np.array(comparison.landmarks))(np.array([point_mm]))[0]


def link(nodule: Nodule, view: NoduleView, result: Result, prior: PriorExam, backend: Backend) -> Nodule:
    """Give a nodule that a reader has added its past."""
    assert result.comparison is not None
    place = place_in_prior(result.comparison, nodule.center_mm)
    old = _pairs([nodule], result.resolved).get(nodule.number)
    nodule = continuing(nodule, old) if old else trace_back(nodule, view, result.study_uid, prior, place, backend)
    return with_growth_checked(nodule, view, prior.region.volume, place, backend)


def without_prior(result: Result, reasons: Sequence[str] = ()) -> Result:
    def unlinked(nodules: list[Nodule]) -> list[Nodule]:
        return [own_track(nodule, result.study_uid) for nodule in nodules]

    return result.changed(
        nodules=unlinked(result.nodules),
        rejected=unlinked(result.rejected),
        comparison=None,
        not_compared=list(reasons),
    )


def with_prior_awaited(result: Result, awaited: bool) -> Result:
    """Moves the flag only when the fact changes, so that a reader's word on it stands."""
    if awaited == result.prior_awaited:
        return result
    others = [flag for flag in result.flags if flag != ExamFlag.AWAITING_PRIOR]
    return result.changed(prior_awaited=awaited, flags=others + [ExamFlag.AWAITING_PRIOR] * awaited)


def _matched(
    result: Result,
    imagery: Imagery,
    prior: PriorExam,
    backend: Backend,
    not_compared: Sequence[str],
    others: Sequence[OtherExam],
) -> tuple[Result, Imagery]:
    mapping = register(imagery.region, prior.region)
    if mapping is None:
        return without_prior(result, [*not_compared, NOT_ALIKE.format(date=prior.result.exam.date)]), imagery
    earlier, left_out = with_older_exams(_earlier_nodules(prior.result, mapping), prior.result, others, imagery.region)
    by_track = {old.track_uid: old for old in earlier}

    same_prior = bool(result.comparison and result.comparison.study_uid == prior.result.study_uid)
    settled = {nodule.number for nodule in result.nodules if same_prior and "match" in nodule.corrected}
    matches = {
        n.number: by_track[n.track_uid] for n in result.nodules if n.number in settled and n.track_uid in by_track
    }
    free = [old for old in earlier if old not in matches.values()]
    matches |= _pairs([nodule for nodule in result.nodules if nodule.number not in settled], free)

    def with_past(nodule: Nodule) -> Nodule:
        if nodule.number in matches:
            return continuing(nodule, matches[nodule.number])
        if nodule.number in settled:
            return own_track(nodule, result.study_uid, "new")
        place = mapping(np.array([nodule.center_mm]))[0]
        return trace_back(nodule, imagery.views[nodule.number], result.study_uid, prior, place, backend)

    nodules = list(map(with_past, result.nodules))
    views = dict(imagery.views)
    unseen = []
    region = imagery.region
    measurer = ChestMeasurer(region, backend)
    near_misses = list(result.near_misses)
    for old in (old for old in earlier if old not in matches.values()):
        if not region.volume.grid.contains(old.expected_mm):
            unseen.append(old.track_uid)
            continue
        found = look_again(region.volume, region.windowed, np.array(old.expected_mm), old.history[-1].long_mm, backend)
        taken = [nodule.center_mm for nodule in nodules + result.rejected]
        if not found or not found.outline or any(math.dist(found.center_mm, at) < 2 for at in taken):
            continue
        if is_still_there(found, old, prior.region.volume, region.volume, backend):
            number = result.changed(nodules=nodules).next_number
            nodule, views[number] = measurer.measure(found.outline, "second_look", found.score)
            nodules.append(continuing(nodule.changed(number=number), old))
        elif all(math.dist(found.center_mm, miss.center_mm) > 4 for miss in near_misses):
            # It could be a remnant, so it stays one key away.
            near_misses.append(Candidate(center_mm=as_point(np.round(found.center_mm, 1)), score=round(found.score, 4)))

    def checked(nodule: Nodule) -> Nodule:
        place = mapping(np.array([nodule.center_mm]))[0]
        return with_growth_checked(nodule, views[nodule.number], prior.region.volume, place, backend)

    nodules = list(map(checked, nodules))
    assert prior.result.exam.date is not None
    marks = mapping.anchors
    comparison = Comparison(
        study_uid=prior.result.study_uid,
        date=prior.result.exam.date,
        signed=prior.result.status == "signed",
        differences=list(_differences(result.technique, prior.result.technique)),
        landmarks=[(as_point(a.round(1)), as_point(b.round(1))) for a, b in zip(marks, mapping(marks), strict=True)],
        nodules=earlier,
        unseen=unseen,
    )
    faint = [miss for miss in near_misses if all(math.dist(miss.center_mm, n.center_mm) > 4 for n in nodules)]
    compared = result.changed(
        models=also_used(result.models, backend.versions("verifier", "outliner")),
        nodules=nodules,
        comparison=comparison,
        not_compared=[*not_compared, *left_out],
        near_misses=faint,
    )
    return with_facts(compared, _facts_today(prior.result, result)), Imagery(region, views)


def compare(
    result: Result,
    imagery: Imagery,
    prior: PriorExam | None,
    backend: Backend,
    not_compared: Sequence[str] = (),
    others: Sequence[OtherExam] = (),
) -> tuple[Result, Imagery]:
    """May be run again when another prior arrives: a reader's corrections stand, and only the past is rewritten.

    `others` are the patient's earlier exams beside the prior, and any later ones that are signed already.
    """
    # An amendment keeps the numbers that have been reported.
    fixed = [nodule.number for nodule in result.nodules] if result.amendment else []
    exams = [other.result for other in others]
    if prior is None:
        result = without_prior(result, not_compared)
    else:
        result, imagery = _matched(result, imagery, prior, backend, not_compared, others)
        exams.append(prior.result)
    result = result.changed(numbers_taken=numbers_given(exams, result))
    return renumbered(result, imagery, fixed, numbers_in_later_exams(result, imagery.region, others))
