"""No container engine runs here: the files are checked by their own tools, and their commands run as processes."""

import json
import re
import ssl
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import kubernetes_validate
import pydicom
import pytest
import trustme
import yaml

from lungscreen_services.platform.config.site import DimsePeer
from lungscreen_services.platform.connectors.dimse import DimseClient
from lungscreen_services.platform.queue.names import QUEUES
from tests.support.needs import ROOT, program
from tests.support.peers import SECRET, Peer, Postgres, Rabbit, Redis, listens
from tests.support.scans import exam
from tests.support.servers import COMMAND, KEY, free_port, wait_for, zipped

DEPLOY = ROOT / "deploy"
SECRETS = {f"{name}_PASSWORD": SECRET for name in ("POSTGRES", "REDIS", "RABBITMQ", "GRAFANA")}
SECRETS |= {"LUNGSCREEN_API_KEY": KEY, "DICOM_CALLER": "PACS"}


def compose(variables, *options):
    arguments = [program("docker-compose"), "--file", ROOT / "docker-compose.yml", "--env-file", "/dev/null", *options]
    return subprocess.run(
        [*arguments, "config", "--format", "json"], env=variables, capture_output=True, text=True, check=False
    )


def manifests():
    documents = [yaml.safe_load(path.read_text()) for path in DEPLOY.glob("kubernetes/*.yml")]
    return [item for document in documents for item in document.get("items", [document])]


def test_compose_has_no_default_password_no_root_and_no_unchecked_service():
    for name in SECRETS:
        assert name in compose({other: value for other, value in SECRETS.items() if other != name}).stderr
    services = json.loads(compose(SECRETS, "--profile", "gpu").stdout)["services"]
    assert all(service["user"] not in ("0", "root") and service["healthcheck"]["test"] for service in services.values())
    assert {name for name, service in services.items() if service.get("ports")} == {"proxy", "receiver"}
    ours = {name for name, service in services.items() if "LUNGSCREEN_METRICS_PORT" in service.get("environment", ())}
    scraped = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"][0]["dns_sd_configs"]
    assert set(scraped[0]["names"]) == ours


def test_compose_builds_our_image_once_and_never_pulls_it():
    services = json.loads(compose(SECRETS).stdout)["services"].values()
    ours = [service for service in services if service["image"] == "lungscreen"]
    assert sum("build" in service for service in ours) == 1
    assert {service["pull_policy"] for service in ours} == {"never"}


def test_the_ingress_has_a_class_and_no_probe_is_left_with_one_second():
    [ingress] = [manifest["spec"] for manifest in manifests() if manifest["kind"] == "Ingress"]
    assert ingress["ingressClassName"] == "nginx"
    pods = [manifest["spec"]["template"]["spec"] for manifest in manifests() if manifest["kind"] == "Deployment"]
    probes = [value for pod in pods for key, value in pod["containers"][0].items() if key.endswith("Probe")]
    assert min(probe.get("timeoutSeconds", 1) for probe in probes) > 1


def test_the_kubernetes_manifests_are_valid_and_scale_every_stage():
    for manifest in manifests():
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    scalers = [manifest["spec"]["metrics"][0] for manifest in manifests() if "Autoscaler" in manifest["kind"]]
    assert [scaler["external"]["metric"]["selector"]["matchLabels"]["stage"] for scaler in scalers] == list(QUEUES[1:])


def test_the_alert_rules_pass_their_tests_and_each_is_in_the_runbook():
    for arguments in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts_test.yml"]):
        subprocess.run([program("promtool"), *arguments], cwd=DEPLOY / "prometheus", check=True)
    for alert in re.findall(r"alert: (\w+)", (DEPLOY / "prometheus/alerts.yml").read_text()):
        assert (
            alert in (ROOT / "docs/runbook.md").read_text()
            and alert in (DEPLOY / "prometheus/alerts_test.yml").read_text()
        )


