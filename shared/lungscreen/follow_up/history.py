"""A nodule's history is all of the patient's exams, in whatever order they came and were signed."""

from collections.abc import Sequence

from lungscreen.follow_up.matching import OtherExam, paired, spots_today
from lungscreen.follow_up.registration import register
from lungscreen.follow_up.tracks import measurement_of
from lungscreen.nodules.imagery import Region
from lungscreen.records import EarlierNodule, Measurement, Nodule, Result

NOT_ALIKE = "The CT of {date} does not look like the same lungs, so it was not compared: check who is who."
IMAGES_REMOVED = "The CT of {date} was not compared: its images have been removed."


def is_measured_in(history: Sequence[Measurement], nodule: Nodule, exam: Result) -> bool:
    return any((then.study_uid, then.center_mm) == (exam.study_uid, nodule.center_mm) for then in history)


def _extended(track: EarlierNodule, nodule: Nodule, exam: Result) -> EarlierNodule:
    """The exam's own word on the nodule replaces the copy that a later report holds."""
    by_date = {then.date: then for then in (*nodule.history, *track.history, measurement_of(nodule, exam))}
    return track.changed(history=[by_date[day] for day in sorted(by_date)])


def _looked_for(exam: Result, later: Sequence[Result]) -> set[str | None]:
    comparisons = (each.comparison for each in later if each.comparison)
    return {old.track_uid for each in comparisons if each.study_uid == exam.study_uid for old in each.nodules}


def with_older_exams(
    tracks: Sequence[EarlierNodule], prior: Result, others: Sequence[OtherExam], today: Region
) -> tuple[list[EarlierNodule], list[str]]:
    """The prior's nodules with their sizes in the exams before it, and why any such exam could not be used.

    An exam is registered only if it has nodules that no later one has looked for, as when it came late.
    """
    assert prior.exam.date is not None
    tracks = list(tracks)
    reasons = []
    placed = [prior]
    dated = {day: other for other in others if (day := other.result.exam.date) and day < prior.exam.date}
    for day in sorted(dated, reverse=True):
        exam = dated[day].result
        known = {
            index: nodule
            for index, track in enumerate(tracks)
            for nodule in exam.nodules
            if nodule.track_uid == track.track_uid or is_measured_in(track.history, nodule, exam)
        }
        accounted = _looked_for(exam, placed) | {nodule.track_uid for nodule in known.values()}
        strays = [nodule for nodule in exam.nodules if nodule.track_uid not in accounted]
        free = [index for index in range(len(tracks)) if index not in known]
        if strays and free:
            region = dated[day].region()
            mapping = register(today, region) if region else None
            if mapping is None:
                reasons.append((NOT_ALIKE if region else IMAGES_REMOVED).format(date=day))
                continue
            spots = [(tracks[index].expected_mm, tracks[index].history[-1].long_mm) for index in free]
            known |= {free[i]: strays[j] for i, j in paired(spots, spots_today(strays, mapping))}
        for index, nodule in known.items():
            tracks[index] = _extended(tracks[index], nodule, exam)
        placed.append(exam)
    return tracks, reasons
