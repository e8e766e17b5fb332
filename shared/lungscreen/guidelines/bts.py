"""The British Thoracic Society's guideline of 2015 (Callister et al., Thorax 70 Suppl 2), up to the first PET/CT."""

from lungscreen.errors import InputError
from lungscreen.follow_up.doubling import doubling_days
from lungscreen.guidelines.case import MASS_MM, Case
from lungscreen.guidelines.pathway import Advice, Pathway
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.protocol import Step
from lungscreen.records import Urgency
from lungscreen.records.sizes import has_grown_by_volume
from lungscreen.records.words import percent

YOUNGEST = 18
HIGH_BROCK = 0.1
FAST_DAYS = 400
SLOW_DAYS = 600

ACTIONS = {
    "CT_3": Step("CT at 3 months", "CT at 3 months.", Urgency.SURVEILLANCE, 3),
    "CT_12": Step("CT at 12 months", "CT at 12 months from the first scan.", Urgency.SURVEILLANCE, 12),
    "CT_24": Step("CT at 24 months", "CT at 24 months from the first scan.", Urgency.SURVEILLANCE, 24),
    "CT_12_24_48": Step(
        "CT at 1, 2 and 4 years", "CT at 1, 2 and 4 years from the first scan.", Urgency.SURVEILLANCE, 12
    ),
    "PET_CT": Step("PET/CT", "PET/CT now, then assess the risk again with the Herder model.", Urgency.WORKUP, 0),
    "BIOPSY_OR_WATCH": Step(
        "Biopsy or yearly CT", "Decide with the patient between biopsy and yearly CT.", Urgency.SUSPICIOUS, 0
    ),
    "DISCUSS_OPTIONS": Step(
        "Discuss the options", "Decide with the patient between further CT, biopsy and surgery.", Urgency.SUSPICIOUS, 0
    ),
    "CONSIDER_DISCHARGE": Step(
        "Discharge or yearly CT", "Discharge, or CT in a year if the patient prefers.", Urgency.ROUTINE, 12, True
    ),
}


def _exclusion(case: Case) -> str | None:
    return f"patients under {YOUNGEST}" if case.age is not None and case.age < YOUNGEST else None


def _is_high_risk(case: Case) -> bool:
    if case.brock is None:
        raise InputError("BTS needs the Brock risk of this nodule")
    return case.brock >= HIGH_BROCK


def _with_risk(rule: str, case: Case) -> str:
    return f"{rule}; Brock risk up to {percent(case.brock or 0)}"


def _size(case: Case, policy: Policy) -> str:
    if case.type == "solid" and case.by_volume(policy):
        return f"{case.now.volume_mm3:,} mm³"
    return f"{(case.now.long or 0) / 10:.1f} mm"


def _reaches(case: Case, policy: Policy, long_mm: int, volume_mm3: int) -> bool:
    if case.by_volume(policy):
        return (case.now.volume_mm3 or 0) >= volume_mm3
    return (case.now.long or 0) >= long_mm * 10


def _too_small(case: Case, policy: Policy, rule: str) -> Advice:
    """Below the size for follow-up, which was set for first scans of people without a cancer."""
    if case.is_new:
        return Advice("CT_3" if _reaches(case, policy, 4, 30) else "CT_12", f"{rule}, which is new")
    if case.known_cancer and not policy.has_passed(12, case.months):
        action = "CT_12" if policy.has_passed(3, case.months) else "CT_3"
        return Advice(action, f"{rule}, in a patient with a known cancer", case.months)
    return Advice("NONE", rule)


def _solid_growth(case: Case, policy: Policy) -> Advice | None:
    rule = f"A solid nodule that has grown to {_size(case, policy)}"
    if case.has_lengthened and (case.grew or not case.by_volume(policy)):
        return Advice("WORKUP", rule)
    if case.grew is False or not case.by_volume(policy):
        return None
    now = case.now.volume_mm3 or 0
    grown = [then for then in case.earlier if then.volume_mm3 and has_grown_by_volume(then.volume_mm3, now)]
    if not grown:
        return None
    days, then_mm3 = min(
        (doubling_days(then.volume_mm3 or 0, now, then.days_ago) or 0, then.volume_mm3) for then in grown
    )
    rule += f" from {then_mm3:,}, doubling in {days:.0f} days"
    if not _reaches(case, policy, 5, 80):
        rule += ", but too small to be sure"
        return Advice("CT_3", rule) if days <= FAST_DAYS else _too_small(case, policy, rule)
    if days <= FAST_DAYS:
        return Advice("WORKUP", rule)
    if not policy.has_passed(12, case.months):
        return Advice("CT_12", rule, case.months)
    return Advice("BIOPSY_OR_WATCH" if days <= SLOW_DAYS else "CONSIDER_DISCHARGE", rule)


def _solid(case: Case, policy: Policy) -> Advice:
    if growth := _solid_growth(case, policy):
        return growth
    if case.on_pleura and (case.now.long < 100 if case.now.long else not _reaches(case, policy, 10, 524)):
        return Advice("NONE", "A typical lymph node under 10 mm, on a fissure or the pleura")
    months = case.months
    rule = f"A solid nodule of {_size(case, policy)}"
    if case.earlier:
        rule += f", {case.course}"
    if not _reaches(case, policy, 5, 80):
        return _too_small(case, policy, rule)
    if policy.has_passed(12, months):
        is_settled = case.by_volume(policy) or policy.has_passed(24, months)
        return Advice("NONE" if is_settled else "CT_24", rule, months)
    if case.is_new and _reaches(case, policy, 8, 300):
        return Advice("PET_CT", f"{rule}, which is new")
    is_first_look = not policy.has_passed(3, months)
    if _reaches(case, policy, 8, 300) and (is_first_look or case.brock is not None):
        rule = _with_risk(rule, case)
        if _is_high_risk(case):
            return Advice("PET_CT", rule)
    return Advice("CT_3" if is_first_look and (case.is_new or _reaches(case, policy, 6, 80)) else "CT_12", rule, months)


def _subsolid(case: Case, policy: Policy) -> Advice:
    if case.now.long is None:
        raise InputError("BTS needs the diameter of a subsolid nodule")
    months = case.months
    rule = f"A subsolid nodule of {_size(case, policy)}"
    if case.has_lengthened:
        return Advice("WORKUP", f"{rule} that has grown")
    if case.now.long < 50:
        return _too_small(case, policy, rule)
    if not policy.has_passed(3, months):
        return Advice("CT_3", rule, months)
    rule += f", {case.course}"
    upcoming = [month for month in (12, 24, 48) if not policy.has_passed(month, months)]
    if not upcoming:
        return Advice("NONE", rule)
    if _is_high_risk(case):
        return Advice("DISCUSS_OPTIONS", _with_risk(rule, case))
    return Advice("CT_12_24_48", _with_risk(rule, case), months - (upcoming[0] - 12))


def _rules(case: Case, policy: Policy) -> Advice:
    if case.has_more_core:
        return Advice("WORKUP", "A subsolid nodule whose solid part is new or has grown")
    advice = _solid(case, policy) if case.type == "solid" else _subsolid(case, policy)
    # Neither a Brock risk that many nodules have lowered nor a quiet year clears a mass.
    if (case.now.core or 0) > 10 * MASS_MM and advice.action not in ("WORKUP", "PET_CT"):
        return Advice("PET_CT", f"A solid mass of over {MASS_MM} mm")
    return advice


GUIDELINE = Pathway("bts", "BTS 2015", ACTIONS, _rules, _exclusion, size_by="volume")
