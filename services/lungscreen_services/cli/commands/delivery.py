"""Run the outbox alone."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.set_defaults(service="delivery")


def handler() -> Handler:
    from lungscreen_services.cli.standalone import server

    return server
