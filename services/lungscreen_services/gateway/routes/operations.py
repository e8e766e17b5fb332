"""Health, metrics, and the figures of the operations page."""

from collections.abc import Iterator, Mapping
from functools import partial

from fastapi import APIRouter, Response
from sqlalchemy import func, select

from lungscreen.errors import LungscreenError, UnavailableError
from lungscreen.pipeline.stage_names import STAGES
from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import Monitor, Service
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import Arrival, VersionRow, VersionState
from lungscreen_services.workflow.jobs import backlog
from lungscreen_services.workflow.outbox import pending

router = APIRouter(tags=["operations"])
HOUR = 3600


class Health(Record):
    problems: list[str] = []


class Queue(Record):
    studies: int
    oldest_seconds: float
    mean_seconds: float | None  # of this machine's workers, since they started


class Outbox(Record):
    waiting: int
    stuck: int
    oldest_seconds: float


class Operations(Health):
    stages: dict[str, Queue]
    destinations: dict[str, Outbox]
    arrivals_by_hour: list[dict[str, int]]  # the last twelve, oldest first, by present status
    quarantined: dict[str, int]  # images, by study
    free_gib: float


def _problems(runtime: Runtime) -> list[str]:
    problems = runtime.queues.problems([*STAGES, *runtime.site.services])
    for check in (runtime.check_database, runtime.store.check, runtime.check_disk):
        try:
            check()
        except UnavailableError as error:
            problems.append(str(error))
    try:
        runtime.backend.check()
    except LungscreenError:
        problems.append("the models do not answer")
    return problems


def _outboxes(runtime: Runtime) -> dict[str, Outbox]:
    outboxes = dict.fromkeys(runtime.site.all_destinations, Outbox(waiting=0, stuck=0, oldest_seconds=0))
    with runtime.database.read() as session:
        for name, waiting, stuck, oldest in pending(session):
            # Nothing will ever try one whose destination has left the site file.
            stuck = stuck if name in outboxes else waiting
            outboxes[name] = Outbox(waiting=waiting, stuck=stuck, oldest_seconds=now(session) - oldest)
    return outboxes


def gauges(runtime: Runtime) -> Iterator[tuple[str, str, str, Mapping[str, float]]]:
    yield "free_bytes", "Free space", "disk", {"data": runtime.store.free_bytes()}
    services = [*STAGES, *runtime.site.services]
    alive = runtime.queues.alive(services) or dict.fromkeys(services, False)
    yield "service_up", "Whether a service has worked or looked for work of late", "service", alive
    try:
        with runtime.database.read() as session:
            stages = backlog(session)
        outboxes = _outboxes(runtime)
    except UnavailableError:
        yield "database_up", "Whether the database answers", "database", {"main": 0}
        return
    yield "database_up", "Whether the database answers", "database", {"main": 1}
    stages = {name: each for name, each in stages.items() if name in services}
    yield "queue_depth", "Studies at a stage", "stage", {name: count for name, (count, _) in stages.items()}
    yield "oldest_seconds", "Age of a stage's oldest study", "stage", {name: age for name, (_, age) in stages.items()}
    yield "deliveries_waiting", "In the outbox", "destination", {name: box.waiting for name, box in outboxes.items()}
    yield "deliveries_stuck", "Tried three times", "destination", {name: box.stuck for name, box in outboxes.items()}


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz", responses={503: {"model": Health}})
def ready(response: Response, runtime: Service) -> Health:
    """Ready when every service takes work, the database and store answer, and a real inference succeeds."""
    problems = _problems(runtime)
    response.status_code = 503 if problems else 200
    return Health(problems=problems)


@router.get("/metrics", response_class=Response)
def metrics(_: Monitor, runtime: Service) -> Response:
    registry = runtime.metrics.registry(partial(gauges, runtime))
    from prometheus_client import generate_latest  # only once `metrics` has set its mode

    return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")


@router.get("/v1/operations")
def operations(_: Monitor, runtime: Service) -> Operations:
    means = runtime.metrics.mean_stage_seconds()
    set_aside = select(func.min(VersionRow.id), func.count(Arrival.sha256.distinct())).where(Arrival.quarantined)
    set_aside = (
        set_aside.join(VersionRow, VersionRow.inbox_id == Arrival.inbox_id).group_by(Arrival.inbox_id).limit(100)
    )
    hours: list[dict[str, int]] = []
    with runtime.database.read() as session:
        stages = backlog(session)
        moment = now(session)
        for ago in range(12, 0, -1):
            within = VersionRow.created_at > moment - ago * HOUR, VersionRow.created_at <= moment - (ago - 1) * HOUR
            counts = select(VersionRow.state, func.count()).filter_by(same_as=None, reference=False).where(*within)
            by_state = session.execute(counts.group_by(VersionRow.state))
            hours.append({"queued" if state == VersionState.PROCESSING else state: n for state, n in by_state})
        quarantined = dict(session.execute(set_aside).tuples().all())
    return Operations(
        problems=_problems(runtime),
        stages={
            name: Queue(studies=count, oldest_seconds=age, mean_seconds=means.get(name))
            for name, (count, age) in stages.items()
        },
        destinations=_outboxes(runtime),
        arrivals_by_hour=hours,
        quarantined=quarantined,
        free_gib=round(runtime.store.free_bytes() / 2**30, 1),
    )
