"""The whole evaluation, as one page."""

from collections.abc import Callable, Collection
from pathlib import Path

import jinja2

from lungscreen.training.evaluation.ann import evaluate_ann
from lungscreen.training.evaluation.finder import evaluate_finder
from lungscreen.training.evaluation.lobes import evaluate_lobes
from lungscreen.training.evaluation.nodules import evaluate_nodules
from lungscreen.training.evaluation.sections import Section


def evaluate_models(
    data: Path, repositories: list[Path], work: Path, only: Collection[str] | None, log: Callable[[str], None]
) -> list[Section]:
    parts: dict[str, Callable[[], list[Section]]] = {
        "finder": lambda: [evaluate_finder(data, repositories)],
        "nodules": lambda: evaluate_nodules(data, repositories, work),
        "lobes": lambda: [evaluate_lobes(data)],
        "ann": lambda: [evaluate_ann(data, repositories)],
    }
    sections = []
    for name in only or parts:
        log(f"Scoring: {name}")
        sections += parts[name]()
    return sections


def render_page(sections: list[Section]) -> str:
    return jinja2.Template(Path(__file__).with_name("page.html").read_text(), autoescape=True).render(sections=sections)
