"""A report as a FHIR R4 transaction. Resources are put by ids that last, so a retry or an amendment updates them."""

import base64
import re
import uuid
from datetime import date
from typing import Any
from urllib.parse import quote

from fhir.resources.R4B.bundle import Bundle

from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Nodule, Result
from lungscreen.records.words import name_groups, person_name
from lungscreen.reporting import coded, concepts
from lungscreen.reporting.attachments import PDF_LEFT_OUT, attached_pdf
from lungscreen.reporting.coded import Amount, Fact
from lungscreen.reporting.concepts import Code
from lungscreen.reporting.issued import IssuedReport
from lungscreen.reporting.risk import ann_sentence

Json = dict[str, Any]
TERMS = "http://terminology.hl7.org/CodeSystem"
WITHDRAWN = "entered-in-error"
SYSTEMS = {
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "RADLEX": "http://radlex.org",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "UMLS": f"{TERMS}/umls",
    "v2-0203": f"{TERMS}/v2-0203",
    "v2-0074": f"{TERMS}/v2-0074",
    "category": f"{TERMS}/observation-category",
    concepts.OURS: "urn:lungscreen:codes",
}


def _concept(code: Code) -> Json:
    return {"coding": [{"system": SYSTEMS[code.scheme], "code": code.value, "display": code.meaning}]}


def _component(fact: Fact) -> Json:
    name, value = fact
    if isinstance(value, Amount):
        unit = {"unit": value.unit, "system": "http://unitsofmeasure.org", "code": value.unit}
        return {"code": _concept(name), "valueQuantity": {"value": str(value.value), **unit}}
    if isinstance(value, Code):
        return {"code": _concept(name), "valueCodeableConcept": _concept(value)}
    return {"code": _concept(name), "valueDateTime" if isinstance(value, date) else "valueString": str(value)}


