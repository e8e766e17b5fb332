import html
import re
from datetime import date

import pytest

from lungscreen import InputError
from lungscreen.records.words import spoken_name
from lungscreen.reporting.letter import render_letter
from lungscreen.reporting.sender import Clinic
from tests.support.reports import scored, signed


def words_of(result, **options):
    page = render_letter(signed(result), **options).partition("</style>")[2]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


def test_a_letter_needs_a_signature(phantom_draft):
    with pytest.raises(InputError, match="signed"):
        render_letter(phantom_draft[0])


def test_a_letter_says_from_whom_to_whom_and_when(phantom_draft):
    patient = phantom_draft[0].patient.changed(name="Example^Anna^Maria", id="A12", birth_date=date(1960, 4, 5))
    clinic = Clinic("Test <clinic>", "555 0100")
    letter = words_of(phantom_draft[0].changed(patient=patient), clinic=clinic, today=date(2026, 3, 4))
    assert letter.startswith(
        "Test <clinic> Telephone 555 0100 4 March 2026 Anna Maria Example Born 5 April 1960 Patient number A12"
    )
    assert "another scan in 3 months, in May 2024" in letter


@pytest.mark.parametrize(
    ("name", "spoken"),
    [
        ("Example^Anna^Maria^Dr^Jr", "Dr Anna Maria Example Jr"),
        ("Anna Example", "Anna Example"),
        ("^Anna", "Anna"),
        ("Test^Name=試験^名前", "Name Test (試験 名前)"),
        ("^^^", ""),
    ],
)
def test_names_are_in_natural_order(name, spoken):
    assert spoken_name(name) == spoken


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"flags": ["awaiting_prior"]}, "waiting for an earlier scan"),
        ({"unseen_lung": ["the left apex is outside the scan"]}, "did not show all of your lungs"),
        ({"flags": ["suspected_infection"]}, "looks like an infection"),
    ],
)
def test_category_0_has_its_reason(phantom_draft, fields, reason):
    letter = words_of(scored(phantom_draft[0], nodules=[], **fields))
    assert "cannot give you a full result yet" in letter and reason in letter


@pytest.mark.parametrize(
    ("guideline", "words"),
    [
        ("lung-rads", "You should have another scan in 12 months"),
        ("fleischner", "Another scan is a choice"),
        ("bts", "You need no further scan"),
    ],
)
def test_the_chosen_guideline_leads_the_letter(phantom_draft, guideline, words):
    small = phantom_draft[0].nodules[2].changed(mean_mm=5, volume_mm3=65)
    letter = words_of(scored(phantom_draft[0], nodules=[small], chosen_guideline=guideline))
    assert words in letter
    assert ("screening" in letter) == (guideline == "lung-rads")


def test_a_4b_is_not_called_harmless_under_another_guideline(phantom_draft):
    nodule = phantom_draft[0].nodules[0].changed(core_mm=9)
    letter = words_of(scored(phantom_draft[0], nodules=[nodule], chosen_guideline="bts"))
    assert "needs a closer look" in letter and "harmless" not in letter
