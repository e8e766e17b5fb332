"""Streaming a request's files to disk. Names that the client chose never become paths."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import IO

from anyio import to_thread
from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from lungscreen.imaging import limits
from lungscreen.imaging.unread import is_known_by_name
from lungscreen.imaging.volume_files import DATA_ENDING, DETACHED_ENDINGS, volume_stem
from lungscreen_services.platform.storage.store import files_in
from lungscreen_services.workflow.study_files import COORDINATES, GIVEN, UPLOAD

NODULES_FIELD = b"nodules"
MAX_NAME_BYTES = 200
MAX_PART_HEADER_BYTES = 16_384


class _Parts:
    """Writes each part of a multipart body as the parser finds it."""

    def __init__(self, place: Callable[[int, bytes], Path], done: Callable[[Path], None]) -> None:
        self._place = place
        self._done = done
        self._headers = b""
        self.file: IO[bytes] | None = None
        self._count = 0
        self.complete = False

    def _header(self, data: bytes, start: int = 0, end: int = 1) -> None:
        self._headers += data[start:end]
        if len(self._headers) > MAX_PART_HEADER_BYTES:
            raise HTTPException(400, "a part's headers are too long")

    def _open(self) -> None:
        self._count += 1
        if self._count > limits.MAX_FILES_IN_ZIP:
            raise HTTPException(413, f"an upload may hold {limits.MAX_FILES_IN_ZIP:,} files")
        path = self._place(self._count, self._headers)
        self._headers = b""
        path.parent.mkdir(parents=True, exist_ok=True)
        self.file = path.open("wb")

    def _write(self, data: bytes, start: int, end: int) -> None:
        assert self.file is not None
        self.file.write(data[start:end])

    def _close(self) -> None:
        assert self.file is not None
        self.file.close()
        self._done(Path(self.file.name))

    def _end(self) -> None:
        self.complete = True

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._header,
                "on_header_value": self._header,
                "on_header_end": lambda: self._header(b"\n"),
                "on_headers_finished": self._open,
                "on_part_data": self._write,
                "on_part_end": self._close,
                "on_end": self._end,
            },
        )


def content_type(request: Request) -> tuple[bytes, dict[bytes, bytes]]:
    try:
        kind, options = parse_options_header(request.headers.get("content-type"))
    except (ValueError, AssertionError, TypeError):
        raise HTTPException(400, "the Content-Type is malformed") from None
    return kind.lower(), options


async def receive_parts(
    request: Request, place: Callable[[int, bytes], Path], done: Callable[[Path], None] = lambda path: None
) -> None:
    """`place` gets each part's number and headers, and `done` its file. Neither runs on the event loop."""
    parts = _Parts(place, done)
    try:
        parser = parts.parser(content_type(request)[1].get(b"boundary", b""))
        async for chunk in request.stream():
            await to_thread.run_sync(parser.write, chunk)
    except FormParserError:
        parts.complete = False
    finally:
        if parts.file:
            parts.file.close()
    if not parts.complete:
        raise HTTPException(400, "the multipart body is malformed or cut short")


class _Form:
    """Names a form's files. A header and its data file must end up side by side, under like names."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: Counter[str] = Counter()
        self.names: list[str] = []

    def _nth(self, name: str) -> int:
        self._seen[name.lower()] += 1
        return self._seen[name.lower()]

    def _given(self, number: int, name: str) -> str:
        if data := DATA_ENDING.search(name):
            return f"nodules-pair-{self._nth('/data')}{data[0]}"
        if name.lower().endswith(DETACHED_ENDINGS):
            return f"nodules-pair-{self._nth('/header')}{Path(name).suffix}"
        ending = re.search(r"(\.nii|\.csv)?(\.gz)?$", name.lower())
        return f"nodules-{number}{ending[0] if ending else ''}"

    def place(self, number: int, headers: bytes) -> Path:
        disposition = re.search(rb"^content-disposition:?(.*)$", headers, re.IGNORECASE | re.MULTILINE)
        options = parse_options_header(disposition[1] if disposition else b"")[1]
        if b"filename" not in options:
            raise HTTPException(400, "every part of the form must be a file")
        name = re.split(r"[/\\]", options[b"filename"].decode(errors="replace"))[-1]
        if options.get(b"name") == NODULES_FIELD:
            return self._folder / GIVEN / self._given(number, name)
        self.names.append(name[-MAX_NAME_BYTES:])
        # A volume file's name is all that says whose it is.
        if volume_stem(name) is not None or DATA_ENDING.search(name) or is_known_by_name(name):
            safe = re.sub(r"[^\w .-]", "_", name).encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
            return self._folder / UPLOAD / f"named-{self._nth(safe)}" / safe
        return self._folder / UPLOAD / f"{number:06}"


async def receive_upload(request: Request, folder: Path, coordinates: str | None = None) -> str | None:
    """Into the folder, laid out as a study's is in the store. Returns what a form calls its files."""
    form = _Form(folder)
    (folder / UPLOAD).mkdir()
    if content_type(request)[0] == b"multipart/form-data":
        await receive_parts(request, form.place)
    else:
        with (folder / UPLOAD / "body").open("wb") as file:
            async for chunk in request.stream():
                await to_thread.run_sync(file.write, chunk)
    if coordinates and (folder / GIVEN).is_dir():
        (folder / GIVEN / COORDINATES).write_text(coordinates)
    if not any(path.stat().st_size for path in (await to_thread.run_sync(files_in, folder / UPLOAD)).values()):
        raise HTTPException(400, "the upload is empty: send a zip as the body, or files as a multipart form")
    return f"{form.names[0]} and {len(form.names) - 1} more" if len(form.names) > 1 else next(iter(form.names), None)
