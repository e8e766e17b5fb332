"""Lung-RADS as one guideline among the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lungscreen.guidelines.lung_rads.nodule_findings import finding_of
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy, SizeBy
from lungscreen.guidelines.protocol import Outlook, Step
from lungscreen.records import Category, LungRads, Nodule, Recommendation, Result, Urgency

STEPS = {
    Category.NEGATIVE: ("SCREEN_12", Urgency.ROUTINE),
    Category.BENIGN: ("SCREEN_12", Urgency.ROUTINE),
    Category.PROBABLY_BENIGN: ("CT_6", Urgency.SURVEILLANCE),
    Category.INCOMPLETE: ("INCOMPLETE", Urgency.INCOMPLETE),
    Category.SUSPICIOUS: ("CT_3", Urgency.SUSPICIOUS),
    Category.VERY_SUSPICIOUS: ("WORKUP", Urgency.WORKUP),
    Category.FURTHER_SIGNS: ("WORKUP", Urgency.WORKUP),
}


def as_recommendation(lung_rads: LungRads) -> Recommendation:
    action, urgency = STEPS[lung_rads.category.base]
    return Recommendation(
        guideline="lung-rads",
        action=action,
        label=lung_rads.category,
        rule=lung_rads.rule,
        text=lung_rads.management,
        urgency=urgency,
        nodule=lung_rads.nodule,
        due_months=lung_rads.follow_up_months or 0,
        due_date=lung_rads.follow_up_date,
        incomplete=lung_rads.incomplete,
    )


@dataclass(frozen=True)
class LungRadsGuideline:
    title: str = "Lung-RADS"
    size_by: SizeBy | None = None
    actions: Mapping[str, Step] = field(default_factory=dict)  # a reader sets a category instead

    def outlook(self, nodule: Nodule, result: Result, policy: Policy) -> Outlook:
        category = categorise(finding_of(nodule, result.exam.date, policy), policy).category
        return Outlook((STEPS[category][1].rank,), STEPS[category][1], f"category {category}")

    def recommend(self, result: Result, policy: Policy) -> Recommendation:
        assert result.lung_rads is not None
        return as_recommendation(result.lung_rads)
