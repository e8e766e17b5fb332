"""The hospital's systems, from the TOML file in LUNGSCREEN_SITE. Requests can name these, and nothing else."""

import base64
import ipaddress
import os
import re
import ssl
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)

from lungscreen.errors import SetupError
from lungscreen.records import Record
from lungscreen.reporting.exports import DICOM_FORMATS, DicomObject
from lungscreen.reporting.sender import Sender

EVENTS = "amqp"  # the destination that `[amqp]` adds
BASE64_SECRET = "whsec_"  # the prefix of Standard Webhooks
AE_TITLE = r"[ -?A-\[\]-~]{1,16}"
AeTitle = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^{AE_TITLE}$")]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")]
Port = Annotated[int, Field(ge=1, le=65535)]
Url = Annotated[str, StringConstraints(pattern=r"^https?://[^\s@/]+(/\S*)?$")]


def _checked_caller(caller: str) -> str:
    if "@" in caller:
        ipaddress.ip_network(caller.partition("@")[2], strict=False)
    return caller


Caller = Annotated[str, StringConstraints(pattern=f"^{AE_TITLE}(@.+)?$"), AfterValidator(_checked_caller)]


class Tls(Record):
    ca: FilePath | None = None
    certificate: FilePath | None = None
    key: FilePath | None = None

    def context(self, as_server: bool = False) -> ssl.SSLContext:
        """A server with a `ca` demands its callers' certificates. A client without one trusts the system's."""
        try:
            context = ssl.create_default_context(
                ssl.Purpose.CLIENT_AUTH if as_server else ssl.Purpose.SERVER_AUTH, cafile=self.ca
            )
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key)
        except ssl.SSLError as error:
            raise SetupError(f"a certificate or key cannot be used: {error.reason or error}") from error
        if as_server and self.ca:
            context.verify_mode = ssl.CERT_REQUIRED
        return context


class Receiver(Record):
    host: str = "127.0.0.1"
    port: Port = 11112
    callers: list[Caller] = Field(min_length=1)
    tls: Tls | None = None

    def allows(self, title: str, address: str) -> bool:
        peer = ipaddress.ip_address(address.removeprefix("::ffff:"))
        return any(
            name.strip() == title.strip() and (not network or peer in ipaddress.ip_network(network, strict=False))
            for name, _, network in (caller.partition("@") for caller in self.callers)
        )


class TcpPeer(Record):
    host: str
    port: Port
    tls: Tls | None = None


class Endpoint(Record):
    url: Url
    tls: Tls = Tls()


class OAuth(Endpoint):
    """A token endpoint, and our client credentials there."""

    client_id: str
    client_secret: SecretStr
    scope: str | None = None


class WebPeer(Endpoint):
    token: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None
    oauth: OAuth | None = None

    @model_validator(mode="after")
    def _has_one_log_in(self) -> Self:
        if self.oauth and (self.token or self.username):
            raise ValueError("oauth takes the place of a token or username: remove one")
        return self


class DimsePeer(TcpPeer):
    kind: Literal["dicom"]
    ae_title: AeTitle


class DicomwebPeer(WebPeer):
    kind: Literal["dicomweb"]


class DimseArchive(DimsePeer):
    priors: bool = True


class DicomwebArchive(DicomwebPeer):
    priors: bool = True


class Receiving(Record):
    preliminary: bool = False


class DimseDestination(DimsePeer, Receiving):
    objects: list[DicomObject] = list(DICOM_FORMATS)


class DicomwebDestination(DicomwebPeer, Receiving):
    objects: list[DicomObject] = list(DICOM_FORMATS)


class Fhir(WebPeer, Receiving):
    kind: Literal["fhir"]


class Hl7(TcpPeer, Receiving):
    kind: Literal["hl7"]
    application: str = ""
    facility: str = ""


class Webhook(WebPeer, Receiving):
    kind: Literal["webhook"]
    secret: SecretStr = Field(min_length=16)

    @property
    def key(self) -> bytes:
        secret = self.secret.get_secret_value()
        if not secret.startswith(BASE64_SECRET):
            return secret.encode()
        encoded = secret.removeprefix(BASE64_SECRET).rstrip("=")
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        with suppress(ValueError):
            if self.key:
                return self
        raise ValueError(f"a secret that starts with {BASE64_SECRET} must go on in base64")


class Amqp(Receiving):
    url: SecretStr
    tls: Tls = Tls()
    requests: str = "lungscreen.requests"
    events: str = "lungscreen.events"


Archive = DimseArchive | DicomwebArchive
Configured = DimseDestination | DicomwebDestination | Fhir | Hl7 | Webhook
Destination = Configured | Amqp


class Site(Record):
    institution: str | None = None
    ae_title: AeTitle = "LUNGSCREEN"
    patient_id_system: str | None = Field(None, pattern=r"^\S+:\S+$")
    receiver: Receiver | None = None
    archives: dict[Name, Annotated[Archive, Field(discriminator="kind")]] = {}
    folders: dict[Name, DirectoryPath] = {}
    destinations: dict[Name, Annotated[Configured, Field(discriminator="kind")]] = {}
    amqp: Amqp | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if any(archive.kind == "dicom" for archive in self.archives.values()) and not self.receiver:
            raise ValueError("an archive of kind `dicom` sends its images to the receiver: add [receiver]")
        if any(each.kind == "fhir" for each in self.destinations.values()) and not self.patient_id_system:
            raise ValueError("a FHIR server finds patients by the system of their IDs: add patient_id_system")
        if self.receiver and self.receiver.tls and not self.receiver.tls.certificate:
            raise ValueError("the receiver's tls needs a certificate")
        if EVENTS in self.destinations:
            raise ValueError(f"no destination may be called {EVENTS}")
        return self

    @property
    def sender(self) -> Sender:
        return Sender(self.institution, self.patient_id_system)

    @property
    def all_destinations(self) -> dict[str, Destination]:
        return {**self.destinations, **({EVENTS: self.amqp} if self.amqp else {})}

    @property
    def prior_archives(self) -> list[str]:
        return [name for name, archive in self.archives.items() if archive.priors]

    @property
    def services(self) -> list[str]:
        """Those that it needs beside the gateway and the stages' workers."""
        needed = {
            "fetch": self.archives or self.folders,
            "receiver": self.receiver,
            "delivery": self.all_destinations,
            "consumer": self.amqp,
        }
        return [name for name, reason in needed.items() if reason]


def problems_in(error: ValidationError) -> str:
    """Without the values, which may be secrets or patient facts."""
    return "; ".join(": ".join(filter(None, (".".join(map(str, e["loc"])), e["msg"]))) for e in error.errors())


def _from_environment(value: Any) -> Any:
    """`${NAME}` in a text stands for that variable, so that secrets can stay out of the file."""

    def variable(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise SetupError(f"the site file uses {found[0]}, which is not set")
        return os.environ[found[1]]

    if isinstance(value, dict):
        return {key: _from_environment(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_from_environment, value))
    return re.sub(r"\$\{(\w+)\}", variable, value) if isinstance(value, str) else value


def load_site(path: Path | None) -> Site:
    try:
        return Site.model_validate(_from_environment(tomllib.loads(path.read_text("utf-8-sig"))) if path else {})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SetupError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise SetupError(f"{path}: {problems_in(error)}") from None
