"""C-ECHO, C-FIND, C-MOVE and C-STORE as a client."""

import socket
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, _config, evt, sop_class

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.platform.config.site import DimsePeer
from lungscreen_services.platform.connectors import statuses
from lungscreen_services.platform.connectors.archive_client import RETURN_KEYS, check_match_count
from lungscreen_services.platform.database.locks import refuse_under_lock

FIND = sop_class.StudyRootQueryRetrieveInformationModelFind  # type: ignore[attr-defined]
MOVE = sop_class.StudyRootQueryRetrieveInformationModelMove  # type: ignore[attr-defined]
VERIFICATION = "1.2.840.10008.1.1"
TIMEOUT_S = 30
SILENT_MOVE_S = 600  # an archive need not report progress, and may have to recall from tape

_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False


def without_delay(event: Any) -> None:
    """Otherwise each small answer waits for the peer's acknowledgement, and images are read 4 KiB at a time."""
    connection = event.assoc.dul.socket
    connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.socket.settimeout(event.assoc.network_timeout)  # or half a PDU would hold the association for ever

    def receive(size: int) -> bytearray:
        data = bytearray()
        while len(data) < size and (chunk := connection.socket.recv(min(size - len(data), 2**20))):
            data += chunk
        return data

    connection.recv = receive


def _query(keys: Mapping[str, str | None]) -> Dataset:
    query = Dataset()
    if not all(value.isascii() for value in keys.values() if value):
        query.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in {"QueryRetrieveLevel": "STUDY", **keys}.items():
        setattr(query, keyword, value)
    return query


class DimseClient:
    def __init__(self, name: str, peer: DimsePeer, our_title: str) -> None:
        self._name = name
        self._peer = peer
        self._our_title = our_title

    @contextmanager
    def _association(self, classes: Iterable[str], answer_seconds: float = TIMEOUT_S) -> Iterator[Any]:
        refuse_under_lock(self._name)
        peer = self._peer
        entity = AE(self._our_title)
        entity.connection_timeout = 10
        entity.acse_timeout = TIMEOUT_S
        entity.dimse_timeout = entity.network_timeout = answer_seconds
        for each in dict.fromkeys(classes):
            entity.add_requested_context(each, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
        try:
            association = entity.associate(
                peer.host,
                peer.port,
                ae_title=peer.ae_title,
                tls_args=(peer.tls.context(), peer.host) if peer.tls else None,
                evt_handlers=[(evt.EVT_CONN_OPEN, without_delay)],
            )
        except OSError as error:
            raise UnavailableError(f"{self._name} cannot be reached") from error
        if association.is_rejected:
            if association.acceptor.primitive and association.acceptor.primitive.result == 1:
                raise SetupError(f"{self._name} rejects {self._our_title}: check the AE titles on both sides")
        elif refused := [uid.UID(str(context.abstract_syntax)).name for context in association.rejected_contexts]:
            association.release()
            raise SetupError(f"{self._name} does not accept {', '.join(refused)}")
        if not association.is_established:
            raise UnavailableError(f"{self._name} does not answer")
        try:
            yield association
        except BaseException as error:
            association.abort()
            if isinstance(error, RuntimeError):  # pynetdicom's word for an association that has ended
                raise UnavailableError(f"{self._name} broke off") from error
            raise
        association.release()

    def _code(self, status: Dataset) -> int:
        if "Status" not in status:
            raise UnavailableError(f"{self._name} broke off")
        return int(status.Status)

    def _failure(self, request: str, code: int) -> Exception:
        if code == statuses.UNKNOWN_DESTINATION:
            return SetupError(f"{self._name} does not know where {self._our_title} is: add it as a move destination")
        if request == "C-MOVE" and code == statuses.CANNOT_MOVE:
            return UnavailableError(f"{self._name} is busy, or cannot reach {self._our_title}: its status is A702")
        return statuses.status_error(self._name, request, code)

    def check(self) -> None:
        with self._association([VERIFICATION]) as association:
            if not statuses.is_done(code := self._code(association.send_c_echo())):
                raise self._failure("C-ECHO", code)

    def find(self, keys: Mapping[str, str]) -> list[Dataset]:
        found: list[Dataset] = []
        with self._association([FIND]) as association:
            for status, match in association.send_c_find(_query({**dict.fromkeys(RETURN_KEYS), **keys}), FIND):
                code = self._code(status)
                is_cut_short = code == statuses.CANCELLED and bool(found)  # as Orthanc ends a list at its limit
                if code in statuses.PENDING and match is not None:
                    found.append(match)
                    check_match_count(self._name, len(found))
                elif not statuses.is_done(code) and not is_cut_short:
                    raise self._failure("C-FIND", code)
        return found

    def retrieve(self, study: Dataset, take: Callable[[bytes], object]) -> bool:
        query = _query({"StudyInstanceUID": study.StudyInstanceUID})
        with self._association([MOVE], SILENT_MOVE_S) as association:
            for status, _ in association.send_c_move(query, self._our_title, MOVE):
                code = self._code(status)
                if code not in statuses.PENDING and not statuses.is_done(code):
                    raise self._failure("C-MOVE", code)
            return not status.get("NumberOfFailedSuboperations")

    def store(self, objects: Sequence[Dataset]) -> None:
        with self._association(each.SOPClassUID for each in objects) as association:
            for each in objects:
                code = self._code(association.send_c_store(each))
                if not statuses.is_done(code) and code not in statuses.ALREADY_STORED:
                    raise self._failure("C-STORE", code)
