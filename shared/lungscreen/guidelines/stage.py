"""The guideline stage."""

from lungscreen.guidelines.lung_rads.scoring import add_lung_rads
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Recommendation, Result, Urgency

STEPS = {
    Category.NEGATIVE: ("SCREEN_12", Urgency.ROUTINE),
    Category.BENIGN: ("SCREEN_12", Urgency.ROUTINE),
    Category.PROBABLY_BENIGN: ("CT_6", Urgency.SURVEILLANCE),
    Category.INCOMPLETE: ("INCOMPLETE", Urgency.INCOMPLETE),
    Category.SUSPICIOUS: ("CT_3", Urgency.SUSPICIOUS),
    Category.VERY_SUSPICIOUS: ("WORKUP", Urgency.WORKUP),
    Category.FURTHER_SIGNS: ("WORKUP", Urgency.WORKUP),
}


def recommendation_of(result: Result) -> Recommendation:
    """The next step of any scored result. Those stored before there was a choice of guideline follow Lung-RADS."""
    if result.recommendation:
        return result.recommendation
    lung_rads = result.lung_rads
    assert lung_rads is not None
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


def add_guideline(result: Result, policy: Policy) -> Result:
    result = add_lung_rads(result.changed(recommendation=None), policy)
    return result.changed(recommendation=recommendation_of(result))
