"""The gateway's application, and the sweeper that runs beside it."""

import errno
import threading
import time
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.requests import ClientDisconnect

from lungscreen.errors import InputError, LungscreenError
from lungscreen.version import VERSION
from lungscreen_services.gateway import accounts, exports, images, operations, patients, programme, reading, studies
from lungscreen_services.gateway.guards import Guards
from lungscreen_services.runtime.context import Runtime

STATIC = Path(__file__).parent / "static"
SWEEP_SECONDS = 1.0


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # Without the values, which FastAPI would echo: they may be passwords.
        problems = (f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg']}" for problem in error.errors())
        return JSONResponse({"detail": "; ".join(problems).encode(errors="replace").decode()}, 422)
    if isinstance(error, InputError | ClientDisconnect):
        return JSONResponse({"detail": str(error)}, 422)
    if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return JSONResponse(
        {"detail": "the disk is full" if isinstance(error, OSError) else str(error)}, 503, {"Retry-After": "30"}
    )


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPIOffline(
        title="lungscreen",
        version=VERSION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        # Spans would carry request bodies to wherever the environment's OpenTelemetry settings point.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.runtime = runtime
    for module in (studies, reading, images, patients, programme, exports, accounts, operations):
        app.include_router(module.router)
    for kind in (LungscreenError, RequestValidationError, ClientDisconnect, OSError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guards, max_upload_mb=runtime.settings.max_upload_mb)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.get("/", include_in_schema=False)(lambda: FileResponse(STATIC / "index.html"))
    return app


def run_gateway(runtime: Runtime, port: int) -> None:
    def sweep() -> None:
        while True:
            runtime.queues.sweep()
            time.sleep(SWEEP_SECONDS)

    threading.Thread(target=sweep, daemon=True).start()
    settings = runtime.settings
    uvicorn.run(
        create_app(runtime),
        host=settings.host,
        port=port,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=3,
    )
