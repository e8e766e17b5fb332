"""`lungscreen batch`: following and steering a batch."""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from lungscreen.files import write_file
from lungscreen_services.cli.client import Client
from lungscreen_services.cli.terminal import print_table, say

POLL_SECONDS = 0.5


def _route(batch_id: str) -> str:
    return f"/v1/batches/{quote(batch_id, safe='')}"


def _counts(progress: dict[str, Any]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in sorted(progress["statuses"].items()))


def follow(client: Client, batch_id: str, quietly: bool = False) -> None:
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), disable=quietly) as bar:
        task = bar.add_task("")
        while True:
            progress = client.call("GET", _route(batch_id))
            bar.update(task, total=progress["total"], completed=progress["ended"], description=_counts(progress))
            if progress["ended"] == progress["total"]:
                return
            time.sleep(POLL_SECONDS)


def items_of(client: Client, batch_id: str) -> list[dict[str, Any]]:
    return client.call("GET", f"{_route(batch_id)}/summary")


def save_summary(client: Client, batch_id: str, path: Path) -> None:
    write_file(path, client.call("GET", f"{_route(batch_id)}/summary.csv"))


def give_up(client: Client, batch_id: str, label: str, reason: str) -> None:
    client.call("POST", f"{_route(batch_id)}/refusals", json={"label": label, "reason": reason})


def print_states(states: list[tuple[object, dict[str, Any]]]) -> None:
    """Each is a study's state, or an item of a batch."""
    rows = []
    for name, state in states:
        status = f"{state['status']}, a copy" if state.get("copy_of") else state["status"]
        cautions = state["report"]["warnings"] if state.get("report") else state.get("cautions", [])
        finding = state["reason"] or " ".join([state["summary"] or "", *cautions])
        rows.append((state.get("patient_id") or name, status, state.get("badge"), finding))
    by_lung_rads = all(state.get("badge") == state.get("category") for _, state in states)
    print_table(("Patient", "Status", "Lung-RADS" if by_lung_rads else "Assessment", "Finding"), rows)


def batch(arguments: Namespace) -> None:
    client = Client(arguments.url)
    if arguments.id is None:
        rows = [(b["id"], b["created_at"][:16], b["state"], _counts(b)) for b in client.call("GET", "/v1/batches")]
        return print_table(("Batch", "Made", "State", "Studies"), rows)
    if arguments.action == "wait":
        follow(client, arguments.id)
    elif arguments.action != "show":
        client.call("POST", f"{_route(arguments.id)}/{arguments.action}")
    if arguments.action in ("show", "wait"):
        print_states([(item["label"] or f"item {item['item']}", item) for item in items_of(client, arguments.id)])
    if arguments.summary:
        save_summary(client, arguments.id, arguments.summary)
    progress = client.call("GET", _route(arguments.id))
    say(f"{progress['state'].capitalize()}: {_counts(progress)}")
