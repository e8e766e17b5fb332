"""Remove the images of old studies that are done with."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data, count


def _days(text: str) -> int:
    return 0 if text == "0" else count(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=_days, required=True, metavar="N", help="how long images are kept after signing")
    parser.add_argument("--keep-lungs", action="store_true", help="keep what the viewer and later exams need")
    add_data(parser)


def handler() -> Handler:
    from lungscreen_services.cli.maintenance import purge

    return purge
