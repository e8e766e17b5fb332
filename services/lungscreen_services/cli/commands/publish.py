"""Make one repository's models the live ones of another."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="FROM", help="a model repository, or `shipped`")
    parser.add_argument("--to", type=Path, required=True, metavar="DIR", help="the one in LUNGSCREEN_MODELS")


def handler() -> Handler:
    from lungscreen_services.cli.models import publish

    return publish
