"""Finding, in one scan, the nodules that a user has given."""

from collections.abc import Sequence

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.volume import Patch
from lungscreen.inference.backend import Backend
from lungscreen.nodules.given import Given
from lungscreen.nodules.outlining import centroid, outline_nodule
from lungscreen.nodules.surveying import Surveyor
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Technique


def survey_given(
    given: Sequence[Given], technique: Technique, surveyor: Surveyor, backend: Backend
) -> tuple[list[tuple[Nodule, NoduleView]], list[str]]:
    """Each nodule measured, and the notes and questions for the reader."""
    if len(given) > limits.MAX_NODULES:
        raise RefusedError(f"{len(given):,} nodules were given, and the limit is {limits.MAX_NODULES:,}")
    surveyed = []
    for nodule in given:
        if len({nodule.frame_of_reference_uid, technique.frame_of_reference_uid} - {None}) > 1:
            raise RefusedError(f"{nodule.label} was drawn on another scan: its frame of reference differs")
        if isinstance(nodule.where, Patch):
            surveyor.check_in_lungs(centroid(nodule.where), nodule.label)
            surveyed.append(surveyor.survey(nodule.where, "mask"))
        else:
            surveyor.check_in_lungs(nodule.where, nodule.label)
            surveyed.append(surveyor.survey(outline_nodule(surveyor.volume, nodule.where, backend), "point"))
    return surveyed, ["The nodules were given by the user. The lungs were not searched for others."]
