from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen import InputError
from lungscreen.guidelines.lung_rads.exam import assess_exam
from lungscreen.guidelines.lung_rads.findings import Finding, Prior, Size
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, ExamFlag, Flag
from lungscreen.records.sizes import mean_tenths

V2022, V1_1, BY_VOLUME = Policy(), Policy("1.1"), Policy(size_by="volume")
policies = st.sampled_from([V2022, V1_1])


def seen_before(kind, size, earlier, months, category, core=None, earlier_core=None, flags=()):
    cores = [None if tenths is None else Size(tenths) for tenths in (core, earlier_core)]
    return Finding(
        kind,
        Size(size),
        cores[0],
        "existing",
        Prior(Size(earlier), cores[1], months, category and Category(category)),
        frozenset(flags),
    )


@st.composite
def findings(draw):
    kind, size = draw(st.sampled_from(["solid", "part_solid", "non_solid"])), draw(st.integers(20, 400))
    core = draw(st.integers(1, size)) if kind == "part_solid" else None
    timing = draw(st.sampled_from(["baseline", "new", "existing"]))
    if timing != "existing":
        return Finding(kind, Size(size), core and Size(core), timing)
    earlier = max(size + draw(st.integers(-30, 10)), 10)
    category = draw(st.sampled_from([None, "2", "3", "4A", "4B"]))
    return seen_before(
        kind, size, earlier, draw(st.integers(1, 30)), category, core, core and draw(st.integers(0, earlier))
    )


@given(findings(), st.integers(1, 60), policies)
def test_a_larger_nodule_never_has_a_lower_category(finding, more, policy):
    larger = Finding(finding.kind, Size(finding.size.tenths + more), finding.core, finding.timing, finding.prior)
    assert categorise(larger, policy).category.rank >= categorise(finding, policy).category.rank


@given(st.lists(findings(), max_size=4), st.booleans(), policies)
def test_the_worst_finding_sets_the_exam_and_an_incomplete_one_is_never_negative(found, incomplete, policy):
    exam = assess_exam(found, [ExamFlag.LUNGS_NOT_EVALUABLE] * incomplete, policy)
    worst = max((categorise(finding, policy).category for finding in found), key=lambda each: each.rank, default="1")
    assert exam.category == ("0" if incomplete and not worst.startswith("4") else worst)
    assert bool(exam.incomplete) == incomplete
    assert (worst == "1") == (not found)


@given(st.integers(10, 600), st.integers(10, 600))
def test_the_mean_rounds_halves_up_in_tenths(long, short):
    assert mean_tenths(long / 10, short / 10) == -(-(long + short) // 2)


@pytest.mark.parametrize(
    ("finding", "policy", "category"),
    [
        (seen_before("solid", 54, 39, 12, "2"), V2022, "2"),  # in floats this is growth
        (seen_before("solid", 70, 70, 4.9, "3"), V2022, "3"),
        (seen_before("solid", 70, 70, 5, "3"), V2022, "2"),
        (seen_before("solid", 90, 90, 2.8, "4A"), V2022, "3"),
        (seen_before("solid", 90, 90, 2.4, "4A"), V2022, "4A"),
        (seen_before("solid", 70, 70, 5.9, "3"), Policy(early_months=0), "3"),
        (seen_before("solid", 70, 70, 5, "3"), Policy(early_months=1), "2"),
        (seen_before("solid", 170, 170, 3, "4B"), V2022, "4B"),
        (seen_before("solid", 170, 170, 3, "4B"), V1_1, "4B"),
        (seen_before("solid", 62, 55, 12, "2"), V1_1, "2"),
        (seen_before("solid", 81, 79, 6, "3"), V2022, "4A"),
        (seen_before("solid", 90, 70, 12, "2", flags=[Flag.BENIGN_SHAPE, Flag.PERIFISSURAL]), V2022, "4B"),
        (seen_before("solid", 70, 70, 12, "2", earlier_core=0), V2022, "4B"),  # ground glass that turned solid
        (seen_before("part_solid", 150, 120, 6, "3", 40, 40), V2022, "3"),  # only the ground glass grew
        (seen_before("non_solid", 305, 295, 12, "2"), V2022, "3"),
        (Finding("part_solid", Size(60), Size(39), "new"), V2022, "4A"),
        (Finding("part_solid", Size(59), Size(40), "new"), V2022, "4B"),
        (Finding("cyst", Size(150)), V2022, "1"),
        (Finding("solid", Size(59, 113)), BY_VOLUME, "3"),
        (Finding("solid", Size(61, 112)), BY_VOLUME, "2"),
        (
            Finding("solid", Size(52, 75), None, "existing", Prior(Size(50, 60), None, 12, Category.BENIGN)),
            BY_VOLUME,
            "4A",
        ),
        (
            Finding("solid", Size(52, 74), None, "existing", Prior(Size(50, 60), None, 12, Category.BENIGN)),
            BY_VOLUME,
            "2",
        ),
    ],
)
def test_edges_and_choices_where_the_standard_is_silent(finding, policy, category):
    assert categorise(finding, policy).category == category


def test_large_ground_glass_that_grows_is_3_and_suggests_4x():
    verdict = categorise(seen_before("non_solid", 340, 310, 12, "2"), V2022)
    assert (verdict.category, verdict.suggest_4x) == ("3", True)


@pytest.mark.parametrize(
    ("size", "words", "due"),
    [(50, "12 months", date(2025, 8, 31)), (70, "6 months", date(2025, 2, 28)), (90, "PET/CT", date(2024, 11, 30))],
)
def test_management_has_a_date(size, words, due):
    exam = assess_exam([Finding("solid", Size(size))], [], V2022, date(2024, 8, 31))
    assert words in exam.management and exam.follow_up_date == due


def test_pet_is_not_offered_for_a_small_solid_part():
    assert "PET" not in assess_exam([Finding("part_solid", Size(200), Size(70))], [], V2022).management


def test_what_cannot_be_scored_is_an_error():
    for attempt in (
        lambda: Finding("part_solid", Size(80)),
        lambda: Finding("part_solid", Size(80), Size(90)),
        lambda: categorise(Finding("airway", Size(40)), V2022),
        lambda: categorise(Finding("cyst", Size(150), flags=frozenset([Flag.THICK_WALL])), V1_1),
    ):
        with pytest.raises(InputError):
            attempt()
