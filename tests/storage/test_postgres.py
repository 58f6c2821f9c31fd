"""What only a server can do: stop, restart, freeze, and refuse a login."""

import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from apim_tools import Workspace
from apim_tools.base.errors import DatabaseError
from apim_tools.storage.counts import Quota
from apim_tools.storage.database import Database, counts_of, trail_of, values_of
from apim_tools.toolset.workspace.workspace import script_logs
from tests.storage.kit import needs_fork


def test_a_stopped_server_is_an_error_until_it_returns(postgres, postgres_server):
    database = Database(postgres)
    workspace = Workspace(database)
    handle = workspace.add(b"a")
    uses = [
        lambda: values_of(database).add("a", b"1"),
        lambda: counts_of(database).spend({"a": [Quota("a", 1, 1)]}),
        lambda: trail_of(database).begin("a", {}),
        lambda: list(database.calls()),
        lambda: workspace.add(b"b"),
        lambda: workspace.get(handle),
        lambda: script_logs(workspace).create("a").close(),
    ]
    postgres_server.stop()
    for use in uses:
        with pytest.raises(DatabaseError, match=r"postgresql://postgres@127.0.0.1.*refused"):
            use()
    postgres_server.start()
    for use in uses:
        use()


def test_after_a_restart_a_holder_goes_on_only_until_another_takes_its_log(postgres, postgres_server):
    here, there = (script_logs(Workspace(Database(postgres))) for _ in range(2))
    first = here.create("a")
    postgres_server.restart()
    first.append(b"one\n")

    second = there.open("a")
    assert second.try_to_lock() and second.read() == b"one\n"
    with pytest.raises(DatabaseError, match="taken over"):
        first.append(b"two\n")
    first.delete()
    here.create("b").close()
    first.close()
    assert second.read() == b"one\n" and not here.open("a").try_to_lock()
    second.close()


def test_a_wrong_password_is_named_and_not_shown(postgres):
    with pytest.raises(DatabaseError, match="password authentication failed") as raised:
        list(Database(f"postgresql://postgres:hunter2@{postgres.partition('@')[2]}").calls())
    assert "hunter2" not in str(raised.value) and raised.value.__suppress_context__


def test_a_server_that_takes_no_writes_says_so_and_can_still_be_audited(postgres):
    trail_of(Database(postgres)).begin("1", {"tool": "a"})
    standby = Database(f"{postgres}%20-cdefault_transaction_read_only%3Don")
    with pytest.raises(DatabaseError, match="read-only"):
        trail_of(standby).begin("2", {"tool": "b"})
    assert [call["tool"] for call in standby.calls()] == ["a"]


@needs_fork
def test_a_forked_child_s_exit_frees_none_of_its_parent_s_locks(postgres):
    program = """
import gc, os, sys
from apim_tools import Workspace
from apim_tools.storage.database import Database
from apim_tools.toolset.workspace.workspace import script_logs

log = script_logs(Workspace(Database(sys.argv[1]))).create("a")
if os.fork() == 0:
    del log
    gc.collect()
    sys.exit()
os.wait()
log.append(b"one\\n")
sys.exit(script_logs(Workspace(Database(sys.argv[1]))).open("a").try_to_lock())
"""
    subprocess.run([sys.executable, "-c", program, postgres], check=True)


@contextmanager
def proxy_to(port):
    """Gives its own port, and an event which freezes the connections that are open when it is set."""
    frozen = threading.Event()

    def relay(client):
        with client, socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
            may_freeze = not frozen.is_set()
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                if not (may_freeze and frozen.is_set()):
                    (server if source is client else client).sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1], frozen


def test_a_connection_that_has_frozen_is_replaced(postgres, postgres_server, monkeypatch):
    with proxy_to(postgres_server.port) as (port, frozen):
        values = values_of(Database(postgres.replace(f":{postgres_server.port}/", f":{port}/")))
        values.put("a", b"1")
        monkeypatch.setattr("apim_tools.storage.sql.deadline.ANSWER_SECONDS", 2)
        frozen.set()
        assert values.get("a") == b"1"
