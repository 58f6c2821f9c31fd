import pytest

from benchmarks.soak.agents import soak
from benchmarks.soak.api import FAULTS

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")  # LlamaIndex's own, at each step.
def test_a_short_soak_mixes_up_no_user_and_repeats_no_write():
    result = soak(calls=400, users=20, timeout=3)
    assert set(result.counts_that_must_be_zero().values()) == {0}, (
        result.counts_that_must_be_zero(),
        result.exceptions,
    )
    assert result.outcomes.total() == 400 and result.confirmed and result.scripts == 40
    assert result.record["faults"].keys() >= FAULTS.keys() - {"stall"}
    assert max(result.sockets) <= 2 * 20
