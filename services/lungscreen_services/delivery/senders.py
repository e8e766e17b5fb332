"""Sending one report or event to one destination. Each returns only once the other side has said that it has it."""

import json
from collections.abc import Mapping
from typing import Any

import pika

from lungscreen.reporting.dicom.objects import dicom_objects
from lungscreen.reporting.fhir import fhir_bundle
from lungscreen.reporting.hl7v2 import oru_message
from lungscreen.reporting.issued import IssuedReport
from lungscreen_services.delivery.fhir import send_fhir
from lungscreen_services.delivery.mllp import send_hl7
from lungscreen_services.delivery.webhook import send_webhook
from lungscreen_services.platform.config.site import Amqp, DicomwebDestination, DimseDestination, Fhir, Hl7, Webhook
from lungscreen_services.platform.connectors.amqp import open_channel
from lungscreen_services.platform.connectors.archives import open_archive


def send_report(
    name: str, peer: DimseDestination | DicomwebDestination | Fhir | Hl7, issue: IssuedReport, our_title: str
) -> None:
    if isinstance(peer, Fhir):
        send_fhir(name, peer, fhir_bundle(issue))
    elif isinstance(peer, Hl7):
        send_hl7(name, peer, oru_message(issue, peer.application, peer.facility))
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
    else:
        send_webhook(name, peer, event["id"], body)
