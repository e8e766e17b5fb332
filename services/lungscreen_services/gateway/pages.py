"""Serves the pages, which are built from web/."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware

from lungscreen.errors import SetupError

STATIC = Path(__file__).parent / "static"


def _index() -> FileResponse:
    if not (STATIC / "index.html").exists():
        raise SetupError("the pages of this checkout are not built: run `make pages`")
    return FileResponse(STATIC / "index.html")


def add_pages(app: FastAPI) -> None:
    app.mount("/static", GZipMiddleware(StaticFiles(directory=STATIC, check_dir=False), compresslevel=3))
    app.get("/", include_in_schema=False)(_index)
