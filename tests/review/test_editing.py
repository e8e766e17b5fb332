import pytest
from pydantic import TypeAdapter

from lungscreen import InputError
from lungscreen.errors import QuestionError
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.nodules.measuring import volume_mm3
from lungscreen.nodules.painting import painted_views
from lungscreen.records import Result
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
    unsearched = edited(reject(1), reject(2), reject(3), start=phantom_draft[0].changed(searched=False))
    assert unsearched.lung_rads.category == "0"
    read = edited({"action": "override", "category": "1", "reason": "Both lungs read."}, start=unsearched)
    assert (read.lung_rads.category, read.lung_rads.incomplete) == ("1", [])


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


def brush(nodule, *points, **stroke):
    return {"action": "brush", "nodule": nodule, "strokes": [{"points_mm": points, "radius_mm": 3, **stroke}]}


def override(**fields):
    return {"action": "override", "reason": "Seen on an outside CT", **fields}


@pytest.mark.parametrize("order", [("long_mm", "short_mm"), ("short_mm", "long_mm")])
@pytest.mark.parametrize("sizes", [{"long_mm": 9, "short_mm": 7}, {"long_mm": 25, "short_mm": 20}])
def test_either_axis_may_be_typed_first(edited, order, sizes):
    edits = [correct(LARGE, long_mm=17.2, short_mm=11.6), *(correct(LARGE, **{name: sizes[name]}) for name in order)]
    assert edited(*edits).nodules[LARGE - 1].model_dump(include=set(sizes)) == sizes


def test_a_form_that_changes_back_keeps_its_flags(edited):
    edits = correct(LARGE, flags=["suspicious_features"]), correct(LARGE, form="airway"), correct(LARGE, form="nodule")
    nodule = edited(*edits).nodules[LARGE - 1]
    assert (nodule.category, nodule.flags_in_force) == ("4X", ["suspicious_features"])


def test_calipers_set_the_size_whichever_was_drawn_first(edited, phantom_draft):
    x, y, z = phantom_draft[0].nodules[LARGE - 1].center_mm
    short, long = ((x - 7, y, z), (x + 7, y, z)), ((x, y - 8, z), (x, y + 8, z))
    result = edited({"action": "measure", "nodule": LARGE, "long_axis_mm": short, "short_axis_mm": long})
    nodule = result.nodules[LARGE - 1]
    assert (nodule.long_mm, nodule.short_mm, nodule.long_axis_mm, nodule.category) == (16, 14, long, "4B")
    with pytest.raises(InputError, match="do not lie on nodule"):
        edited({"action": "measure", "nodule": SMALL, "long_axis_mm": long})


def test_a_brush_remeasures_and_each_revision_keeps_its_own_outline(edited, phantom_draft):
    draft, imagery = phantom_draft
    before = draft.nodules[LARGE - 1]
    x, y, z = before.center_mm
    result = Result.model_validate_json(edited(brush(LARGE, (x, y, z), (x + 14, y, z))).model_dump_json())
    after = result.nodules[LARGE - 1]
    assert after.long_mm == pytest.approx(before.long_mm / 2 + 17, abs=1.5)
    for revision, nodule in ((draft, before), (result, after)):
        assert round(volume_mm3(painted_views(revision, imagery.views)[LARGE].outline)) == nodule.volume_mm3
    halved = edited(brush(LARGE, (x + 15, y, z), radius_mm=15, plane=None, erase=True)).nodules[LARGE - 1]
    assert halved.volume_mm3 == pytest.approx(0.57 * before.volume_mm3, rel=0.1)
    with pytest.raises(InputError, match="reject the nodule"):
        edited(brush(LARGE, (x, y, z), radius_mm=15, plane=None, erase=True))
    with pytest.raises(InputError, match="too far"):
        edited(brush(LARGE, (x + 90, y, z)))


def test_a_brush_paints_or_removes_a_core(edited, phantom_draft):
    center = phantom_draft[0].nodules[PART_SOLID - 1].center_mm
    larger = edited(brush(PART_SOLID, center, part="core", radius_mm=4.5)).nodules[PART_SOLID - 1]
    assert (larger.solid_mm, larger.category) == (pytest.approx(9, abs=0.4), "4B")
    erased = edited(brush(PART_SOLID, center, part="core", radius_mm=9, plane=None, erase=True))
    assert erased.nodules[PART_SOLID - 1].type == "non_solid"


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"action": "add", "center_mm": (0, 0, 0)}, "outside_lung"),
        (correct(LARGE, lobe="LLL"), "other_side"),
        ({"action": "comment", "text": "Mine", "replaces": "An older one"}, "comment_changed"),
    ],
)
def test_a_likely_slip_is_a_question_that_can_be_confirmed(edited, edit, code):
    with pytest.raises(QuestionError) as raised:
        edited(edit)
    assert (raised.value.code, raised.value.confirmable) == (code, True)
    assert edited(edit | {"confirmed": True}) != edited()


