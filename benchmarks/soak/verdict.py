"""Judges the cluster's soak by three accounts: what the users saw, what the API applied, and the audit trail."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from benchmarks.soak.api import CONFIRMATION
from benchmarks.soak.worker import ASKED, LIMIT, LIMITED, is_admin

WRITE_ID = re.compile(r"w-\d+-\d+")

_USER = re.compile(r"user-?\d+")
_SEEN_FAULTS = (
    "exceptions in a worker",
    "replies that name another user",
    "handles and questions that served another user",
    "runs that never ended",
    "workers that did not go on after the last restart",
)


@dataclass
class Seen:
    """What the users and reviewers did, and what they were told. Writes are named by their ids."""

    counts: Counter[str] = field(default_factory=Counter)
    approved: set[str] = field(default_factory=set)
    confirmed: set[str] = field(default_factory=set)
    told_not_sent: dict[str, str] = field(default_factory=dict)
    faults: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in _SEEN_FAULTS})

    def note(self, user: str, reply: dict[str, Any]) -> None:
        text = reply.get("text", "")
        self.counts["jobs"] += 1
        self.counts["jobs lost to a kill or a restart"] += "lost" in reply or "can't be used" in text
        self.confirmed.update(CONFIRMATION.findall(text))
        if "exception" in reply:
            self.fault("exceptions in a worker", reply["exception"])
        if set(_USER.findall(text)) - {user}:
            self.fault("replies that name another user", f"{user}: {text}")

    def fault(self, name: str, example: str) -> None:
        self.faults[name].append(example)


@dataclass
class Verdict:
    counts: Counter[str]
    checks: dict[str, list[Any]]
    """For each thing that must not happen, the cases of it."""

    @property
    def failures(self) -> dict[str, list[Any]]:
        return {name: cases for name, cases in self.checks.items() if cases}


def judge(seen: Seen, api_record: dict[str, Any], trail: list[dict[str, Any]]) -> Verdict:
    writes = api_record["writes"]
    counts = Counter({**seen.counts, "writes applied": len(writes), "writes confirmed": len(seen.confirmed)})
    counts.update(f"records that say {record[key]}" for key in ("decision", "outcome") for record in trail)
    checks = {
        **seen.faults,
        "calls with another user's token or cookie": list(range(api_record["wrong_tokens"])),
        **_against_the_rules(seen, writes),
        **_against_the_replies(seen, {write["id"] for write in writes}),
        **_against_the_trail(trail, writes),
    }
    return Verdict(counts, checks)


def _against_the_rules(seen: Seen, writes: list[dict[str, str]]) -> dict[str, list[Any]]:
    arrivals = Counter(write["id"] for write in writes)
    spent = Counter(write["user"] for write in writes if write["tool"] in LIMITED)
    asked = [write for write in writes if write["tool"] in ASKED]
    return {
        "repeated writes": [name for name, times in arrivals.items() if times > 1],
        "users past their limit": [user for user, calls in spent.items() if calls > LIMIT],
        "writes that nobody approved": [write for write in asked if write["id"] not in seen.approved],
        "denied writes": [write for write in writes if write["tool"] == "purge" and not is_admin(write["user"])],
    }


def _against_the_replies(seen: Seen, applied: set[str]) -> dict[str, list[Any]]:
    return {
        "confirmed writes that never arrived": sorted(seen.confirmed - applied),
        "applied writes whose user was told not sent": [
            (name, text) for name, text in seen.told_not_sent.items() if name in applied
        ],
    }


def _against_the_trail(trail: list[dict[str, Any]], writes: list[dict[str, str]]) -> dict[str, list[Any]]:
    records = defaultdict(list)
    for record in trail:
        if record["method"] != "GET":
            records[record["arguments"]["id"]].append(record)
    users = {write["id"]: write["user"] for write in writes}
    applied = [record for name in users for record in records[name]]
    others = [record for name in records.keys() - users for record in records[name]]
    return {
        "applied writes without a record": [name for name in users if not records[name]],
        "applied writes with several records": [records[name] for name in users if len(records[name]) > 1],
        "applied writes recorded as not_sent or failed": [
            record for record in applied if record["outcome"] not in ("ok", "unknown")
        ],
        "applied writes recorded as refused": [
            record for record in applied if record["decision"] not in ("allowed", "approved")
        ],
        "applied writes recorded for another user": [
            record for record in applied if record["user"] != users[record["arguments"]["id"]]
        ],
        "writes recorded as ok that never arrived": [record for record in others if record["outcome"] == "ok"],
    }
