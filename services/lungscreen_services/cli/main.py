"""Arguments alone. Each command's module is imported only when it runs, so that `--help` is instant."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from lungscreen.errors import LungscreenError
from lungscreen.reporting.exports import FORMATS
from lungscreen.version import VERSION
from lungscreen_services.platform.queue.names import QUEUES

USAGE_ERROR, INTERRUPTED = 2, 130


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port")
    return int(text)


def _days(text: str) -> int:
    return 0 if text == "0" else _count(text)


def _formats(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= {"all", *FORMATS}:
        raise argparse.ArgumentTypeError(f"{text!r} is not `all`, or some of {','.join(FORMATS)}")
    return list(FORMATS) if "all" in names else names


def _guideline(text: str) -> str:
    from lungscreen.records import GuidelineName

    if text.lower() not in get_args(GuidelineName):
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(get_args(GuidelineName))}")
    return text.lower()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lungscreen", description="From a chest CT to a draft Lung-RADS report.")
    parser.add_argument("--version", action="version", version=f"lungscreen {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(handler=handler)
        return added

    run = command("run", "cli.run:run", "screen studies and write their reports")
    demo = command("demo", "cli.run:demo", "screen a generated chest with nodules of known size")
    serve = command("serve", "launcher.serve:serve", "run the whole service on this machine, until Ctrl-C")
    submit = command("submit", "cli.submit:submit", "send studies to a running service")
    batch = command("batch", "cli.batch:batch", "list batches, or follow and steer one")
    cases = command("lung-rads", "cli.tables:lung_rads", "categorise a table of findings; CSV out")
    advice = command("guideline", "cli.tables:guideline", "advise on a table of nodules by Fleischner or BTS; CSV out")
    risk = command("risk", "cli.tables:risk", "score tables of screens and nodules; CSV out")
    prepare = command("prepare", "cli.models:prepare", "make training data from scans with LIDC's XML or with SEGs")
    publish = command("publish", "cli.models:publish", "make one repository's models the live ones of another")
    train = command("train", "cli.models:train", "train a model and export it to ONNX")
    evaluate = command("evaluate", "cli.models:evaluate", "score the models on patients that they never saw")
    triton = command("triton", "launcher.triton:triton", "set up and start a Triton server, until Ctrl-C")
    gateway = command("gateway", "cli.standalone:gateway", "run the gateway alone")
    worker = command("worker", "cli.standalone:worker", "run one stage's worker alone")
    servers = {
        name: command(name, "cli.standalone:server", f"run {what} alone")
        for name, what in (
            ("receiver", "the DICOM receiver"),
            ("delivery", "the outbox"),
            ("consumer", "the AMQP intake"),
        )
    }
    doctor = command("doctor", "cli.doctor:doctor", "check the settings, every dependency and one real inference")
    backup = command("backup", "cli.maintenance:backup", "write the database and all stored files to one file")
    restore = command("restore", "cli.maintenance:restore", "fill a new installation from a backup")
    purge = command("purge", "cli.maintenance:purge", "remove the images of old studies that are done with")
    erase = command("erase", "cli.maintenance:erase", "remove everything about one patient")

    for each, count in ((run, "+"), (submit, "*")):
        each.add_argument("paths", nargs=count, type=Path, metavar="PATH", help="a folder, an archive or an image file")
        each.add_argument("--json", action="store_true", help="print each study as one line of JSON")
        each.add_argument("--nodules", type=Path, metavar="FILE", help="points or masks, in place of the finder")
        each.add_argument("--coordinates", type=str.lower, choices=("lps", "ras"), help="of the points (default: lps)")
        each.add_argument("--patients", type=Path, metavar="FILE", help="a table of clinical facts by patient_id")
    for each in (run, submit, cases):
        each.add_argument("--lung-rads", choices=("2022", "1.1"), help="the version (default: 2022)")
    for each in (run, submit):
        each.add_argument("--guideline", type=_guideline, metavar="NAME", help="lung-rads (default), fleischner or bts")
    run.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets a folder for each study")
    run.add_argument("--prior", type=Path, metavar="DIR", help="an earlier --out folder to compare with")
    run.add_argument(
        "--export",
        type=_formats,
        action="extend",
        default=[],
        metavar="FORMATS",
        help="also write: all, or some of seg,sr,pdf,key,fhir,hl7",
    )
    demo.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="default: demo")
    submit.add_argument("--wait", action="store_true", help="wait for the drafts")
    submit.add_argument("--urgent", action="store_true", help="go ahead of all other studies")
    submit.add_argument("--list", type=Path, metavar="FILE", help="a table with path, accession or study_uid")
    for name in ("--accession", "--study-uid"):
        submit.add_argument(name, nargs="+", action="extend", default=[], help="pull these from an archive")
    submit.add_argument("--archive", metavar="NAME", help="which one, if the site has several")
    batch.add_argument("id", nargs="?", metavar="ID")
    batch.add_argument(
        "action", nargs="?", default="show", choices=("show", "wait", "pause", "resume", "cancel", "retry")
    )
    for each in (submit, batch):
        each.add_argument("--summary", type=Path, metavar="FILE", help="write the batch's table as CSV")
        each.add_argument("--url", help="the service (default: LUNGSCREEN_URL, or http://127.0.0.1:8000)")

    for each in (cases, advice):
        each.add_argument("cases", type=Path, metavar="CASES.csv")
    risk.add_argument("screens", type=Path, metavar="SCREENS.csv")
    risk.add_argument("nodules", type=Path, metavar="NODULES.csv")

    worker.add_argument("stage", choices=QUEUES)
    for name, each in servers.items():
        each.set_defaults(service=name)
    for each in (backup, restore):
        each.add_argument("file", type=Path, metavar="FILE.tar")
    purge.add_argument("--days", type=_days, required=True, metavar="N", help="how long images are kept after signing")
    purge.add_argument("--keep-lungs", action="store_true", help="keep what the viewer and later exams need")
    erase.add_argument("patient_id", metavar="PATIENT_ID")
    erase.add_argument("--only", nargs="+", default=[], metavar="STUDY", help="where several people share the ID")
    doctor.add_argument("--data", type=Path, metavar="DIR", help="also check a service's database and store")
    for each in (serve, gateway, worker, *servers.values(), backup, restore, purge, erase):
        each.add_argument("--data", type=Path, required=True, metavar="DIR", help="the database and stored studies")
    for each in (serve, gateway):
        each.add_argument("--port", type=_port, default=8000, metavar="N", help="default: 8000")
    serve.add_argument("--workers", type=_count, default=1, metavar="N", help="scans to analyse at once (default: 1)")
    triton.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1; Triton asks for no credentials")
    triton.add_argument("--port", type=_port, default=8001, metavar="N", help="gRPC (default: 8001)")
    triton.add_argument("--metrics-port", type=_port, default=8002, metavar="N", help="default: 8002")
    triton.add_argument("--install-only", action="store_true", help="set the server up, and do not start it")

    prepare.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="folders of scans and their outlines")
    prepare.add_argument("--ratings", type=Path, metavar="FILE", help="a table with a line for each SEG's segment")
    prepare.add_argument("--out", type=Path, required=True, metavar="DIR", help="the new data folder")
    publish.add_argument("source", type=Path, metavar="FROM", help="a model repository, or `shipped`")
    publish.add_argument("--to", type=Path, required=True, metavar="DIR", help="the one in LUNGSCREEN_MODELS")
    train.add_argument("model", metavar="MODEL", help="a model that docs/training.md names, or all")
    for each in (train, evaluate):
        each.add_argument("--data", type=Path, required=True, metavar="DIR", help="laid out as in docs/training.md")
        each.add_argument("--work", type=Path, metavar="DIR", help="checkpoints and baselines (default: in ~/.cache)")
    train.add_argument("--out", type=Path, default=Path("triton_models"), metavar="DIR", help="default: triton_models")
    train.add_argument("--model-version", type=_count, metavar="N", help="the version to write (default: the next)")
    train.add_argument("--test-fold", choices=("0", "1", "2", "3", "none"), default="3", help="left out (default: 3)")
    train.add_argument("--steps", type=_count, metavar="N", help="default: the model's own")
    train.add_argument("--start-from", type=Path, metavar="FROM", help="`shipped`, a repository or a checkpoint")
    train.add_argument("--resnet", type=Path, metavar="FILE", help="for the probes (default: the shipped layers)")
    evaluate.add_argument("--models", type=Path, nargs="+", metavar="DIR", help="repositories to pool, one a test fold")
    evaluate.add_argument(
        "--only", nargs="+", choices=("exams", "finder", "nodules", "lobes", "ann"), help="parts to score"
    )
    evaluate.add_argument("--out", type=Path, default=Path("evaluation.html"), metavar="FILE", help="the page")
    return parser


def _load(module: str) -> object:
    """Imports make little garbage and many objects, which the collector would otherwise walk again and again."""
    gc.disable()
    try:
        return importlib.import_module(f"lungscreen_services.{module}")
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # numba and the codecs load later
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # Our matrices are small, and BLAS's idle threads would spin on the cores that the networks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    module, function = arguments.handler.split(":")
    try:
        return getattr(_load(module), function)(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (LungscreenError, OSError) as error:
        print(f"lungscreen: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
