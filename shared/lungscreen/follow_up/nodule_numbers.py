"""A nodule keeps its number through the years, and no other nodule of the patient gets it."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

from lungscreen.follow_up.history import is_measured_in
from lungscreen.follow_up.identity import is_later
from lungscreen.follow_up.matching import OtherExam, paired, spots_today
from lungscreen.follow_up.registration import register
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.records import Nodule, Result


def numbers_given(exams: Iterable[Result], today: Result) -> list[int]:
    """An earlier exam also knows the numbers from before it, whose own exams may not be at hand."""
    numbers: set[int] = set()
    for exam in exams:
        numbers.update(nodule.number for nodule in exam.nodules)
        if not is_later(exam.exam.date, today.exam.date):
            numbers.update(exam.numbers_taken, (old.number for old in exam.resolved))
    return sorted(numbers)


def numbers_in_later_exams(result: Result, region: Region, others: Sequence[OtherExam]) -> dict[int, int]:
    """By a nodule's present number, the one that it has in a later exam, which was signed before this one came."""
    numbers: dict[int, int] = {}
    for other in (other for other in others if is_later(other.result.exam.date, result.exam.date)):
        for nodule, later in itertools.product(result.nodules, other.result.nodules):
            if later.track_uid == nodule.track_uid or is_measured_in(later.history, nodule, result):
                numbers.setdefault(nodule.number, later.number)
        own = [nodule for nodule in result.nodules if nodule.number not in numbers]
        free = [later for later in other.result.nodules if later.number not in numbers.values()]
        was_compared = other.result.comparison and other.result.comparison.study_uid == result.study_uid
        if own and free and not was_compared and (there := other.region()) and (mapping := register(region, there)):
            spots = [(nodule.center_mm, nodule.long_mm) for nodule in own]
            numbers |= {own[i].number: free[j].number for i, j in paired(spots, spots_today(free, mapping))}
    return numbers


def renumbered(
    result: Result, imagery: Imagery, fixed: Collection[int] = (), later: Mapping[int, int] = {}
) -> tuple[Result, Imagery]:
    """Each nodule with its track's number, or one that the patient has not had. `fixed` numbers stay as they are."""
    by_track = {old.track_uid: old.number for old in result.comparison.nodules} if result.comparison else {}
    nodules = result.nodules + result.rejected
    numbers = {nodule.number: nodule.number for nodule in result.nodules if nodule.number in fixed}
    wishes = [(n.number, by_track.get(n.track_uid or "") or later.get(n.number)) for n in nodules]
    wishes += [(n.number, n.number) for n in nodules if n.number in fixed or n.number not in result.numbers_taken]
    for present, wished in wishes:
        if wished and present not in numbers and wished not in numbers.values():
            numbers[present] = wished
    taken = {*numbers.values(), *result.numbers_taken}
    unused = (number for number in itertools.count(1) if number not in taken)
    numbers |= {nodule.number: next(unused) for nodule in nodules if nodule.number not in numbers}

    def moved(listed: list[Nodule]) -> list[Nodule]:
        return [nodule.changed(number=numbers[nodule.number]) for nodule in listed]

    listed = sorted(moved(result.nodules), key=lambda nodule: nodule.number)
    views = {numbers[number]: view for number, view in imagery.views.items() if number in numbers}
    return result.changed(nodules=listed, rejected=moved(result.rejected)), Imagery(imagery.region, views)


def renumbered_after_edit(before: Result, after: Result, imagery: Imagery) -> tuple[Result, Imagery]:
    """Only a nodule that the edit added, or gave another past, may change its number."""
    tracks = {(nodule.number, nodule.track_uid) for nodule in before.nodules + before.rejected}
    fixed = {n.number for n in after.nodules + after.rejected if (n.number, n.track_uid) in tracks}
    return renumbered(after, imagery, fixed)
