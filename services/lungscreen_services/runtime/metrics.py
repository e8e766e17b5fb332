"""Prometheus metrics. Each process writes its own files, and the gateway alone exports their sum."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 256)


class Metrics:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The client picks its multiprocess mode when it is first imported.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
        from prometheus_client import Counter, Histogram

        def histogram(name: str, meaning: str, labels: list[str], buckets: tuple[float, ...] = SECONDS) -> Histogram:
            return Histogram(f"lungscreen_{name}", meaning, labels, buckets=buckets, registry=None)

        self._folder = folder
        self.stage_seconds = histogram("stage_seconds", "Time of one stage for one study", ["stage"])
        self.model_seconds = histogram("model_seconds", "Time of one call to a model", ["model", "backend"])
        self.batch_size = histogram(
            "model_batch_size", "Inputs in one call to a model", ["model"], (1, 2, 4, 8, 16, 64)
        )
        self.studies = Counter("lungscreen_studies", "Studies that left the stages, by how", ["status"], registry=None)

    def observe_model(self, backend: str, model: str, batch: int, seconds: float) -> None:
        self.model_seconds.labels(model, backend).observe(seconds)
        self.batch_size.labels(model).observe(batch)

    def export(self, backlog: Callable[[], dict[str, tuple[int, float]]]) -> bytes:
        """`backlog` gives each stage's studies and the age of its oldest; it is read at scrape time."""
        from prometheus_client import CollectorRegistry, generate_latest, multiprocess
        from prometheus_client.core import GaugeMetricFamily
        from prometheus_client.registry import Collector

        class Backlog(Collector):
            def collect(self) -> Iterator[Any]:
                depth = GaugeMetricFamily("lungscreen_queue_depth", "Studies at a stage", labels=["stage"])
                oldest = GaugeMetricFamily(
                    "lungscreen_oldest_seconds", "Age of the oldest study at a stage", labels=["stage"]
                )
                for stage, (count, age) in backlog().items():
                    depth.add_metric([stage], count)
                    oldest.add_metric([stage], age)
                yield from (depth, oldest)

        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, str(self._folder))
        registry.register(Backlog())
        return generate_latest(registry)
