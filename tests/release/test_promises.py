"""What each release promised still holds. A folder beside this file holds what one release offered and stored."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.types import Command
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.workflow import Context, HumanResponseEvent

from tests.release.pausing import langchain_agent, llamaindex_agent
from tests.test_docs import run_examples
from tests.test_public_surface import surface
from tests.toolset.agents import THREAD, Script, outcomes
from tests.toolset.shop import sent

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/public_surface.txt"))
PAGES = [page for release in RELEASES for page in sorted(release.glob("manual/*.txt"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def parts(line):
    """A line of the surface as what it names, its positional parameters, and the options that may be added to."""
    if call := re.fullmatch(r"([\w.]+)\((.*)\)( async)?", line):
        positional, _, keywords = f", {call[2]}".replace(", *sources", ", *sources, *").partition(", *, ")
        return (call[1], call[3]), positional, set(filter(None, keywords.split(", ")))
    name, _, choices = line.partition(" {")
    return name, "", set(filter(None, choices.rstrip("}").split(",")))


def takes_the_same(now, released):
    """Whether the positional parameters are the same. One that was required may have become optional."""
    new, old = now.split(", "), released.split(", ")
    return len(new) == len(old) and all(b in (a, a.partition("=")[0]) for a, b in zip(new, old, strict=True))


@each_release
def test_the_public_surface_only_grows(release):
    now = {name: (positional, options) for name, positional, options in map(parts, surface())}
    for line in (release / "public_surface.txt").read_text().splitlines():
        name, positional, options = parts(line)
        assert name in now, line
        assert takes_the_same(now[name][0], positional) and now[name][1] >= options, line
        required = [option for option in now[name][1] - options if "=" not in option]
        assert isinstance(name, str) or not required, line


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parents[1].name}-{page.stem}")
def test_the_examples_of_a_released_manual_still_run(page, tmp_path):
    done = run_examples(page, tmp_path)
    assert done.returncode == 0, done.stderr


@each_release
def test_a_paused_langchain_run_resumes_and_sends_once(release, server):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        connection.executescript((release / "langchain_paused.sql").read_text())
        agent = langchain_agent(connection, server.url, Script())
        pause = agent.get_state(THREAD).config
        for _ in range(2):
            [outcome] = outcomes(agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), pause))
            assert outcome.ok
    assert sent(server) == [{"sku": "a", "count": 3}]


@each_release
@pytest.mark.parametrize("named", [False, True])
async def test_a_paused_llamaindex_context_resumes_and_sends_once(release, server, named):
    # One process sends a stored run's write only once, so each case has a run of its own.
    stored = json.loads((release / ("llamaindex_named.json" if named else "llamaindex_paused.json")).read_text())
    agent = llamaindex_agent(server.url, Script())
    ctx = Context.from_dict(agent, stored["context"])
    await ctx.store.set("memory", ChatMemoryBuffer.from_defaults(token_limit=999))
    handler = agent.run(ctx=ctx)
    handler.ctx.send_event(HumanResponseEvent(response="yes", **{"call_id": stored["call_id"]} if named else {}))
    [result] = (await handler).tool_calls
    assert not result.tool_output.is_error
    assert sent(server) == [{"sku": "a", "count": 3}]
