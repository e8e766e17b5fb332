"""Sending an HL7 v2 message over MLLP, and reading its acknowledgement."""

import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack

import hl7

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.delivery.refusal import RefusalError
from lungscreen_services.platform.config.site import Hl7

START_BLOCK = b"\x0b"
END_BLOCK = b"\x1c"
ACCEPTED = ("AA", "CA")
REFUSED = ("AE", "AR", "CE", "CR")
# ERR-1 up to v2.4; then the code, the application's code, the diagnosis and the message for users.
ERR_FIELDS = (1, 3, 5, 7, 8)
MAX_ANSWER_BYTES = 2**24  # some systems quote the whole message
TIMEOUT_S = 30


def _exchange(peer: Hl7, message: bytes) -> bytes:
    with ExitStack() as stack:
        connection = stack.enter_context(socket.create_connection((peer.host, peer.port), TIMEOUT_S))
        if peer.tls:
            connection = stack.enter_context(peer.tls.context().wrap_socket(connection, server_hostname=peer.host))
        connection.sendall(START_BLOCK + message + END_BLOCK + b"\r")
        deadline = time.monotonic() + TIMEOUT_S
        answer = bytearray()
        while END_BLOCK not in answer and len(answer) < MAX_ANSWER_BYTES and time.monotonic() < deadline:
            if not (chunk := connection.recv(2**20)):
                break
            answer += chunk
    if not answer:
        raise ConnectionResetError
    return bytes(answer.partition(END_BLOCK)[0].rpartition(START_BLOCK)[2])


def _field(segment: hl7.Segment, number: int) -> str:
    return str(segment[number]).strip() if number < len(segment) else ""


def _reasons(ack: hl7.Message) -> Iterator[str]:
    msa = ack.segment("MSA")
    errors = (segment for segment in ack if _field(segment, 0) == "ERR")
    fields = [_field(msa, 3), _field(msa, 6), *(_field(err, number) for err in errors for number in ERR_FIELDS)]
    separators = f"[{re.escape(''.join(ack.separators))}]"
    for field in fields:
        yield ack.unescape(re.sub(separators, " ", field))


def check_acknowledged(name: str, control_id: str, answer: bytes) -> None:
    # The standard ends a segment with CR; systems also use CRLF and LF.
    text = re.sub(r"[\r\n]+", "\r", answer.decode("utf-8-sig", "replace").strip())
    try:
        ack = hl7.parse(text)
        code = _field(ack.segment("MSA"), 1).upper()
        reasons = list(_reasons(ack))
    except (hl7.ParseException, LookupError, ValueError, AssertionError) as error:
        raise SetupError(f"{name} does not answer with an HL7 acknowledgement") from error
    # A refusal may lack the control ID, when the message could not be read.
    if code not in ACCEPTED:
        raise RefusalError(f"{name} refuses the message{f' with {code}' if code in REFUSED else ''}", reasons)
    if _field(ack.segment("MSA"), 2) != control_id:
        raise SetupError(f"{name} acknowledges another message")


def send_hl7(name: str, peer: Hl7, message: hl7.Message) -> None:
    try:
        answer = _exchange(peer, str(message).encode())
    except ssl.SSLCertVerificationError as error:
        raise UnavailableError(f"the certificate of {name} is not trusted") from error
    except OSError as error:
        raise UnavailableError(f"{name} does not answer") from error
    check_acknowledged(name, message["MSH.10"], answer)
