"""A report as an HL7 v2.5.1 ORU^R01 message."""

import base64
import hashlib
from collections.abc import Iterator
from datetime import date

import hl7

from lungscreen.records.words import name_groups
from lungscreen.reporting import coded, concepts
from lungscreen.reporting.attachments import PDF_LEFT_OUT, attached_pdf
from lungscreen.reporting.coded import Amount, Fact
from lungscreen.reporting.concepts import Code
from lungscreen.reporting.issued import IssuedReport

STATUS = {"preliminary": "P", "final": "F", "amended": "C"}
SCHEMES = {"RADLEX": "RadLex", "UMLS": "UML"}
PDF = Code("PDF", concepts.OURS, "Report")
# python-hl7's own escaping mangles letters beyond Latin-1.
ESCAPES = {ord(mark): f"\\{letter}\\" for mark, letter in zip("|^~&\\", "FSRTE", strict=True)}
ESCAPES |= {control: f"\\X{control:02X}\\" for control in range(32)}


def _field(*components: object) -> str:
    return "^".join("" if part is None else str(part).translate(ESCAPES) for part in components).rstrip("^")


def _code(code: Code) -> str:
    return _field(code.value, code.meaning, SCHEMES.get(code.scheme, code.scheme))


def _day(day: date | None) -> str:
    return f"{day:%Y%m%d}" if day else ""


def _segment(name: str, fields: dict[int, object]) -> str:
    """By the standard's field numbers. The values are escaped already."""
    return "|".join([name, *(str(fields.get(n, "")) for n in range(2 if name == "MSH" else 1, max(fields) + 1))])


def _value(fact: Fact) -> dict[int, object]:
    name, value = fact
    if isinstance(value, Amount):
        return {2: "NM", 3: _code(name), 5: value.value, 6: _field(value.unit, None, "UCUM")}
    if isinstance(value, Code):
        return {2: "CE", 3: _code(name), 5: _code(value)}
    if isinstance(value, date):
        return {2: "DT", 3: _code(name), 5: _day(value)}
    return {2: "TX", 3: _code(name), 5: "~".join(map(_field, value.splitlines()))}


def _observations(issued: IssuedReport) -> Iterator[dict[int, object]]:
    for line in issued.files["report.txt"].decode().splitlines():
        yield {2: "TX", 3: _code(concepts.REPORT), 5: _field(line)}
    yield from map(_value, coded.exam_facts(issued.result, issued.report))
    for nodule in issued.result.nodules:
        site: Fact = (concepts.SITE, concepts.LOBE_CODES[str(nodule.lobe)])
        tracking: Fact = (concepts.TRACKING_UID, str(nodule.track_uid))
        for fact in (site, tracking, *coded.nodule_facts(nodule, issued.result)):
            yield {**_value(fact), 4: nodule.number}
    for finding in coded.chest_findings(issued.result):
        for fact in finding.facts:
            yield {**_value(fact), 4: finding.name}
    if (pdf := attached_pdf(issued)) is None:
        yield _value((concepts.COMMENT, PDF_LEFT_OUT))
    else:
        yield {2: "ED", 3: _code(PDF), 5: f"^AP^PDF^Base64^{base64.b64encode(pdf).decode()}"}


def oru_message(issued: IssuedReport, application: str = "", facility: str = "") -> hl7.Message:
    result = issued.result
    patient = issued.study.patient
    status = STATUS[issued.stage]
    at = f"{issued.at:%Y%m%d%H%M%S%z}"
    accession = _field(result.exam.accession_number)
    control_id = hashlib.sha256(issued.uid("hl7").encode()).hexdigest()[:20]
    header = {2: "^~\\&", 3: "LUNGSCREEN", 4: _field(issued.sender.institution), 5: _field(application)}
    header |= {6: _field(facility), 7: at, 9: "ORU^R01^ORU_R01", 10: control_id, 11: "P", 12: "2.5.1"}
    # DICOM has the prefix before the suffix, and HL7 after it.
    names = ([*parts, *[""] * 4] for parts in name_groups(patient.name or ""))
    person = {
        1: 1,
        3: _field(patient.id or "UNKNOWN", None, None, patient.issuer, "MR"),
        5: "~".join(_field(*parts[:3], parts[4], parts[3]) for parts in names) or "UNKNOWN",
        7: _day(patient.birth_date),
        8: patient.sex or "U",
    }
    order = {1: 1, 3: accession, 4: _code(coded.procedure_of(result)), 7: _day(result.exam.date), 18: accession}
    order |= {22: at, 24: "RAD", 25: status, 32: f"&{_field(result.signature.name)}" if result.signature else ""}
    segments = [_segment("MSH", {**header, 18: "UNICODE UTF-8"}), _segment("PID", person), _segment("OBR", order)]
    study = _value((Code("113014", "DCM", "Study"), result.study_uid))
    for number, fields in enumerate((study, *_observations(issued)), 1):
        segments.append(_segment("OBX", {1: number, **fields, 11: status}))
    return hl7.parse("\r".join(segments))
