import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen import InputError
from lungscreen.follow_up.identity import with_facts
from lungscreen.records import Exam, Patient, Result
from lungscreen.tables.patients import parse_patients
from lungscreen.tables.rows import parse_table, write_csv

EXPECTED = {"007": Patient(id="007", birth_date=date(1958, 3, 24), sex="F", pack_years=32.5, emphysema=True)}


def patients(text):
    return parse_patients(io.BytesIO(text.encode() if isinstance(text, str) else text), "patients.csv")


@pytest.mark.parametrize(
    "text",
    [
        "patient_id,birth_date,sex,pack_years,emphysema\n007,1958-03-24,F,32.5,yes\n",
        "\ufeffPatient ID;Date of birth;Sex;Pack-years;Emphysema\r\n007;24.03.1958;female;32,5;TRUE\r\n;;;;\r\n",
        "Screening list, March\n\n"
        "PATIENT_ID\tDOB\tGENDER\tPACK YEARS\tEMPHYSEMA\tNote\n\n 007 \t3/24/1958\tf\t32.50\t1.0\tx\n",
        'sep=,\nemphysema,pack_years,sex,birth_date,patient_id,age\nY,"32,5",F,"24 March 1958",007,n/a',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text):
    assert patients(text) == EXPECTED


def test_xlsx_with_a_title_sheet_and_real_dates():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Title"],
        [],
        ["patient_id", "birth_date", "sex", "pack_years", "emphysema"],
        ["007", datetime(1958, 3, 24), "F", 32.5, True],
    ):
        sheet.append(row)
    book.save(buffer)
    assert patients(buffer.getvalue()) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient_id,birth_date\n1,03/04/1958", "line 2: birth_date.*one way only"),
        ("patient_id,birth_date\n1,1958", "line 2: birth_date"),
        ("patient_id,birth_date\n1,24/03/58", "four-digit year"),
        ("patient_id,age\n\n1,sixty", "line 3: age is 'sixty'"),
        ("patient_id,age\n1,600", "from 0 to 120"),
        ("patient_id,pack_years\n1,32,5", "more cells"),
        ("patient_id,sex\n1,F\n1,M", "already on an earlier line"),
        ("patient_id,sex,gender\n1,F,M", "twice"),
        ("patient_id,emphysemia\n1,yes", "name it emphysema"),
        ("name,age\nx,60", "missing: patient_id"),
        ("patient_id\né".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04 cut", "damaged"),
    ],
)
def test_what_is_ambiguous_or_wrong_names_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        patients(text)


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1).map(str.strip).filter(bool)),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(values, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["key", "value"], *enumerate(values)])
    assert [
        row.text("value") for row in parse_table(io.BytesIO(text.getvalue().encode()), "t", ["key", "value"])
    ] == values


@given(st.binary(max_size=60))
def test_any_bytes_under_a_header_give_patients_or_an_input_error(noise):
    try:
        assert all(patient.id for patient in patients(b"patient_id,age,birth_date\n" + noise).values())
    except InputError as error:
        assert "patients.csv" in str(error)


def test_formulas_are_written_as_text():
    text = io.StringIO()
    write_csv(text, ["a", "b", "c"], [["=1+1", -5, "@x"]])
    assert text.getvalue() == "a,b,c\n'=1+1,-5,'@x\n"


def test_facts_fill_gaps_but_contradicting_ones_are_not_used():
    result = Result(study_uid="1", patient=Patient(id="007", sex="F"), exam=Exam(date=date(2024, 3, 23)))
    assert with_facts(result, EXPECTED["007"].changed(age=50)).patient == EXPECTED["007"].changed(age=65)
    other = with_facts(result, EXPECTED["007"].changed(sex="M"))
    assert other.patient == result.patient and "another sex" in other.notes[0]
