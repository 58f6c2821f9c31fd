"""Naming, opening and losing a database."""

import os
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import text

from apim_tools import SettingsError, Workspace
from apim_tools.base.errors import DatabaseError
from apim_tools.storage.database import Database, chosen_database, client_of, default_database, trail_of, values_of
from tests.storage.kit import in_processes, needs_fork


def test_making_one_loads_no_sqlalchemy_and_touches_nothing(tmp_path):
    program = "import sys; from apim_tools import Workspace; from apim_tools.storage.database import Database\n"
    program += "Workspace(Database(sys.argv[1])); sys.exit('sqlalchemy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, tmp_path / "agents.db"], check=True)
    assert list(Database(tmp_path / "agents.db").calls()) == list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "wrong",
    [
        "",
        7,
        ":memory:",
        "sqlite://",
        "mysql://ann:hunter2@127.0.0.1/agents",
        "postgresql:/ann:hunter2@127.0.0.1/agents",
        "postgresql://ann:x@hunter2@127.0.0.1/agents",
        "postgresql://ann:hunter2/agents",
        "ann:hunter2@127.0.0.1/agents",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_what_names_no_database_is_refused_and_not_repeated(wrong):
    with pytest.raises(SettingsError, match=r"(?i)database") as raised:
        chosen_database(wrong)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("keep_days", [0, -1, True, "90", float("nan")])
def test_a_wrong_keep_days_is_named(keep_days):
    with pytest.raises(SettingsError, match="keep_days"):
        Database("agents.db", keep_days=keep_days)


def test_records_can_be_kept_for_ever(address, later):
    values = values_of(Database(address, keep_days=float("inf")))
    values.put("a", b"1")
    later(10**9)
    values.put("b", b"2")
    assert values.get("a") == b"1"


def test_a_file_may_have_any_name_and_is_private(tmp_path):
    values = values_of(Database(tmp_path / "new" / "50% of #1 é?.db"))
    values.put("a", b"1")
    assert (tmp_path / "new" / "50% of #1 é?.db").exists()
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.rglob("*"))


def test_a_copy_is_the_same_database_unless_it_would_hold_a_password(tmp_path):
    values_of(pickle.loads(pickle.dumps(Database(f"sqlite:///{tmp_path}/agents.db")))).put("a", b"1")
    assert values_of(Database(tmp_path / "agents.db")).get("a") == b"1"
    shown = "Database('postgresql://ann@127.0.0.1/agents')"
    assert repr(pickle.loads(pickle.dumps(Database("postgres://ann@127.0.0.1/agents")))) == shown
    for url in ("postgres://ann:hunter2@127.0.0.1/agents", "postgres://ann@127.0.0.1/agents?password=hunter2"):
        assert repr(Database(url)) == shown
        with pytest.raises(TypeError, match="PGPASSWORD"):
            pickle.dumps(Workspace(Database(url)))


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_STATE_HOME is Linux's")
def test_the_default_is_in_the_state_folder_and_its_errors_name_the_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    values_of(default_database()).put("a", b"1")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "apim-tools" / "approvals.db"))
    with pytest.raises(DatabaseError, match=r"Not a directory.*database="):
        values_of(default_database()).get("a")


def test_a_newer_schema_is_refused(address, database):
    with client_of(database).writing() as connection:
        connection.execute(text("UPDATE apim_version SET version = 2"))
    for use in (lambda other: list(other.calls()), lambda other: values_of(other).put("a", b"1")):
        with pytest.raises(DatabaseError, match=r"version 2.*Upgrade"):
            use(Database(address))


@needs_fork
def test_a_fork_leaves_both_sides_working(database):
    values = values_of(database)
    values.put("parent", b"1")
    assert in_processes(3, lambda number: values.add(str(number), values.get("parent"))) == [b"1"] * 3
    assert [values.get(str(number)) for number in range(3)] == [b"1"] * 3


def test_a_file_that_was_deleted_is_made_again(tmp_path):
    trail = trail_of(Database(tmp_path / "agents.db"))
    trail.begin("1", {"tool": "a"})
    (tmp_path / "agents.db").unlink()
    trail.begin("2", {"tool": "b"})
    assert [call["tool"] for call in Database(tmp_path / "agents.db").calls()] == ["b"]


def test_a_locked_file_is_an_error_until_it_is_free(tmp_path, monkeypatch):
    monkeypatch.setattr("apim_tools.storage.sql.sqlite.WAIT_SECONDS", 0.05)
    values = values_of(Database(tmp_path / "agents.db"))
    values.put("a", b"1")
    with closing(sqlite3.connect(tmp_path / "agents.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(DatabaseError, match="locked"):
            values.put("a", b"2")
    assert values.add("a", b"3") == b"1"


@needs_fork
def test_a_file_that_cannot_grow_is_an_error_until_it_can(tmp_path):
    def fill(_):
        import resource

        database = Database(tmp_path / "agents.db")
        values = values_of(database)
        values.put("a", b"1")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, limits[1]))
        errors = []
        for write in (lambda: values.put("a", os.urandom(2**20)), lambda: Workspace(database).add(bytes(2**21))):
            try:
                write()
            except DatabaseError as error:
                errors.append(("disk" in str(error), isinstance(error, OSError)))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        return errors, values.get("a"), len(values.add("b", bytes(2**20)))

    assert in_processes(1, fill) == [([(True, False), (True, True)], b"1", 2**20)]
