"""Later visits made from real scans."""

from datetime import date

import numpy as np
import pytest

from lungscreen import segment_lungs
from lungscreen.follow_up.comparing import PriorExam, compare
from lungscreen.follow_up.registration import register
from lungscreen.follow_up.tracks import measurement_of
from lungscreen.guidelines.nodule_type import with_type
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.studies import only_study
from lungscreen.pipeline.stages import Options, analyse
from lungscreen.records import Exam
from lungscreen.risk.scoring import add_risk
from tests.support.follow_up import Trial
from tests.support.scans import Visit, free_places, nearest


@pytest.fixture(scope="module", params=[("0001", 1, 1.25), ("0003", 2, 2.5)], ids=str)
def trial(request, real_volumes, backend, tmp_path_factory):
    name, seed, slice_mm = request.param
    return Trial(real_volumes[name], seed, slice_mm, backend, tmp_path_factory.mktemp("visit"))


def test_registration_lands_within_two_millimetres(trial):
    points, images = np.moveaxis(np.array(trial.later.comparison.landmarks), 1, 0)
    assert np.quantile(np.linalg.norm(trial.visit.source(points) - images, axis=1), 0.95) < 2


def test_every_nodule_keeps_its_identity_and_no_unchanged_one_grows(trial):
    assert len(trial.pairs) >= 9
    assert [now and now.track_uid for _, now in trial.pairs] == [then.track_uid for then, _ in trial.pairs]
    assert [now.number for _, now in trial.unchanged if now.change == "growing"] == []


def test_grown_added_and_removed_nodules_are_called_so(trial, backend):
    grown, added = (
        nearest(trial.later.nodules, trial.visit.place(ball.center_mm)) for ball in (trial.grown, trial.added)
    )
    assert (grown.change, grown.category) == ("growing", "4B")
    assert grown.doubling_days == pytest.approx(366 / (3 * np.log2(10 / 7)), rel=0.25)
    assert (added.change, added.category) == ("new", "4A")
    assert [old.track_uid for old in trial.later.resolved] == [
        nearest(trial.earlier.nodules, trial.removed.center_mm).track_uid
    ]
    unchanged = trial.later.changed(nodules=[nodule.changed(change="stable") for nodule in trial.later.nodules])
    assert trial.later.risk.ann > 1.5 * add_risk(unchanged, backend).risk.ann


def test_a_nodule_missed_in_either_scan_is_found_on_a_second_look(trial, backend):
    then, now = trial.unchanged[0]
    prior = PriorExam(
        trial.earlier.changed(nodules=[n for n in trial.earlier.nodules if n is not then]), trial.earlier_imagery.region
    )
    again = nearest(compare(trial.later, trial.later_imagery, prior, backend)[0].nodules, now.center_mm)
    assert (again.change, again.history[0].category) == ("stable", None)
    assert again.history[0].mean_mm == pytest.approx(then.mean_mm, abs=1)

    without = trial.later.changed(nodules=[n for n in trial.later.nodules if n is not now])
    again = nearest(
        compare(without, trial.later_imagery, PriorExam(trial.earlier, prior.region), backend)[0].nodules, now.center_mm
    )
    assert (again.source, again.track_uid) == ("second_look", then.track_uid)


def test_another_persons_lungs_are_not_compared(real_drafts, backend):
    (one, one_imagery), (other, other_imagery) = real_drafts.values()
    assert register(one_imagery.region, other_imagery.region) is None
    result = compare(one, one_imagery, PriorExam(other, other_imagery.region), backend)[0]
    assert result.comparison is None and "check who is who" in result.not_compared[0]


def test_a_nodule_outside_the_priors_view_is_not_called_new(real_volumes, backend, tmp_path):
    volume = real_volumes["0001"]
    lungs = segment_lungs(volume)
    lungs[85:] = lungs[:55] = False
    ball = Ball(min(free_places(volume, lungs, 6), key=lambda place: place[2]), 7)
    cut = volume.grid.nearest_voxel(ball.center_mm)[0] + 5
    upper = type(volume)(volume.hu[cut:], volume.grid.cropped((slice(cut, 133), slice(0, 512), slice(0, 512))))
    earlier, imagery = analyse(only_study(write_series(upper, tmp_path / "a", "a")), Options(), backend)
    prior = PriorExam(earlier.changed(exam=Exam(date=date(2023, 1, 1))), imagery.region)
    visit = Visit(add_balls(volume, [ball]), 5)
    later = analyse(
        only_study(write_series(visit.scan(), tmp_path / "b", "b", StudyDate="20240101")),
        Options(prior_of=lambda _: (prior, [])),
        backend,
    )[0]
    assert later.comparison and nearest(later.nodules, visit.place(ball.center_mm)).change == "baseline"


def rescored(trial, backend, then, error_mm):
    """The later exam, against a prior whose report has the wrong size for one nodule."""
    nodules = [n.changed(mean_mm=n.mean_mm + error_mm) if n is then else n for n in trial.earlier.nodules]
    prior = PriorExam(trial.earlier.changed(nodules=nodules), trial.earlier_imagery.region)
    return add_guideline(compare(trial.later, trial.later_imagery, prior, backend)[0], Policy())


def doubted(result):
    return [caution.nodule for caution in result.cautions if caution.code == "growth_uncertain"]


def test_true_growth_and_true_stability_are_not_doubted(trial):
    assert doubted(trial.later) == []


def test_growth_that_the_images_dispute_stands_with_a_caution(trial, backend):
    then, now = next((then, now) for then, now in trial.unchanged if then.type == "solid" and 8 < then.mean_mm < 12)
    result = rescored(trial, backend, then, -2.5)
    kept = nearest(result.nodules, now.center_mm)
    assert (kept.mean_mm, kept.as_outlined, kept.change, kept.category) == (now.mean_mm, None, "growing", "4B")
    assert kept.growth_check.prior.mean_mm == pytest.approx(then.mean_mm, abs=0.5)
    assert doubted(result) == [now.number]


def test_growth_that_an_oversized_prior_hides_is_a_caution(trial, backend):
    result = rescored(trial, backend, nearest(trial.earlier.nodules, trial.grown.center_mm), 2.5)
    grown = nearest(result.nodules, trial.visit.place(trial.grown.center_mm))
    assert (grown.change, doubted(result)) == ("stable", [grown.number])


def test_a_faint_core_that_the_noise_hides_next_time_is_not_a_nodule_turned_solid(phantom_draft):
    earlier = phantom_draft[0]
    speck = earlier.nodules[-1].changed(type="part_solid", mean_hu=-510, core_mm=0.0, faint_core_mm=1.6)
    today = speck.changed(faint_core_mm=0.0, history=[measurement_of(speck, earlier)])
    assert with_type(today, earlier.exam.date, Policy()).type == "non_solid"
