"""Make training data from scans with LIDC's XML or with SEGs."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="folders of scans and their outlines")
    parser.add_argument("--ratings", type=Path, metavar="FILE", help="a table with a line for each SEG's segment")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the new data folder")


def handler() -> Handler:
    from lungscreen_services.cli.models import prepare

    return prepare
