"""Score the models on patients that they never saw."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler, add_training_data


def add_arguments(parser: ArgumentParser) -> None:
    add_training_data(parser)
    parser.add_argument("--models", type=Path, nargs="+", metavar="DIR", help="repositories to pool, one a test fold")
    parser.add_argument(
        "--only", nargs="+", choices=("exams", "finder", "nodules", "lobes", "ann"), help="parts to score"
    )
    parser.add_argument("--out", type=Path, default=Path("evaluation.html"), metavar="FILE", help="the page")


def handler() -> Handler:
    from lungscreen_services.cli.models import evaluate

    return evaluate
