"""Stand-ins for record systems, which keep what they are sent."""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import hl7


class _Running:
    def __enter__(self):
        self.port, self.received = self.server_address[1], []
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _WebHandler(BaseHTTPRequestHandler):
    def _answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.server.received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self._answer(self.server.status)

    def do_GET(self):
        self._answer(200, json.dumps(self.server.documents[self.path]).encode())

    def log_message(self, *arguments):
        pass


class Web(_Running, ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _WebHandler)
        self.status, self.documents, self.url = 200, {}, f"http://127.0.0.1:{self.server_address[1]}"

    def bodies(self, path):
        return [json.loads(body) for at, _, body in list(self.received) if at == path]


class _MllpHandler(socketserver.BaseRequestHandler):
    def handle(self):
        block = b""
        while not block.endswith(b"\x1c\r") and (chunk := self.request.recv(2**20)):
            block += chunk
        if block.startswith(b"\x0b"):
            self.server.received.append(message := hl7.parse(block[1:-2].decode()))
            self.request.sendall(b"\x0b" + str(message.create_ack(self.server.code)).encode() + b"\x1c\r")


class Mllp(_Running, socketserver.ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _MllpHandler)
        self.code = "AA"
