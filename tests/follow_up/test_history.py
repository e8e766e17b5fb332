from datetime import date

import pytest

from lungscreen.follow_up.identity import choose_priors
from lungscreen.follow_up.names import names_differ
from lungscreen.follow_up.tracks import continuing, measurement_of
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import EarlierNodule, Exam, Flag, Patient, Result


def exam(uid, day, **patient):
    return Result(
        study_uid=uid, exam=Exam(date=day and date.fromisoformat(day)), patient=Patient(**{"id": "A", **patient})
    )


def followed(draft, visits, flags=(), **fields):
    """The categories and changes of one solid nodule, each visit scored against the one before."""
    template, earlier, calls = next(n for n in draft.nodules if n.type == "solid"), None, []
    for day, size in visits:
        nodule = template.changed(mean_mm=size, volume_mm3=round(0.52 * size**3), flags=list(flags), **fields)
        result = add_guideline(
            exam(day, day).changed(nodules=[continuing(nodule, earlier) if earlier else nodule]), Policy()
        )
        [nodule] = result.nodules
        history = [*nodule.history, measurement_of(nodule, result)]
        earlier = EarlierNodule(
            track_uid="1",
            number=1,
            lobe="RUL",
            form="nodule",
            flags=nodule.flags,
            history=history,
            expected_mm=(0, 0, 0),
        )
        calls.append(f"{nodule.category} {nodule.change}")
    return calls


@pytest.mark.parametrize(
    ("visits", "calls"),
    [
        (
            [("2023-01-10", 9), ("2023-04-10", 9.2), ("2023-10-10", 9), ("2024-10-10", 9.1)],
            ["4A baseline", "3 stable", "2 stable", "2 stable"],
        ),
        ([("2023-01-10", 7), ("2023-05-10", 7)], ["3 baseline", "3 stable"]),
        ([("2021-01-10", 4), ("2022-01-10", 4.9), ("2023-01-10", 5.8)], ["2 baseline", "2 stable", "4B growing"]),
        ([("2021-01-10", 4), ("2022-01-10", 6), ("2022-04-10", 6)], ["2 baseline", "4A growing", "3 stable"]),
        ([("2021-01-10", 12), ("2021-04-12", 8.5)], ["4A baseline", "3 smaller"]),
    ],
    ids=["steps down", "too early", "slow growth", "one jump is not slow growth", "shrinks"],
)
def test_a_nodule_through_the_years(phantom_draft, visits, calls):
    assert followed(phantom_draft[0], visits) == calls


def test_confirmed_calcium_lasts_until_the_nodule_grows(phantom_draft):
    visits = [("2021-01-10", 9), ("2022-01-10", 9), ("2023-01-10", 12)]
    assert followed(phantom_draft[0], visits, [Flag.CALC_CENTRAL]) == ["1 baseline", "1 stable", "4B growing"]


def test_measured_fat_does_not_count_in_a_nodule_that_grows(phantom_draft):
    visits = [("2021-01-10", 16), ("2022-01-10", 16), ("2023-01-10", 19)]
    assert followed(phantom_draft[0], visits, measured_flags=["fat"]) == ["1 baseline", "1 stable", "4B growing"]


def test_a_reader_may_say_that_a_larger_outline_is_no_growth(phantom_draft):
    visits = [("2021-01-10", 5), ("2022-01-10", 8)]
    assert followed(phantom_draft[0], visits) == ["2 baseline", "4B growing"]
    assert followed(phantom_draft[0], visits, [Flag.NO_GROWTH], corrected=["flags"]) == ["2 baseline", "2 stable"]


def test_the_prior_is_the_latest_earlier_exam_of_the_same_patient():
    others = [
        exam("1", "2021-01-01"),
        exam("2", "2022-01-01", sex="F"),
        exam("3", "2025-01-01"),
        exam("4", "2022-06-01", id="B"),
    ]
    assert choose_priors(exam("now", "2023-01-01"), others) == ([1, 0], [])
    assert choose_priors(exam("now", "2023-01-01", id=None), [exam("1", "2021-01-01", id=None)]) == ([], [])


@pytest.mark.parametrize(
    "facts", [{"sex": "M"}, {"name": "Other^One"}, {"issuer": "other"}, {"birth_date": date(1950, 1, 2)}]
)
def test_a_mismatch_is_never_merged_in_silence(facts):
    known = {"sex": "F", "name": "Test^One", "issuer": "ours", "birth_date": date(1950, 1, 1)}
    now, other = exam("now", "2023-01-01", **known), [exam("1", "2022-01-01", **known | facts)]
    indices, [reason] = choose_priors(now, other)
    assert indices == [] and "check who is who" in reason


def test_an_exam_without_a_date_is_not_compared_and_says_so():
    assert "no date" in choose_priors(exam("now", None), [exam("1", "2022-01-01")])[1][0]


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        ("MUELLER^TEST", False),
        ("Muller^Test^Middle^Dr", False),
        ("Test Müller", False),
        ("Müller^T.", False),
        ("Müller^Test=ミュラー^テスト", False),
        (None, False),
        ("Müller^Other", True),
        ("Sample^Test", True),
    ],
)
def test_a_name_is_the_same_however_it_is_spelt(other, differs):
    assert names_differ("Müller^Test", other) == names_differ(other, "Müller^Test") == differs
