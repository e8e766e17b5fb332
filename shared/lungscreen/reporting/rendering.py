"""The report as JSON, text, HTML and PDF. A site's folder of templates overrides the built-in ones by name."""

import base64
import json
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import font_source_sans_pro
import jinja2
import typst
from jinja2.sandbox import SandboxedEnvironment

from lungscreen.errors import InputError
from lungscreen.nodules.imagery import Imagery
from lungscreen.records import Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.pictures import draw_pictures

BUILT_IN = Path(__file__).parent / "templates"
TEXT_FILES = ("report.txt", "report.html")


@cache
def _environment(site: Path | None) -> jinja2.Environment:
    if site and not site.is_dir():
        raise InputError(f"the templates folder {site} does not exist")
    return SandboxedEnvironment(
        loader=jinja2.FileSystemLoader([site, BUILT_IN] if site else BUILT_IN),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


@cache
def _fonts() -> typst.Fonts:
    # The system's fonts cover names in scripts that ours lacks.
    return typst.Fonts(font_paths=[font_source_sans_pro.font_directory])


def _pdf(context: dict[str, Any], pictures: Mapping[str, bytes], site: Path | None) -> bytes:
    template = site / "report.typ" if site and (site / "report.typ").is_file() else BUILT_IN / "report.typ"
    beside = {path.name: path.read_bytes() for path in template.parent.iterdir() if path.is_file()}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in {**beside, **pictures}.items():
            Path(folder, name).write_bytes(data)
        try:
            # Values go in as data, never as markup, and never touch the temporary folder.
            inputs = {"data": json.dumps(context)}
            return bytes(typst.compile(str(Path(folder, template.name)), font_paths=_fonts(), sys_inputs=inputs))
        except typst.TypstError as error:
            raise InputError(f"the template report.typ is faulty: {error.message}") from error


def fill_template(name: str, context: Mapping[str, Any], site: Path | None) -> str:
    try:
        return _environment(site).get_template(name).render(context)
    except jinja2.TemplateError as error:
        raise InputError(f"the template {name} is faulty: {error}") from error


def render(result: Result, imagery: Imagery, templates: Path | None = None) -> dict[str, bytes]:
    """Each file's bytes by its name."""
    context = {"report": report_content(result), "result": result.model_dump(mode="json")}
    pictures = draw_pictures(result.nodules, imagery)
    embedded = {name: f"data:image/png;base64,{base64.b64encode(data).decode()}" for name, data in pictures.items()}
    files = {name: fill_template(name, {**context, "pictures": embedded}, templates).encode() for name in TEXT_FILES}
    files["report.pdf"] = _pdf(context, pictures, templates)
    files["result.json"] = result.model_dump_json(indent=1).encode()
    return files
