"""A real PostgreSQL on loopback.

A test module imports both fixtures, `postgres` and `postgres_server`. Any other program uses `running_postgres()`.
"""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.real.programs import find, free_port

SETTINGS = """
listen_addresses = '127.0.0.1'
port = {port}
unix_socket_directories = ''
"""


class Postgres:
    """It keeps its port and its data from one start to the next."""

    def __init__(self, folder):
        self.port = free_port()
        self._password = secrets.token_hex(12)
        self._folder = folder
        self._data = folder / "data"
        self._log = folder / "postgres.log"
        self._account = _account()
        self._programs = self._reachable(Path(find("postgres")).parent)
        self._create_cluster()

    def start(self):
        if not self._is_running():
            self._run("pg_ctl", "start", "--wait", "--log", self._log)

    def stop(self):
        """Ends every open connection too."""
        if self._is_running():
            self._run("pg_ctl", "stop", "--wait", "--mode", "fast")

    def restart(self):
        self.stop()
        self.start()

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{secrets.token_hex(8)}"
        self._run("createdb", "--host", "127.0.0.1", "--port", str(self.port), "--username", "postgres", name)
        return f"postgresql://postgres:{self._password}@127.0.0.1:{self.port}/{name}"

    def _is_running(self):
        return (self._data / "postmaster.pid").exists()

    def _reachable(self, programs):
        """The programs' folder, or a copy of the installation where the server's account can't reach that."""
        if subprocess.run(["test", "-x", programs / "postgres"], **self._account).returncode == 0:
            return programs
        copy = self._folder / "installation"
        for part in ("bin", "lib", "share"):
            shutil.copytree(programs.parent / part, copy / part, symlinks=True, copy_function=_link_or_copy)
        return copy / "bin"

    def _create_cluster(self):
        password_file = self._folder / "password"
        password_file.write_text(self._password)
        if self._account:
            for path in (self._folder, password_file):
                os.chown(path, self._account["user"], self._account["group"])
        options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        self._run("initdb", "--pwfile", password_file, *options)
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(SETTINGS.format(port=self.port))

    def _run(self, program, *arguments):
        environment = {"PATH": os.defpath, "PGDATA": str(self._data), "PGPASSWORD": self._password}
        command = [self._programs / program, *arguments]
        done = subprocess.run(
            command, cwd=self._folder, env=environment, capture_output=True, text=True, **self._account
        )
        if done.returncode != 0:
            log = self._log.read_text(errors="replace")[-3000:] if self._log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}{log}")


def _account():
    """The subprocess options that run a program as `nobody`, where we are root, which PostgreSQL refuses."""
    import pwd  # Absent on Windows, where the other tests must still be collected.

    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


@contextmanager
def running_postgres():
    # Not tmp_path: another account can't enter pytest's folders.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of a new database. The server runs, even if an earlier test left it stopped."""
    postgres_server.start()
    return postgres_server.new_database()
