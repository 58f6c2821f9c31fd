"""JupyterLab on loopback, in the Chromium that is on the PATH."""

import json
import os
import secrets
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.browser.lab import Lab
from tests.real.conftest import pytest_runtest_makereport  # noqa: F401  It applies APIM_REQUIRE_SERVERS here too.
from tests.real.programs import free_port, serving

CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
LAB_OPTIONS = [
    "--ip=127.0.0.1",
    "--port-retries=0",
    "--allow-root",
    "--no-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # Cells that are out of view are then in the page too.
    "apputils-extension/themes": {"adaptive-theme": True},  # The theme then follows the browser's.
}


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (program and find_spec("jupyterlab") and find_spec("playwright")):
        pytest.skip('these tests need chromium on the PATH, and the extra "browser"')
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_OPTIONS)


@pytest.fixture(scope="module")
def jupyterlab(chromium, tmp_path_factory):
    home, files = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("files")
    for name, settings in LAB_SETTINGS.items():
        path = home / f".jupyter/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    port, token = free_port(), secrets.token_hex(16)
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "jupyterlab", f"--port={port}", *LAB_OPTIONS]
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "HOME": str(home),
        "JUPYTER_TOKEN": token,
    }
    with serving(command, f"{url}/api", home / "server.log", cwd=files, env=environment):
        yield url, token, files


@pytest.fixture
def expect(chromium):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def lab(chromium, jupyterlab):
    page = chromium.new_page(viewport={"width": 1600, "height": 1000})
    page.set_default_timeout(60_000)
    lab = Lab(page, *jupyterlab)
    yield lab
    page.close()
    lab.stop_kernels()
