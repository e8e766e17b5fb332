"""What a released version stored must open, whole, in every later one. Never regenerate these files."""

import json
from pathlib import Path

from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import Measurement, Result
from lungscreen.reporting.content import report_content


def test_a_result_of_format_1_opens_with_nothing_lost():
    text = Path(__file__).with_name("result-1.json").read_text()
    result = Result.model_validate_json(text)
    assert result.model_dump(mode="json", exclude_unset=True) == json.loads(text)
    assert report_content(result).category == "4A"


def test_a_draft_whose_earlier_size_stood_opens_whole_and_is_scored_again_by_its_own():
    stored = json.loads(Path(__file__).with_name("result-1.json").read_text())
    nodule = stored["nodules"][2]
    then = {name: nodule[name] for name in Measurement.model_fields if name in nodule}
    then |= {"date": "2023-01-10", "study_uid": "1.2", "solid_volume_mm3": nodule["volume_mm3"]}
    outlined = {"long_mm": 9.4, "short_mm": 8.6, "mean_mm": 9.0, "volume_mm3": 380}
    nodule |= {"history": [then], "change": "stable", "as_outlined": outlined}
    result = Result.model_validate(stored)
    assert result.model_dump(mode="json", exclude_unset=True) == stored
    assert report_content(result).category == "4A"

    again = add_guideline(result, Policy())
    assert (again.nodules[2].mean_mm, again.nodules[2].as_outlined, again.lung_rads.category) == (9.0, None, "4B")
    assert [(caution.code, caution.nodule) for caution in again.cautions] == [("growth_uncertain", 3)]
