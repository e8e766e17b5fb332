"""Run the whole service on this machine, until Ctrl-C."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, add_data, add_port, count


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    add_port(parser)
    parser.add_argument("--workers", type=count, default=1, metavar="N", help="scans to analyse at once (default: 1)")


def handler() -> Handler:
    from lungscreen_services.launcher.serve import serve

    return serve
