"""Remove everything about one patient."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("patient_id", metavar="PATIENT_ID")
    parser.add_argument("--only", nargs="+", default=[], metavar="STUDY", help="where several people share the ID")
    add_data(parser)


def handler() -> Handler:
    from lungscreen_services.cli.maintenance import erase

    return erase
