"""Score tables of screens and nodules; CSV out."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("screens", type=Path, metavar="SCREENS.csv")
    parser.add_argument("nodules", type=Path, metavar="NODULES.csv")


def handler() -> Handler:
    from lungscreen_services.cli.tables import risk

    return risk
