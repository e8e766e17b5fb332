"""Answers as Azure's conformance statement gives them, and as gateways in front of an archive do."""

import base64
from urllib.parse import parse_qs, urlsplit

import pytest

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.platform.config.site import DicomwebPeer
from lungscreen_services.platform.connectors.dicomweb import DicomwebClient
from tests.support.listeners import Web

STORED, FAILED, OTHER_FAILURES = "00081199", "00081198", "0008119A"
JSON = "Content-Type", "application/dicom+json; charset=utf-8"


def client(web, **entry):
    return DicomwebClient("pacs", DicomwebPeer(kind="dicomweb", url=web.url, **entry))


def item(dataset=None, reason=None):
    named = {"00081155": {"vr": "UI", "Value": [dataset.SOPInstanceUID]}} if dataset else {}
    return named | ({"00081197": {"vr": "US", "Value": [reason]}} if reason else {})


def response(**sequences):
    tags = {"stored": STORED, "failed": FAILED, "other": OTHER_FAILURES}
    return {tags[name]: {"vr": "SQ", "Value": items} for name, items in sequences.items()}


def as_xml(datasets):
    items = "".join(
        f'<Item number="1"><DicomAttribute tag="00081155" vr="UI"><Value number="1">{each.SOPInstanceUID}</Value>'
        "</DicomAttribute></Item>"
        for each in datasets
    )
    model = f'<DicomAttribute tag="{STORED}" vr="SQ">{items}</DicomAttribute>'
    return f'<NativeDicomModel xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM">{model}</NativeDicomModel>'


@pytest.mark.parametrize(
    "answer",
    [
        lambda a, b: (200, response(stored=[item(a), item(b)]), JSON),
        lambda a, b: (200, [response(stored=[item(a), item(b)], failed=[])]),
        lambda a, b: (200, as_xml([a, b]).encode()),
        lambda a, b: (202, response(stored=[item(a)], failed=[item(b, 0x0111)]), JSON),
        lambda a, b: (409, response(failed=[item(a, 45070), item(b, 45070)]), JSON),
    ],
)
def test_objects_that_are_named_as_stored_are_delivered(objects, answer):
    with Web(lambda _: answer(*objects)) as web:
        client(web).store(objects)
    [(path, _, body)] = web.received
    assert path == "/studies"
    assert body.count(b"DICM") == 2


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (lambda a, b: (202, response(stored=[item(a)], failed=[item(b, 43264)]), JSON), SetupError, "1 of 2.*A900"),
        (lambda a, b: (202, response(other=[item(reason=0xC000)]), JSON), SetupError, "2 of 2.*C000"),
        (lambda a, b: (200, response(stored=[item(a), item(b)], failed=[item(b)])), SetupError, "1 of 2"),
        (lambda a, b: (409, response(failed=[item(a, 45070), item(b, 272)])), SetupError, "1 of 2.*0110"),
        (lambda a, b: (409, response(failed=[item(a, 45071), item(b, 45071)])), UnavailableError, "busy"),
        (lambda a, b: (202, response(stored=[item(a)], failed=[item(b, 0xA700)])), UnavailableError, "busy"),
        (lambda a, b: (200, response(stored=[item(a)]), JSON), SetupError, "without naming 1 of 2"),
        (lambda a, b: (200, as_xml([a]).encode()), SetupError, "without naming 1 of 2"),
        (lambda a, b: (200, b"<html><body>Log in</body></html>"), SetupError, "without naming"),
        (lambda a, b: (200, b"<!doctype html><p>Log in"), SetupError, "without naming"),
        (lambda a, b: (200, {"status": "ok"}), SetupError, "without naming"),
        (lambda a, b: (200, b""), SetupError, "without naming"),
        (lambda a, b: (302, b"", ("Location", "/log-in")), SetupError, "redirects"),
        (lambda a, b: (503, b""), UnavailableError, "503"),
    ],
)
def test_anything_else_is_not(objects, answer, error, words):
    with Web(lambda _: answer(*objects)) as web, pytest.raises(error, match=words):
        client(web).store(objects)
    assert len(web.received) == 1


@pytest.mark.parametrize(("longest", "pages", "count"), [(200, True, 250), (7, True, 250), (200, False, 100)])
def test_a_search_is_paged_within_azures_limit(longest, pages, count):
    studies = [{"0020000D": {"vr": "UI", "Value": [f"2.25.{number}"]}} for number in range(250)]

    def answer(request):
        query = parse_qs(urlsplit(request.path).query)
        limit = int(query["limit"][0])
        offset = int(query.get("offset", [0])[0]) if pages else 0
        if not 1 <= limit <= 200:
            return 400, b""
        page = studies[offset : offset + min(limit, longest)]
        return (200, page) if page else (204, b"")

    with Web(answer) as web:
        assert len(client(web).find({"PatientID": "A"})) == count


@pytest.mark.parametrize("body", [b"<html>Log in</html>", {"error": "no"}, [1]])
def test_a_search_that_is_not_answered_is_not_an_empty_list(body):
    with Web(lambda _: (200, body)) as web, pytest.raises(SetupError):
        client(web).check()


def test_the_systems_authorities_are_trusted_unless_a_ca_is_named(pki, monkeypatch):
    with Web(lambda _: (204, b""), pki.server) as web:
        with pytest.raises(UnavailableError, match="certificate"):
            client(web).check()
        client(web, tls={"ca": pki.ca}).check()
        monkeypatch.setenv("SSL_CERT_FILE", str(pki.ca))
        client(web, tls={}).check()
        with pytest.raises(UnavailableError, match="certificate"):
            client(web, tls={"ca": pki.other_ca}).check()
        web.url = web.url.replace("127.0.0.1", "localhost")
        with pytest.raises(UnavailableError, match="certificate"):
            client(web).check()


class Cloud:
    """A token endpoint, and an archive that takes only its newest token."""

    def __init__(self, objects):
        self.objects = objects
        self.issued = 0
        self.is_revoked = False
        self.seconds = "3599"

    def __call__(self, request):
        if request.path != "/token":
            if self.is_revoked or request.headers["Authorization"] != f"Bearer token-{self.issued}":
                return 401, b""
            return 200, response(stored=list(map(item, self.objects)))
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'us:a%2Bb%3Ac').decode()}":
            return 401, {"error": "invalid_client"}
        if parse_qs(request.body.decode()) != {"grant_type": ["client_credentials"], "scope": ["dicom/.default"]}:
            return 400, {"error": "invalid_request"}
        self.issued += 1
        self.is_revoked = False
        return 200, {"access_token": f"token-{self.issued}", "token_type": "Bearer", "expires_in": self.seconds}


def test_an_oauth_token_is_kept_until_it_expires_or_is_revoked(objects):
    with Web(cloud := Cloud(objects)) as web:
        oauth = {"url": f"{web.url}/token", "client_id": "us", "client_secret": "a+b:c", "scope": "dicom/.default"}
        with pytest.raises(SetupError, match="token endpoint of pacs refuses"):
            client(web, oauth={**oauth, "client_secret": "wrong"}).check()

        def tokens_after_a_delivery():
            client(web, oauth=oauth).store(objects)
            return cloud.issued

        assert [tokens_after_a_delivery(), tokens_after_a_delivery()] == [1, 1]
        cloud.is_revoked = True
        cloud.seconds = 0
        assert [tokens_after_a_delivery(), tokens_after_a_delivery()] == [2, 3]
