from contextlib import suppress
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pydicom.sr.codedict import codes

from lungscreen import InputError, Volume
from lungscreen.chest_findings.agatston import lesion_at
from lungscreen.chest_findings.emphysema import EMPHYSEMA
from lungscreen.chest_findings.kinds import KINDS
from lungscreen.chest_findings.reading import offered_emphysema, remaining_other_findings, statements
from lungscreen.records import ChestFinding, OtherFinding, Result
from lungscreen.review.editing import apply_edit
from lungscreen.review.edits import Edit

HU = np.zeros((10, 40, 40))
HU[3, 10:15, 10:15] = 450  # scores 100
HU[6, 30:32, 30:32] = 250  # scores 8
VOLUME = Volume.from_array(HU, (1, 1, 3))
DRAFT = Result(
    study_uid="1",
    chest_findings=[
        ChestFinding(kind="emphysema", value=7.2, unit="%", grade="mild", source="measured", perc15_hu=-941),
        ChestFinding(
            kind="coronary_calcium",
            source="proposed",
            smoothing_mm=0,
            lesions=[lesion_at(VOLUME, (12, 12, 9), 0).changed(number=1, source="proposed")],
        ),
    ],
)
EDITS = TypeAdapter(Edit)
ACCEPT = {"action": "accept_calcium"}
ADD = {"action": "add_calcium", "center_mm": (30, 30, 18)}
REMOVE = {"action": "remove_calcium", "lesion": 1}
REST = {"action": "rest_normal"}


def assess(kind, **fields):
    return {"action": "assess", "kind": kind, **fields}


def edited(*edits, start=DRAFT):
    imagery = SimpleNamespace(region=SimpleNamespace(volume=VOLUME))
    for edit in edits:
        start = apply_edit(start, imagery, EDITS.validate_python(edit), None, None, None)[0]
    return start


def texts(result):
    return {statement.kind.name: statement.text for statement in statements(result)}


@pytest.mark.parametrize(
    ("edits", "text"),
    [
        ([], "not assessed"),
        ([REST], "not assessed"),
        ([REMOVE, REST], "not assessed"),
        ([ADD], "not assessed"),
        ([ACCEPT], "moderate (Agatston score 100, CAC-DRS A2; ungated CT, unvalidated method)"),
        ([ACCEPT, ADD, REMOVE], "mild (Agatston score 8, CAC-DRS A1;"),
        ([REMOVE, ACCEPT], "none (Agatston score 0, CAC-DRS A0;"),
        ([ACCEPT, assess("coronary_calcium", grade="severe"), ADD], "severe (by eye, CAC-DRS V3)"),
        ([ACCEPT, assess("coronary_calcium", grade=None)], "not assessed"),
        ([ACCEPT, assess("coronary_calcium", grade=None), ACCEPT], "moderate (Agatston score 100"),
    ],
)
def test_calcium_is_reported_only_as_the_reader_has_it(edits, text):
    assert texts(edited(*edits))["coronary_calcium"].startswith(text)


def test_the_rest_is_normal_at_once_and_what_was_read_stands():
    said = texts(edited(assess("thyroid", grade="nodule", value=18, note=" left\nlobe"), REST))
    assert said.pop("thyroid") == "nodule (diameter 18 mm); left lobe"
    assert said.pop("emphysema") == "mild by densitometry (7.2 % of the lung below -950 HU, Perc15 -941 HU)"
    assert said.pop("coronary_calcium") == "not assessed"
    assert list(said.values()) == ["no significant finding"] * 8


def test_emphysema_is_offered_and_reaches_the_risk_models_only_from_the_reader():
    assert (offered_emphysema(DRAFT), edited(REST).patient.emphysema) == (True, None)
    taken = edited(assess("emphysema", grade="mild"))
    assert (offered_emphysema(taken), taken.patient.emphysema) == (None, True)
    assert edited(assess("emphysema", grade="none"), start=taken).patient.emphysema is False
    assert edited(assess("emphysema", grade=None), start=taken) == DRAFT
    assert edited({"action": "history", "emphysema": False}, start=taken).chest_findings == DRAFT.chest_findings


