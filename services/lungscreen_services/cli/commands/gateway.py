"""Run the gateway alone."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data, add_port


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    add_port(parser)


def handler() -> Handler:
    from lungscreen_services.cli.standalone import gateway

    return gateway