def _cleaned(value: Any) -> Any:
    """FHIR allows no empty value, and no control character in text."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _cleaned(item)) not in (None, "", [], {})}
    if isinstance(value, list):
        return [kept for item in value if (kept := _cleaned(item)) not in (None, "", [], {})]
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", value).strip() if isinstance(value, str) else value


def _uid_identifier(uid: str | None) -> Json | None:
    return {"system": "urn:dicom:uid", "value": f"urn:oid:{uid}"} if uid else None


class _Transaction:
    def __init__(self, issued: IssuedReport) -> None:
        self.issued = issued
        self.entries: list[Json] = []
        self.subject = self._patient()

    def put(self, kind: str, part: str, **fields: object) -> Json:
        name = uuid.uuid5(uuid.NAMESPACE_OID, self.issued.lasting_uid(part))
        resource = {"resourceType": kind, "id": str(name), **fields}
        request = {"method": "PUT", "url": f"{kind}/{name}"}
        self.entries.append({"fullUrl": name.urn, "resource": resource, "request": request})
        return {"reference": name.urn}

    def _patient(self) -> Json:
        patient = self.issued.study.patient
        # Without the site's own system, one that is ours alone, so that the ID cannot match another person's.
        system = self.issued.sender.patient_id_system or uuid.uuid5(uuid.NAMESPACE_OID, patient.issuer or "").urn
        groups = name_groups(patient.name or "")
        names = [{"family": parts[0], "given": parts[1:3]} for parts in groups]
        reference = self.put(
            "Patient",
            "patient",
            identifier=patient.id
            and [{"system": system, "value": patient.id, "assigner": {"display": patient.issuer}}],
            name=[{"text": person_name(str(patient.name)), **names[0]}, *names[1:]] if names else None,
            gender={"F": "female", "M": "male", None: None}[patient.sex],
            birthDate=patient.birth_date,
        )
        if patient.id:  # the hospital's own record of the patient is used, and never overwritten
            token = "|".join(quote(re.sub(r"([\\,|$])", r"\\\1", part), safe="") for part in (system, patient.id))
            self.entries[-1]["request"] = {"method": "POST", "url": "Patient", "ifNoneExist": f"identifier={token}"}
            del self.entries[-1]["resource"]["id"]
        return reference

    def observation(self, part: str, status: str, **fields: object) -> Json:
        return self.put(
            "Observation",
            part,
            status=status,
            category=[_concept(Code("imaging", "category", "Imaging"))],
            subject=self.subject,
            effectiveDateTime=self.issued.result.exam.date,
            issued=self.issued.at,
            **fields,
        )

    def nodule(self, nodule: Nodule, result: Result, status: str) -> Json:
        return self.observation(
            f"nodule {nodule.number}",
            status,
            identifier=[_uid_identifier(nodule.track_uid)],
            code=_concept(concepts.NODULE),
            bodySite=_concept(concepts.LOBE_CODES[str(nodule.lobe)]),
            component=list(map(_component, coded.nodule_facts(nodule, result))),
        )

    def chest_finding(self, finding: coded.CodedFinding, status: str) -> Json:
        grade, *others = map(_component, finding.facts)
        return self.observation(finding.name, status, **grade, bodySite=_concept(finding.site), component=others)


def _withdraw(bundle: _Transaction, previous: Result, result: Result) -> None:
    """What the version before this one reported, and this one does not."""
    numbers = {nodule.number for nodule in result.nodules}
    for nodule in previous.nodules:
        if nodule.number not in numbers:
            bundle.nodule(nodule, previous, WITHDRAWN)
    names = {finding.name for finding in coded.chest_findings(result)}
    for finding in coded.chest_findings(previous):
        if finding.name not in names:
            bundle.chest_finding(finding, WITHDRAWN)


def _diagnostic_report(bundle: _Transaction) -> Json:
    issued = bundle.issued
    result = issued.result
    assessment, *others = map(_component, coded.exam_facts(result, issued.report))
    observations = [bundle.observation("category", issued.stage, **assessment, component=others)]
    observations += [bundle.nodule(nodule, result, issued.stage) for nodule in result.nodules]
    observations += [bundle.chest_finding(finding, issued.stage) for finding in coded.chest_findings(result)]
    if issued.previous:
        _withdraw(bundle, issued.previous, result)
    accession = {"type": _concept(Code("ACSN", "v2-0203", "Accession ID")), "value": result.exam.accession_number}
    pdf = attached_pdf(issued)
    forms = {"application/pdf": pdf, "text/plain; charset=utf-8": issued.files["report.txt"]}
    conclusion = [line.text for line in issued.report.impression]
    if pdf is None:
        conclusion.append(PDF_LEFT_OUT)
    return bundle.put(
        "DiagnosticReport",
        "report",
        identifier=[accession if result.exam.accession_number else None, _uid_identifier(result.study_uid)],
        status=issued.stage,
        category=[_concept(Code("RAD", "v2-0074", "Radiology"))],
        code=_concept(concepts.REPORT),
        subject=bundle.subject,
        effectiveDateTime=result.exam.date,
        issued=issued.at,
        performer=[{"display": issued.sender.institution}],
        resultsInterpreter=[{"display": result.signature and result.signature.name}],
        result=observations,
        conclusion="\n".join([*conclusion, result.notice]),
        conclusionCode=[assessment["valueCodeableConcept"]],
        presentedForm=[
            {"contentType": kind, "data": base64.b64encode(data).decode()} for kind, data in forms.items() if data
        ],
    )


def _risk_assessment(bundle: _Transaction, report: Json) -> None:
    result = bundle.issued.result
    assert result.risk is not None
    # R4 gives a probability as a percentage.
    chance = str(coded.percentage(result.risk.ann))
    notes = dict.fromkeys((ann_sentence(result), *bundle.issued.report.risks, result.notice))
    bundle.put(
        "RiskAssessment",
        "risk",
        status=bundle.issued.stage,
        subject=bundle.subject,
        method={"text": f"lungscreen ANN {result.models.get('ann', '')}"},
        basis=[report],
        prediction=[{"outcome": {"text": "Lung cancer within a year"}, "probabilityDecimal": chance}],
        note=[{"text": text} for text in notes],
    )


def _service_request(bundle: _Transaction, report: Json) -> None:
    """It is put even when nothing is due, to revoke what an earlier version asked for."""
    result = bundle.issued.result
    recommendation = recommendation_of(result)
    status = "active" if result.signature else "draft"
    bundle.put(
        "ServiceRequest",
        "follow-up",
        status="revoked" if recommendation.due_months is None else status,
        intent="proposal",
        priority="urgent" if recommendation.due_months == 0 else "routine",
        code={"text": recommendation.text},
        subject=bundle.subject,
        occurrenceDateTime=recommendation.due_date,
        reasonReference=[report],
        note=[{"text": result.notice}],
    )


def fhir_bundle(issued: IssuedReport) -> bytes:
    bundle = _Transaction(issued)
    report = _diagnostic_report(bundle)
    _risk_assessment(bundle, report)
    _service_request(bundle, report)
    whole = {"identifier": _uid_identifier(issued.uid("fhir")), "type": "transaction", "entry": bundle.entries}
    return Bundle.model_validate(_cleaned(whole)).model_dump_json().encode()
