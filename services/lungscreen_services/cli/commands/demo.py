"""Screen a generated chest with nodules of known size."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="default: demo")


def handler() -> Handler:
    from lungscreen_services.cli.run import demo

    return demo
