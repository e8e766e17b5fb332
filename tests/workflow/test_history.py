"""A study's past is all of its patient's exams."""

from lungscreen_services.workers import preprocessing
from tests.support.clinic import scan


def sizes(state):
    return [then["mean_mm"] for then in state["result"]["nodules"][0]["history"]]


def test_an_exam_that_comes_after_the_next_was_signed_counts_in_slow_growth(clinic, who):
    clinic.signed(who, "2025", 6.7)
    clinic.send(who, "2024", 5.5)
    state = clinic.state(clinic.send(who, "2026", 7.6))
    assert (state["category"], sizes(state)) == ("4B", [5.5, 6.7])
    [track] = clinic.patient(state["id"])["tracks"]
    points = [(point["mean_mm"], point["signed"]) for point in track["measurements"]]
    assert points == [(5.5, False), (6.7, True), (7.6, False)]


def test_a_correction_to_an_unsigned_prior_reaches_the_later_draft_and_its_undoing_too(clinic, who):
    earlier = clinic.send(who, "2024", 5)
    later = clinic.send(who, "2025", 9)
    clinic.edit(later, "correct", nodule=1, lobe="RLL")
    clinic.edit(earlier, "correct", nodule=1, long_mm=9, short_mm=9)
    state = clinic.state(later)
    assert (state["category"], state["result"]["nodules"][0]["lobe"]) == ("3", "RLL")
    clinic.act(earlier, "undo")
    assert clinic.state(later)["category"] == "4B"
    revision = clinic.state(later)["revision"]
    clinic.edit(earlier, "describe", comment="Nothing that a later exam takes")
    assert clinic.state(later)["revision"] == revision


def test_eight_exams_sent_newest_first_make_eight_drafts(clinic, who):
    ids = [clinic.upload(scan(who, str(year), 5)) for year in range(2026, 2018, -1)]
    clinic.work()
    states = [clinic.state(each) for each in ids]
    assert [state["revision"] for state in states] == [1] * 8
    assert [len(sizes(state)) for state in states] == list(range(7, -1, -1))


def test_a_study_waits_for_its_prior_only_so_long(clinic, who):
    earlier = clinic.upload(scan(who, "2024", 5))
    later = clinic.upload(scan(who, "2025", 9), urgent=True)
    clinic.work(3)
    assert [(job.study_id, job.priority) for job in clinic.due()] == [(earlier, 0)]
    clinic.end_waits()
    assert {job.study_id for job in clinic.due()} == {earlier, later}
    clinic.work()
    assert clinic.state(later)["category"] == "4B"


def test_numbers_stay_with_their_nodules_and_signed_reports_keep_their_views(clinic, who):
    def numbers(study_id):
        return {nodule["center_mm"][0]: nodule["number"] for nodule in clinic.state(study_id)["result"]["nodules"]}

    clinic.signed(who, "2023", 0, 5, 7)
    second = clinic.signed(who, "2024", 0, 5)
    third = clinic.send(who, "2025", 6, 5)
    assert (numbers(second), numbers(third)) == ({65: 1}, {20: 3, 65: 1})
    clinic.edit(third, "match", nodule=1, earlier=None)
    assert numbers(third) == {20: 3, 65: 4}
    clinic.act(third, "undo")
    assert numbers(third) == {20: 3, 65: 1}
    assert set(clinic.get(f"studies/{third}/scene")["outlines"]) == {"1", "3"}


def test_a_draft_is_not_signed_while_an_earlier_exam_is_being_analysed(clinic, who):
    later = clinic.send(who, "2025", 7.6)
    earlier = clinic.upload(scan(who, "2024", 5.5))
    clinic.work(1)
    refused = clinic.client.post(f"/v1/studies/{later}/sign", json={"revision": clinic.state(later)["revision"]})
    assert refused.status_code == 409 and [(job.study_id, job.priority) for job in clinic.due()] == [(earlier, 0)]
    clinic.work()
    assert clinic.act(later, "sign")["prior_id"] == earlier


def test_a_draft_names_an_earlier_exam_whose_analysis_failed(clinic, who, monkeypatch):
    later = clinic.send(who, "2025", 7.6)
    earlier = clinic.upload(scan(who, "2024", 5.5))
    monkeypatch.setattr(preprocessing, "preprocess", None)
    while clinic.state(earlier)["status"] != "failed":
        clinic.end_waits()
        clinic.work()
    assert "2024-03-01 was not compared" in clinic.state(later)["result"]["not_compared"][0]
    clinic.post(f"studies/{earlier}/dismiss")
    clinic.work()
    assert clinic.state(later)["result"]["not_compared"] == []
