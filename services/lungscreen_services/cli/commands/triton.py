"""Set up and start a Triton server, until Ctrl-C."""

from argparse import ArgumentParser

from lungscreen_services.cli.arguments import Handler, port


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1; Triton asks for no credentials")
    parser.add_argument("--port", type=port, default=8001, metavar="N", help="gRPC (default: 8001)")
    parser.add_argument("--metrics-port", type=port, default=8002, metavar="N", help="default: 8002")
    parser.add_argument("--install-only", action="store_true", help="set the server up, and do not start it")


def handler() -> Handler:
    from lungscreen_services.launcher.triton import triton

    return triton
