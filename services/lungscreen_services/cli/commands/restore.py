"""Fill a new installation from a backup."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler, add_data


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.tar")
    add_data(parser)


def handler() -> Handler:
    from lungscreen_services.cli.maintenance import restore

    return restore
