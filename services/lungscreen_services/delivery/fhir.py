"""Posting a FHIR transaction, and reading what the server did with each entry."""

import json

from pydantic import BaseModel, ValidationError

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.delivery.refusal import RefusalError
from lungscreen_services.platform.config.site import Fhir
from lungscreen_services.platform.connectors.credentials import logged_in
from lungscreen_services.platform.connectors.http import failure

HEADERS = {"Content-Type": "application/fhir+json", "Accept": "application/fhir+json", "Prefer": "return=minimal"}
TIMEOUT_S = 120  # a server answers only once it has validated and indexed every entry


class _Issue(BaseModel):
    severity: str = "error"
    code: str = ""
    diagnostics: str = ""
    details: dict[str, object] = {}


class _Outcome(BaseModel):
    issue: list[_Issue] = []

    @property
    def reasons(self) -> list[str]:
        errors = (issue for issue in self.issue if issue.severity in ("error", "fatal"))
        return [str(issue.details.get("text") or issue.diagnostics or issue.code) for issue in errors]


class _EntryResponse(BaseModel):
    status: str
    outcome: _Outcome = _Outcome()


class _Entry(BaseModel):
    response: _EntryResponse


class _Answer(_Outcome):
    """What we read of a transaction-response Bundle, or of an OperationOutcome."""

    entry: list[_Entry] = []


def _read(body: bytes) -> _Answer:
    try:
        return _Answer.model_validate_json(body.decode("utf-8-sig", "replace"))
    except ValidationError:
        return _Answer()


def send_fhir(name: str, peer: Fhir, bundle: bytes) -> None:
    with logged_in(name, peer) as session:
        response = session.post(peer.url, bundle, headers=HEADERS, timeout=TIMEOUT_S)
    answer = _read(response.content)
    if not response.ok:
        error = failure(name, response.status_code)
        raise error if isinstance(error, UnavailableError) else RefusalError(str(error), answer.reasons)
    if answer.reasons:
        raise RefusalError(f"{name} refuses the transaction", answer.reasons)
    count = len(json.loads(bundle)["entry"])
    if refused := [entry.response for entry in answer.entry if not entry.response.status.startswith("2")]:
        reasons = (reason for each in refused for reason in each.outcome.reasons or [each.status])
        raise RefusalError(f"{name} refuses {len(refused)} of {count} resources", reasons)
    if len(answer.entry) != count:
        raise SetupError(f"{name} does not name the resources as stored: check its url and credentials")
