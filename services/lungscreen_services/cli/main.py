"""The `lungscreen` command. Each of its commands has a file in `commands/`."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable, Sequence

from lungscreen.errors import LungscreenError
from lungscreen.version import VERSION
from lungscreen_services.cli.arguments import Handler

USAGE_ERROR = 2
INTERRUPTED = 130
# In the order of `--help`.
COMMANDS = (
    *("run", "demo", "serve", "submit", "batch", "lung-rads", "guideline", "risk"),
    *("prepare", "publish", "train", "evaluate", "triton"),
    *("gateway", "worker", "receiver", "delivery", "consumer"),
    *("doctor", "backup", "restore", "purge", "erase"),
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lungscreen", description="From a chest CT to a draft Lung-RADS report.")
    parser.add_argument("--version", action="version", version=f"lungscreen {VERSION}")
    parser.set_defaults(main=main)  # with which `serve` starts each of its services
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"lungscreen_services.cli.commands.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(handler=module.handler)
        module.add_arguments(command)
    return parser


def _load(handler: Callable[[], Handler]) -> Handler:
    """Imports make little garbage and many objects, which the collector would otherwise walk again and again."""
    gc.disable()
    try:
        return handler()
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # numba and the codecs load later
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # Our matrices are small, and BLAS's idle threads would spin on the cores that the networks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _load(arguments.handler)(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (LungscreenError, OSError) as error:
        print(f"lungscreen: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