class Host:
    """Turns what a container is given into its like on this machine: loopback, free ports and own folders."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.metrics_ports, self.processes = folder, stack, [], {}
        self.ports = {
            port: free_port()
            for port in ["8000", "8001", "8002", "8080", "8443", "5671", "5672", "5432", "6379", "9090", "11112"]
        }
        self.paths = {
            "/etc/lungscreen": folder,
            "/etc/prometheus": folder,
            "/tls": folder,
            "/models": ROOT / "triton_models",
        }

    def local(self, text, name=""):
        text = re.sub(r"\b(postgres|redis|rabbitmq|triton|gateway|grafana)(?=:\d)|0\.0\.0\.0", "127.0.0.1", str(text))
        paths = self.paths | {"/data": self.folder / name, "/prometheus": self.folder / name}
        pattern = rf"(?<![\w/.])({'|'.join(paths)})\b|\b({'|'.join(self.ports)})\b"
        return re.sub(pattern, lambda found: str(paths.get(found[0]) or self.ports[found[0]]), text)

    def launch(self, name, command, arguments, environment):
        environment = {variable: self.local(value, name) for variable, value in environment.items()}
        if "LUNGSCREEN_METRICS_PORT" in environment:
            self.metrics_ports.append(free_port())
            environment["LUNGSCREEN_METRICS_PORT"] = self.metrics_ports[-1]
        words = [*command, *(self.local(word, name) for word in arguments)]
        self.processes[name] = Peer(self.folder / name, words, None, environment).launch()
        self.stack.callback(self.processes[name].stop)

    def wait_until_ready(self, client):
        def is_ready():
            for process in self.processes.values():
                assert process.process.poll() is None, (process.folder / "log").read_text()
            return listens(client.base_url.port) and client.get("/readyz").is_success

        wait_for(is_ready, "the stack", 400, pause=1)


@pytest.fixture
def host(tmp_path):
    with ExitStack() as stack:
        yield Host(tmp_path, stack)


def drafted(client, study_id):
    return wait_for(lambda: client.get(f"/v1/studies/{study_id}").json()["result"], "the draft")


def start_compose(host):
    services, authority = json.loads(compose(SECRETS).stdout)["services"], trustme.CA()
    authority.cert_pem.write_to_path(host.folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(host.folder / "certificate.pem")
    issued.private_key_pem.write_to_path(host.folder / "key.pem")
    for name in ("site.toml", "proxy.yml", "prometheus/alerts.yml"):
        (host.folder / Path(name).name).write_text(host.local((DEPLOY / name).read_text()))
    postgres = services["postgres"]
    host.stack.enter_context(
        Postgres(postgres["command"][1:], postgres["environment"]["POSTGRES_PASSWORD"], host.ports["5432"])
    ).database("lungscreen")
    host.launch("redis", [], services["redis"]["command"], {})
    host.launch("proxy", [program("traefik")], services["proxy"]["command"], {})
    for name, service in services.items():
        if service["image"] == "lungscreen":
            host.launch(name, COMMAND, service["command"], service["environment"])
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text()) | {"global": {"scrape_interval": "1s"}}
    for job, ports in zip(config["scrape_configs"], (host.metrics_ports, [host.ports["8002"]]), strict=True):
        job |= {"dns_sd_configs": [], "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}
    (host.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    rabbit = host.stack.enter_context(
        Rabbit(host.folder / "rabbitmq", host.ports["5672"], services["rabbitmq"]["environment"])
    )
    return services, rabbit


def test_what_compose_names_screens_behind_tls_and_fills_every_panel(host, tmp_path):
    (tmp_path / "studies").mkdir()
    for name in ("gateway", "receiver", "consumer", "delivery", *(stage.replace("_", "-") for stage in QUEUES)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "studies").symlink_to(tmp_path / "studies")  # the one volume that they share
    services, rabbit = start_compose(host)
    trust, headers = ssl.create_default_context(cafile=tmp_path / "ca.pem"), {"Authorization": f"Bearer {KEY}"}
    client = httpx.Client(
        base_url=f"https://127.0.0.1:{host.ports['8443']}", headers=headers, verify=trust, trust_env=False, timeout=60
    )
    host.wait_until_ready(client)
    host.launch("prometheus", [program("prometheus")], services["prometheus"]["command"], {})
    for name in ("report", "receiver", "consumer", "delivery"):
        assert (
            subprocess.run(
                host.local(services[name]["healthcheck"]["test"][1], name), shell=True, check=False
            ).returncode
            == 0
        )

    pacs = DimsePeer(
        kind="dicom", host="127.0.0.1", port=host.ports["11112"], ae_title="LUNGSCREEN", tls={"ca": tmp_path / "ca.pem"}
    )
    DimseClient("receiver", pacs, "PACS").store([pydicom.dcmread(next(exam(tmp_path, "PUSHED").iterdir()))])
    client.post("/v1/studies", content=b"not a study")
    study_id = client.post("/v1/studies", content=zipped(exam(tmp_path, "MARKED"))).json()["id"]
    assert drafted(client, study_id)["lung_rads"]["category"] == "4A"
    wait_for(lambda: any(study_id in body.decode() for body in rabbit.drain("lungscreen.events")), "the event")
    user = {"username": "user", "name": "Test user", "password": SECRET, "roles": ["reader"]}
    client.post("/v1/users", json=user)
    assert "Secure" in client.post("/v1/session", json={"username": "user", "password": SECRET}).headers["set-cookie"]

    def values(query):
        address = f"http://127.0.0.1:{host.ports['9090']}/api/v1/query"
        answer = httpx.post(address, data={"query": query.replace("$__rate_interval", "5m")}, trust_env=False)
        return answer.status_code != 503 and answer.raise_for_status().json()["data"]["result"]

    wait_for(lambda: listens(host.ports["9090"]), "Prometheus")
    for path in DEPLOY.glob("grafana/dashboards/*.json"):
        for panel in json.loads(path.read_text())["panels"]:
            query = panel["targets"][0]["expr"]
            wait_for(lambda query=query: values(query) or "nv_gpu" in query, panel["title"])
    wait_for(lambda: values("count(up == 1) == 13"), "every target")
    assert values('sum(lungscreen_stage_seconds_count{stage="report"})')[0]["value"][1] == "1"
    kept_by_redis = b"".join(path.read_bytes() for path in (tmp_path / "redis").rglob("*.aof"))
    assert b"lungscreen.preprocessing" in kept_by_redis and b"MARKED" not in kept_by_redis
    assert not any("MARKED" in (process.folder / "log").read_text() for process in host.processes.values())


def test_what_kubernetes_names_works_on_postgres_and_s3_with_no_shared_folder(host, postgres, seaweed, tmp_path):
    redis = host.stack.enter_context(Redis(tmp_path / "redis"))
    secrets = {
        "api_key": KEY,
        "database_url": postgres.database("cluster"),
        "redis_url": redis.url,
        **seaweed.bucket("cluster"),
    }
    [settings] = [manifest["data"] for manifest in manifests() if manifest["kind"] == "ConfigMap"]
    settings = settings | {f"LUNGSCREEN_{name.upper()}": value for name, value in secrets.items()}
    (tmp_path / "site.toml").touch()
    for manifest in (manifest for manifest in manifests() if manifest["kind"] == "Deployment"):
        name, [container] = manifest["metadata"]["name"], manifest["spec"]["template"]["spec"]["containers"]
        if name not in ("fetch", "receiver", "consumer", "delivery"):  # an empty site file has no use for these
            for replica in range(2 if name == "preprocessing" else 1):
                host.launch(f"{name}-{replica}", COMMAND, container["args"], settings if container["envFrom"] else {})
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{host.ports['8000']}",
        headers={"Authorization": f"Bearer {KEY}"},
        trust_env=False,
        timeout=60,
    )
    host.wait_until_ready(client)
    scans = [exam(tmp_path, "CLUSTER", "20250301", 6), *[exam(tmp_path, "CLUSTER")] * 3]
    earlier, *later = (client.post("/v1/studies", content=zipped(scan)).json()["id"] for scan in scans)
    wait_for(lambda: all(drafted(client, each)["comparison"] for each in later), "the comparison")
    states = [client.get(f"/v1/studies/{each}").json() for each in later]
    assert {(state["id"], state["prior_id"], state["category"]) for state in states} == {
        (states[0]["id"], earlier, "4B")
    }
    assert client.get(f"/v1/studies/{later[0]}/export/all.zip").is_success and not list(tmp_path.glob("*/studies"))
