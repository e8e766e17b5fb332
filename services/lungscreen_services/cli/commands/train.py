"""Train a model and export it to ONNX."""

from argparse import ArgumentParser
from pathlib import Path

from lungscreen_services.cli.arguments import Handler, add_training_data, count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model that docs/training.md names, or all")
    add_training_data(parser)
    parser.add_argument("--out", type=Path, default=Path("triton_models"), metavar="DIR", help="default: triton_models")
    parser.add_argument("--model-version", type=count, metavar="N", help="the version to write (default: the next)")
    parser.add_argument("--test-fold", choices=("0", "1", "2", "3", "none"), default="3", help="left out (default: 3)")
    parser.add_argument("--steps", type=count, metavar="N", help="default: the model's own")
    parser.add_argument("--start-from", type=Path, metavar="FROM", help="`shipped`, a repository or a checkpoint")
    parser.add_argument("--resnet", type=Path, metavar="FILE", help="for the probes (default: the shipped layers)")


def handler() -> Handler:
    from lungscreen_services.cli.models import train

    return train