def test_s_follows_the_findings_that_are_marked():
    both = edited(assess("aorta", grade="aneurysm", significant=True), assess("emphysema", significant=True))
    assert both.flags == ["significant_other"]
    one = edited(assess("emphysema", significant=False), start=both)
    assert [each.grade.registry_kind for each in statements(one) if each.finding.significant] == ["aortic_aneurysm"]
    assert edited(assess("aorta", grade="normal"), start=one).flags == []


def test_a_result_from_before_chest_findings_keeps_its_other_findings():
    old = Result.model_validate({"study_uid": "1", "other_findings": ["bronchiectasis", "renal_nodule"]})
    assert {name: text for name, text in texts(old).items() if text != "not assessed"} == {"kidney": "focal lesion"}
    assert remaining_other_findings(old) == ["bronchiectasis"]
    assert edited(REST, start=old).other_findings == old.other_findings
    with pytest.raises(InputError, match="by eye"):
        edited(ACCEPT, start=old)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([assess("spleen", grade="normal")], "one of emphysema"),
        ([assess("aorta", grade="mild")], "one of normal"),
        ([assess("aorta", significant=True)], "grade first"),
        ([assess("aorta", grade="normal", significant=True)], "reason for S"),
        ([assess("aorta", grade="dilated", value=4500)], "from 1 to 300 mm"),
        ([assess("emphysema", value=30)], "no value"),
        ([ADD, ADD], "lies in calcium lesion 2"),
        ([REMOVE, REMOVE], "no calcium lesion 1"),
    ],
)
def test_an_impossible_entry_says_why(edits, cause):
    with pytest.raises(InputError, match=cause):
        edited(*edits)


ANY_EDIT = st.one_of(
    st.sampled_from([ACCEPT, ADD, REMOVE, REST]),
    st.builds(
        lambda pair, more: assess(pair[0], grade=pair[1], **more),
        st.sampled_from([(k.name, g) for k in KINDS.values() for g in (None, *(grade.name for grade in k.grades))]),
        st.fixed_dictionaries({}, optional={"significant": st.booleans()}),
    ),
    st.fixed_dictionaries({"action": st.just("history"), "emphysema": st.sampled_from([None, False, True])}),
    st.fixed_dictionaries(
        {"action": st.just("describe")},
        optional={
            "flags": st.sampled_from([[], ["significant_other"]]),
            "other_findings": st.lists(st.sampled_from(get_args(OtherFinding)), unique=True),
        },
    ),
)


@given(st.lists(ANY_EDIT, max_size=12))
def test_no_edits_leave_two_fields_in_disagreement(edits):
    result = DRAFT
    for edit in edits:
        with suppress(InputError):
            result = edited(edit, start=result)
    assert Result.model_validate_json(result.model_dump_json()) == result
    stored = {finding.kind: finding for finding in result.chest_findings}
    for kind in KINDS.values():
        finding = stored.get(kind.name, ChestFinding(kind=kind.name))
        for grade in filter(lambda grade: grade.other_finding, kind.grades):
            assert (finding.grade == grade.name) == (grade.other_finding in result.other_findings)
        if finding.significant:
            assert "significant_other" in result.flags and finding.grade not in (None, kind.normal.name)
    if stored["emphysema"].source == "reader":
        assert result.patient.emphysema == (stored["emphysema"].grade != "none")


def test_the_codes_are_in_dicoms_own_lists():
    known = {(code.value, code.meaning.lower()) for code in codes.SCT.concepts.values()}
    for kind in KINDS.values():
        used = [kind.site, kind.quantity and kind.quantity.code]
        used += [grade.code for grade in kind.grades if kind is not EMPHYSEMA]  # DICOM lists no code for it
        for concept in filter(None, used):
            assert (concept.value, concept.meaning.lower()) in known
