"""A report as a FHIR R4 transaction. Resources are put by ids that last, so a retry or an amendment updates them."""

import base64
import re
import uuid
from collections.abc import Iterator
from datetime import date
from typing import Any
from urllib.parse import quote

from fhir.resources.R4B.bundle import Bundle

from lungscreen.records import Nodule
from lungscreen.records.words import name_groups, person_name
from lungscreen.reporting import coded
from lungscreen.reporting.attachments import PDF_LEFT_OUT, attached_pdf
from lungscreen.reporting.coded import Amount, Code, Fact
from lungscreen.reporting.content import report_content
from lungscreen.reporting.issue import Issue

Json = dict[str, Any]
TERMS = "http://terminology.hl7.org/CodeSystem"
SYSTEMS = {
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "RADLEX": "http://radlex.org",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "UMLS": f"{TERMS}/umls",
    "v2-0203": f"{TERMS}/v2-0203",
    "v2-0074": f"{TERMS}/v2-0074",
    "category": f"{TERMS}/observation-category",
    coded.OURS: "urn:lungscreen:codes",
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
    def __init__(self, issue: Issue) -> None:
        self.issue, self.entries = issue, list[Json]()
        self.subject = self._patient()

    def put(self, kind: str, part: str, **fields: object) -> Json:
        name = uuid.uuid5(uuid.NAMESPACE_OID, self.issue.lasting_uid(part))
        resource = {"resourceType": kind, "id": str(name), **fields}
        request = {"method": "PUT", "url": f"{kind}/{name}"}
        self.entries.append({"fullUrl": name.urn, "resource": resource, "request": request})
        return {"reference": name.urn}

    def _patient(self) -> Json:
        patient = self.issue.study.patient
        # Without the site's own system, one that is ours alone, so that the ID cannot match another person's.
        system = self.issue.sender.patient_id_system or uuid.uuid5(uuid.NAMESPACE_OID, patient.issuer or "").urn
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
            effectiveDateTime=self.issue.result.exam.date,
            issued=self.issue.at,
            **fields,
        )

    def nodule(self, nodule: Nodule, status: str) -> Json:
        return self.observation(
            f"nodule {nodule.number}",
            status,
            identifier=[_uid_identifier(nodule.track_uid)],
            code=_concept(coded.NODULE),
            bodySite=_concept(coded.LOBE_CODES[str(nodule.lobe)]),
            component=list(map(_component, coded.nodule_facts(nodule))),
        )


def _withdrawn(issue: Issue) -> Iterator[Nodule]:
    numbers = {nodule.number for nodule in issue.result.nodules}
    yield from (old for old in (issue.previous.nodules if issue.previous else ()) if old.number not in numbers)


def fhir_bundle(issue: Issue) -> bytes:
    result, words, bundle = issue.result, report_content(issue.result), _Transaction(issue)
    assert result.lung_rads is not None and result.risk is not None
    category, *others = map(_component, coded.exam_facts(result))
    observations = [bundle.observation("category", issue.stage, **category, component=others)]
    observations += [bundle.nodule(nodule, issue.stage) for nodule in result.nodules]
    for nodule in _withdrawn(issue):
        bundle.nodule(nodule, "entered-in-error")
    accession = {"type": _concept(Code("ACSN", "v2-0203", "Accession ID")), "value": result.exam.accession_number}
    pdf = attached_pdf(issue)
    forms = {"application/pdf": pdf, "text/plain; charset=utf-8": issue.files["report.txt"]}
    conclusion = [f"{words['standard']} category {words['category']}.", words["summary"], *words["warnings"]]
    if pdf is None:
        conclusion.append(PDF_LEFT_OUT)
    report = bundle.put(
        "DiagnosticReport",
        "report",
        identifier=[accession if result.exam.accession_number else None, _uid_identifier(result.study_uid)],
        status=issue.stage,
        category=[_concept(Code("RAD", "v2-0074", "Radiology"))],
        code=_concept(coded.REPORT),
        subject=bundle.subject,
        effectiveDateTime=result.exam.date,
        issued=issue.at,
        performer=[{"display": issue.sender.institution}],
        resultsInterpreter=[{"display": result.signature and result.signature.name}],
        result=observations,
        conclusion=" ".join([*conclusion, result.notice]),
        conclusionCode=[category["valueCodeableConcept"]],
        presentedForm=[
            {"contentType": kind, "data": base64.b64encode(data).decode()} for kind, data in forms.items() if data
        ],
    )
    bundle.put(
        "RiskAssessment",
        "risk",
        status=issue.stage,
        subject=bundle.subject,
        method={"text": f"lungscreen ANN {result.models.get('ann', '')}"},
        basis=[report],
        # R4 gives a probability as a percentage.
        prediction=[
            {
                "outcome": {"text": "Lung cancer within a year"},
                "probabilityDecimal": str(coded.percentage(result.risk.ann)),
            }
        ],
        note=[{"text": text} for text in (*words["risks"], result.notice)],
    )
    bundle.put(
        "ServiceRequest",
        "follow-up",
        status="active" if result.signature else "draft",
        intent="proposal",
        priority="routine" if result.lung_rads.follow_up_months else "urgent",
        code={"text": result.lung_rads.management},
        subject=bundle.subject,
        occurrenceDateTime=result.lung_rads.follow_up_date,
        reasonReference=[report],
        note=[{"text": result.notice}],
    )
    whole = {"identifier": _uid_identifier(issue.uid("fhir")), "type": "transaction", "entry": bundle.entries}
    return Bundle.model_validate(_cleaned(whole)).model_dump_json().encode()
