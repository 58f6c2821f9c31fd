import os
import secrets
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.real.programs import find, free_port, serving

GITEA_SETTINGS = """\
RUN_USER = {account}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where the servers were just installed, a skip would hide a broken installation."""
    report = yield
    if report.skipped and os.environ.get("APIM_REQUIRE_SERVERS"):
        report.outcome, report.longrepr = "failed", f"APIM_REQUIRE_SERVERS forbids this skip: {report.longrepr}"
    return report


@dataclass
class Gitea:
    url: str
    user: str
    token: str

    @property
    def description_url(self):
        return f"{self.url}/swagger.v1.json"

    def get(self, path, **params):
        """Ask Gitea directly, past the library. The path lies below /api/v1."""
        headers = {"Authorization": f"token {self.token}"}
        return httpx.get(f"{self.url}/api/v1{path}", params=params, headers=headers).raise_for_status().json()


@pytest.fixture(scope="session")
def gitea():
    installed = find("gitea")
    # Not tmp_path, and a copy of the program: another account can enter neither pytest's folders nor root's home.
    with tempfile.TemporaryDirectory(prefix="gitea-") as name:
        folder, port, user = Path(name), free_port(), "tester"
        url = f"http://127.0.0.1:{port}"
        account, options = _unprivileged(folder)
        (folder / "app.ini").write_text(GITEA_SETTINGS.format(account=account, folder=folder, port=port))
        shutil.chown(folder / "app.ini", account)
        program = [shutil.copy(installed, folder / "gitea"), "--config", folder / "app.ini"]
        token = _create_admin(program, user, options)
        with serving([*program, "web"], f"{url}/api/healthz", folder / "web.log", **options):
            yield Gitea(url, user, token)


def _unprivileged(folder):
    """The account to run Gitea as, which refuses root, and the subprocess options that do so."""
    import pwd  # Absent on Windows, where the other tests must still be collected.

    account = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": account.pw_name}}
    if os.geteuid() == 0:
        shutil.chown(folder, account.pw_uid)
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return account.pw_name, options


def _create_admin(program, user, options):
    def run(command):
        done = subprocess.run([*program, *command.split()], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("migrate")
    run(
        f"admin user create --admin --username {user} --email {user}@example.com "
        f"--password {secrets.token_hex(12)} --must-change-password=false"
    )
    return run(f"admin user generate-access-token --username {user} --scopes all --raw").split()[-1]
