"""Advise on a table of nodules by Fleischner or BTS; CSV out."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES.csv")


def handler() -> Handler:
    from lungscreen_services.cli.tables import guideline

    return guideline
