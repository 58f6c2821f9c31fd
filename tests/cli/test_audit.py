import json
import sys
import time
import unicodedata

import pytest

from apim_tools.storage.database import Database, trail_of

HOSTILE = "\x1b]0;title\x07\x9b2J\u202e[red]é\ud800\nforged"
APPROVED = {
    "user": "ann",
    "tool": "replaceItem",
    "arguments": {"sku": "W-101", "price": 79},
    "changes": [{"field": "price", "before": 89, "after": 79}],
    "decision": "approved",
    "reviewer": "rita",
    "outcome": "ok",
    "status": 200,
    "writes": True,
}
DENIED = {"user": "bob", "tool": "listUsers", "decision": "denied", "reason": "Private.", "outcome": "not_sent"}


@pytest.fixture
def path(tmp_path, monkeypatch):
    trail = trail_of(Database(tmp_path / "agents.db", keep_days=10**6))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1_000_000_000)
        trail.begin("1", APPROVED)
    trail.begin("2", {**DENIED, "writes": False})
    return tmp_path / "agents.db"


def add_hostile(path):
    record = {**APPROVED, "user": "漢字" * 99, "tool": HOSTILE, "reviewer": HOSTILE, "arguments": {HOSTILE: "x" * 500}}
    trail_of(Database(path, keep_days=10**6)).begin("3", record)


def test_the_table_says_who_did_what_and_what_came_of_it(cli, path):
    _, first, second = (" ".join(line.split()) for line in cli("audit", path).out.splitlines())
    assert first.startswith("2001-09-09 01:46:40 ann replaceItem approved ok 200 by rita; price: 89 → 79; {")
    assert second.endswith("bob listUsers denied not_sent Private.")


@pytest.mark.parametrize(
    ("flags", "users"),
    [
        ([], ["ann", "bob"]),
        (["--user", "bob"], ["bob"]),
        (["--writes"], ["ann"]),
        (["--since", "7d"], ["bob"]),
        (["--since", "2001-09-09T01:46:40"], ["ann", "bob"]),
        (["--since", "2001-09-09T01:46:40-01:00"], ["bob"]),
        (["--since", "2002-01-01", "--writes"], []),
    ],
)
def test_filters(cli, path, flags, users):
    outcome = cli("audit", path, "--json", *flags)
    assert (outcome.status, [json.loads(line)["user"] for line in outcome.out.splitlines()]) == (0, users)


def test_text_stays_text_and_json_keeps_its_meaning(cli, path):
    add_hostile(path)
    table, lines = cli("audit", path).out, cli("audit", path, "--json").out
    assert not set("\x1b\x07\x9b\u202e") & set(table + lines) and len(table.splitlines()) == 4
    assert list(map(json.loads, lines.splitlines())) == list(Database(path).calls())


@pytest.mark.parametrize("width", [30, 80, 200, 700])
def test_the_table_fits_a_terminal(cli, path, monkeypatch, width):
    add_hostile(path)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    table = cli("audit", path).out
    for line in table.splitlines():
        assert sum(2 if unicodedata.east_asian_width(each) == "W" else 1 for each in line) <= width
    assert "price: 89 → 79" in table


def test_a_mistake_is_named_and_creates_nothing(cli, path, tmp_path):
    (tmp_path / "notes.txt").write_text("These notes are no database.")
    before = set(tmp_path.rglob("*"))
    for arguments, cause in [
        ([tmp_path / "absent" / "agent.db"], "agent.db holds no audit trail"),
        ([tmp_path], "a folder"),
        ([tmp_path / "notes.txt"], "not a database"),
        ([path, "--since", "last week"], "--since takes"),
        ([path, "--since", "9" * 30 + "d"], "--since takes"),
    ]:
        outcome = cli("audit", *arguments)
        assert outcome.status == 2 and cause in outcome.err
    assert set(tmp_path.rglob("*")) <= before
