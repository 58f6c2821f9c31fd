import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from apim_tools import SettingsError
from apim_tools.storage.database import Database, trail_of
from tests.storage.kit import DAY


def tools_of(calls):
    return [call["tool"] for call in calls]


def test_a_record_keeps_its_first_time_and_its_last_outcome(database):
    trail = trail_of(database)
    trail.begin("1", {"user": "ann", "outcome": "unknown", "writes": True})
    [begun] = database.calls()
    trail.finish("1", {"user": "ann", "outcome": "ok"})
    trail.begin("1", {"user": "ann", "outcome": "unknown"})
    trail.finish("2", {"user": None, "outcome": "not_sent"})

    first, second = database.calls()
    assert begun == {"time": first["time"], "user": "ann", "outcome": "unknown"}
    assert (first["outcome"], second["outcome"]) == ("ok", "not_sent")
    assert datetime.fromisoformat(first["time"]).utcoffset() == timedelta(0)


def test_any_text_and_any_number_is_recorded(database):
    user = "".join(map(chr, range(0xD801)))
    record = {"user": user, "arguments": {"\x00": ["\udfff'; --", 10**400, 0.1]}}
    trail_of(database).begin("\x00", record)
    trail_of(database).begin("odd", {"arguments": [10**5000, float("nan"), 7]})

    [found] = database.calls(user=user)
    assert found == {"time": found["time"], **record}
    assert list(database.calls())[1]["arguments"] == ["1" + "0" * 5000, "NaN", 7]


def test_calls_are_filtered_by_user_time_and_writes(database):
    for tool, user, method, writes in [("a", "ann", "POST", False), ("b", 7, "GET", True), ("c", "ann", "PUT", True)]:
        trail_of(database).begin(tool, {"tool": tool, "user": user, "method": method, "writes": writes})
    second = datetime.fromisoformat(list(database.calls())[1]["time"]).astimezone(timezone(timedelta(hours=9)))

    assert tools_of(database.calls(user="ann")) == ["a", "c"]
    assert tools_of(database.calls(user="7")) == tools_of(database.calls(user=7)) == ["b"]
    assert tools_of(database.calls(user="")) == []
    assert tools_of(database.calls(writes=False)) == ["a"]
    assert tools_of(database.calls(since=second)) == ["b", "c"]
    assert tools_of(database.calls(since=second, user="ann", writes=True)) == ["c"]


@pytest.mark.parametrize("wrong", [{"since": datetime(2026, 1, 1)}, {"since": "2026"}, {"writes": "yes"}])
def test_a_wrong_filter_is_named_at_once(tmp_path, wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        Database(tmp_path / "agents.db").calls(**wrong)


def test_a_long_trail_comes_whole_and_in_order_and_is_all_pruned(database, monkeypatch, later):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for number in range(520):
        trail_of(database).begin(str(number), {"tool": number})
    assert tools_of(database.calls(since=datetime(2000, 1, 1, tzinfo=UTC))) == list(range(520))

    later(91 * DAY)
    for name in "ab":
        trail_of(database).begin(name, {"tool": name})
    assert tools_of(database.calls()) == ["a", "b"]


def test_reading_deletes_nothing(address, later):
    trail_of(Database(address, keep_days=365)).begin("1", {"tool": "a"})
    later(200 * DAY)
    assert tools_of(Database(address).calls()) == tools_of(Database(address).calls()) == ["a"]
