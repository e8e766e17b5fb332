"""The category of one finding."""

from dataclasses import replace

from lungscreen.errors import InputError
from lungscreen.guidelines.lung_rads.findings import SPHERE_MM3, Finding, Prior, Size, Verdict, worst
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Flag, Override
from lungscreen.records.category import NEED_WORKUP
from lungscreen.records.nodule import BENIGN_CONTENT, PLEURAL
from lungscreen.records.words import FLAGS, MEASURED

# Each row: the category below the first limit, then each lower limit in mm with its category.
Bands = tuple[str, dict[int, str]]
SOLID_BASELINE: Bands = ("2", {6: "3", 8: "4A", 15: "4B"})
SOLID_NEW: Bands = ("2", {4: "3", 6: "4A", 8: "4B"})
SOLID_GROWING: Bands = ("4A", {8: "4B"})
CORE_BASELINE: Bands = ("3", {6: "4A", 8: "4B"})
CORE_NEW_OR_GROWING: Bands = ("4A", {4: "4B"})
NON_SOLID: Bands = ("2", {30: "3"})
# A reader who sets one of these does not believe a measurement of fat or calcium.
OVERRULING = {Flag.CONTENT_OVERRULED, Flag.CALC_ECCENTRIC, Flag.CAVITARY, Flag.SLOW_GROWTH, Flag.SUSPICIOUS_FEATURES}
# From a category: the months that it must stay unchanged, and the category that follows.
STEP_DOWN = {"2022": {"3": (6, "2"), "4A": (3, "3")}, "1.1": {"3": (3, "2"), "4A": (3, "2")}}


def categorise(finding: Finding, policy: Policy) -> Verdict:
    verdict = _before_4x(finding, policy)
    if Flag.SUSPICIOUS_FEATURES in finding.flags and verdict.category.is_positive:
        verdict = Verdict(Category("4X"), f"{verdict.rule}; the reader sees further signs of cancer")
    elif Flag.INFECTION in finding.flags:
        verdict = Verdict(Category("0"), "Likely infection")
    return overridden(verdict, finding.override)


def overridden(by_rules: Verdict, override: Override | None) -> Verdict:
    """A reader's category stands until the rules give more than both it and what the reader weighed it against."""
    if not override or not override.category:
        return by_rules
    if by_rules.category.rank > max(override.category.rank, Category(override.instead_of).rank):
        return by_rules
    return Verdict(override.category, f"Set by the reader: {override.reason}")


def counts_measured(finding: Finding, policy: Policy) -> bool:
    """Measured fat or calcium is beyond doubt only in a solid nodule that does not grow."""
    grew = finding.prior and finding.size.grew_from(finding.prior.size, policy)
    return finding.kind == "solid" and not grew and not finding.flags & OVERRULING


def _before_4x(finding: Finding, policy: Policy) -> Verdict:
    for flag in BENIGN_CONTENT:
        if flag in finding.flags:
            return Verdict(Category("1"), f"Nodule with {FLAGS[flag]}")
    if finding.measured and counts_measured(finding, policy):
        return Verdict(Category("1"), f"Nodule that measures as {MEASURED[finding.measured]}")
    if Flag.PROVEN_BENIGN in finding.flags:
        return Verdict(Category("2"), "Shown to be benign by work-up")
    by_kind = {"solid": _solid, "part_solid": _part_solid, "non_solid": _non_solid, "airway": _airway, "cyst": _cyst}
    return by_kind[finding.kind](finding, policy)


def _band(subject: str, size: Size, bands: Bands, policy: Policy) -> Verdict:
    lowest, limits = bands
    low = max((limit for limit in limits if size.reaches(limit, policy)), default=None)
    high = min((limit for limit in limits if not size.reaches(limit, policy)), default=None)
    by_volume = policy.size_by == "volume" and size.volume_mm3 is not None
    start, end = (limit and (f"{SPHERE_MM3[limit]:,}" if by_volume else limit) for limit in (low, high))
    unit = "mm³" if by_volume else "mm"
    span = (
        f"{start} to under {end} {unit}"
        if low and high
        else f"{start} {unit} or more"
        if low
        else f"under {end} {unit}"
    )
    return Verdict(Category(limits[low] if low else lowest), f"{subject}: {size.shown(policy)} is {span}")


