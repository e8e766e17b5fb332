"""One process's connections, opened on first use."""

import os
from functools import cached_property, partial
from pathlib import Path

from lungscreen.errors import SetupError
from lungscreen.inference.backend import Backend, open_backend
from lungscreen_services.runtime.database import Database
from lungscreen_services.runtime.metrics import Metrics
from lungscreen_services.runtime.queues import Queues
from lungscreen_services.runtime.settings import Settings
from lungscreen_services.runtime.store import Store


def open_database(data: Path) -> Database:
    os.umask(0o077)  # everything that the service stores is private to its user
    data.mkdir(parents=True, exist_ok=True)
    database = Database(data / "lungscreen.sqlite")
    database.migrate()
    return database


class Runtime:
    def __init__(self, data: Path, settings: Settings) -> None:
        if settings.redis_url is None:
            raise SetupError("a service that runs alone needs LUNGSCREEN_REDIS_URL")
        data = data.resolve()
        self.settings = settings
        self.database = open_database(data)
        self.store = Store(data / "studies")
        self.metrics = Metrics(data / "metrics")
        self.queues = Queues(settings.redis_url.get_secret_value())

    @cached_property
    def backend(self) -> Backend:
        url = self.settings.triton_url
        return open_backend(
            url, self.settings.models, partial(self.metrics.observe_model, "triton" if url else "local")
        )
