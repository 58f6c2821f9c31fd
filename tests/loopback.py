"""A real HTTP server on loopback that records what it receives, and a short way to write descriptions."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


def describe(paths, url="http://127.0.0.1:9", **root):
    info = {"title": "Shop", "version": "v1"}
    return {"openapi": "3.0.3", "info": info, "servers": [{"url": url}], "paths": paths, **root}


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True)

    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(self.command, self.path, self.headers, body)
        self.server.received.append(received)
        reply = self.server.routes.get(received.path, self.server.default)
        reply = reply(received) if callable(reply) else reply
        if reply is None:
            self.close_connection = True
            return
        self.send(*reply if isinstance(reply, tuple) else (200, reply))

    def send(self, status, body, headers=()):
        headers = dict(headers)
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        body = body.encode() if isinstance(body, str) else body
        if isinstance(body, bytes):
            body, headers = [body], {"Content-Length": str(len(body)), **headers}
        else:
            headers["Connection"] = "close"
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [] if self.command == "HEAD" else body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`routes[path]` and `default` are a reply, or a function from the `Received` to one.

    A reply is a body, `(status, body)` or `(status, body, headers)`; `None` drops the connection.
    A body is JSON, text, bytes, or an iterator of bytes, which is streamed.
    """

    request_queue_size = 512
    block_on_close = False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.routes, self.default, self.received = {}, {"ok": True}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # A client that hangs up is often the point of the test.
