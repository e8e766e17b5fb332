"""Prometheus metrics. Each process writes its own files, and one exporter for each data folder gives their sum."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from lungscreen.records import Result
from lungscreen_services.platform.database.study_schema import Priority, VersionRow, VersionState

SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 256)
WAITS = (1, 2, 4, 8, 15, 30, 60, 120, 300, 900, 3600, 4 * 3600, 12 * 3600, 48 * 3600)
# Each gauge's name, meaning and label, and its values by label. They are read at scrape time.
Gauges = Callable[[], Iterable[tuple[str, str, str, Mapping[str, float]]]]


class Metrics:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The client picks its multiprocess mode when it is first imported.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
        from prometheus_client import Counter, Histogram

        def histogram(name: str, meaning: str, labels: list[str], buckets: tuple[float, ...] = SECONDS) -> Histogram:
            return Histogram(f"lungscreen_{name}", meaning, labels, buckets=buckets, registry=None)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"lungscreen_{name}", meaning, labels, registry=None)

        self._folder = folder
        self.stage_seconds = histogram("stage_seconds", "Time of one stage for one study", ["stage"])
        self.model_seconds = histogram("model_seconds", "Time of one call to a model", ["model", "backend", "device"])
        self.batch_size = histogram("model_batch_size", "Inputs in one call", ["model"], (1, 2, 4, 8, 16, 64))
        self.turnaround = histogram("turnaround_seconds", "From arrival to the first draft", ["priority"], WAITS)
        self.nodules = histogram("nodules", "Nodules in a first draft", [], (0, 1, 2, 3, 5, 10, 20, 50))
        self.studies = counter("studies", "Studies that left the stages, by how", "status")
        self.categories = counter("drafts", "First drafts", "category")
        self.failures = counter("failures", "Studies that were refused or failed", "stage", "cause")
        self.instances = counter("instances", "DICOM instances that came one by one", "outcome")
        self.deliveries = counter("deliveries", "Attempts to deliver", "destination", "outcome")
        self.requests = counter("http_requests", "Answers of the gateway", "status")

    def observe_model(self, backend: str, model: str, device: str, batch: int, seconds: float) -> None:
        self.model_seconds.labels(model, backend, device).observe(seconds)
        self.batch_size.labels(model).observe(batch)

    def count_ending(self, version: VersionRow, stage: str, cause: str) -> None:
        if version.reference:
            return
        self.studies.labels("duplicate" if version.same_as else version.state).inc()
        if version.state in (VersionState.REFUSED, VersionState.FAILED):
            self.failures.labels(stage, "input" if version.state == VersionState.REFUSED else cause).inc()
        elif version.revision == 1:
            self.categories.labels(version.category).inc()
            self.nodules.observe(len(Result.model_validate_json(str(version.result)).nodules))
            waited = (version.drafted_at or time.time()) - version.created_at
            self.turnaround.labels(Priority(version.priority).name.lower()).observe(waited)

    def registry(self, gauges: Gauges = tuple) -> Any:
        from prometheus_client import CollectorRegistry, multiprocess
        from prometheus_client.core import GaugeMetricFamily
        from prometheus_client.registry import Collector

        class Live(Collector):
            def collect(self) -> Iterable[Any]:
                for name, meaning, label, values in gauges():
                    family = GaugeMetricFamily(f"lungscreen_{name}", meaning, labels=[label])
                    for key, value in values.items():
                        family.add_metric([key], value)
                    yield family

        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, str(self._folder))
        registry.register(Live())
        return registry

    def mean_stage_seconds(self) -> dict[str, float]:
        samples = (sample for family in self.registry().collect() for sample in family.samples)
        totals = {
            (s.name, s.labels["stage"]): s.value for s in samples if s.name.startswith("lungscreen_stage_seconds")
        }
        return {
            stage: totals["lungscreen_stage_seconds_sum", stage] / count
            for (name, stage), count in totals.items()
            if name.endswith("_count") and count
        }

    def serve(self, host: str, port: int, gauges: Gauges = tuple) -> None:
        from prometheus_client import start_http_server

        start_http_server(port, host, self.registry(gauges))
