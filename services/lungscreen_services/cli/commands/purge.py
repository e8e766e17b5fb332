"""Remove the images of old studies that are done with."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data, count


def _days(text: str) -> int:
    return 0 if text == "0" else count(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=_days, required=True, metavar="N", help="how long images are kept after signing")
    lungs = parser.add_mutually_exclusive_group()
    lungs.add_argument("--keep-lungs", action="store_true", help="also keep the lungs of versions that were replaced")
    lungs.add_argument("--remove-lungs", action="store_true", help="also remove the lungs, which later exams need")
    add_data(parser)


def handler() -> Handler:
    from lungscreen_services.cli.maintenance import purge

    return purge
