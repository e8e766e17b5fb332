"""Check the settings, every dependency and one real inference."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="also check a service's database and store")


def handler() -> Handler:
    from lungscreen_services.cli.doctor import doctor

    return doctor
