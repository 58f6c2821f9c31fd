import pytest

from tests.toolset.workspace.kit import Kit


@pytest.fixture
def kit(server):
    """Makes a toolkit for the test's server."""
    return lambda **options: Kit(server, **options)
