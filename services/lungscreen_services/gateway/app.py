"""The gateway's application."""

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.requests import ClientDisconnect

from lungscreen.errors import LungscreenError
from lungscreen.version import VERSION
from lungscreen_services.gateway.auth.oidc import IdentityProvider
from lungscreen_services.gateway.auth.rates import RateLimit
from lungscreen_services.gateway.guards import Guards
from lungscreen_services.gateway.pages import add_pages
from lungscreen_services.gateway.problems import Problem, explain
from lungscreen_services.gateway.routes import (
    accounts,
    batches,
    choices,
    deliveries,
    downloads,
    erasures,
    exports,
    images,
    keys,
    operations,
    patients,
    programme,
    reading,
    sessions,
    stow,
    studies,
    trail,
    who_is_who,
)
from lungscreen_services.gateway.validation import FieldError, explain_fields
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.recalls import write_missing_recalls

FAILED_LOGINS_A_MINUTE = 30


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPIOffline(
        title="lungscreen",
        version=VERSION,
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "What is wrong, in plain words"}},
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        # Spans would carry request bodies to wherever the environment's OpenTelemetry settings point.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.runtime = runtime
    app.state.request_limit = RateLimit(runtime.settings.requests_per_minute, "requests")
    app.state.login_limit = RateLimit(FAILED_LOGINS_A_MINUTE, "failed log-ins")
    app.state.identity_provider = IdentityProvider(runtime.settings) if runtime.settings.oidc_issuer else None
    clinical = (studies, downloads, batches, stow, reading, images, patients, who_is_who, programme, exports)
    for module in (*clinical, choices, deliveries, erasures, sessions, accounts, keys, trail, operations):
        app.include_router(module.router)
    for kind in (LungscreenError, ClientDisconnect, OSError):
        app.add_exception_handler(kind, explain)
    for invalid in (RequestValidationError, FieldError):
        app.add_exception_handler(invalid, explain_fields)
    answers = runtime.metrics.requests
    app.add_middleware(Guards, runtime.settings.max_upload_mb, lambda status: answers.labels(status).inc())
    add_pages(app)
    return app


def run_gateway(runtime: Runtime, port: int) -> None:
    write_missing_recalls(runtime)
    uvicorn.run(
        create_app(runtime),
        host=runtime.settings.host,
        port=port,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
