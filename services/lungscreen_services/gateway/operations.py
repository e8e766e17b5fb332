"""Health and metrics."""

from functools import partial

from fastapi import APIRouter, Response

from lungscreen.errors import LungscreenError
from lungscreen.records import Record
from lungscreen_services.gateway.access import Anyone, Service
from lungscreen_services.runtime.jobs import backlog

router = APIRouter(tags=["operations"])


class Health(Record):
    problems: list[str] = []


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz", responses={503: {"model": Health}})
def ready(response: Response, runtime: Service) -> Health:
    """Ready when every stage has a worker that takes work, and a real inference succeeds."""
    problems = runtime.queues.problems()
    try:
        runtime.backend.check()
    except LungscreenError:
        problems.append("the models do not answer")
    response.status_code = 503 if problems else 200
    return Health(problems=problems)


@router.get("/metrics", response_class=Response)
def metrics(_: Anyone, runtime: Service) -> Response:
    return Response(runtime.metrics.export(partial(backlog, runtime.database)), media_type="text/plain; version=0.0.4")
