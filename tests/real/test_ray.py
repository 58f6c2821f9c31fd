"""A real local Ray cluster: one catalog goes to the workers, and each makes its own router."""

import os
import tempfile

import pytest

from apim_tools import Bearer, FunctionGenerator, Router
from tests.loopback import describe

ORDER = {"content": {"application/json": {"schema": {"type": "object", "properties": {"user": {"type": "string"}}}}}}
PATHS = {"/orders": {"post": {"operationId": "order", "requestBody": ORDER}}}


@pytest.fixture
def ray(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # On every system, this keeps Ray on loopback, where it would ask the route to a public address for its own.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = pytest.importorskip("ray", reason="Ray is not installed: pip install ray")
    # Even with the dashboard and usage statistics off, this process would query the clouds' metadata addresses.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as folder:
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            resources={"TPU": 0},  # Where it finds one, it asks the cloud's metadata for its type.
            object_store_memory=80 * 2**20,
            include_dashboard=False,
            _temp_dir=folder,
        )
        try:
            yield ray
        finally:
            ray.shutdown()


def test_workers_share_a_catalog_and_nothing_else(ray, server):
    @ray.remote
    class Worker:
        def __init__(self, catalog):
            self.order = catalog["order"]
            self.router = Router({"orders": Bearer(lambda call: f"token-of-{call.context}")})

        async def serve(self, user):
            blocking = self.router.call(self.order, {"user": user}, user)
            return os.getpid(), [blocking, await self.router.acall(self.order, {"user": user}, user)]

    server.default = lambda received: received.json()
    catalog = ray.put(FunctionGenerator(describe(PATHS, server.url)).generate())
    workers, users = [Worker.remote(catalog) for _ in range(2)], [f"user{number}" for number in range(20)]

    results = ray.get([workers[number % 2].serve.remote(user) for number, user in enumerate(users)], timeout=120)

    assert len({pid for pid, _ in results} - {os.getpid()}) == 2
    assert [[reply.data["user"] for reply in replies] for _, replies in results] == [[user, user] for user in users]
    assert len(server.received) == 40
    assert all(one.headers["Authorization"] == f"Bearer token-of-{one.json()['user']}" for one in server.received)