@pytest.mark.parametrize(
    ("edits", "category"),
    [
        ([{"action": "infection", "nodules": [LARGE]}], "0"),
        ([{"action": "infection", "nodules": [SMALL]}], "4A"),
        ([{"action": "infection", "nodules": [LARGE]}, {"action": "infection", "suspected": False}], "4A"),
        ([override(category="2")], "2"),
        ([override(category="4X")], "4X"),
        ([override(category="2", nodule=LARGE)], "3"),
        ([override(category="2"), override()], "4A"),
        ([override(category="2"), correct(SMALL, long_mm=16, short_mm=14)], "4B"),
        ([reject(LARGE), override(category="2"), {"action": "accept", "nodule": LARGE}], "4A"),
    ],
)
def test_infection_and_overrides(edited, edits, category):
    assert edited(*edits).lung_rads.category == category


def test_an_override_needs_its_reason_and_prints_it(edited):
    assert "Seen on an outside CT" in edited(override(category="2")).cautions[0].text
    with pytest.raises(InputError, match="reason"):
        edited(override(category="2", reason=" "))


def test_a_reader_chooses_the_guideline_and_may_override_it(edited):
    chosen = edited({"action": "guideline", "guideline": "fleischner"})
    assert chosen.recommendation.action == "CT_3_PET_OR_BIOPSY"
    assert edited(override(next_step="NONE"), start=chosen).recommendation.due_date is None
    assert edited({"action": "referral", "screening": True}, start=chosen).recommendation.action == "NOT_APPLICABLE"


def test_a_stroke_that_adds_never_lowers_a_size_that_the_reader_gave(edited, phantom_draft):
    centers = {nodule.number: nodule.center_mm for nodule in phantom_draft[0].nodules}
    typed = edited(correct(SMALL, long_mm=16, short_mm=15), brush(SMALL, centers[SMALL], radius_mm=1))
    assert typed.nodules[SMALL - 1].category == "4B"
    dab = brush(PART_SOLID, centers[PART_SOLID], part="core", radius_mm=1)
    erase = brush(PART_SOLID, centers[PART_SOLID], radius_mm=0.3, erase=True)
    core = correct(PART_SOLID, solid_mm=8)
    for edits in ([core, dab], [dab, core, erase]):
        assert edited(*edits).nodules[PART_SOLID - 1].solid_mm == 8


@pytest.mark.parametrize(("guideline", "word"), [("lung-rads", {"category": "2"}), ("bts", {"next_step": "CT_12"})])
def test_an_override_covers_only_what_the_reader_had_seen(edited, guideline, word):
    start = edited({"action": "guideline", "guideline": guideline}, correct(LARGE, long_mm=20, short_mm=20))
    start = edited(override(**word), start=start)
    assert start.recommendation.due_months == 12
    worse = edited(correct(SMALL, long_mm=20, short_mm=20), start=start)
    awaiting = edited({"action": "describe", "flags": ["awaiting_prior"]}, start=start)
    for result in (worse, awaiting):
        assert result.recommendation.due_months == 0
        assert any("lapsed" in caution.text for caution in result.cautions)


def test_no_override_makes_a_partial_analysis_negative(edited, phantom_draft):
    partial = phantom_draft[0].changed(unseen_lung=["the apex"])
    assert edited(override(category="2"), start=partial).lung_rads.category == "2"
    with pytest.raises(InputError, match="cannot be assessed, so the exam cannot be category 1"):
        edited(override(category="1"), start=partial)
    with pytest.raises(InputError, match="without follow-up"):
        edited({"action": "guideline", "guideline": "bts"}, override(next_step="NONE"), start=partial)


@pytest.mark.parametrize(
    ("first", "word", "second"),
    [
        ("lung-rads", {"category": "4B"}, "fleischner"),
        ("lung-rads", {"category": "4B", "nodule": SMALL}, "bts"),
        ("bts", {"next_step": "WORKUP"}, "lung-rads"),
    ],
)
def test_a_change_of_guideline_does_not_bury_an_override(edited, first, word, second):
    before, after = ({"action": "guideline", "guideline": name} for name in (first, second))
    cautions = edited(before, override(**word), after).cautions
    assert any("another guideline" in caution.text and "outside CT" in caution.text for caution in cautions)
