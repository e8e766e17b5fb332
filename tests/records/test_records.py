import pytest
from pydantic import ValidationError

from lungscreen.records import Category, ExamCategory, Patient


@pytest.mark.parametrize("fields", [{"aeg": 60}, {"sex": "banana"}, {"age": 200}, {"pack_years": float("nan")}])
def test_a_change_is_checked(fields):
    with pytest.raises(ValidationError):
        Patient().changed(**fields)


def test_a_change_leaves_the_original_alone():
    patient = Patient(age=60)
    assert patient.changed(age=61, sex="F") == Patient(age=61, sex="F")
    assert patient.model_dump(exclude_unset=True) == {"age": 60}


@pytest.mark.parametrize("category", Category)
def test_s_stays_apart_from_the_category_and_is_written_after_it(category):
    marked = ExamCategory.of(category, True)
    assert (marked, marked.base, marked.significant_other) == (f"{category}S", category, True)
    assert not ExamCategory.of(category, False).significant_other
