"""The stages, in order. This module loads no imaging code, so that the command line and light services can read it."""

from enum import StrEnum, auto


class Stage(StrEnum):
    """Each name is also that of a Celery queue."""

    INGEST = auto()
    PREPROCESSING = auto()
    RADIOMICS = auto()
    INFERENCE = auto()
    LUNG_RADS = auto()
    RISK = auto()
    REPORT = auto()

    @property
    def next(self) -> "Stage":
        return STAGES[STAGES.index(self) + 1]


STAGES = tuple(Stage)
