"""The queues: one for each stage, and one before them for studies that are named and not sent."""

from lungscreen.pipeline.stage_names import STAGES

FETCH = "fetch"
QUEUES = (FETCH, *map(str, STAGES))


def task_name(queue: str) -> str:
    return f"lungscreen.{queue}"
