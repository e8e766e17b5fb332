"""Which guideline leads a report, and in what colour."""

from lungscreen.guidelines.protocol import guideline_named
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import LungRads, Result, Urgency

COLOURS = {
    Urgency.NONE: "#1a7f37",
    Urgency.ROUTINE: "#1a7f37",
    Urgency.SURVEILLANCE: "#8a6100",
    Urgency.INCOMPLETE: "#57606a",
    Urgency.SUSPICIOUS: "#c2500a",
    Urgency.WORKUP: "#b3121f",
}


def leading_lung_rads(result: Result) -> LungRads | None:
    """None when another guideline leads: the categories then stand only in the appendix."""
    return result.lung_rads if recommendation_of(result).guideline == "lung-rads" else None


def standard_of(result: Result) -> str:
    title = guideline_named(recommendation_of(result).guideline).title
    lung_rads = leading_lung_rads(result)
    return f"{title} v{lung_rads.version}" if lung_rads else title


def is_overridden(result: Result) -> bool:
    """Whether the exam's category or action is the reader's own. An override can lapse."""
    if not result.override:
        return False
    if lung_rads := leading_lung_rads(result):
        return result.override.category == lung_rads.category.base
    return result.override.action == recommendation_of(result).action


def is_screening(result: Result) -> bool:
    """As the referral says, or else as the guideline implies."""
    stated = result.referral.screening
    return leading_lung_rads(result) is not None if stated is None else stated


def predates_recommendations(result: Result) -> bool:
    """Scored by 0.4 or before, whose reports had no list of organs, and whose nodules' notes were signed too."""
    return result.recommendation is None
