"""`lungscreen prepare`, `train`, `evaluate` and `publish`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from lungscreen.errors import InputError, SetupError
from lungscreen.files import write_file
from lungscreen.inference.repository import check_repository, shipped_models
from lungscreen_services.cli.terminal import print_table, say
from lungscreen_services.platform.config.settings import cache_folder, load_settings


@contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(f'{error.name} is missing: in a checkout, run `pip install ".[{extra}]"`') from error


def _work(arguments: Namespace) -> Path:
    return arguments.work or cache_folder() / "training"


def _repository(path: Path) -> Path:
    return shipped_models() if path == Path("shipped") else path


def prepare(arguments: Namespace) -> None:
    with _needing("evaluate"):
        from lungscreen.training.preparation import folder

    count = folder.prepare(arguments.paths, arguments.ratings, arguments.out, partial(say, stderr=True))
    say(f"Wrote {count} nodules to {arguments.out}")


def publish(arguments: Namespace) -> None:
    from lungscreen.inference import publishing

    published = publishing.publish(_repository(arguments.source), arguments.to)
    say(", ".join(f"{model} is now {version}" for model, version in published.items()) or "These are live already.")


def train(arguments: Namespace) -> None:
    with _needing("train"):
        from lungscreen.training import catalogue
        from lungscreen.training.run import TrainingRun

    names = catalogue.SHIPPED if arguments.model == "all" else [arguments.model]
    catalogue.check_name(names[0])
    if arguments.data.is_file() and names != ["ann"]:
        raise InputError("only the ANN trains on a table: the other models need a folder as --data")
    start_from = arguments.start_from and _repository(arguments.start_from)
    if start_from and not (start_from.is_dir() or (len(names) == 1 and start_from.is_file())):
        raise InputError("--start-from takes `shipped`, a model repository, or for one model a checkpoint of it")
    if start_from and start_from.is_dir():
        check_repository(start_from)
    test_fold = None if arguments.test_fold == "none" else int(arguments.test_fold)
    options = arguments.model_version, arguments.steps, start_from, partial(print, flush=True), arguments.resnet
    run = TrainingRun(arguments.data, _work(arguments), arguments.out, test_fold, *options)
    for name in names:
        say(f"Wrote {catalogue.train(name, run)}")


def evaluate(arguments: Namespace) -> None:
    with _needing("evaluate"):
        from lungscreen.training.evaluation.page import evaluate_models, render_page

    repositories = arguments.models or [load_settings().models or shipped_models()]
    for repository in repositories:
        check_repository(repository)
    sections = evaluate_models(
        arguments.data, repositories, _work(arguments), arguments.only, partial(say, stderr=True)
    )
    for section in sections:
        say(f"{section.title}. {section.method}")
        print_table(
            ("Measure", "Ours (95 % interval)", "Baseline", "Paper"), [figure.cells for figure in section.figures]
        )
    write_file(arguments.out, render_page(sections).encode())
    say(f"Page: {arguments.out}")
