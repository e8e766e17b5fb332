"""The Fleischner Society's guideline of 2017, for nodules found by chance (MacMahon et al., Radiology 284:228)."""

from lungscreen.guidelines.case import MASS_MM, Case
from lungscreen.guidelines.pathway import Advice, Pathway
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.protocol import Step
from lungscreen.records import Urgency
from lungscreen.records.sizes import has_grown_by_volume, sphere_mm3

YOUNGEST = 35
LARGEST_NODE_MM = 10
LAST_MONTH = 60  # of watching a subsolid nodule


def _watch(label: str, text: str, months: int, optional: bool = False) -> Step:
    return Step(label, text, Urgency.ROUTINE if optional else Urgency.SURVEILLANCE, months, optional)


ACTIONS = {
    "OPT_CT_12": _watch("Optional CT at 12 months", "CT at 12 months is optional.", 12, optional=True),
    "CT_6_12_OPT_18_24": _watch("CT at 6 to 12 months", "CT at 6 to 12 months; another at 18 to 24 is optional.", 6),
    "CT_6_12_CT_18_24": _watch("CT at 6 to 12 months", "CT at 6 to 12 months, and again at 18 to 24.", 6),
    "CT_3_6_OPT_18_24": _watch("CT at 3 to 6 months", "CT at 3 to 6 months; another at 18 to 24 is optional.", 3),
    "CT_3_6_CT_18_24": _watch("CT at 3 to 6 months", "CT at 3 to 6 months, and again at 18 to 24.", 3),
    "CT_3_PET_OR_BIOPSY": Step(
        "CT at 3 months, PET or biopsy", "CT at 3 months, PET/CT or biopsy.", Urgency.SUSPICIOUS, 3
    ),
    "CT_3_6": _watch("CT at 3 to 6 months", "CT at 3 to 6 months, to see whether it persists.", 3),
    "CT_6_12": _watch("CT at 6 to 12 months", "CT at 6 to 12 months, to see whether it persists.", 6),
    "CT_9_12": _watch("CT at 9 to 12 months", "CT at 9 to 12 months from the first scan.", 9),
    "CT_18_24": _watch("CT at 18 to 24 months", "CT at 18 to 24 months from the first scan.", 18),
    "OPT_CT_18_24": _watch(
        "Optional CT at 18 to 24 months", "CT at 18 to 24 months from the first scan is optional.", 18, optional=True
    ),
    "OPT_CT_24_48": _watch(
        "Optional CT at 2 and 4 years", "CT at 2 and 4 years from the first scan is optional.", 24, optional=True
    ),
    "CT_2_YEARLY_TO_5Y": _watch("CT in 2 years", "CT every 2 years, until 5 years from the first scan.", 24),
    "CT_YEARLY_TO_5Y": _watch("CT in 1 year", "CT every year, until 5 years from the first scan.", 12),
}


def _whole_mm(tenths: int) -> int:
    return (tenths + 5) // 10


def _exclusion(case: Case) -> str | None:
    if case.age is not None and case.age < YOUNGEST:
        return f"patients under {YOUNGEST}"
    if case.known_cancer:
        return "patients with a known cancer"
    if case.immunosuppressed:
        return "immunosuppressed patients"
    return "screening" if case.screening else None


def _band(case: Case, policy: Policy) -> tuple[str, str]:
    """`small`, `medium` or `large`, and the size in words."""
    volume = case.now.volume_mm3
    if volume and (case.by_volume(policy) or not case.now.mean):
        return "small" if volume < 100 else "medium" if volume <= 250 else "large", f"{volume:,} mm³"
    mm = _whole_mm(case.now.mean or 0)
    return "small" if mm < 6 else "medium" if mm <= 8 else "large", f"{mm} mm"


def _has_grown(case: Case, policy: Policy) -> bool:
    if case.grew is None and case.by_volume(policy) and _band(case, policy)[0] != "small":
        return any(has_grown_by_volume(then.volume_mm3 or 0, case.now.volume_mm3 or 0) for then in case.earlier)
    return case.has_widened


