"""The risk stage."""

from lungscreen.inference.backend import Backend
from lungscreen.records import Nodule, Result, Risk
from lungscreen.risk.ann import ann_risks
from lungscreen.risk.brock import brock, highest
from lungscreen.risk.screens import RiskNodule, Screen


def _as_recorded(nodule: Nodule) -> RiskNodule:
    assert nodule.hsnet is not None and nodule.sccnn is not None
    spiculated, sharp = nodule.sccnn.spiculation >= 0.5, nodule.hsnet.margin >= 0.5
    margin = "spiculated" if spiculated else "smooth" if sharp else "poorly_defined"
    return RiskNodule(nodule.long_mm, nodule.short_mm, nodule.type, margin, nodule.lobe)  # type: ignore[arg-type]


def screen_of(result: Result) -> Screen:
    patient = result.patient
    female = None if patient.sex is None else patient.sex == "F"
    return Screen(
        tuple(map(_as_recorded, result.nodules)), patient.age, female, patient.family_history, patient.emphysema
    )


def add_brock(result: Result) -> Result:
    screen = screen_of(result)
    return result.changed(
        nodules=[nodule.changed(brock=brock(screen, _as_recorded(nodule))) for nodule in result.nodules]
    )


def add_risk(result: Result, backend: Backend) -> Result:
    result, screen = add_brock(result), screen_of(result)
    spans = [nodule.brock for nodule in result.nodules if nodule.brock]
    risk = Risk(ann=round(float(ann_risks([screen], backend)[0]), 5), missing=screen.missing, brock=highest(spans))
    return result.changed(risk=risk, models=result.models | backend.versions("ann"))
