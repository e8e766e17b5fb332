"""History and nodules' numbers, when exams come in any order."""

from datetime import date

import pytest

from lungscreen.follow_up.comparing import PriorExam, compare
from lungscreen.follow_up.folders import IMAGERY_FOLDER, PriorFolder
from lungscreen.follow_up.matching import OtherExam
from lungscreen.follow_up.nodule_numbers import renumbered_after_edit
from lungscreen.follow_up.tracks import own_track
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.nodules.imagery import Imagery, save_region, save_views
from lungscreen.records import Exam


@pytest.fixture
def visit(phantom_draft):
    """The phantom's draft as another year's, with the nodules of these numbers, and the last one resized."""
    draft, imagery = phantom_draft

    def make(year, numbers=(3,), mm=None):
        nodules = [draft.nodules[old - 1].changed(number=new, track_uid=None) for new, old in enumerate(numbers, 1)]
        if mm:
            nodules[-1] = nodules[-1].changed(long_mm=mm, short_mm=mm, mean_mm=mm, volume_mm3=round(0.52 * mm**3))
        nodules = [own_track(nodule, str(year)) for nodule in nodules]
        others = [nodule.changed(number=10 + nodule.number) for nodule in draft.nodules if nodule.number not in numbers]
        result = draft.changed(study_uid=str(year), exam=Exam(date=date(year, 3, 1)), nodules=nodules, rejected=others)
        views = {new: imagery.views[old] for new, old in enumerate(numbers, 1)}
        views |= {nodule.number: imagery.views[nodule.number - 10] for nodule in others}
        return add_guideline(result, Policy()), Imagery(imagery.region, views)

    return make


def test_an_exam_that_came_after_the_next_was_reported_counts_in_slow_growth(visit, backend, tmp_path):
    for year, mm in ((2025, 6.7), (2024, 5.5)):
        result, imagery = visit(year, mm=mm)
        save_region(imagery.region, tmp_path / str(year) / IMAGERY_FOLDER)
        save_views(imagery.views.items(), tmp_path / str(year) / IMAGERY_FOLDER)
        (tmp_path / str(year) / "result.json").write_text(result.model_dump_json())
    folder = PriorFolder(tmp_path)
    today, imagery = visit(2026, mm=7.6)
    prior, reasons = folder.prior_of(today)
    result = add_guideline(compare(today, imagery, prior, backend, reasons, folder.others_of(today))[0], Policy())
    assert [then.mean_mm for then in result.nodules[0].history] == [5.5, 6.7]
    assert result.lung_rads.category == "4B"


def test_a_number_stays_with_its_nodule_and_is_never_given_to_another(visit, backend):
    earlier, then = visit(2024, (2, 3))
    today, imagery = visit(2025, (1, 3))
    result, after = compare(today, imagery, PriorExam(earlier, then.region), backend)
    assert {nodule.center_mm: nodule.number for nodule in result.nodules} == {
        today.nodules[0].center_mm: 3,
        today.nodules[1].center_mm: 2,
    }
    assert after.views[3] is imagery.views[1] and [old.number for old in result.resolved] == [1]

    unmatched = result.changed(nodules=[own_track(result.nodules[0], "2025", "new"), result.nodules[1]])
    assert [nodule.number for nodule in renumbered_after_edit(result, unmatched, after)[0].nodules] == [3, 4]


def test_a_late_exam_takes_the_numbers_that_a_later_one_was_signed_with(visit, backend):
    signed, there = visit(2025, (1, 3))
    late, imagery = visit(2024, (3, 2))
    result = compare(late, imagery, None, backend, others=[OtherExam(signed, lambda: there.region)])[0]
    assert [(nodule.number, nodule.center_mm) for nodule in result.nodules] == [
        (2, late.nodules[0].center_mm),
        (3, late.nodules[1].center_mm),
    ]
