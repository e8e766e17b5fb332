"""Only an answer that names what was stored counts as delivered, and a refusal keeps its reason."""

import base64
import hmac
import json

import hl7
import pytest
import standardwebhooks
from hypothesis import given
from hypothesis import strategies as st

from lungscreen.errors import LungscreenError, SetupError, UnavailableError
from lungscreen_services.delivery.fhir import send_fhir
from lungscreen_services.delivery.mllp import check_acknowledged, send_hl7
from lungscreen_services.delivery.refusal import RefusalError
from lungscreen_services.delivery.webhook import send_webhook
from lungscreen_services.platform.config.site import Fhir, Hl7, Webhook, load_site
from tests.support.listeners import Mllp, Web, fhir_answer
from tests.support.peers import SECRET
from tests.support.servers import write_site

BUNDLE = json.dumps({"entry": [{}, {}]}).encode()
OUTCOME = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "diagnostics": "Doe is unknown"}]}
PARTLY = {"entry": [{"response": {"status": "200"}}, {"response": {"status": "422", "outcome": OUTCOME}}]}
HTML = "Content-Type", "text/html; charset=utf-8"
LOG_IN = 200, b'<html><FORM action="/log-in"><input type="password"></FORM></html>', HTML
MSH = "MSH|^~\\&|RIS||||||ACK|9|P|2.5.1"


def test_a_fhir_server_that_answers_every_entry_has_the_report():
    with Web() as web:
        send_fhir("records", Fhir(kind="fhir", url=web.url, username="é", password="b"), BUNDLE)
    [(_, headers, body)] = web.received
    assert body == BUNDLE
    assert headers["Authorization"] == f"Basic {base64.b64encode('é:b'.encode()).decode()}"


@pytest.mark.parametrize(
    "answer", [LOG_IN, (200, b""), (202, {}), (200, BUNDLE), (200, fhir_answer(json.dumps({"entry": [{}]})))]
)
def test_any_other_success_is_no_delivery(answer):
    with Web(lambda _: answer) as web, pytest.raises(SetupError, match="does not name"):
        send_fhir("records", Fhir(kind="fhir", url=web.url), BUNDLE)


@pytest.mark.parametrize("answer", [(200, OUTCOME), (422, OUTCOME), (200, PARTLY)])
def test_a_fhir_servers_reason_is_shown_and_not_logged(answer):
    with Web(lambda _: answer) as web, pytest.raises(RefusalError) as raised:
        send_fhir("records", Fhir(kind="fhir", url=web.url), BUNDLE)
    assert raised.value.with_reason.endswith(": Doe is unknown")
    assert "Doe" not in str(raised.value)


@pytest.mark.parametrize("line_end", ["\r", "\r\n", "\n"])
@pytest.mark.parametrize("frame", ["\x0b{}\x1c\r", "\r\n\x0b{}\x1c\r\n", "\x0b{}\x1c", "{}"])
def test_an_acknowledgement_counts_however_its_lines_end(line_end, frame):
    with Mllp() as mllp:
        mllp.answer = lambda _: frame.format(f"{MSH}{line_end}MSA|AA|9{line_end}").encode()
        send_hl7("ris", Hl7(kind="hl7", host="127.0.0.1", port=mllp.port), hl7.parse(MSH))
    assert list(map(str, mllp.received)) == [f"{MSH}\r"]


def test_a_connection_that_closes_without_an_answer_is_an_outage():
    with Mllp() as mllp, pytest.raises(UnavailableError):
        mllp.answer = lambda _: b""
        send_hl7("ris", Hl7(kind="hl7", host="127.0.0.1", port=mllp.port), hl7.parse(MSH))


@pytest.mark.parametrize(
    ("segments", "reason"),
    [
        ("MSA|AE|9|Doe \\T\\ Roe are unknown", "AE: Doe & Roe are unknown"),
        ("MSA|AR||Cannot parse", "AR: Cannot parse"),
        ("MSA|CE|9\nERR||PID^1^3|204^Unknown key^HL70357|E||||No Doe", "CE: 204 Unknown key HL70357; No Doe"),
        ("MSA|AE|9\rERR|PID^1^3^204&Unknown key", "AE: PID 1 3 204 Unknown key"),
        ("MSA|AE|9", "AE"),
    ],
)
def test_an_hl7_refusal_keeps_its_reason(segments, reason):
    with pytest.raises(RefusalError) as raised:
        check_acknowledged("ris", "9", f"{MSH}\r\n{segments}\r\n".encode())
    assert raised.value.with_reason == f"ris refuses the message with {reason}"
    assert str(raised.value) == f"ris refuses the message with {reason[:2]}"


@given(st.sampled_from(["", "MSH", f"{MSH}\r", f"{MSH}\rMSA|AE|9|", f"{MSH}\rMSA|AA|8"]), st.text("|^~\\&\rXMSAER.0é"))
def test_no_other_answer_is_an_acknowledgement(start, rest):
    with pytest.raises(LungscreenError):
        check_acknowledged("ris", "9", (start + rest).encode())


@pytest.mark.parametrize("length", [24, 32])
def test_a_whsec_secret_is_verified_by_the_standards_library(length):
    secret = f"whsec_{base64.b64encode(bytes(range(200, 200 + length))).decode()}"
    with Web(lambda _: (200, b"ok", HTML)) as web:
        send_webhook("hook", Webhook(kind="webhook", url=web.url, secret=secret), "e1", b'{"id": "e1"}')
    [(_, headers, body)] = web.received
    assert standardwebhooks.Webhook(secret).verify(body, dict(headers)) == {"id": "e1"}


def test_any_other_secret_is_the_key_itself():
    with Web(lambda _: (204, b"")) as web:
        send_webhook("hook", Webhook(kind="webhook", url=web.url, secret=SECRET), "e1", b"{}")
    [(_, headers, _)] = web.received
    digest = hmac.digest(SECRET.encode(), f"e1.{headers['webhook-timestamp']}.{{}}".encode(), "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


@pytest.mark.parametrize("answer", [LOG_IN, (302, b"", ("Location", "/log-in")), (304, b""), (401, b"")])
def test_a_log_in_page_has_not_taken_an_event(answer):
    with Web(lambda _: answer) as web, pytest.raises(SetupError):
        send_webhook("hook", Webhook(kind="webhook", url=web.url, secret=SECRET), "e1", b"{}")


def test_a_whsec_secret_that_is_not_base64_is_refused_without_being_shown(tmp_path):
    hook = {"kind": "webhook", "url": "http://127.0.0.1", "secret": "whsec_not base64 at all"}
    with pytest.raises(SetupError, match="must go on in base64") as raised:
        load_site(write_site(tmp_path / "site.toml", destinations={"hook": hook}))
    assert "at all" not in str(raised.value)
