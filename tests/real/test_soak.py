"""A short soak of four workers on one PostgreSQL. No assertion depends on how quick the machine is."""

import pytest

from benchmarks.soak.cluster import KILL_EVERY, RESTART_EVERY, soak

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

CONVERSATIONS = 60
RECORDED_AS_FAILED = "applied writes recorded as not_sent or failed"


@pytest.fixture(scope="module")
def verdict():
    return soak(CONVERSATIONS, seconds=600)


def test_kills_and_restarts_repeat_no_write_and_pass_no_limit(verdict):
    assert {name: cases for name, cases in verdict.failures.items() if name != RECORDED_AS_FAILED} == {}


@pytest.mark.xfail(reason="A write that the server applies, and then answers with 503, is recorded as failed.")
def test_no_applied_write_is_recorded_as_failed(verdict):
    assert verdict.checks[RECORDED_AS_FAILED] == []


def test_the_soak_did_what_it_checks(verdict):
    counts = verdict.counts
    assert counts["conversations"] == CONVERSATIONS
    assert counts["workers killed"] == CONVERSATIONS // KILL_EVERY
    assert counts["database restarts"] == CONVERSATIONS // RESTART_EVERY + 1
    assert counts["writes confirmed"] >= 20
    assert counts["records that say limited"] and counts["answers given to several workers at once"]
    assert counts["tries at another user's handle or question"]
