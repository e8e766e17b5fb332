"""A revision's report files."""

from lungscreen.files import write_file
from lungscreen.imagery import load_imagery
from lungscreen.records import Result
from lungscreen.reporting.rendering import render
from lungscreen_services.runtime.context import Runtime


def render_report(runtime: Runtime, study_id: str, result: Result) -> dict[str, bytes]:
    return render(result, load_imagery(runtime.store.imagery(study_id), result), runtime.settings.templates)


def save_report(runtime: Runtime, study_id: str, revision: int, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        write_file(runtime.store.report(study_id, revision) / name, data, durable=True)
