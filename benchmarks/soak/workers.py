"""The cluster's worker processes, as those who send them jobs and those who kill them see them."""

import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx

from benchmarks.soak import worker

COUNT = 4


class Workers:
    """The sockets outlive the processes, so a job for a worker that is starting waits for it."""

    def __init__(self, listeners: list[socket.socket], api_url: str, database_url: str) -> None:
        self._listeners = listeners
        self._urls = (api_url, database_url)
        self._forking = multiprocessing.get_context("forkserver")
        self._forking.set_forkserver_preload([worker.__name__])  # A new worker then starts without the slow imports.
        self._processes = [self._start(listener) for listener in listeners]

    async def send(self, client: httpx.AsyncClient, number: int, job: worker.Job) -> dict[str, Any]:
        port = self._listeners[number].getsockname()[1]
        try:
            response = await client.post(f"http://127.0.0.1:{port}/", json=job, headers={"Connection": "close"})
        except httpx.TransportError:
            return {"lost": True}
        return response.json()

    def kill_and_replace(self, number: int) -> None:
        self._kill(number)
        self._processes[number] = self._start(self._listeners[number])

    def close(self) -> None:
        for number in range(COUNT):
            self._kill(number)

    def _start(self, listener: socket.socket) -> Any:
        process = self._forking.Process(target=worker.serve, args=(listener, *self._urls))
        process.start()
        return process

    def _kill(self, number: int) -> None:
        self._processes[number].kill()
        self._processes[number].join()


@contextmanager
def running_workers(api_url: str, database_url: str) -> Iterator[Workers]:
    worker.create_checkpoint_tables(database_url)
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(COUNT)]
        workers = Workers(listeners, api_url, database_url)
        stack.callback(workers.close)
        yield workers
