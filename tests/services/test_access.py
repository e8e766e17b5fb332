"""Keys, identity providers, the audit trail, and limits."""

import io
import re
import time
import zipfile
from collections import defaultdict
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from fastapi import HTTPException

from lungscreen_services.gateway.auth.rates import RateLimit
from tests.support.listeners import Web
from tests.support.peers import Redis, listens
from tests.support.scans import exam
from tests.support.servers import Service, free_port, wait_for, zipped


def key_with(service, name, *scopes):
    made = service.client.post("/v1/keys", json={"name": name, "scopes": scopes}).json()
    return made, service.client_with(made["key"])


def test_a_key_has_only_its_scopes_is_stored_hashed_and_can_be_revoked(service, tmp_path):
    (made, sender), (_, scraper) = key_with(service, "sender", "submit"), key_with(service, "scraper", "metrics")
    study_id = service.finished(sender.post("/v1/studies", content=zipped(exam(tmp_path, "SCOPED"))).json()["id"])["id"]
    assert "SCOPED" not in sender.post(f"/v1/studies/{study_id}/urgent").raise_for_status().text
    paths = service.client.get("/openapi.json").json()["paths"]
    values = defaultdict(int, study_id=study_id, kind="pdf", name="all.zip")
    routes = [path.format_map(values) for path in paths if "get" in paths[path]]
    harmless = {"/healthz", "/readyz", *(route for route in routes if route.startswith("/v1/session"))}
    for client, own in ((sender, {"/v1/batches/0"}), (scraper, {"/metrics", "/v1/operations"})):
        assert {route for route in routes if client.get(route).status_code != 403} == harmless | own
    assert not any(made["key"].encode() in path.read_bytes() for path in service.data.glob("lungscreen.sqlite*"))
    assert service.client.delete(f"/v1/keys/{made['id']}").json()["revoked"]
    assert sender.get("/v1/session").status_code == 401


def test_the_audit_trail_shows_who_did_what_and_names_no_patient(service, tmp_path):
    draft, reader = service.finished(service.submit(exam(tmp_path, "AUDITED"))), service.log_in("audited", "reader")
    route = f"/v1/studies/{draft['id']}"
    for path in ("", "", "/scene", "/export/oru.hl7"):
        reader.get(route + path).raise_for_status()
    edited = reader.post(f"{route}/edits", json={"revision": 1, "edit": {"action": "describe", "comment": "AUDITED"}})
    reader.post(f"{route}/sign", json={"revision": edited.json()["revision"]}).raise_for_status()
    entries = service.client.get("/v1/audit", params={"study_id": draft["id"], "actor": "audited"}).json()[::-1]
    assert list(dict.fromkeys((entry["action"], entry["detail"]) for entry in entries)) == [
        *(("view", ""), ("view", "images"), ("export", "oru.hl7"), ("edit", ""), ("sign", "")),
    ]
    table = service.client.get("/v1/audit.csv").text
    assert "audited,log-in" in table and "AUDITED" not in table and reader.get("/v1/audit").status_code == 403


