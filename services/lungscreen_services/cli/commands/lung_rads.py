"""Categorise a table of findings; CSV out."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler, add_lung_rads


def add_arguments(parser: ArgumentParser) -> None:
    add_lung_rads(parser)
    parser.add_argument("cases", type=Path, metavar="CASES.csv")


def handler() -> Handler:
    from lungscreen_services.cli.tables import lung_rads

    return lung_rads
