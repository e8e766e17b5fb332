"""The guideline stage: Lung-RADS for every exam, the next step by the chosen guideline, and the reasons for doubt."""

from lungscreen.guidelines.cautions.reading import Reading
from lungscreen.guidelines.cautions.table import cautions_of
from lungscreen.guidelines.lung_rads.guideline import as_recommendation
from lungscreen.guidelines.lung_rads.scoring import add_lung_rads
from lungscreen.guidelines.notes import nodule_notes
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.protocol import guideline_named, policy_under
from lungscreen.records import Nodule, Recommendation, Result
from lungscreen.risk.scoring import add_brock


def recommendation_of(result: Result) -> Recommendation:
    """The next step of any scored result. Those stored before there was a choice of guideline follow Lung-RADS."""
    assert result.lung_rads is not None
    return result.recommendation or as_recommendation(result.lung_rads)


def _with_notes(nodule: Nodule, reading: Reading) -> Nodule:
    notes = list(nodule_notes(nodule))
    other = reading.by_other_measure(nodule)
    if other != reading.outlooks[nodule.number]:
        notes.append(f"Sized by {reading.other_measure} it would be {other.words}.")
    return nodule.changed(notes=notes)


def add_guideline(result: Result, policy: Policy) -> Result:
    result = add_brock(add_lung_rads(result, policy))
    policy = policy_under(result.chosen_guideline or policy.guideline, policy)
    guideline = guideline_named(policy.guideline)
    result = result.changed(recommendation=guideline.recommend(result, policy))
    reading = Reading(result, guideline, policy)
    of_the_scan = [caution for caution in result.cautions if caution.nodule is None and not caution.from_rules]
    return result.changed(
        nodules=[_with_notes(nodule, reading) for nodule in result.nodules],
        cautions=[*of_the_scan, *cautions_of(reading)],
    )
