import pytest

from apim_tools.storage.counts import Exceeded, ProcessCounts, Quota
from apim_tools.storage.database import Database, counts_of
from tests.storage.conftest import address_of
from tests.storage.kit import DAY, in_processes, in_threads, needs_fork

HOURLY = Quota("ann\x00hourly", 2, 3600)
DAILY = Quota("ann daily", 3, DAY)


@pytest.fixture(params=["process", "sqlite", "postgres"])
def counts(request, tmp_path):
    if request.param == "process":
        return ProcessCounts()
    return counts_of(Database(address_of(request, tmp_path), keep_days=2))


def test_the_window_slides_and_the_wait_is_until_there_is_room(counts, later):
    assert counts.spend({"a": [HOURLY]}) is None
    later(1000)
    assert counts.spend({"b": [HOURLY]}) is None
    assert counts.spend({"c": [HOURLY]}) == Exceeded(HOURLY, pytest.approx(2600, abs=60))
    assert counts.spend({"c": [HOURLY], "d": [HOURLY]}).wait == pytest.approx(3600, abs=60)
    assert counts.spend({"c": [HOURLY._replace(key="bob")]}) is None
    later(2601)
    assert counts.spend({"c": [HOURLY]}) is None
    assert counts.spend({"d": [HOURLY]}).wait == pytest.approx(1000, abs=60)


def test_a_refusal_or_a_dry_run_counts_nothing(counts):
    assert counts.spend({name: [DAILY, HOURLY] for name in "abc"}) == Exceeded(HOURLY, None)
    assert counts.spend({name: [DAILY] for name in "def"}, dry_run=True) is None
    assert counts.spend({name: [DAILY] for name in "ghi"}) is None
    assert counts.spend({"j": [DAILY]}, dry_run=True).quota == DAILY


def test_the_quota_with_the_longest_wait_is_named(counts):
    assert counts.spend({"a": [HOURLY, DAILY], "b": [HOURLY, DAILY], "c": [DAILY], "d": []}) is None
    assert counts.spend({"e": [HOURLY, DAILY]}).quota == DAILY


def test_a_call_is_counted_once_until_it_is_refunded(counts):
    assert [counts.spend({name: [HOURLY, HOURLY]}) for name in "aabab"] == [None] * 5
    assert counts.spend({"a": [HOURLY._replace(calls=1)]}) is None
    assert counts.spend({"c": [HOURLY]})
    counts.refund("a")
    counts.refund("unknown")
    assert counts.spend({"b": [HOURLY], "c": [HOURLY]}) is None
    assert counts.spend({"a": [HOURLY]})


def test_a_limit_of_none_or_of_very_many(counts):
    assert counts.spend({"a": [Quota("none", 0, 1)]}).wait is None
    assert counts.spend({str(number): [Quota("many", 10**30, float("inf"))] for number in range(1500)}) is None


def test_a_window_longer_than_keep_days_holds(counts, later):
    monthly = Quota("monthly", 1, 30 * DAY)
    assert counts.spend({"a": [monthly]}) is None
    later(20 * DAY)
    assert counts.spend({"b": [HOURLY]}) is None
    assert counts.spend({"c": [monthly]}).wait == pytest.approx(10 * DAY, abs=60)


def test_threads_pass_no_limit(counts):
    assert in_threads(30, lambda number: counts.spend({str(number): [DAILY]})).count(None) == 3


@needs_fork
def test_processes_pass_no_limit_whatever_the_order_of_their_quotas(database):
    quotas = [Quota("a", 25, 3600), Quota("b", 40, 3600)]

    def spend(number):
        ordered = quotas if number % 2 else quotas[::-1]
        return [counts_of(database).spend({f"{number}.{call}": ordered}) for call in range(20)].count(None)

    assert sum(in_processes(4, spend)) == 25
