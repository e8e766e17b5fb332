"""Finding, in one scan, the nodules that a user has given."""

from collections.abc import Sequence

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.volume import Image, Point
from lungscreen.inference.backend import Backend
from lungscreen.nodules.annotations import Annotation
from lungscreen.nodules.finding import look_again
from lungscreen.nodules.in_chest import ChestMeasurer
from lungscreen.nodules.outlining import centroid, outline_nodule
from lungscreen.nodules.points import turned
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Technique

FAINT_SCORE = 0.03
CLEAR_SCORE = 0.5
SIZES_TO_SEEK_MM = 30.0  # large enough that masses are sought too
NOT_SEARCHED = "The nodules were given by the user. The lungs were not searched for others."


def _score_at(point: Point, measurer: ChestMeasurer, backend: Backend) -> float:
    """How much the place looks like a nodule; 0 outside the lungs."""
    try:
        measurer.check_in_lungs(point, "")
    except RefusedError:
        return 0.0
    found = look_again(measurer.volume, measurer.region.windowed, np.array(point), SIZES_TO_SEEK_MM, backend)
    return found.score if found else 0.0


def _questions(given: Sequence[Annotation], measurer: ChestMeasurer, backend: Backend) -> list[str]:
    """The outliner draws something wherever it is pointed, so each point is checked first."""
    points = {nodule: nodule.where for nodule in given if isinstance(nodule.where, tuple)}
    empty = [nodule for nodule, point in points.items() if _score_at(point, measurer, backend) < FAINT_SCORE]
    suspects = (nodule for nodule in empty if nodule.may_be_ras and len(empty) > len(points) / 2)
    for nodule in suspects:
        if _score_at(turned(points[nodule]), measurer, backend) >= CLEAR_SCORE:
            raise RefusedError(
                f"no nodule is seen at {nodule.label}, but there is one if it is read as RAS: are the positions RAS? "
                "State ras or lps with --coordinates, or in a coordinate_system column"
            )
    return [
        f"No nodule is seen at {nodule.label}, so what was outlined there may be normal anatomy. Is the position right?"
        for nodule in empty
    ]


def _measure(nodule: Annotation, measurer: ChestMeasurer, backend: Backend) -> tuple[Nodule, NoduleView]:
    if isinstance(nodule.where, Image):
        measurer.check_in_lungs(centroid(nodule.where), nodule.label)
        return measurer.measure(nodule.where, "mask")
    assert isinstance(nodule.where, tuple)
    measurer.check_in_lungs(nodule.where, nodule.label)
    return measurer.measure(outline_nodule(measurer.volume, nodule.where, backend), "point")


def measure_annotations(
    given: Sequence[Annotation], technique: Technique, measurer: ChestMeasurer, backend: Backend
) -> tuple[list[tuple[Nodule, NoduleView]], list[str], list[str]]:
    """Each nodule measured, then the notes and the questions for the reader."""
    placed: list[Annotation] = []
    for each in given:
        if len({each.frame_of_reference_uid, technique.frame_of_reference_uid} - {None}) > 1:
            raise RefusedError(f"{each.label} was drawn on another scan: its frame of reference differs")
        placed += each.on(measurer.volume.grid)
        if len(placed) > limits.MAX_NODULES:
            raise RefusedError(f"more nodules were given than the limit of {limits.MAX_NODULES:,}")
    notes = [NOT_SEARCHED, *dict.fromkeys(each.note for each in given if each.note)]
    questions = _questions(placed, measurer, backend)
    return [_measure(nodule, measurer, backend) for nodule in placed], notes, questions
