"""A short soak of four workers on one PostgreSQL. No assertion depends on how quick the machine is."""

import pytest

from benchmarks.soak.cluster import KILL_EVERY, RESTART_EVERY, soak

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

CONVERSATIONS = 60


@pytest.fixture(scope="module")
def verdict():
    return soak(CONVERSATIONS, seconds=600)


def test_kills_and_restarts_repeat_no_write_and_pass_no_limit(verdict):
    assert verdict.failures == {}


def test_the_soak_did_what_it_checks(verdict):
    counts = verdict.counts
    assert counts["conversations"] == CONVERSATIONS
    assert counts["workers killed"] == CONVERSATIONS // KILL_EVERY
    assert counts["database restarts"] == CONVERSATIONS // RESTART_EVERY + 1
    assert counts["writes confirmed"] >= 20
    assert counts["records that say limited"] and counts["answers given to several workers at once"]
    assert counts["tries at another user's handle or question"]