def _by_size(finding: Finding, policy: Policy, when: str = "at baseline") -> Verdict:
    if finding.kind == "solid":
        return _band(f"Solid nodule {when}", finding.size, SOLID_BASELINE, policy)
    if finding.kind == "non_solid":
        return _band(f"Non-solid nodule {when}", finding.size, NON_SOLID, policy)
    if not finding.size.reaches(6, policy):
        return _band(f"Part-solid nodule {when}", finding.size, ("2", {6: "3"}), policy)
    assert finding.core is not None
    return _band(f"Core of a part-solid nodule {when}", finding.core, CORE_BASELINE, policy)


def _step_down(category: Category, finding: Finding, prior: Prior, policy: Policy) -> Verdict:
    change = "smaller" if finding.has_shrunk(policy) else "no growth"
    if finding.size.grew_from(prior.size, replace(policy, size_by="volume")):
        change = "no growth by diameter"
    if category not in STEP_DOWN[policy.version]:
        return Verdict(category, f"Category {category} before, and {change} since")
    months, lower = STEP_DOWN[policy.version][category]
    if policy.has_passed(months, prior.months_ago):
        return Verdict(
            Category(lower),
            f"Category {category} before, and {change} at follow-up: steps down",
        )
    return Verdict(category, f"Category {category} before; {change}, but {months} months have not yet passed")


def _scored(prior: Prior) -> Category | None:
    return None if prior.category in (Category.INCOMPLETE, Category.NEGATIVE) else prior.category


def _not_growing(finding: Finding, prior: Prior, policy: Policy, may_step_down: bool = True) -> Verdict:
    if Flag.SLOW_GROWTH in finding.flags and policy.version == "2022" and finding.kind != "non_solid":
        return Verdict(Category("4B"), "Slow growth over several screens")
    earlier_core = prior.core if finding.kind == "part_solid" else None
    if earlier_core and earlier_core.tenths > prior.size.tenths:
        earlier_core = prior.size
    earlier_band = _by_size(Finding(finding.kind, prior.size, earlier_core), policy).category
    # Where the earlier report did not score this nodule, its size then stands in.
    category = _scored(prior) or earlier_band
    if prior.was_infection:
        return _by_size(finding, policy, "that has outlasted a likely infection")
    now = _by_size(finding, policy, "seen before")
    if not may_step_down:
        return worst(now, Verdict(category, f"Category {category} before, and its ground glass has grown"))
    stepped = _step_down(category, finding, prior, policy)
    if policy.version == "2022" and now.category.rank > earlier_band.rank:
        return worst(replace(now, rule=f"{now.rule}, past a size limit"), stepped)
    return stepped


def _has_node_look(finding: Finding, policy: Policy) -> bool:
    surfaces = PLEURAL if policy.version == "2022" else {Flag.PERIFISSURAL}
    return (
        Flag.BENIGN_SHAPE in finding.flags and bool(surfaces & finding.flags) and not finding.size.reaches(10, policy)
    )


def _changed_core(core: Size, prior: Prior, policy: Policy) -> Verdict | None:
    if prior.core is None:
        return None
    if prior.core.tenths == 0 and core.tenths > 0:
        return _band("New solid core", core, CORE_NEW_OR_GROWING, policy)
    if core.grew_from(prior.core, policy):
        return _band("Growing solid core", core, CORE_NEW_OR_GROWING, policy)
    return None


def _solid(finding: Finding, policy: Policy) -> Verdict:
    prior = finding.prior
    verdicts = []
    if prior and finding.size.grew_from(prior.size, policy):
        verdicts.append(
            _band(f"Solid nodule growing from {prior.size.shown(policy)}", finding.size, SOLID_GROWING, policy)
        )
    was_subsolid = prior and prior.core and prior.core.tenths < prior.size.tenths
    if prior and was_subsolid and (turned_solid := _changed_core(finding.size, prior, policy)):
        verdicts.append(turned_solid)
    slow = bool(prior) and Flag.SLOW_GROWTH in finding.flags and policy.version == "2022"
    if prior and slow:
        verdicts.append(_not_growing(finding, prior, policy))
    if verdicts:
        return worst(*verdicts)
    if _has_node_look(finding, policy):
        return Verdict(Category("2"), "Under 10 mm, with the shape and place of a lymph node")
    if prior:
        return _not_growing(finding, prior, policy)
    return (
        _band("New solid nodule", finding.size, SOLID_NEW, policy)
        if finding.timing == "new"
        else _by_size(finding, policy)
    )


