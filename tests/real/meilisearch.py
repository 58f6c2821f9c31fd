"""A real Meilisearch on loopback. A test module imports the fixture `meilisearch`."""

import secrets
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from tests.real.programs import find, free_port, serving


@dataclass
class Meilisearch:
    url: str
    key: str
    """The master key, which is sent as a bearer token."""


@contextmanager
def running_meilisearch(folder):
    program = find("meilisearch")
    address = f"127.0.0.1:{free_port()}"
    server = Meilisearch(f"http://{address}", secrets.token_hex(16))
    command = [program, "--no-analytics", "--http-addr", address]
    environment = {"MEILI_MASTER_KEY": server.key}
    with serving(command, f"{server.url}/health", folder / "meilisearch.log", cwd=folder, env=environment):
        yield server


@pytest.fixture(scope="session")
def meilisearch(tmp_path_factory):
    with running_meilisearch(tmp_path_factory.mktemp("meilisearch")) as server:
        yield server
