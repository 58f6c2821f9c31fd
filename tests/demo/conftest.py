import pytest

from apim_tools.demo import Store


@pytest.fixture
def store():
    with Store() as running:
        yield running