def _part_solid(finding: Finding, policy: Policy) -> Verdict:
    assert finding.core is not None
    if prior := finding.prior:
        rest = _not_growing(finding, prior, policy, may_step_down=not finding.size.grew_from(prior.size, policy))
        core = _changed_core(finding.core, prior, policy)
        return worst(core, rest) if core else rest
    if finding.timing == "baseline":
        return _by_size(finding, policy)
    if finding.size.reaches(6, policy) or finding.core.reaches(4, policy):
        return _band("Core of a new part-solid nodule", finding.core, CORE_NEW_OR_GROWING, policy)
    return _band("New part-solid nodule", finding.size, ("3", {6: "4A"}), policy)


def _non_solid(finding: Finding, policy: Policy) -> Verdict:
    prior = finding.prior
    if not prior:
        return _by_size(finding, policy, "at baseline" if finding.timing == "baseline" else "that is new")
    # Only a reader puts pure ground glass there, and that needs a work-up to end it.
    was_raised = prior.core is not None and not prior.core.tenths and prior.category in NEED_WORKUP
    if prior.category and was_raised:
        return Verdict(prior.category, f"Category {prior.category} before, and not shown to be benign since")
    if not finding.size.reaches(30, policy):
        return _by_size(finding, policy, "seen before")
    if finding.size.grew_from(prior.size, policy):
        return replace(_by_size(finding, policy, "that is growing"), suggest_4x=True)
    return _not_growing(finding, prior, policy)


def _airway(finding: Finding, policy: Policy) -> Verdict:
    if policy.version == "1.1":
        return Verdict(Category("4A"), "Airway nodule")
    if Flag.SEGMENTAL_OR_PROXIMAL in finding.flags:
        prior = finding.prior
        if prior and (policy.has_passed(3, prior.months_ago) or prior.category in NEED_WORKUP):
            return Verdict(Category("4B"), "Segmental or more central airway nodule, still there at 3 months")
        return Verdict(Category("4A"), "Segmental or more central airway nodule")
    if Flag.SUBSEGMENTAL in finding.flags:
        return Verdict(Category("2"), "Subsegmental airway nodule")
    raise InputError("an airway nodule needs the flag subsegmental or segmental_or_proximal")


def _cyst(finding: Finding, policy: Policy) -> Verdict:
    flags = finding.flags
    prior = finding.prior
    if Flag.CAVITARY in flags:
        return _solid(replace(finding, kind="solid"), policy)
    if policy.version == "1.1":
        raise InputError("Lung-RADS v1.1 has no category for cysts: use v2022, or score it as a nodule")
    grew = bool(prior and finding.size.grew_from(prior.size, policy)) or Flag.CYSTIC_PART_GROWING in flags
    if Flag.WALL_GROWING in flags:
        return Verdict(Category("4B"), "Cyst whose wall has thickened")
    if Flag.MORE_LOCULATION_OR_OPACITY in flags:
        return Verdict(Category("4B"), "Multilocular cyst with more locules or opacity")
    if Flag.BECAME_MULTILOCULAR in flags:
        return Verdict(Category("4A"), "Cyst that has turned multilocular")
    if Flag.MULTILOCULAR in flags and grew:
        return Verdict(Category("4B"), "Growing multilocular cyst")
    if not flags & {Flag.THICK_WALL, Flag.MULTILOCULAR}:
        return Verdict(Category("1"), "A thin-walled, unilocular cyst is not scored")
    if Flag.CYSTIC_PART_GROWING in flags:
        return Verdict(Category("3"), "Thick-walled cyst whose air space has grown")
    if prior and (category := _scored(prior)) and not grew:
        return _step_down(category, finding, prior, policy)
    return Verdict(Category("4A"), "Thick-walled cyst" if Flag.THICK_WALL in flags else "Multilocular cyst")
