"""A write waits for the client's user, and a stateless call that starts again joins the one that waits."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from mcp import Client
from mcp.types import INTERNAL_ERROR, ErrorData

from apim_tools import Ask, Database, Toolset
from apim_tools.base.errors import DatabaseError
from apim_tools.mcp import server as serve
from apim_tools.storage.database import trail_of, values_of
from tests.mcp.rig import ADD, BOTH, TWO_WRITES, Person, answer, key_of, shop, start, text, writes

HOUR = 3600


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "agents.db")


@pytest.fixture
def served(server, database):
    return serve(Toolset(shop(server), approve="writes", code=True, database=database))


def stateless(served):
    return Client(served, elicitation_callback=Person("accept"))


def later(monkeypatch, seconds):
    monkeypatch.setattr("apim_tools.mcp.joins.time", SimpleNamespace(time=lambda: time.time() + seconds))


def fail(*_):
    raise DatabaseError("The database is away.")


@BOTH
@pytest.mark.parametrize(("action", "sent"), [("accept", ["A"]), ("decline", []), ("cancel", [])])
async def test_only_accept_is_a_yes(server, served, database, mode, action, sent):
    async with Client(served, mode=mode, elicitation_callback=Person(action)) as client:
        result = await client.call_tool(*ADD)
    assert (writes(server), result.is_error) == (sent, not sent)
    assert [call["decision"] for call in database.calls()] == ["approved" if sent else "rejected"]


@BOTH
async def test_a_script_asks_for_each_write_and_reports_those_before_a_no(server, served, mode):
    person = Person("accept", "decline")
    async with Client(served, mode=mode, elicitation_callback=person) as client:
        result = await client.call_tool(*TWO_WRITES)
    assert len(person.asked) == 2 and writes(server) == ["A"]
    assert result.is_error and "addItem" in text(result)


@BOTH
@pytest.mark.parametrize("call", [ADD, TWO_WRITES], ids=["call", "script"])
async def test_a_client_that_cannot_ask_is_refused_on_record(server, served, database, mode, call):
    async with Client(served, mode=mode) as client:
        result = await client.call_tool(*call)
    assert result.is_error and "can't ask" in text(result) and "--no-approval" not in text(result)
    assert "reviewer" not in text(result)
    [record] = database.calls()
    assert (record["outcome"], record["reviewer"], writes(server)) == ("not_sent", None, [])


async def test_a_client_that_fails_to_ask_has_not_said_yes(server, served):
    async def broken(*_):
        return ErrorData(code=INTERNAL_ERROR, message="no window")

    async with Client(served, mode="legacy", elicitation_callback=broken) as client:
        result = await client.call_tool(*ADD)
    assert result.is_error and "failed to ask" in text(result) and writes(server) == []


@pytest.mark.parametrize(("mode", "sent"), [("auto", 10), ("legacy", 12)])
async def test_only_a_stateless_calls_eleventh_question_is_refused(server, served, mode, sent):
    code = "for number in range(12):\n    try:\n        addItem(sku=str(number))\n    except Exception:\n        pass"
    async with Client(served, mode=mode, elicitation_callback=Person("accept")) as client:
        result = await client.call_tool("run_python", {"code": code})
    assert writes(server) == list(map(str, range(sent)))
    assert result.is_error == ("call_each" in text(result)) == (sent == 10)


async def test_a_script_that_starts_again_gets_its_questions_again_and_repeats_no_write(server, served):
    async with stateless(served) as client:
        first = await start(client, TWO_WRITES)
        second = await answer(client, TWO_WRITES, first)
        first_again = await start(client, TWO_WRITES)
        second_again = await answer(client, TWO_WRITES, first_again)
        result = await answer(client, TWO_WRITES, second_again)
    assert (first_again.input_requests, second_again.input_requests) == (first.input_requests, second.input_requests)
    assert not result.is_error and writes(server) == ["A", "B"]


async def test_a_join_repeats_no_write_that_needed_no_approval(server, database):
    rules = [Ask(writes=True, when=lambda call: call.arguments["sku"] == "B")]
    async with stateless(serve(Toolset(shop(server), rules=rules, code=True, database=database))) as client:
        await start(client, TWO_WRITES)
        await answer(client, TWO_WRITES, await start(client, TWO_WRITES))
    assert writes(server) == ["A", "B"]


async def test_a_read_that_asks_is_joined_too(server, database):
    read = ("getItem", {"sku": "A"})
    async with stateless(serve(Toolset(shop(server), rules=[Ask("getItem")], database=database))) as client:
        assert key_of(await start(client, read)) == key_of(await start(client, read))


async def test_of_joined_calls_only_one_reports_the_success(server, served):
    async with stateless(served) as client:
        for done in range(1, 4):
            asked = await asyncio.gather(*(start(client, ADD) for _ in range(4)))
            assert len(set(map(key_of, asked))) == 1
            results = await asyncio.gather(*(answer(client, ADD, each) for each in asked[1:]))
            late = await answer(client, ADD, asked[0])
            assert sum(not result.is_error for result in results) == 1 and len(writes(server)) == done
            assert late.is_error and "joined an equal one" in text(late)


@pytest.mark.parametrize(("action", "sent"), [("accept", ["A", "A"]), ("decline", ["A"])])
async def test_an_equal_call_after_the_end_is_a_new_one(server, served, action, sent):
    async with stateless(served) as client:
        old = await start(client, ADD)
        await answer(client, ADD, old, action)
        new = await start(client, ADD)
        assert key_of(new) != key_of(old) and not (await answer(client, ADD, new)).is_error
    assert writes(server) == sent


async def test_an_old_yes_approves_no_new_write(server, served):
    other = ("addItem", {"sku": "B"})
    async with stateless(served) as client:
        old = await start(client, ADD)
        await answer(client, ADD, old)
        new = await start(client, ADD)
        assert key_of(await answer(client, ADD, new, key=key_of(old))) == key_of(new)
        await answer(client, ADD, old)
        assert key_of(await start(client, ADD)) == key_of(new)
        assert "state is not from" in text(await answer(client, other, new))
        assert "state is not from" in text(await answer(client, ADD, new.model_copy(update={"request_state": "{"})))
    assert writes(server) == ["A"]


@pytest.mark.parametrize(("first", "second"), [("accept", "decline"), ("decline", "accept")])
async def test_the_first_answer_stands_and_the_joined_call_is_told_so(server, served, first, second):
    async with stateless(served) as client:
        one, two = await start(client, ADD), await start(client, ADD)
        await answer(client, ADD, one, first)
        overruled = await answer(client, ADD, two, second)
    assert overruled.is_error and "whose answer stands" in text(overruled)
    assert writes(server) == (["A"] if first == "accept" else [])


async def test_an_unanswered_call_takes_joins_for_a_day(served, monkeypatch):
    async with stateless(served) as client:
        first = key_of(await start(client, ADD))
        later(monkeypatch, 23 * HOUR)
        assert key_of(await start(client, ADD)) == first
        later(monkeypatch, 25 * HOUR)
        assert key_of(await start(client, ADD)) != first


async def test_a_script_that_was_abandoned_halfway_swallows_no_later_call(server, served, monkeypatch):
    async with stateless(served) as client:
        await answer(client, TWO_WRITES, await start(client, TWO_WRITES))
        later(monkeypatch, 2 * HOUR)
        assert not (await client.call_tool(*TWO_WRITES)).is_error
    assert writes(server) == ["A", "A", "B"]


async def test_servers_of_different_apis_on_one_database_join_nothing(server, other_server, served, database):
    other = serve(Toolset(shop(other_server), approve="writes", code=True, database=database))
    async with stateless(served) as one, stateless(other) as two:
        await start(one, ADD)
        assert not (await two.call_tool(*ADD)).is_error
    assert (writes(server), writes(other_server)) == ([], ["A"])


@pytest.mark.parametrize(("part", "method"), [(trail_of, "begin"), (values_of, "put"), (values_of, "get")])
async def test_an_answer_that_could_not_be_recorded_can_be_given_again(server, served, database, part, method):
    async with stateless(served) as client:
        second = await answer(client, TWO_WRITES, await start(client, TWO_WRITES))
        with pytest.MonkeyPatch.context() as outage:
            outage.setattr(type(part(database)), method, fail)
            refused = await answer(client, TWO_WRITES, second)
        assert refused.is_error and "still open" in text(refused) and writes(server) == ["A"]
        assert not (await client.call_tool(*TWO_WRITES)).is_error
    assert writes(server) == ["A", "B"]


async def test_a_script_that_breaks_off_after_a_handshake_names_its_writes(server, served, database, monkeypatch):
    person = Person("accept")

    async def until_the_outage(context, question):
        if person.asked:
            monkeypatch.setattr(type(trail_of(database)), "begin", fail)
        return await person(context, question)

    async with Client(served, mode="legacy", elicitation_callback=until_the_outage) as client:
        result = await client.call_tool(*TWO_WRITES)
    assert result.is_error and "check before repeating them: addItem." in text(result) and writes(server) == ["A"]