def test_another_sites_page_can_change_nothing(service):
    assert service.client.post("/v1/batches", json={}, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_names_in_a_zip_and_uids_stay_inside_the_store(service, tmp_path):
    with pytest.warns(UserWarning):
        folder = exam(tmp_path, "ESCAPE", StudyInstanceUID="../../../escaped")
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        for file in folder.iterdir():
            archive.writestr(f"../../../../escaped-{file.name}", file.read_bytes())
    assert (
        service.finished(service.client.post("/v1/studies", content=body.getvalue()).json()["id"])["category"] == "4A"
    )
    part = b"--b\r\nContent-Type: application/dicom\r\n\r\n" + next(folder.iterdir()).read_bytes() + b"\r\n--b--"
    stow = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=b'}
    assert service.client.post("/dicomweb/studies", content=part, headers=stow).status_code == 200
    assert service.client.post("/dicomweb/studies/1.2", content=part, headers=stow).status_code == 409
    assert list(service.data.parents[1].rglob("escaped*")) == []


def test_a_rate_limit_counts_each_caller_alone():
    limit = RateLimit(3, "tries")
    for caller in "aaab":
        limit.take(caller)
    with pytest.raises(HTTPException) as refusal:
        limit.take("a")
    assert (refusal.value.status_code, refusal.value.headers) == (429, {"Retry-After": "20"})


@pytest.fixture(scope="module")
def provider():
    with Web() as web:
        web.key = rsa.generate_private_key(65537, 2048)
        public = jwt.algorithms.RSAAlgorithm.to_jwk(web.key.public_key(), as_dict=True)
        web.documents = {"/.well-known/openid-configuration": {"jwks_uri": f"{web.url}/keys"}}
        web.documents["/keys"] = {"keys": [{**public, "kid": "1"}]}
        yield web


@pytest.fixture(scope="module")
def lone_gateway(provider, tmp_path_factory):
    """No worker takes anything from it."""
    folder = tmp_path_factory.mktemp("gateway")
    with Redis(folder / "redis") as redis:
        settings = {"oidc_issuer": provider.url, "oidc_roles_claim": "realm_access.roles", "metrics_port": free_port()}
        gateway = Service(folder, "gateway", redis_url=redis.url, max_queue=3, **settings)
        gateway.is_ready = lambda: listens(gateway.port)
        with gateway:
            yield gateway


def test_only_sound_tokens_of_the_identity_provider_count(lone_gateway, provider):
    def answer(key=provider.key, algorithm="RS256", **changes):
        claims = {"iss": provider.url, "aud": "lungscreen", "sub": "7", "name": "Test reader", "exp": time.time() + 60}
        claims |= {"realm_access": {"roles": ["lungscreen-reader", "administrator"]}, **changes}
        return lone_gateway.client_with(jwt.encode(claims, key, algorithm, {"kid": "1"})).get("/v1/session")

    assert (answer().json()["name"], answer().json()["roles"]) == ("Test reader", ["reader"])
    faults = [{"aud": "other"}, {"iss": "other"}, {"exp": time.time() - 600}, {"key": None, "algorithm": "none"}]
    faults += [{"key": rsa.generate_private_key(65537, 2048)}, {"key": "k" * 32, "algorithm": "HS256"}]
    assert [answer(**fault).status_code for fault in faults] == [401] * len(faults)


def test_uploads_stream_and_a_full_queue_says_when_to_come_back(lone_gateway):
    def peak_mib():
        return (
            int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{lone_gateway.process.pid}/status").read_text())[0]) / 1024
        )

    client = lone_gateway.client
    assert client.post("/v1/studies", content=b"small").status_code == 202
    before = peak_mib()
    assert client.post("/v1/studies", content=(bytes(2**20) for _ in range(300))).status_code == 202
    assert client.post("/v1/studies", files=[("files", ("a", bytes(2**16)))] * 2000).status_code == 202
    assert peak_mib() - before < 40
    refused = client.post("/v1/studies", content=bytes(2**24))
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "10") and "queue is full" in refused.text
    assert client.post("/v1/studies?urgent=true", content=b"small").status_code == 202
    private = lone_gateway.client_with(None).get(f"http://127.0.0.1:{lone_gateway.settings['metrics_port']}/metrics")
    assert 'lungscreen_queue_depth{stage="ingest"} 4.0' in private.text


def test_a_gateway_without_workers_is_alive_but_not_ready(lone_gateway):
    assert lone_gateway.client.get("/healthz").is_success
    assert "no report worker is taking work" in lone_gateway.client.get("/readyz").json()["problems"]


def test_guesses_from_one_address_are_slowed_whatever_the_name(lone_gateway):
    guess = {"username": "nobody", "password": "guess"}
    refused = wait_for(
        lambda: (a := lone_gateway.client.post("/v1/session", json=guess)).status_code == 429 and a, "429", pause=0
    )
    assert "failed log-ins" in refused.text
