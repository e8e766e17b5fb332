"""One process's connections, opened on first use."""

import os
from functools import cached_property, partial
from pathlib import Path

from sqlalchemy import func, select

from lungscreen.errors import SetupError, UnavailableError
from lungscreen.inference.backend import Backend, open_backend
from lungscreen_services.platform.config.settings import Settings
from lungscreen_services.platform.config.site import load_site
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.study_schema import UNDER_WAY, JobKind, JobRow
from lungscreen_services.platform.observability.metrics import Metrics
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.platform.queue.queues import Queues
from lungscreen_services.platform.storage.pairing import PairedStore
from lungscreen_services.platform.storage.places import open_store


class QueueFullError(UnavailableError):
    pass


def open_database(data: Path, settings: Settings) -> Database:
    os.umask(0o077)  # everything that the service stores is private to its user
    data.mkdir(parents=True, exist_ok=True)
    return Database(settings.database_url.get_secret_value() if settings.database_url else data / "lungscreen.sqlite")


class Runtime:
    def __init__(self, data: Path, settings: Settings) -> None:
        self.data = data.resolve()
        self.settings = settings
        self.site = load_site(settings.site)
        self._database = open_database(self.data, settings)

    @cached_property
    def database(self) -> Database:
        self._database.migrate()
        return self._database

    @cached_property
    def store(self) -> PairedStore:
        return PairedStore(open_store(self.data, self.settings), lambda: self.database)

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.data / "metrics")

    @cached_property
    def queues(self) -> Queues:
        if self.settings.redis_url is None:
            raise SetupError("a service that runs alone needs LUNGSCREEN_REDIS_URL")
        return Queues(self.settings.redis_url.get_secret_value(), self.data / "alive")

    @cached_property
    def backend(self) -> Backend:
        url = self.settings.triton_url
        return open_backend(
            url, self.settings.models, partial(self.metrics.observe_model, "triton" if url else "local")
        )

    def check_database(self) -> None:
        """Without migrating it."""
        with self._database.read() as session:
            session.scalar(select(1))

    def check_disk(self, incoming_bytes: int = 0) -> None:
        """The reserve is for the studies that have been taken already."""
        if self.store.free_bytes() - incoming_bytes < self.settings.min_free_mb * 2**20:
            raise UnavailableError("the disk is full")

    def check_queue(self) -> None:
        waiting = select(func.count()).where(*UNDER_WAY, JobRow.stage != FETCH, JobRow.kind == JobKind.DRAFT)
        with self.database.read() as session:
            if (session.scalar(waiting) or 0) >= self.settings.max_queue:
                raise QueueFullError(f"the queue is full: {self.settings.max_queue:,} studies are waiting")
