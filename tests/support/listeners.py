"""Stand-ins for record systems, which keep what they are sent."""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import hl7


class _Running:
    def __enter__(self):
        self.port, self.received = self.server_address[1], []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def fhir_answer(body):
    """A transaction is answered entry by entry."""
    entries = [{"response": {"status": "201 Created"}} for _ in json.loads(body)["entry"]]
    return {"resourceType": "Bundle", "type": "transaction-response", "entry": entries}


def _usual_answer(request):
    if request.command == "GET":
        return 200, request.server.documents[request.path]
    return 200, fhir_answer(request.body) if request.headers["Content-Type"] == "application/fhir+json" else b""


class _WebHandler(BaseHTTPRequestHandler):
    def _serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "POST":
            self.server.received.append((self.path, self.headers, self.body))
        status, body, *headers = self.server.answer(self)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", str(len(body)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = _serve

    def log_message(self, *arguments):
        pass


class Web(_Running, ThreadingHTTPServer):
    def __init__(self, answer=_usual_answer, tls=None):
        """`answer` gives a request its status, its body and any header pairs."""
        super().__init__(("127.0.0.1", 0), _WebHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.documents = {}
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"

    def bodies(self, path):
        return [json.loads(body) for at, _, body in list(self.received) if at == path]


class _MllpHandler(socketserver.BaseRequestHandler):
    def handle(self):
        block = b""
        while not block.endswith(b"\x1c\r") and (chunk := self.request.recv(2**20)):
            block += chunk
        if block.startswith(b"\x0b"):
            self.server.received.append(message := hl7.parse(block[1:-2].decode()))
            self.request.sendall(self.server.answer(message))


class Mllp(_Running, socketserver.ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _MllpHandler)
        self.code = "AA"
        self.reason = ""

    def answer(self, message):
        ack = f"MSH|^~\\&|RIS||||||ACK|1|P|2.5.1\r\nMSA|{self.code}|{message['MSH.10']}|{self.reason}\r\n"
        return b"\x0b" + ack.encode() + b"\x1c\r"
