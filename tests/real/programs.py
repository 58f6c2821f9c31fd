"""Finding a real server's program, and running it on loopback for the length of a test."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

INSTALLED_BY_MAKE = Path(__file__).parents[2] / ".cache" / "servers" / "bin"
START_SECONDS = 120
NGINX_SETTINGS = """\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{}}
http {{
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
{http}}}
"""


def find(program):
    path = shutil.which(program) or shutil.which(program, path=INSTALLED_BY_MAKE)
    if path is None:
        give_up = pytest.fail if os.environ.get("APIM_REQUIRE_SERVERS") else pytest.skip
        give_up(f"{program} is not installed: put it on the PATH, or run `make servers`")
    return os.path.realpath(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, probe, log, **options):
    """Run the command, and enter once the probe succeeds. It is a URL, or a function that tells if all is ready."""
    is_ready = probe if callable(probe) else lambda: _answers(probe)
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


def nginx(http_settings, probe_url, folder):
    """Like `serving`, for an nginx that keeps all its files in the folder."""
    (folder / "nginx.conf").write_text(NGINX_SETTINGS.format(http=http_settings))
    return serving([find("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], probe_url, folder / "nginx.log")


def _answers(url):
    try:
        return not httpx.get(url, trust_env=False).is_server_error
    except httpx.TransportError:
        return False
