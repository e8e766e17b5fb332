"""What a released version stored must open, whole, in every later one. Never regenerate these files."""

import json
from pathlib import Path

from lungscreen.records import Result
from lungscreen.reporting.content import report_content


def test_a_result_of_format_1_opens_with_nothing_lost():
    text = Path(__file__).with_name("result-1.json").read_text()
    result = Result.model_validate_json(text)
    assert result.model_dump(mode="json", exclude_unset=True) == json.loads(text)
    assert report_content(result)["category"] == "4A"
