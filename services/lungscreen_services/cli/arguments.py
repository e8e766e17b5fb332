"""The kinds of value and the options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import get_args

Handler = Callable[[Namespace], int | None]  # returns the exit status


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def port(text: str) -> int:
    if count(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port")
    return int(text)


def _guideline(text: str) -> str:
    from lungscreen.records import GuidelineName

    if text.lower() not in get_args(GuidelineName):
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(get_args(GuidelineName))}")
    return text.lower()


def add_lung_rads(parser: ArgumentParser) -> None:
    parser.add_argument("--lung-rads", choices=("2022", "1.1"), help="the version (default: 2022)")


def add_studies(parser: ArgumentParser, how_many: str) -> None:
    parser.add_argument(
        "paths", nargs=how_many, type=Path, metavar="PATH", help="a folder, an archive or an image file"
    )
    parser.add_argument("--json", action="store_true", help="print each study as one line of JSON")
    parser.add_argument("--nodules", type=Path, metavar="FILE", help="points or masks, in place of the finder")
    parser.add_argument("--coordinates", type=str.lower, choices=("lps", "ras"), help="of the points (default: lps)")
    parser.add_argument("--patients", type=Path, metavar="FILE", help="a table of clinical facts by patient_id")
    add_lung_rads(parser)
    parser.add_argument("--guideline", type=_guideline, metavar="NAME", help="lung-rads (default), fleischner or bts")


def add_client(parser: ArgumentParser) -> None:
    parser.add_argument("--summary", type=Path, metavar="FILE", help="write the batch's table as CSV")
    parser.add_argument("--url", help="the service (default: LUNGSCREEN_URL, or http://127.0.0.1:8000)")


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the database and stored studies")


def add_port(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=port, default=8000, metavar="N", help="default: 8000")


def add_training_data(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="laid out as in docs/training.md")
    parser.add_argument("--work", type=Path, metavar="DIR", help="checkpoints and baselines (default: in ~/.cache)")
