"""List batches, or follow and steer one."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_client


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the first six characters are enough")
    parser.add_argument(
        "action", nargs="?", default="show", choices=("show", "wait", "pause", "resume", "cancel", "retry")
    )
    add_client(parser)


def handler() -> Handler:
    from lungscreen_services.cli.batch import batch

    return batch
