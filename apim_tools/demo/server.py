"""Just enough of a JSON web server for the store."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote

Answer = tuple[int, Any]

_MAX_BODY_BYTES = 2**20


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Request:
    method: str
    segments: list[str]
    query: dict[str, str]
    headers: Message
    body: bytes

    def json(self) -> dict[str, Any]:
        try:
            value = json.loads(self.body)
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise Refusal(400, "The body must be a JSON object.")
        return value


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int, application: Callable[[Request], Answer]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.application = application


class _Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True

    def answer(self) -> None:
        try:
            status, value = self.server.application(self._read())
        except Refusal as refusal:
            status = refusal.status
            value = {"message": str(refusal)}
        self._write(status, b"" if value is None else json.dumps(value).encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def _read(self) -> Request:
        path, _, query = self.path.partition("?")
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            raise Refusal(413, "The body is too large.")
        segments = [unquote(segment) for segment in path.split("/") if segment]
        return Request(self.command, segments, dict(parse_qsl(query)), self.headers, self.rfile.read(int(length)))

    def _write(self, status: int, body: bytes) -> None:
        etag = f'"{sha256(body).hexdigest()[:16]}"'
        if (self.command, status, self.headers.get("If-None-Match")) == ("GET", 200, etag):
            status = 304
            body = b""
        self.send_response(status)
        self.send_header("ETag", etag)
        if body:
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay silent: the demo prints its own account of each call."""
