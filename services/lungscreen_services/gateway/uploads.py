"""Streaming a request's files to disk. Names that the client chose never become paths."""

import re
from pathlib import Path
from typing import IO

from anyio import to_thread
from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from lungscreen.files import sync
from lungscreen.imaging import limits
from lungscreen.imaging.nifti import is_nifti

NODULES_FIELD = b"nodules"
MAX_PART_HEADER_BYTES = 16_384


class _Parts:
    """Writes each file of a multipart body as the parser finds it."""

    def __init__(self, images: Path, nodules: Path) -> None:
        self._images, self._nodules = images, nodules
        self._headers = b""
        self._file: IO[bytes] | None = None
        self._count = 0
        self.complete = False

    def _header(self, data: bytes, start: int = 0, end: int = 1) -> None:
        self._headers += data[start:end]
        if len(self._headers) > MAX_PART_HEADER_BYTES:
            raise HTTPException(400, "a part's headers are too long")

    def _open(self) -> None:
        disposition = re.search(rb"^content-disposition:?(.*)$", self._headers, re.IGNORECASE | re.MULTILINE)
        options, self._headers = parse_options_header(disposition[1] if disposition else b"")[1], b""
        self._count += 1
        if self._count > limits.MAX_FILES_IN_ZIP:
            raise HTTPException(413, f"an upload may hold {limits.MAX_FILES_IN_ZIP:,} files")
        if b"filename" not in options:
            raise HTTPException(400, "every part of the form must be a file")
        name = re.split(r"[/\\]", options[b"filename"].decode(errors="replace"))[-1]
        if options.get(b"name") == NODULES_FIELD:
            ending = re.search(r"(\.nii|\.csv)?(\.gz)?$", name.lower())
            path = self._nodules / f"nodules-{self._count}{ending[0] if ending else ''}"
        elif is_nifti(name):  # its name is all that says whose it is
            path = self._images / f"nifti-{self._count}" / re.sub(r"[^\w .-]", "_", name)[-60:]
        else:
            path = self._images / f"{self._count:06}"
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("wb")

    def _write(self, data: bytes, start: int, end: int) -> None:
        assert self._file is not None
        self._file.write(data[start:end])

    def close(self) -> None:
        if self._file:
            self._file.close()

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
                "on_part_end": self.close,
                "on_end": self._end,
            },
        )


def _make_durable(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder, *folder.parents[:2]):
        sync(path)


async def receive_upload(request: Request, images: Path, nodules: Path) -> None:
    """Returns once every byte is safely on disk. The two folders share a parent."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    images.mkdir(parents=True)
    if kind.lower() == b"multipart/form-data":
        parts = _Parts(images, nodules)
        try:
            parser = parts.parser(options.get(b"boundary", b""))
            async for chunk in request.stream():
                await to_thread.run_sync(parser.write, chunk)
        except FormParserError:
            parts.complete = False
        finally:
            parts.close()
        if not parts.complete:
            raise HTTPException(400, "the multipart body is malformed or cut short")
    else:
        with (images / "body").open("wb") as file:
            async for chunk in request.stream():
                await to_thread.run_sync(file.write, chunk)
    if not any(path.is_file() and path.stat().st_size for path in images.rglob("*")):
        raise HTTPException(400, "the upload is empty: send a zip as the body, or files as a multipart form")
    await to_thread.run_sync(_make_durable, images.parent)