def _solid(case: Case, policy: Policy) -> Advice:
    band, size = _band(case, policy)
    months = case.months
    subject = f"{'Several solid nodules, this one' if case.multiple else 'A solid nodule'} of {size}"
    if case.earlier:
        subject += f", {case.course}"
    if _whole_mm(case.now.mean or 0) > MASS_MM:
        return Advice("WORKUP", f"A solid mass of {size}")
    if band == "large":
        if not policy.has_passed(3, months):
            return Advice("CT_3_PET_OR_BIOPSY", subject, months)
        if months >= 18:
            return Advice("NONE", subject)
        return Advice("CT_18_24" if policy.has_passed(9, months) else "CT_9_12", subject, months)

    is_high = case.high_risk is not False or case.is_new
    risk = "low risk" if not is_high else "high risk" if case.high_risk else "risk not known, so taken as high"
    rule = f"{subject}; {'new, so taken as high risk' if case.is_new else risk}"
    if band == "small":
        return Advice("OPT_CT_12" if is_high and not policy.has_passed(12, months) else "NONE", rule, months)
    second = "CT_18_24" if is_high else "OPT_18_24"
    if not policy.has_passed(3 if case.multiple else 6, months):
        return Advice(f"CT_3_6_{second}" if case.multiple else f"CT_6_12_{second}", rule, months)
    if policy.has_passed(18, months):
        return Advice("NONE", rule)
    return Advice("CT_18_24" if is_high else "OPT_CT_18_24", rule, months)


def _subsolid(case: Case, policy: Policy) -> Advice:
    band, size = _band(case, policy)
    months = case.months
    core_mm = _whole_mm(case.now.core or 0)
    kind = "part-solid" if case.type == "part_solid" else "ground-glass"
    rule = f"{'Several subsolid nodules, this one' if case.multiple else 'A'} {kind}"
    rule += f"{',' if case.multiple else ' nodule'} of {size}"
    if core_mm and band != "small":
        rule += f", with a core of {core_mm} mm"
    if band == "small" and not case.multiple:
        return Advice("NONE", rule)
    if core_mm > 8:
        return Advice("WORKUP", rule)
    is_early_check = case.multiple or case.type == "part_solid"
    if not policy.has_passed(3 if is_early_check else 6, months):
        return Advice("CT_3_6" if is_early_check else "CT_6_12", rule, months)

    rule += f", which persists after {months:.0f} months"
    if core_mm >= 6:
        return Advice("WORKUP", rule)
    if band == "small":
        if policy.has_passed(48, months):
            return Advice("NONE", rule)
        return Advice("OPT_CT_24_48", rule, months - 24 if policy.has_passed(24, months) else months)
    if months >= LAST_MONTH - 2:
        return Advice("NONE", rule)
    if case.type == "part_solid":
        return Advice("CT_YEARLY_TO_5Y", rule)
    return Advice("CT_2_YEARLY_TO_5Y", rule, max(months + 24 - LAST_MONTH, 0))


def _rules(case: Case, policy: Policy) -> Advice:
    if case.has_more_core:
        return Advice("WORKUP", "A subsolid nodule whose solid part is new or has grown")
    if _has_grown(case, policy):
        return Advice("WORKUP", f"A nodule that has grown to {_band(case, policy)[1]}")
    is_node_sized = (
        _whole_mm(case.now.mean) <= LARGEST_NODE_MM
        if case.now.mean
        else (case.now.volume_mm3 or 0) <= sphere_mm3(LARGEST_NODE_MM)
    )
    if case.on_fissure and is_node_sized:
        return Advice("NONE", "A typical lymph node on a fissure")
    return _solid(case, policy) if case.type == "solid" else _subsolid(case, policy)


GUIDELINE = Pathway("fleischner", "Fleischner 2017", ACTIONS, _rules, _exclusion)
