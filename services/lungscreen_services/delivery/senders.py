"""Sending one report or event to one destination. Each returns only once the other side has said that it has it."""

import asyncio
import base64
import hmac
import json
import time
from collections.abc import Mapping
from typing import Any

import httpx
import pika
from hl7 import Message, ParseException
from hl7.mllp import InvalidBlockError, open_hl7_connection

from lungscreen.errors import SetupError, UnavailableError
from lungscreen.reporting.dicom.objects import dicom_objects
from lungscreen.reporting.fhir import fhir_bundle
from lungscreen.reporting.hl7v2 import oru_message
from lungscreen.reporting.issue import Issue
from lungscreen_services.runtime.peers.amqp import open_channel
from lungscreen_services.runtime.peers.archives import TIMEOUT_S, open_archive
from lungscreen_services.runtime.peers.web import credentials, failure
from lungscreen_services.runtime.site import Amqp, DicomwebDestination, DimseDestination, Fhir, Hl7, Webhook, WebPeer


def _post(name: str, peer: WebPeer, body: bytes, headers: Mapping[str, str]) -> None:
    is_secure = peer.url.startswith("https:")  # loading the authorities takes longer than a plain request
    try:
        with (
            httpx.Client(
                verify=peer.tls.context() if is_secure else False, trust_env=False, timeout=TIMEOUT_S
            ) as client,
            client.stream("POST", peer.url, content=body, headers={**credentials(peer), **headers}) as response,
        ):
            if not response.is_success:
                raise failure(name, response.status_code)
    except httpx.TransportError as error:
        raise UnavailableError(f"{name} does not answer, or its certificate is not trusted") from error


async def _exchange(peer: Hl7, message: Message) -> Message:
    context = peer.tls and peer.tls.context()
    reader, writer = await open_hl7_connection(
        peer.host, peer.port, ssl=context, encoding="utf-8", encoding_errors="replace"
    )
    try:
        writer.writemessage(message)
        await writer.drain()
        return await reader.readmessage()
    finally:
        writer.close()


def _send_hl7(name: str, peer: Hl7, issue: Issue) -> None:
    message = oru_message(issue, peer.application, peer.facility)
    try:
        answer = asyncio.run(asyncio.wait_for(_exchange(peer, message), TIMEOUT_S))
        code, acknowledged = answer["MSA.1"], answer["MSA.2"]
    except (OSError, EOFError) as error:
        raise UnavailableError(f"{name} does not answer") from error
    except (InvalidBlockError, ParseException, LookupError, ValueError) as error:
        raise SetupError(f"{name} does not answer with an HL7 acknowledgement") from error
    if acknowledged != message["MSH.10"]:
        raise SetupError(f"{name} acknowledges another message")
    if code not in ("AA", "CA"):
        raise SetupError(f"{name} refuses the message{f' with {code}' if code in ('AE', 'AR', 'CE', 'CR') else ''}")


def send_report(
    name: str, peer: DimseDestination | DicomwebDestination | Fhir | Hl7, issue: Issue, our_title: str
) -> None:
    if isinstance(peer, Fhir):
        _post(name, peer, fhir_bundle(issue), {"Content-Type": "application/fhir+json"})
    elif isinstance(peer, Hl7):
        _send_hl7(name, peer, issue)
    elif objects := list(dicom_objects(issue, peer.objects).values()):
        open_archive(name, peer, our_title).store(objects)


def send_event(name: str, peer: Webhook | Amqp, event: Mapping[str, Any]) -> None:
    body = json.dumps(event).encode()
    if isinstance(peer, Amqp):
        properties = pika.BasicProperties(
            "application/json", delivery_mode=2, message_id=event["id"], type=event["status"]
        )
        with open_channel(peer) as channel:
            channel.basic_publish("", peer.events, body, properties, mandatory=True)
        return
    moment = str(int(time.time()))
    digest = hmac.digest(peer.secret.get_secret_value().encode(), f"{event['id']}.{moment}.".encode() + body, "sha256")
    signed = {"id": event["id"], "timestamp": moment, "signature": f"v1,{base64.b64encode(digest).decode()}"}
    _post(name, peer, body, {"Content-Type": "application/json", **{f"webhook-{k}": v for k, v in signed.items()}})
