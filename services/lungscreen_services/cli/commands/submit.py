"""Send studies to a running service."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler, add_client, add_studies


def add_arguments(parser: ArgumentParser) -> None:
    add_studies(parser, "*")
    parser.add_argument("--wait", action="store_true", help="wait for the drafts")
    parser.add_argument("--urgent", action="store_true", help="go ahead of all other studies")
    parser.add_argument("--list", type=Path, metavar="FILE", help="a table with path, accession or study_uid")
    for name in ("--accession", "--study-uid"):
        parser.add_argument(name, nargs="+", action="extend", default=[], help="pull these from an archive")
    parser.add_argument("--archive", metavar="NAME", help="which one, if the site has several")
    add_client(parser)


def handler() -> Handler:
    from lungscreen_services.cli.submit import submit

    return submit
