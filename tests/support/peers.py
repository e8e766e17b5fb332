"""Other people's servers, real and on loopback. Each keeps its data and ports when it is stopped and started again."""

import contextlib
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import boto3
import httpx
import pika
import psutil
import psycopg
from botocore.config import Config

from tests.support.needs import program
from tests.support.servers import free_port, wait_for

SECRET = "a-secret-for-tests"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Peer:
    def __init__(self, folder, command, port=None, environment=None, **options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command, self.environment, self.options = folder, command, environment or {}, options
        self.port = port

    def is_ready(self):
        return listens(self.port)

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                env=os.environ | {name: str(value) for name, value in self.environment.items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                **self.options,
            )
        return self

    def start(self):
        self.launch()
        try:
            wait_for(lambda: self.process.poll() is not None or self.is_ready(), self.command[0])
            assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        """As a power cut would."""
        if self.process.poll() is None:
            family = [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


def on_loopback(folder):
    """The environment that keeps a server there."""
    folder.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).with_name("loopback.c")
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", folder / "loopback.so", source, "-ldl"], check=True)
    return {"LD_PRELOAD": folder / "loopback.so"}


class Redis(Peer):
    def __init__(self, folder):
        port = free_port()
        super().__init__(folder, [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], port)
        self.url = f"redis://127.0.0.1:{port}/0"


class Postgres(Peer):
    def __init__(self, arguments=(), password=SECRET, port=None):
        initdb = Path(program("initdb")).resolve()
        # It refuses to run as root, and its own user cannot enter the tests' folders.
        user = {"user": "postgres", "group": "postgres"} if os.getuid() == 0 else {}
        self.home, port = Path(tempfile.mkdtemp(prefix="postgres")), port or free_port()
        (self.home / "password").write_text(password)
        if user:
            os.chown(self.home, *pwd.getpwnam("postgres")[2:4])
            (self.home / "password").chmod(0o644)
        options = ["-U", "lungscreen", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, "-D", "data", *options], cwd=self.home, check=True, capture_output=True, **user)
        command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", *arguments]
        super().__init__(self.home, command, port, **user)
        self.server = f"postgresql://lungscreen:{password}@127.0.0.1:{port}"

    def is_ready(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(f"{self.server}/postgres"):
            return True

    def database(self, name):
        with psycopg.connect(f"{self.server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.server}/{name}"

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)  # no checkpoint: the next start recovers as after a crash
        self.process.wait()

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.home)


class Rabbit(Peer):
    def __init__(self, folder, port=None, environment=None):
        port, mapper = port or free_port(), free_port()
        self._mapper = Peer(folder / "mapper", [program("epmd"), "-address", "127.0.0.1", "-port", mapper], mapper)
        (folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{port}\ndisk_free_limit.absolute = 1MB\n")
        environment = {
            "RABBITMQ_DEFAULT_USER": "lungscreen",
            "RABBITMQ_DEFAULT_PASS": SECRET,
            **(environment or {}),
            **on_loopback(folder),
            **{"HOME": folder, "ERL_EPMD_PORT": mapper, "RABBITMQ_DIST_PORT": free_port()},
            **{"RABBITMQ_NODENAME": "tests@localhost", "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf"},
            **{f"RABBITMQ_{name}": folder / name for name in ("MNESIA_BASE", "LOG_BASE", "ENABLED_PLUGINS_FILE")},
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-start_epmd false +S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none",
        }
        program("rabbitmq-server")
        super().__init__(folder, ["/usr/lib/rabbitmq/bin/rabbitmq-server"], port, environment)
        self.url = f"amqp://lungscreen:{environment['RABBITMQ_DEFAULT_PASS']}@127.0.0.1:{port}/%2F"

    @contextlib.contextmanager
    def channel(self):
        with pika.BlockingConnection(pika.URLParameters(self.url)) as connection:
            channel = connection.channel()
            channel.confirm_delivery()
            yield channel

    def publish(self, queue, *bodies):
        with self.channel() as channel:
            for body in bodies:
                text = body if isinstance(body, bytes) else json.dumps(body)
                channel.basic_publish("", queue, text, pika.BasicProperties(delivery_mode=2), mandatory=True)

    def is_ready(self):
        with contextlib.suppress(pika.exceptions.AMQPError), self.channel():
            return True

    def drain(self, queue):
        with self.channel() as channel:
            return list(iter(lambda: channel.basic_get(queue, auto_ack=True)[2], None))

    def __enter__(self):
        self._mapper.start()
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        self._mapper.stop()


class Orthanc(Peer):
    def __init__(self, folder, receiver_port, **more):
        self.web_port, port = free_port(), free_port()
        config = {
            **{"DicomAet": "ORTHANC", "DicomPort": port, "HttpPort": self.web_port, "DefaultEncoding": "Utf8"},
            **{"StorageDirectory": "storage", "AuthenticationEnabled": False, "SyncStorageArea": False},
            "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
            "DicomModalities": {"lungscreen": ["LUNGSCREEN", "127.0.0.1", receiver_port]},
            **more,
        }
        super().__init__(folder, [program("Orthanc"), "config.json"], port, {**on_loopback(folder), "TCP_NODELAY": 1})
        (folder / "config.json").write_text(json.dumps(config))
        self.url = f"http://127.0.0.1:{self.web_port}"
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def is_ready(self):
        return listens(self.web_port) and listens(self.port)

    def add(self, folder):
        """Orthanc's own id of the study."""
        answers = [self.client.post("/instances", content=file.read_bytes()) for file in sorted(folder.iterdir())]
        return answers[0].raise_for_status().json()["ParentStudy"]

    def modalities(self, study_uid):
        query = {"Level": "Series", "Query": {"StudyInstanceUID": study_uid}, "Expand": True}
        series = self.client.post("/tools/find", json=query).json()
        return sorted((each["MainDicomTags"]["Modality"], len(each["Instances"])) for each in series)


class Seaweed(Peer):
    def __init__(self, folder):
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        options = {"dir": ".", "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.port.iceberg": 0, "s3.config": "s3.json"}
        options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 200, "volume.max": 100, **ports}
        command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        super().__init__(folder, command, ports["s3.port"], on_loopback(folder))
        identity = {"name": "tests", "credentials": [{"accessKey": "tests", "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def bucket(self, name):
        """The settings for a new one."""
        url = f"http://127.0.0.1:{self.port}"
        credentials = {"aws_access_key_id": "tests", "aws_secret_access_key": SECRET}
        client = boto3.client("s3", "us-east-1", endpoint_url=url, config=Config(proxies={}), **credentials)
        client.create_bucket(Bucket=name)
        return {"s3_url": f"{url}/{name}", "s3_access_key": "tests", "s3_secret_key": SECRET}
