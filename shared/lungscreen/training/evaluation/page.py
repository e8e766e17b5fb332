"""The whole evaluation, as one page."""

from collections.abc import Callable, Collection
from pathlib import Path

import jinja2

from lungscreen.training.evaluation.ann import evaluate_ann
from lungscreen.training.evaluation.exams import evaluate_exams
from lungscreen.training.evaluation.finder import evaluate_finder
from lungscreen.training.evaluation.leak import evaluate_leak
from lungscreen.training.evaluation.lobes import evaluate_lobes
from lungscreen.training.evaluation.nodules import evaluate_nodules
from lungscreen.training.evaluation.sections import Section

FOLDERS = {"exams": "volumes", "finder": "volumes", "nodules": "lidc_nodules", "lobes": "lobe_masks", "ann": "nlst"}


def evaluate_models(
    data: Path, repositories: list[Path], work: Path, only: Collection[str] | None, log: Callable[[str], None]
) -> list[Section]:
    parts: dict[str, Callable[[], list[Section]]] = {
        "exams": lambda: [evaluate_exams(data, repositories)],
        "finder": lambda: [evaluate_finder(data, repositories)],
        "nodules": lambda: evaluate_nodules(data, repositories, work) + evaluate_leak(data, repositories[0], work),
        "lobes": lambda: [evaluate_lobes(data)],
        "ann": lambda: [evaluate_ann(data, repositories)],
    }
    sections = []
    present = ["ann"] if data.is_file() else [name for name, folder in FOLDERS.items() if (data / folder).is_dir()]
    for name in only or present or parts:
        log(f"Scoring: {name}")
        sections += parts[name]()
    return sections


def render_page(sections: list[Section]) -> str:
    return jinja2.Template(Path(__file__).with_name("page.html").read_text(), autoescape=True).render(sections=sections)
