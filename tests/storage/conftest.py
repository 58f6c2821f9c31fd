import secrets
import time

import pytest

from apim_tools.storage.database import Database
from tests.real.postgres import postgres_server  # noqa: F401
from tests.toolset.conftest import framework  # noqa: F401
from tests.toolset.workspace.conftest import kit  # noqa: F401


@pytest.fixture(scope="session")
def postgres_url(postgres_server):  # noqa: F811
    postgres_server.start()
    return postgres_server.new_database()


@pytest.fixture
def postgres(postgres_server, postgres_url):  # noqa: F811
    """The URL of an empty schema, which is much quicker to make than a database."""
    psycopg = pytest.importorskip("psycopg")
    postgres_server.start()
    schema = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    yield f"{postgres_url}?options=-csearch_path%3D{schema}"
    postgres_server.start()
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


def address_of(request, tmp_path):
    return request.getfixturevalue("postgres") if request.param == "postgres" else str(tmp_path / "agents.db")


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, tmp_path):
    return address_of(request, tmp_path)


@pytest.fixture
def database(address):
    return Database(address)


@pytest.fixture(params=["folder", "sqlite", "postgres"])
def place(request, tmp_path):
    """Each place where a workspace can be."""
    return tmp_path / "kept" if request.param == "folder" else Database(address_of(request, tmp_path))


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by some seconds."""

    def move(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return move
