"""What the prior exam shows of a nodule, for the picture of then and now."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from lungscreen.follow_up.comparing import place_in_prior
from lungscreen.follow_up.history import is_measured_in
from lungscreen.imaging.volume import Volume, as_point
from lungscreen.nodules.imagery import Imagery
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Comparison, Nodule, Point, Result


@dataclass(frozen=True, eq=False)
class PriorImages:
    result: Result
    views: Mapping[int, NoduleView]  # which outlast a purge
    read_lungs: Callable[[], Volume | None]  # asked only for a nodule that the prior does not list; None once purged

    @classmethod
    def of(cls, result: Result, imagery: Imagery) -> "PriorImages":
        return cls(result, imagery.views, lambda: imagery.region.volume)

    def as_listed(self, nodule: Nodule) -> Nodule | None:
        """The prior's own record of a nodule of today."""
        listed = (old for old in self.result.nodules if is_measured_in(nodule.history[-1:], old, self.result))
        return next((old for old in listed if old.number in self.views), None)

    @cached_property
    def lungs(self) -> Volume | None:
        return self.read_lungs()

    def place_of(self, nodule: Nodule, comparison: Comparison) -> Point:
        if nodule.history and nodule.history[-1].study_uid == self.result.study_uid:
            return nodule.history[-1].center_mm
        return as_point(place_in_prior(comparison, nodule.center_mm))
