"""`lungscreen submit`: send studies to a running service, or name them."""

import json
import os
import tempfile
import time
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from lungscreen.errors import InputError
from lungscreen.imaging.sources import is_archive
from lungscreen.imaging.volume_files import files_of
from lungscreen.tables.rows import read_table
from lungscreen_services.cli.batch import follow, give_up, items_of, print_states, save_summary
from lungscreen_services.cli.client import Client
from lungscreen_services.cli.terminal import say

POLL_SECONDS = 0.1
NAMES = ("path", "accession", "study_uid")
ALIASES = {"accession_number": "accession", "accession_no": "accession", "StudyInstanceUID": "study_uid"}
WISHES = ("lung_rads", "guideline", "urgent")
State = dict[str, Any]


def _listed(table: Path) -> Iterator[Path | dict[str, str]]:
    """A path is on this machine, unless its line names one of the service's folders."""
    for row in read_table(table, [" or ".join(NAMES)], ("archive", "folder"), ALIASES):
        cells = {column: text for column, text in row.cells.items() if text}
        if len(cells.keys() & set(NAMES)) != 1:
            raise row.error(f"fill in exactly one of {', '.join(NAMES)}")
        yield table.parent / cells["path"] if "path" in cells and "folder" not in cells else cells


def _is_archive(path: Path) -> bool:
    with path.open("rb") as stream:
        return is_archive(stream)


@contextmanager
def _as_files(path: Path) -> Iterator[list[tuple[str, tuple[str, IO[bytes]]]]]:
    """Archives go as they are, since the service opens none inside another. Everything else goes in one."""
    with ExitStack() as stack:
        bundle = stack.enter_context(tempfile.TemporaryFile())
        files: list[tuple[str, tuple[str, IO[bytes]]]] = []
        with zipfile.ZipFile(bundle, "w", strict_timestamps=False) as archive:
            for file in files_of(path):
                if _is_archive(file):
                    files.append(("files", ("study.zip", stack.enter_context(file.open("rb")))))
                else:
                    archive.write(file, file.relative_to(path if path.is_dir() else path.parent))
        yield [("files", ("study.zip", bundle)), *files] if archive.namelist() or not files else files


def _label(path: Path) -> str:
    return os.fsencode(path)[-900:].decode(errors="replace")


def _upload(client: Client, path: Path, arguments: Namespace, batch_id: str | None) -> State:
    query = {name: getattr(arguments, name) for name in (*WISHES, "coordinates")} | {"batch": batch_id}
    given = files_of(arguments.nodules) if arguments.nodules else ()
    extra = [("nodules", (file.name, file.read_bytes())) for file in given]
    try:
        with _as_files(path) as files:
            options = {"files": [*files, *extra], "params": {name: value for name, value in query.items() if value}}
            label = {"X-Label": quote(_label(path))}
            state = client.call("POST", "/v1/studies", headers=label, **options) | {"status": "queued"}
    except (InputError, OSError) as error:
        state = {"status": "refused", "reason": getattr(error, "strerror", None) or str(error)}
        if batch_id:
            give_up(client, batch_id, _label(path), state["reason"])
    if not arguments.json:
        say(f"{state['id']}  {path}" if "id" in state else f"{path}: refused: {state['reason']}", "id" not in state)
    return state


def _send_facts(client: Client, table: Path) -> None:
    """IDs that are unknown get no warning, since their studies are about to be sent."""
    summary = client.call("POST", "/v1/patients/table", content=table.read_bytes())
    for column in summary["unread_columns"]:
        say(f"warning: the column {column[:40]!r} of {table.name} is not read", stderr=True)
    for unused in summary["not_used"]:
        say(f"warning: the facts of {unused['patient_id']} are not used: {unused['reason']}", stderr=True)


def _finished(client: Client, study_id: str) -> State:
    while (state := client.call("GET", f"/v1/studies/{study_id}"))["status"] in ("queued", "running"):
        time.sleep(POLL_SECONDS)
    return state


def submit(arguments: Namespace) -> int:
    items = [*arguments.paths, *(_listed(arguments.list) if arguments.list else ())]
    items += [{name: value} for name in NAMES[1:] for value in getattr(arguments, name)]
    paths = [item for item in items if isinstance(item, Path)]
    archive = {"archive": arguments.archive} if arguments.archive else {}
    orders = [item if "path" in item else archive | item for item in items if isinstance(item, dict)]
    if not items:
        raise InputError("there is nothing to submit: give a PATH, --accession, --study-uid, or a --list with lines")
    if (orders and arguments.nodules) or (arguments.summary and not arguments.wait):
        raise InputError("--nodules goes with uploads only, and --summary with --wait")
    if arguments.nodules and not arguments.nodules.is_file():
        raise InputError(f"{arguments.nodules} is not a file")
    client = Client(arguments.url)
    batch_id = None
    if arguments.patients:
        _send_facts(client, arguments.patients)
    if orders or len(paths) > 1 or arguments.summary:
        new = {"items": orders, "uploads": list(map(_label, paths))} | {
            name: getattr(arguments, name) for name in WISHES
        }
        batch_id = client.call("POST", "/v1/batches", json=new)["id"]
        say(f"Batch {batch_id}", stderr=True)
    states: list[tuple[object, State]] = [(path, _upload(client, path, arguments, batch_id)) for path in paths]
    if batch_id and arguments.wait:
        follow(client, batch_id, quietly=arguments.json)
    if arguments.wait:
        states = [(path, _finished(client, state["id"]) if "id" in state else state) for path, state in states]
        states += [(path, _finished(client, other)) for path, state in states for other in state.get("related", ())]
    if batch_id and orders and (arguments.wait or arguments.json):
        named = [item for item in items_of(client, batch_id) if item["item"] <= len(orders)]
        states += [(item["label"], _finished(client, item["id"]) if arguments.wait else item) for item in named]
    if batch_id and arguments.summary:
        save_summary(client, batch_id, arguments.summary)
    if arguments.json:
        print(*(json.dumps(state) for _, state in states), sep="\n")
    elif arguments.wait:
        print_states(states)
    return int(any(state["status"] in ("refused", "failed", "cancelled") for _, state in states))
