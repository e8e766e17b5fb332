"""Screen studies and write their reports."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from lungscreen.reporting.exports import FORMATS
from lungscreen_services.cli.arguments import Handler, add_studies


def _formats(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= {"all", *FORMATS}:
        raise ArgumentTypeError(f"{text!r} is not `all`, or some of {','.join(FORMATS)}")
    return list(FORMATS) if "all" in names else names


def add_arguments(parser: ArgumentParser) -> None:
    add_studies(parser, "+")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets a folder for each study")
    parser.add_argument("--prior", type=Path, metavar="DIR", help="an earlier --out folder to compare with")
    parser.add_argument(
        "--export",
        type=_formats,
        action="extend",
        default=[],
        metavar="FORMATS",
        help="also write: all, or some of seg,sr,pdf,key,fhir,hl7",
    )


def handler() -> Handler:
    from lungscreen_services.cli.run import run

    return run
