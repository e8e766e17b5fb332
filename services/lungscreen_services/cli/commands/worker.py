"""Run one stage's worker alone."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data
from lungscreen_services.platform.queue.names import QUEUES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", choices=QUEUES)
    add_data(parser)


def handler() -> Handler:
    from lungscreen_services.cli.standalone import worker

    return worker
