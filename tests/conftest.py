import asyncio
import os
import tempfile

import pytest

from tests.call.shop import shop
from tests.loopback import Server

# No test may phone home or look for cloud credentials.
os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    ANONYMIZED_TELEMETRY="False",
    RAY_USAGE_STATS_ENABLED="0",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)
# Approvals without a database are kept in the user's state folder, which no test may touch.
STATE_FOLDER = tempfile.TemporaryDirectory(prefix="apim-state-")
os.environ["XDG_STATE_HOME"] = STATE_FOLDER.name


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def other_server():
    with Server() as running:
        yield running


@pytest.fixture
def catalog(server):
    return shop(server.url)


@pytest.fixture(params=["sync", "async"])
def call(request):
    """Runs a test through `call` and again through `acall`."""

    def run(router, function, arguments=None, context=None):
        if request.param == "sync":
            return router.call(function, arguments or {}, context)
        return asyncio.run(router.acall(function, arguments or {}, context))

    return run


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("apim_tools.http.retry._FIRST_BACKOFF", 0.002)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Starting a real server takes seconds."""
    for item in items:
        if item.path.parent.name == "real":
            item.add_marker(pytest.mark.slow)
