"""A guideline that gives each nodule an action. The exam takes the most pressing one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from lungscreen.guidelines.case import Case, case_of
from lungscreen.guidelines.incomplete import Gap, due_date, gaps_of
from lungscreen.guidelines.lung_rads.guideline import STEPS
from lungscreen.guidelines.policy import Policy, SizeBy
from lungscreen.guidelines.protocol import Outlook, Step
from lungscreen.records import Category, Flag, GuidelineName, Nodule, Override, Recommendation, Result, Urgency

COMMON_ACTIONS = {
    "NONE": Step("No follow-up", "No nodule needs follow-up.", Urgency.NONE, None),
    "REPEAT_CT": Step("CT in 1 year", "CT in 12 months, to see whether it goes on growing.", Urgency.SURVEILLANCE, 12),
    "WORKUP": Step("Work-up", "Work up now: PET/CT, biopsy or surgery.", Urgency.WORKUP, 0),
    "NOT_APPLICABLE": Step(
        "Clinical decision", "The guideline does not apply: a clinician decides on follow-up.", Urgency.INCOMPLETE, 0
    ),
    "INCOMPLETE": Step("Incomplete", "Complete the assessment.", Urgency.INCOMPLETE, 0),
}
NOT_SEARCHED = Gap("Only the given nodules were assessed", "Search the rest of the lungs before follow-up ends.")
SCREENING_MONTHS = 12


@dataclass(frozen=True)
class Advice:
    action: str
    rule: str
    months_gone: float = 0.0  # of the action's interval, where that counts from the first scan
    urgency: Urgency = Urgency.NONE  # at the least


@dataclass(frozen=True)
class Pathway:
    name: GuidelineName
    title: str
    own_actions: Mapping[str, Step]
    rules: Callable[[Case, Policy], Advice]  # for a nodule within its scope that is not known to be benign
    exclusion: Callable[[Case], str | None]  # whom it is not for
    size_by: SizeBy | None = None

    @cached_property
    def actions(self) -> Mapping[str, Step]:
        return COMMON_ACTIONS | dict(self.own_actions)

    def advise(self, case: Case, policy: Policy) -> Advice:
        if case.benign:
            advice = Advice("NONE", case.benign)
        elif case.suspicious:
            advice = Advice("WORKUP", "The reader sees further signs of cancer")
        else:
            advice = self.rules(case, policy)
            if advice.action == "NONE" and case.is_growing:
                advice = Advice("REPEAT_CT", f"{advice.rule}; as it is larger, follow-up goes on")
        if excluded := self.exclusion(case):
            step = self._step(advice)
            rule = f"{self.title} is not for {excluded}"
            if step.urgency.rank > Urgency.ROUTINE.rank:
                rule += f"; for others it would give “{step.label}”"
            return Advice("NOT_APPLICABLE", rule, urgency=step.urgency)
        return advice

    def _step(self, advice: Advice) -> Step:
        """With its months counted from this exam."""
        step = self.actions[advice.action]
        months = step.months and max(round(step.months - advice.months_gone), 1)
        return replace(step, months=months, urgency=max(step.urgency, advice.urgency, key=lambda each: each.rank))

    def _outlook(self, advice: Advice) -> Outlook:
        step = self._step(advice)
        is_firm = step.months is not None and not step.optional
        return Outlook((step.urgency.rank, is_firm, -(step.months or 0)), step.urgency, f"“{step.label}”")

    def _advise_on(self, nodule: Nodule, result: Result, policy: Policy) -> Advice:
        if Flag.INFECTION in nodule.flags and Flag.SUSPICIOUS_FEATURES not in nodule.flags:
            return Advice("NONE", "Likely infection")
        case = case_of(nodule, result)
        if not nodule.is_parenchymal and not case.benign and not case.suspicious:
            rule = f"{self.title} has no rule for this: {str(nodule.rule).lower()}"
            if nodule.form == "airway" and nodule.category and nodule.category.is_positive:
                rule += ", which may need bronchoscopy"
            return Advice("NOT_APPLICABLE", rule, urgency=STEPS[nodule.category or Category.INCOMPLETE][1])
        return self.advise(case, policy)

    def outlook(self, nodule: Nodule, result: Result, policy: Policy) -> Outlook:
        return self._outlook(self._advise_on(nodule, result, policy))

    def _standing(self, override: Override | None, advised: Mapping[int, Advice]) -> Advice | None:
        """A reader's action, unless a nodule now calls for more than the reader weighed."""
        if not override or not override.action or not {override.action, override.instead_of} <= set(self.actions):
            return None
        chosen = Advice(override.action, f"Set by the reader: {override.reason}")
        for number, advice in advised.items():
            is_unweighed = self._step(advice).urgency.rank > override.nodules.get(number, Urgency.NONE).rank
            if is_unweighed and self._outlook(advice) > self._outlook(chosen):
                return None
        return chosen

    def recommend(self, result: Result, policy: Policy) -> Recommendation:
        advised = {nodule.number: self._advise_on(nodule, result, policy) for nodule in result.nodules}
        lead = max(advised, key=lambda number: self._outlook(advised[number]), default=None)
        chosen = self._standing(result.override, advised)
        advice = chosen or (advised[lead] if lead else Advice("NONE", "No nodules"))
        step = self._step(advice)
        if result.referral.screening and step.months is None:
            text = "No nodule needs a scan of its own. Screen again in 12 months."
            step = Step("Routine screening", text, Urgency.ROUTINE, SCREENING_MONTHS)
        gaps = gaps_of(result)
        if not result.searched and not chosen and not gaps and (step.months is None or step.optional):
            gaps = [NOT_SEARCHED]
        recommendation = Recommendation(
            guideline=self.name,
            action=advice.action,
            label=step.label,
            rule=advice.rule,
            text=step.text,
            urgency=step.urgency,
            nodule=lead,
            due_months=step.months,
            optional=step.optional,
        )
        if gaps:
            weighed = result.override.incomplete if chosen and result.override else []
            recommendation = _with_gaps(recommendation, gaps, keeps_action=all(gap.reason in weighed for gap in gaps))
        return recommendation.changed(due_date=due_date(result.exam.date, recommendation.due_months))


def _with_gaps(advised: Recommendation, gaps: list[Gap], keeps_action: bool) -> Recommendation:
    """As in Lung-RADS, a gap outranks surveillance, and never hides a suspicious nodule."""
    is_due = advised.due_months is not None and not advised.optional
    steps = [gap.step for gap in gaps]
    intervals = [gap.months for gap in gaps if gap.months is not None]
    advised = advised.changed(incomplete=[gap.reason for gap in gaps], optional=False)
    if is_due and (keeps_action or advised.urgency.rank > Urgency.INCOMPLETE.rank):
        months = min([advised.due_months or 0, *intervals])
        return advised.changed(text=" ".join([advised.text, *steps]), due_months=months)
    if is_due:
        steps.append(f"For what was assessed: {advised.text}")
    return advised.changed(
        action="INCOMPLETE",
        label=COMMON_ACTIONS["INCOMPLETE"].label,
        rule=gaps[0].reason,
        text=" ".join(steps),
        urgency=Urgency.INCOMPLETE,
        nodule=None,
        due_months=min([*intervals, *([advised.due_months or 0] * is_due)]) if intervals else 0,
    )
