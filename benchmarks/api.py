"""The loopback API that is called. It runs in a process of its own, so that its work counts for no client."""

import asyncio
import json
import random
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from aiohttp import web

from benchmarks.probes.shop import FILE_MEGABYTES, ITEM, REPLY_RECORDS

SLOW_SECONDS = 0.05


@contextmanager
def running() -> Iterator[str]:
    """The API's URL. Below /slow, an item takes its time."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


async def _item(request: web.Request) -> web.Response:
    return web.json_response(ITEM)


async def _slow_item(request: web.Request) -> web.Response:
    await asyncio.sleep(SLOW_SECONDS)
    return web.json_response(ITEM)


async def _items(request: web.Request) -> web.Response:
    return web.json_response(body=_long_list())


@cache
def _long_list() -> bytes:
    return json.dumps([{"id": number, **ITEM} for number in range(REPLY_RECORDS)]).encode()


async def _download(request: web.Request) -> web.Response:
    return web.Response(body=random.Random(0).randbytes(10**6) * FILE_MEGABYTES, content_type="application/zip")


async def _upload(request: web.Request) -> web.Response:
    received = 0
    async for chunk in request.content.iter_any():
        received += len(chunk)
    return web.json_response(received)


def _serve() -> None:
    app = web.Application()
    app.router.add_get("/items/{sku}", _item)
    app.router.add_get("/slow/items/{sku}", _slow_item)
    app.router.add_get("/items", _items)
    app.router.add_get("/file", _download)
    app.router.add_put("/file", _upload)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    _serve()
