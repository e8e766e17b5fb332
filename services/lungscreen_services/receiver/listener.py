"""Accepting connections, so that no caller can hold up another."""

import selectors
import socket
import ssl
import time
from typing import Any

from pynetdicom.transport import ThreadedAssociationServer

FIRST_BYTE_SECONDS = 30.0


def _await_data(connection: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        if not selector.select(FIRST_BYTE_SECONDS):
            raise TimeoutError


class Listener(ThreadedAssociationServer):
    """pynetdicom shakes hands in its accepting thread, and counts a silent connection as an association."""

    daemon_threads = True
    request_queue_size = 128
    polled_at: float  # when the accepting thread last came round, on the monotonic clock

    def server_activate(self) -> None:
        super().server_activate()
        self.polled_at = time.monotonic()

    def get_request(self) -> tuple[socket.socket, Any]:
        assert self.socket is not None
        connection, address = self.socket.accept()
        connection.settimeout(FIRST_BYTE_SECONDS)
        if self.ssl_context:
            connection = self.ssl_context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            if isinstance(request, ssl.SSLSocket):
                request.do_handshake()
            _await_data(request)
        except OSError:
            self.shutdown_request(request)
        else:
            super().process_request_thread(request, client_address)

    def service_actions(self) -> None:
        super().service_actions()
        self.polled_at = time.monotonic()
