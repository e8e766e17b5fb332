"""`lungscreen lung-rads`, `guideline` and `risk`: tables in, CSV out. Nothing is printed unless every row is good."""

import io
import sys
from argparse import Namespace
from collections.abc import Sequence

from lungscreen.tables.rows import write_csv
from lungscreen_services.platform.config.settings import load_settings


def _print_csv(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as tables are read, whatever the locale
    write_csv(sys.stdout, header, rows)


def lung_rads(arguments: Namespace) -> None:
    from lungscreen.guidelines.lung_rads.cases import assess_cases

    cases = assess_cases(arguments.cases, load_settings().policy(arguments.lung_rads))
    _print_csv(("id", "category", "rule"), [(name, case.category, case.rule) for name, case in cases])


def guideline(arguments: Namespace) -> None:
    from lungscreen.guidelines.case_tables import advise_cases

    cases = advise_cases(arguments.cases, load_settings().policy())
    _print_csv(("id", "action", "rule"), [(name, advice.action, advice.rule) for name, advice in cases])


def risk(arguments: Namespace) -> None:
    from lungscreen.inference.backend import open_backend
    from lungscreen.risk.ann import ann_risks
    from lungscreen.risk.brock import brock, highest
    from lungscreen.risk.trial_tables import read_screens

    settings = load_settings()
    screens, strays = read_screens(arguments.screens, arguments.nodules)
    if strays:
        print(
            f"warning: {len(strays)} nodules belong to no screen, the first on line {strays[0].line}", file=sys.stderr
        )
    risks = ann_risks([row.screen for row in screens], open_backend(settings.triton_url, settings.models))
    rows = []
    for row, ann in zip(screens, risks, strict=True):
        span = highest([brock(row.screen, nodule) for nodule in row.screen.nodules])
        rows.append(
            (row.participant, row.round, *(f"{p:.6f}" for p in (ann, *((span.low, span.high) if span else (0, 0)))))
        )
    _print_csv(("participant", "round", "ann", "brock_low", "brock_high"), rows)
