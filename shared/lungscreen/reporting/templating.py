"""Filling templates. A site's folder of templates overrides the built-in ones by name."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import font_source_sans_pro
import jinja2
import typst
from jinja2.sandbox import SandboxedEnvironment

from lungscreen.errors import InputError

BUILT_IN = Path(__file__).parent / "templates"


def is_replaced(name: str, site: Path | None) -> bool:
    return site is not None and (site / name).is_file()


def _columns(rows: Sequence[Sequence[str]]) -> str:
    """A table in plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


@cache
def _environment(site: Path | None) -> jinja2.Environment:
    if site and not site.is_dir():
        raise InputError(f"the templates folder {site} does not exist")
    environment = SandboxedEnvironment(
        loader=jinja2.FileSystemLoader([site, BUILT_IN] if site else BUILT_IN),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["columns"] = _columns
    return environment


def fill_template(name: str, context: Mapping[str, object], site: Path | None) -> str:
    try:
        return _environment(site).get_template(name).render(context)
    except jinja2.TemplateError as error:
        raise InputError(f"the template {name} is faulty: {error}") from error


@cache
def _fonts() -> typst.Fonts:
    # The system's fonts cover names in scripts that ours lacks.
    return typst.Fonts(font_paths=[font_source_sans_pro.font_directory])


def load_ahead(names: Sequence[str], site: Path | None) -> None:
    """Compiles these Jinja templates and finds the fonts, both of which are kept."""
    for name in names:
        _environment(site).get_template(name)
    _fonts()


def typeset(name: str, context: Mapping[str, object], pictures: Mapping[str, bytes], site: Path | None) -> bytes:
    """A PDF, from a Typst template that finds the pictures and its own folder's files beside it."""
    home = site if site and is_replaced(name, site) else BUILT_IN
    beside = {path.name: path.read_bytes() for path in home.iterdir() if path.is_file()}
    with tempfile.TemporaryDirectory() as folder:
        for file, data in {**beside, **pictures}.items():
            Path(folder, file).write_bytes(data)
        try:
            # Values go in as data, never as markup, and never touch the temporary folder.
            inputs = {"data": json.dumps(context)}
            return bytes(typst.compile(str(Path(folder, name)), font_paths=_fonts(), sys_inputs=inputs))
        except typst.TypstError as error:
            raise InputError(f"the template {name} is faulty: {error.message}") from error
