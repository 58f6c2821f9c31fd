"""An API that fails in many ways, and keeps the record that a soak is judged by. It runs in a process of its own."""

import asyncio
import multiprocessing
import random
import re
import socket
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from aiohttp import web

FAULTS = {"reset": 2, "lost reply": 2, "429": 4, "503": 2, "late 503": 1, "slow": 3, "stall": 0.1, "none": 85.9}
CONFIRMATION = re.compile(r"""applied[\\"']+: ?[\\"']+([\w-]+)""")
"""Finds the id of each write that a text reports as done, in JSON or as a script prints it."""

_BEFORE_APPLYING = ("reset", "429", "503")
_STATUSES = {"429": 429, "503": 503, "late 503": 503}
_USER = {"name": "user", "in": "query", "required": True, "schema": {"type": "string"}}
_ORDER = {"content": {"application/json": {"schema": {"type": "object", "properties": {"id": {"type": "string"}}}}}}


def _write(name: str) -> dict[str, Any]:
    return {"operationId": name, "parameters": [_USER], "requestBody": _ORDER}


# Each write has an id of its own, by which it is found among the arrivals and in the audit trail.
DESCRIPTION = {
    "openapi": "3.0.3",
    "info": {"title": "Orders", "version": "v1"},
    "paths": {
        "/read": {"get": {"operationId": "read", "parameters": [_USER]}},
        "/amend": {"get": {"operationId": "inspect", "parameters": [_USER]}, "patch": _write("amend")},
        **{f"/{name}": {"post": _write(name)} for name in ("write", "note", "reserve", "grab", "purge")},
    },
}


class _FaultyAPI:
    def __init__(self, stall: float) -> None:
        self._delays = {"slow": 0.3, "stall": stall}
        self._random = random.Random(0)
        self._is_calm = False
        self._faults: Counter[str] = Counter()
        self._writes: list[dict[str, str]] = []
        self._wrong_tokens = 0

    def serve(self, listener: socket.socket) -> None:
        app = web.Application()
        app.router.add_get("/soak/record", self._record)
        app.router.add_post("/soak/calm", self._calm)
        app.router.add_route("*", "/{tool}", self._call)
        web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)

    async def _call(self, request: web.Request) -> web.Response:
        user = request.query["user"]
        order = {} if request.method == "GET" else await request.json()
        self._wrong_tokens += request.headers.get("Authorization") != f"Bearer token-of-{user}" or bool(request.cookies)
        [fault] = ["none"] if self._is_calm else self._random.choices(list(FAULTS), list(FAULTS.values()))
        self._faults[fault] += 1
        if order and fault not in _BEFORE_APPLYING:
            self._writes.append({"id": order["id"], "user": user, "tool": request.match_info["tool"]})
        await asyncio.sleep(self._delays.get(fault, 0))
        if fault in ("reset", "lost reply") and request.transport:
            connection = request.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            request.transport.abort()
        status = _STATUSES.get(fault, 200)
        # Only a success names the write, so whoever reads `applied` has been told that it worked.
        reply = {"user": user, "applied": order["id"]} if order and status == 200 else {"user": user}
        return web.json_response(reply, status=status, headers={"Retry-After": "0", "Set-Cookie": f"session={user}"})

    async def _calm(self, request: web.Request) -> web.Response:
        self._is_calm = True
        return web.Response()

    async def _record(self, request: web.Request) -> web.Response:
        return web.json_response({"faults": self._faults, "writes": self._writes, "wrong_tokens": self._wrong_tokens})


class API:
    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def record(self) -> dict[str, Any]:
        """The `faults` that were injected, the `writes` that were applied, and the count of `wrong_tokens`."""
        return httpx.get(f"{self.url}/soak/record", timeout=120, trust_env=False).json()

    def calm(self) -> None:
        """Ends the faults."""
        httpx.post(f"{self.url}/soak/calm", timeout=120, trust_env=False).raise_for_status()


@contextmanager
def running_api(stall: float) -> Iterator[API]:
    """`stall` is the seconds that the slowest replies take."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_FaultyAPI(stall).serve, args=(listener,))
        process.start()
        try:
            api = API(listener.getsockname()[1])
            api.record()
            yield api
        finally:
            process.kill()
            process.join()
