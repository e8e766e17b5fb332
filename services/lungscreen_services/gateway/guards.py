"""What holds for every request: a limit on its size, no change from another site, and private answers."""

from collections.abc import Callable

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_MB = 32
PAGES = "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
REPORTS = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Guards:
    def __init__(self, app: ASGIApp, max_upload_mb: int, count: Callable[[int], None]) -> None:
        self._app = app
        self._max_upload_mb = max_upload_mb
        self._count = count

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        limit_mb = self._max_upload_mb if path == "/v1/studies" or path.startswith("/dicomweb/") else MAX_BODY_MB
        sent = Headers(scope=scope)
        declared = int(sent.get("content-length", 0))
        received = 0

        async def limited() -> Message:
            nonlocal received
            if declared <= limit_mb * 2**20:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit_mb * 2**20:
                    return message
            raise HTTPException(413, f"the request is larger than the limit of {limit_mb} MiB")

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._count(message["status"])
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "no-referrer"
                headers["Cache-Control"] = "no-store" if path.startswith("/v1/") else "no-cache"
                if path != "/docs" and not path.endswith(
                    ".pdf"
                ):  # Swagger's page and browsers' PDF viewers run scripts
                    headers["Content-Security-Policy"] = REPORTS if path.startswith("/v1/") else PAGES
            await send(message)

        # A sign-on proxy adds its token to whatever a browser sends, so the cookie's rule is not enough.
        is_foreign = scope["method"] not in ("GET", "HEAD") and sent.get("sec-fetch-site") in (
            "cross-site",
            "same-site",
        )
        app = JSONResponse({"detail": "another site's page may change nothing here"}, 403) if is_foreign else self._app
        await app(scope, limited, guarded)
