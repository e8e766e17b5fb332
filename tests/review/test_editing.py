import pytest
from pydantic import TypeAdapter

from lungscreen import InputError
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.review.editing import apply_edit
from lungscreen.review.edits import Edit
from lungscreen.risk.scoring import add_risk

PART_SOLID, LARGE, SMALL = 1, 2, 3


@pytest.fixture
def edited(phantom_draft, backend):
    def apply(*edits, start=None):
        result, imagery = start or phantom_draft[0], phantom_draft[1]
        for edit in edits:
            result, imagery = apply_edit(
                result, imagery, TypeAdapter(Edit).validate_python(edit), backend, None, Policy()
            )
            result = add_risk(add_guideline(result, Policy()), backend)
        return result

    return apply


def correct(nodule, **fields):
    return {"action": "correct", "nodule": nodule, **fields}


def reject(nodule):
    return {"action": "reject", "nodule": nodule}


@pytest.mark.parametrize(
    ("edits", "category"),
    [
        ([reject(LARGE)], "3"),
        ([reject(LARGE), {"action": "accept", "nodule": LARGE}], "4A"),
        ([reject(1), reject(2), reject(3)], "1"),
        ([correct(SMALL, long_mm=16, short_mm=14)], "4B"),
        ([correct(PART_SOLID, solid_mm=8)], "4B"),
        ([reject(LARGE), correct(PART_SOLID, type="non_solid")], "2"),
        ([correct(LARGE, flags=["calc_popcorn"])], "3"),
        ([correct(LARGE, long_mm=9, short_mm=7, flags=["benign_shape", "perifissural"])], "3"),
        (
            [correct(LARGE, flags=["suspicious_features"]), {"action": "describe", "flags": ["significant_other"]}],
            "4XS",
        ),
        ([reject(LARGE), correct(SMALL, form="airway", flags=["segmental_or_proximal"])], "4A"),
        ([correct(SMALL, form="cyst", flags=["thick_wall", "wall_growing"])], "4B"),
        ([reject(LARGE), {"action": "describe", "flags": ["suspected_infection"]}], "0"),
    ],
)
def test_the_category_follows_each_edit(edited, edits, category):
    assert edited(*edits).lung_rads.category == category


@pytest.mark.parametrize(
    ("fields", "category"),
    [
        ({"lobe": "RML"}, "1"),
        ({"long_mm": 12, "short_mm": 11}, "1"),
        ({"flags": ["content_overruled"]}, "4A"),
        ({"flags": ["calc_eccentric"]}, "4A"),
        ({"flags": ["suspicious_features"]}, "4X"),
        ({"long_mm": 18, "short_mm": 16}, "4B"),
        ({"type": "part_solid", "solid_mm": 7}, "4A"),
    ],
)
def test_measured_calcium_counts_until_a_reader_contradicts_it(edited, phantom_draft, fields, category):
    draft = phantom_draft[0]
    nodules = [n.changed(measured_flags=["calc_complete"]) if n.number == LARGE else n for n in draft.nodules]
    result = edited(correct(LARGE, **fields), start=draft.changed(nodules=nodules))
    assert result.nodules[LARGE - 1].category == category
    assert [caution.nodule for caution in result.cautions if caution.code == "measured_benign"] == [LARGE] * (
        category == "1"
    )


def test_a_click_outlines_and_scores_a_missed_nodule(edited, phantom_draft):
    large = phantom_draft[0].nodules[LARGE - 1]
    added = edited(reject(LARGE), {"action": "add", "center_mm": (-80, -7, 63)}).nodules[-1]
    assert (added.number, added.source, added.lobe, added.category) == (4, "reader", "RUL", "4A")
    assert added.mean_mm == pytest.approx(large.mean_mm, abs=0.3) and added.hsnet and added.brock


def test_history_narrows_brock_and_a_lobe_moves_it(edited):
    known = edited({"action": "history", "family_history": False, "emphysema": True})
    brock = known.nodules[LARGE - 1].brock
    assert brock.low == brock.high and known.risk.missing == []
    assert edited(correct(LARGE, lobe="RML"), start=known).nodules[LARGE - 1].brock.high < brock.low


def test_with_nothing_searched_rejecting_every_nodule_is_not_negative(edited, phantom_draft):
    assert (
        edited(reject(1), reject(2), reject(3), start=phantom_draft[0].changed(searched=False)).lung_rads.category
        == "0"
    )


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (reject(9), "no nodule 9"),
        (correct(SMALL, long_mm=20, short_mm=30), "short axis is longer"),
        (correct(LARGE, solid_mm=4), "part-solid"),
        ({"action": "add", "center_mm": (-82, -8, 62)}, "lies in nodule 2"),
        ({"action": "add", "center_mm": (900, 0, 0)}, "outside the scan"),
        ({"action": "match", "nodule": 1, "earlier": 1}, "no prior"),
    ],
)
def test_an_edit_that_makes_no_sense_names_its_cause(edited, edit, cause):
    with pytest.raises(InputError, match=cause):
        edited(edit)
