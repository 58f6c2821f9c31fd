"""Puts a write to a reviewer on a real server, while someone else works on the same record."""

from dataclasses import dataclass, field


@dataclass
class Case:
    tool: str
    arguments: dict
    shows: list
    """Lines that the question must have."""
    unrelated: tuple | None = None
    """Another user's request during the pause, which must not stop the write."""
    conflict: tuple | None = None
    """One that must stop it."""
    toolset: str = "default"
    hides: list = field(default_factory=list)
    """Words that the preview must not have."""


def ask(toolset, case):
    result = toolset.call(case.tool, case.arguments)
    assert result.question, result.text
    print(result.question.text)
    preview = result.question.text.partition("\nAgainst ")[2]
    assert [line for line in case.shows if line not in preview] == []
    assert [word for word in case.hides if word in preview] == []
    return result.question


def assert_sent_despite_unrelated_change(toolset, case, send):
    question = ask(toolset, case)
    if case.unrelated:
        send(*case.unrelated)
    result = toolset.resume(question.id, True)
    assert result.ok, result.text


def assert_conflict_is_caught(toolset, case, send):
    question = ask(toolset, case)
    send(*case.conflict)
    result = toolset.resume(question.id, True)
    print(result.text)
    assert result.text.startswith("Not sent: denied. The record ")
