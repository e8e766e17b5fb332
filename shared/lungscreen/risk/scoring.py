"""The risk stage."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import get_args

from lungscreen.inference.backend import Backend
from lungscreen.records import Category, EarlierNodule, Flag, Lobe, Measurement, Nodule, OtherFinding, Result, Risk
from lungscreen.risk.ann import ann_risks
from lungscreen.risk.brock import brock, highest
from lungscreen.risk.screens import RiskNodule, Screen

USUAL_AGE = 62
USUAL_MM = 5.0
WORTH_SHOWING = 1.1
BY_DENSITY = ("non_solid", "part_solid", "solid")
DENSER_BY_HU = 100
# The trial's "no growth" means over a year. Three months without it are not as reassuring.
UNCHANGED_FROM_DAYS = 300


def _counts(nodule: Nodule) -> bool:
    """Both models were fitted on nodules in the lung tissue without benign calcium or fat, and not on infection."""
    return nodule.is_parenchymal and nodule.category != Category.NEGATIVE and Flag.INFECTION not in nodule.flags


def _is_denser(nodule: Nodule, then: Measurement) -> bool:
    """Only what held ground glass can fill in; a solid nodule's mean HU follows its size and the slices."""
    assert nodule.type is not None
    is_more_solid = BY_DENSITY.index(nodule.type) > BY_DENSITY.index(then.type)
    return is_more_solid or (then.type != "solid" and nodule.mean_hu - then.mean_hu >= DENSER_BY_HU)


def _with_comparison(recorded: RiskNodule, nodule: Nodule, today: date | None) -> RiskNodule:
    """Our comparison, in the words of the trial's radiologists."""
    if not nodule.history or not today:
        return replace(recorded, preexisting=False if nodule.change == "new" else None)
    grew = nodule.change == "growing"
    is_too_soon = not grew and (today - nodule.history[0].date).days < UNCHANGED_FROM_DAYS
    denser = _is_denser(nodule, nodule.history[-1])
    return replace(recorded, preexisting=True, grew=None if is_too_soon else grew, denser=denser)


def _as_recorded(nodule: Nodule) -> RiskNodule:
    assert nodule.hsnet is not None and nodule.sccnn is not None
    recorded = RiskNodule(nodule.long_mm, nodule.short_mm, nodule.type, "smooth", nodule.lobe)
    if nodule.sccnn.spiculation >= 0.5:
        return replace(recorded, margin="spiculated")
    return recorded if nodule.hsnet.margin >= 0.5 else replace(recorded, margin="poorly_defined")


def _as_it_was(then: Measurement, lobe: Lobe | None) -> RiskNodule:
    return RiskNodule(then.long_mm, then.short_mm, then.type, None, lobe)


def _standing_flags(nodule: Nodule) -> list[str]:
    """The reader's, and a measured one that set the category."""
    return [*nodule.flags, *(nodule.measured_flags if nodule.category == Category.NEGATIVE else ())]


def _more_facts(result: Result) -> dict[str, float]:
    """A finding that the reader has not ticked counts as absent, as in the reports that a site's table comes from."""
    facts: dict[str, float] = {name: name in result.other_findings for name in get_args(OtherFinding)}
    for name, start in (("calcified_mm", "calc_"), ("fat_mm", "fat")):
        sizes = (n.mean_mm for n in result.nodules if any(flag.startswith(start) for flag in _standing_flags(n)))
        facts[name] = max(sizes, default=0.0)
    return facts | ({"dlp_mgy_cm": result.exam.dlp_mgy_cm} if result.exam.dlp_mgy_cm else {})


def screen_of(result: Result) -> Screen:
    patient = result.patient
    nodules = list(filter(_counts, result.nodules))
    tracked: list[Nodule | EarlierNodule] = [*nodules, *result.resolved]
    previous = [_as_it_was(nodule.history[-1], nodule.lobe) for nodule in tracked if nodule.history]
    return Screen(
        tuple(_with_comparison(_as_recorded(nodule), nodule, result.exam.date) for nodule in nodules),
        patient.age,
        None if patient.sex is None else patient.sex == "F",
        patient.family_history,
        patient.emphysema,
        tuple(previous) if result.comparison else None,
        _more_facts(result),
    )


def add_brock(result: Result) -> Result:
    screen = screen_of(result)
    nodules = [n.changed(brock=brock(screen, _as_recorded(n)) if _counts(n) else None) for n in result.nodules]
    return result.changed(nodules=nodules)


def _counterfactuals(screen: Screen) -> Iterator[tuple[str, Screen]]:
    """The same screen with one fact made ordinary."""

    def each(**fields: object) -> Screen:
        return replace(screen, nodules=tuple(replace(nodule, **fields) for nodule in screen.nodules))  # type: ignore[arg-type]

    if screen.age is not None:
        yield "age", replace(screen, age=USUAL_AGE)
    yield "sex", replace(screen, female=None)
    yield "nodule size", each(long_mm=USUAL_MM, short_mm=USUAL_MM)
    yield "nodule type", each(type="solid")
    yield "margin", each(margin="smooth")
    lower = {"RUL": "RLL", "LUL": "LLL"}
    moved = tuple(replace(n, location=lower.get(str(n.location), n.location)) for n in screen.nodules)  # type: ignore[arg-type]
    if screen.previous is None:
        yield "upper lobe", replace(screen, nodules=moved)
    yield "number of nodules", replace(screen, nodules=tuple(sorted(screen.nodules, key=lambda n: n.long_mm or 0)[-1:]))
    yield "change since the prior", replace(screen.without_comparison(), previous=None)


def add_risk(result: Result, backend: Backend) -> Result:
    result = add_brock(result)
    screen = screen_of(result)
    others = dict(_counterfactuals(screen))
    ann, *without = ann_risks([screen, *others.values()], backend).tolist()
    factors = {name: round(ann / max(risk, 1e-9), 2) for name, risk in zip(others, without, strict=True)}
    drivers = {name: factor for name, factor in factors.items() if not 1 / WORTH_SHOWING < factor < WORTH_SHOWING}
    spans = [nodule.brock for nodule in result.nodules if nodule.brock]
    risk = Risk(ann=round(ann, 5), missing=screen.missing, brock=highest(spans), drivers=drivers)
    return result.changed(risk=risk, models=result.models | backend.versions("ann"))
