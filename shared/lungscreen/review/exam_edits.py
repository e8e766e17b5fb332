"""A reader's entries on the exam as a whole."""

from lungscreen.errors import InputError, QuestionError
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.protocol import guideline_named, policy_under
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import ExamFlag, Flag, Nodule, Override, Result
from lungscreen.records.words import listed, uncapitalised
from lungscreen.reporting.standard import is_overridden
from lungscreen.review.edits import (
    ChooseGuideline,
    Comment,
    Describe,
    ExamEdit,
    History,
    Infection,
    SetOverride,
    SetReferral,
)
from lungscreen.review.listing import find_nodule, noting, with_nodule


def _commented(result: Result, edit: Comment) -> Result:
    if result.comment not in (edit.replaces, edit.text) and not edit.confirmed:
        raise QuestionError("someone else has changed the comment since you opened it", "comment_changed")
    return result.changed(comment=edit.text)


def _with_infection(result: Result, suspected: bool, numbers: list[int]) -> Result:
    explained = {find_nodule(result.nodules, number).number for number in numbers if suspected}

    def marked(nodule: Nodule) -> Nodule:
        if (Flag.INFECTION in nodule.flags) == (nodule.number in explained):
            return nodule
        return noting(nodule, "flags", flags=sorted(set(nodule.flags) ^ {Flag.INFECTION}))

    others = [flag for flag in result.flags if flag != ExamFlag.SUSPECTED_INFECTION]
    flags = others + [ExamFlag.SUSPECTED_INFECTION] * suspected
    return result.changed(nodules=list(map(marked, result.nodules)), flags=flags)


def _described(result: Result, edit: Describe) -> Result:
    is_cleared = edit.flags is not None and ExamFlag.SUSPECTED_INFECTION not in edit.flags
    if is_cleared and ExamFlag.SUSPECTED_INFECTION in result.flags:
        result = _with_infection(result, False, [])
    return result.changed(**edit.model_dump(exclude={"action"}, exclude_none=True))


def _with_override(result: Result, number: int | None, override: Override | None) -> Result:
    if number is None:
        return result.changed(override=override)
    return with_nodule(result, find_nodule(result.nodules, number).changed(override=override))


def _overridden(result: Result, edit: SetOverride, policy: Policy) -> Result:
    result = _with_override(result, edit.nodule, None)
    if edit.category is None and edit.next_step is None:
        return result
    if not edit.reason.strip():
        raise InputError("an override needs a reason")
    by_rules = add_guideline(result if edit.nodule is None else result.changed(override=None), policy)
    assert by_rules.lung_rads is not None and by_rules.recommendation is not None
    guideline = guideline_named(by_rules.recommendation.guideline)
    instead_of: str
    if not guideline.actions:
        if edit.next_step is not None:
            raise InputError(f"{guideline.title} is overridden with a category")
        own = None if edit.nodule is None else find_nodule(by_rules.nodules, edit.nodule).category
        instead_of = own or by_rules.lung_rads.category.base
    elif edit.category or edit.nodule is not None or edit.next_step not in guideline.actions:
        steps = ", ".join(guideline.actions)
        raise InputError(f"{guideline.title} is overridden for the whole exam, with one of these next steps: {steps}")
    else:
        instead_of = by_rules.recommendation.action
    override = Override(
        category=edit.category,
        action=edit.next_step,
        reason=edit.reason.strip(),
        instead_of=instead_of,
    )
    if edit.nodule is not None:
        return _with_override(result, edit.nodule, override)
    own_policy = policy_under(by_rules.recommendation.guideline, policy)
    urgencies = {nodule.number: guideline.outlook(nodule, by_rules, own_policy).urgency for nodule in by_rules.nodules}
    incomplete = by_rules.recommendation.incomplete
    result = result.changed(override=override.changed(nodules=urgencies, incomplete=incomplete))
    if not is_overridden(add_guideline(result, policy)):
        reasons = listed([uncapitalised(reason) for reason in incomplete])
        raise InputError(
            f"{reasons}, so the exam cannot be {'category 1' if edit.category else 'left without follow-up'}"
        )
    return result


def apply_exam_edit(result: Result, edit: ExamEdit, policy: Policy) -> Result:
    given = edit.model_dump(exclude={"action"}, exclude_unset=True)
    match edit:
        case Describe():
            return _described(result, edit)
        case Comment():
            return _commented(result, edit)
        case History():
            return result.changed(patient=result.patient.changed(**given))
        case SetReferral():
            return result.changed(referral=result.referral.changed(**given))
        case Infection():
            return _with_infection(result, edit.suspected, edit.nodules)
        case SetOverride():
            return _overridden(result, edit, policy)
        case ChooseGuideline():
            return result.changed(chosen_guideline=edit.guideline)
