"""A scored exam, and what it would come to if one nodule were otherwise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from lungscreen.guidelines.policy import Policy, SizeBy
from lungscreen.guidelines.protocol import Guideline, Outlook
from lungscreen.records import Category, Flag, Nodule, Result, Urgency


class Doubt(NamedTuple):
    text: str
    prompt: str | None = None


@dataclass(frozen=True)
class Reading:
    result: Result
    guideline: Guideline
    policy: Policy

    @property
    def is_lung_rads(self) -> bool:
        return self.policy.guideline == "lung-rads"

    @property
    def other_measure(self) -> SizeBy:
        return "volume" if self.policy.size_by == "diameter" else "diameter"

    @cached_property
    def outlooks(self) -> dict[int, Outlook]:
        return {nodule.number: self.outlook(nodule) for nodule in self.result.nodules}

    def outlook(self, nodule: Nodule) -> Outlook:
        return self.guideline.outlook(nodule, self.result, self.policy)

    def by_other_measure(self, nodule: Nodule) -> Outlook:
        return self.guideline.outlook(nodule, self.result, replace(self.policy, size_by=self.other_measure))

    def would_change_exam(self, nodule: Nodule, outlook: Outlook) -> bool:
        """Whether that outlook for this nodule would give the exam another next step."""
        others = [own for number, own in self.outlooks.items() if number != nodule.number]
        now = max([*others, self.outlooks[nodule.number]])
        then = max([*others, outlook])
        return then != now and max(now, then).urgency.rank > Urgency.ROUTINE.rank


def is_indeterminate(nodule: Nodule) -> bool:
    """A nodule in the lung's tissue that is not known to be benign or infection."""
    is_explained = Flag.PROVEN_BENIGN in nodule.flags or Flag.INFECTION in nodule.flags
    return nodule.is_parenchymal and nodule.category != Category.NEGATIVE and not is_explained
