"""What every guideline answers to, and how one is found by its name."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from lungscreen.guidelines.policy import Policy, SizeBy
from lungscreen.records import GuidelineName, Nodule, Recommendation, Result, Urgency


@dataclass(frozen=True)
class Step:
    """One of a guideline's actions."""

    label: str
    text: str
    urgency: Urgency
    months: int | None  # until it is due; None when nothing is
    optional: bool = False


@dataclass(frozen=True, order=True)
class Outlook:
    """What one nodule alone would lead to. Those that lead to the same next step are equal."""

    order: tuple[int, ...]
    urgency: Urgency = field(compare=False)
    words: str = field(compare=False)  # to follow "it would be"


class Guideline(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def size_by(self) -> SizeBy | None:
        """The measure that it prescribes; None leaves that to the site."""

    @property
    def actions(self) -> Mapping[str, Step]:
        """Those that a reader may set."""

    def outlook(self, nodule: Nodule, result: Result, policy: Policy) -> Outlook:
        """For one of the result's nodules, or for that nodule as it might have been measured."""

    def recommend(self, result: Result, policy: Policy) -> Recommendation:
        """For a result that has its Lung-RADS categories and Brock risks."""


def guideline_named(name: GuidelineName) -> Guideline:
    guideline: Guideline = importlib.import_module(f"lungscreen.guidelines.{name.replace('-', '_')}").GUIDELINE
    return guideline


def policy_under(name: GuidelineName, policy: Policy) -> Policy:
    """The site's choices, as far as this guideline leaves them open."""
    return replace(policy, guideline=name, size_by=guideline_named(name).size_by or policy.size_by)
