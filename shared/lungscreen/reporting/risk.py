"""The one risk that an impression gives."""

from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Flag, Nodule, Result, Risk, Urgency
from lungscreen.records.words import joined, listed, percent, percent_span
from lungscreen.reporting.standard import is_overridden, leading_lung_rads

# What a reader can know and the risk models cannot.
BEYOND_THE_MODELS = {Flag.PROVEN_BENIGN, Flag.SUSPICIOUS_FEATURES, Flag.BENIGN_SHAPE}
WORTH_NAMING = 1.5  # the factor by which a fact raises the risk
MOST_NAMED = 2
# The other factors, such as the number of nodules, hang on which nodules they take away, and would mislead here.
CAUSES = {
    "age": "age",
    "nodule size": "nodule size",
    "nodule type": "nodule type",
    "margin": "nodule margin",
    "change since the prior": "the change since the earlier CT",
}
NOT_YET = "No cancer risk is given until the assessment is complete."
NOT_GIVEN = "No cancer risk is given, as the models cannot weigh the reader's assessment."


def _is_beyond_the_models(nodule: Nodule) -> bool:
    return bool(nodule.override or nodule.form != "nodule" or BEYOND_THE_MODELS & set(nodule.flags))


def missing_facts(risk: Risk) -> str:
    return listed([fact.replace("_", " ") for fact in risk.missing])


def ann_sentence(result: Result) -> str:
    assert result.risk is not None
    drivers = result.risk.drivers
    strongest = sorted(
        (name for name in CAUSES if drivers.get(name, 1) >= WORTH_NAMING), key=lambda name: -drivers[name]
    )
    basis = "by a model of the National Lung Screening Trial's outcomes"
    if result.unseen_lung:
        basis += ", and for the lung that was seen"
    named = [CAUSES[name] for name in strongest[:MOST_NAMED]]
    causes = named and f"it is raised most by {listed(named)}"
    chance = f"The chance of a lung cancer diagnosis within a year is {percent(result.risk.ann)}, {basis}"
    return joined(chance, causes, separator="; ") + "."


def _brock_sentence(nodule: Nodule, result: Result) -> str:
    assert nodule.brock is not None and result.risk is not None
    chance = f"The chance that nodule {nodule.number} is a cancer is {percent_span(nodule.brock)} by the Brock model"
    if percent(nodule.brock.low) == percent(nodule.brock.high) or not result.risk.missing:
        return f"{chance}."
    return f"{chance}; the range covers what has not been entered: {missing_facts(result.risk)}."


def _leading_nodule(result: Result) -> Nodule | None:
    number = recommendation_of(result).nodule
    return next((nodule for nodule in result.nodules if nodule.number == number), None)


def why_no_risk(result: Result) -> str | None:
    """Where the models' figure would gainsay the report, it stands only in the appendix."""
    recommendation = recommendation_of(result)
    if recommendation.urgency == Urgency.INCOMPLETE and recommendation.incomplete:
        return NOT_YET
    lead = _leading_nodule(result)
    # A proven benign nodule still counts in the exam's risk, whichever nodule leads.
    is_overstated = any(Flag.PROVEN_BENIGN in nodule.flags for nodule in result.nodules)
    return NOT_GIVEN if is_overridden(result) or is_overstated or (lead and _is_beyond_the_models(lead)) else None


def risk_sentence(result: Result) -> str:
    """The ANN's under Lung-RADS. The other guidelines follow one nodule, and take its Brock risk. May be empty."""
    if reason := why_no_risk(result):
        return reason
    if leading_lung_rads(result):
        return ann_sentence(result)
    lead = _leading_nodule(result)
    return _brock_sentence(lead, result) if lead and lead.brock else ""
