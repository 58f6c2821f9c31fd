"""An approved write is sent once, by real processes, on a real PostgreSQL."""

import asyncio
import multiprocessing
import os
import signal
from collections import Counter
from contextlib import contextmanager
from itertools import count

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.types import Command
from llama_index.core.workflow import HumanResponseEvent
from sqlalchemy import Engine, event

from apim_tools import Database, Toolset
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.real.postgres import postgres, postgres_server  # noqa: F401
from tests.toolset.agents import ASK, LangChain, LlamaIndex, Script, outcomes
from tests.toolset.code.scripts import skus
from tests.toolset.code.test_approval import restore, until_paused
from tests.toolset.shop import shop

# ruff: noqa: F811
pytestmark = [pytest.mark.timeout(900), pytest.mark.filterwarnings("ignore:Skipping serialization")]

YES = {"decisions": [{"type": "approve"}]}


@pytest.fixture(scope="module")
def processes():
    """Each process is forked from one that has done the slow imports, and has no threads or connections."""
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload([__name__])
    return forking


def run_all(processes, target, *arguments, count=1):
    workers = [processes.Process(target=target, args=arguments, daemon=True) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(600)
    return [worker.exitcode for worker in workers]


def thread(name):
    return {"configurable": {"thread_id": name}}


@contextmanager
def agent_on(database, url, /, *turns, saver_class=PostgresSaver, **settings):
    with saver_class.from_conn_string(database) as saver:
        saver.setup()
        toolkit = APIMToolkit(shop(url), approve="writes", **settings)
        yield LangChain(saver=saver).agent(toolkit, Script(*turns), live=True)


def pause(database, url, names, /, **settings):
    """Pauses a thread for each name, and gives the ids of their questions."""
    with agent_on(database, url, *([("addItem", {"sku": name})] for name in names), **settings) as agent:
        return {name: agent.invoke(ASK, thread(name))["__interrupt__"][0].id for name in names}


def approve_together(database, url, questions, start):
    with agent_on(database, url) as agent:
        for name, question in questions.items():
            start.wait(300)
            [outcome] = outcomes(agent.invoke(Command(resume={question: YES}), thread(name)))
            assert outcome.ok or "may have been applied" in outcome.text


def test_four_processes_resume_each_of_fifty_threads_at_once(postgres, server, processes):
    questions = pause(postgres, server.url, [f"item-{number}" for number in range(50)])
    assert (
        run_all(processes, approve_together, postgres, server.url, questions, processes.Barrier(4), count=4) == [0] * 4
    )
    assert Counter(skus(server)) == dict.fromkeys(questions, 1)


def approve_and_die(database, url, name, question, moment):
    """Is killed just before or just after one use of the checkpointer, or of the toolkit's database."""
    moments = count()

    def tick(*_):
        if next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(method):
        def call(self, *arguments, **options):
            tick()
            result = method(self, *arguments, **options)
            tick()
            return result

        return call

    class Dying(PostgresSaver):
        put = watched(PostgresSaver.put)
        put_writes = watched(PostgresSaver.put_writes)

    event.listen(Engine, "commit", tick)
    with agent_on(database, url, saver_class=Dying, database=database) as agent:
        agent.invoke(Command(resume={question: YES}), thread(name), durability="sync")


def test_a_worker_that_is_killed_at_any_step_sends_nothing_twice(postgres, server, processes):
    told = {}
    for moment in range(200):
        name = f"item-{moment}"
        question = pause(postgres, server.url, [name], database=postgres)[name]
        [status] = run_all(processes, approve_and_die, postgres, server.url, name, question, moment)
        with agent_on(postgres, server.url, database=postgres) as agent:
            [told[name]] = outcomes(agent.invoke(Command(resume={question: YES}), thread(name)))
        if status == 0:
            break
        assert status == -signal.SIGKILL
    arrived = Counter(skus(server))
    assert status == 0 and len(told) > 15 and set(arrived.values()) == {1}
    assert all(
        name in arrived if outcome.ok else "may have been applied" in outcome.text for name, outcome in told.items()
    )
    assert {(name in arrived, outcome.ok) for name, outcome in told.items()} == {
        (True, True),
        (True, False),
        (False, False),
    }
    assert Counter(record["arguments"]["sku"] for record in Database(postgres).calls()) == dict.fromkeys(told, 1)


def test_nothing_escapes_an_encrypting_serializer(postgres, server):
    class Reversing:
        def encrypt(self, plain):
            return "reversed", plain[::-1]

        def decrypt(self, name, hidden):
            return hidden[::-1]

    class Encrypting(PostgresSaver):
        def __init__(self, connection):
            super().__init__(connection, serde=EncryptedSerializer(Reversing()))

    server.default = {"supplier": "Initech"}
    with agent_on(postgres, server.url, [("addItem", {"sku": "W-101"})], saver_class=Encrypting) as agent:
        agent.invoke(ASK, thread("1"))
        assert "Initech" in outcomes(agent.invoke(Command(resume=YES), thread("1")))[0].text
    with psycopg.connect(postgres) as connection:
        tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
        stored = str([connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables])
    assert "101-W" in stored and "W-101" not in stored and "Initech" not in stored


def restore_and_approve(database, url, runs, start):
    async def approve(stored):
        handler = await restore(APIMToolSpec(shop(url), approve="writes", code=True, database=database), stored)
        await asyncio.to_thread(start.wait, 300)
        handler.ctx.send_event(HumanResponseEvent(response="yes"))
        await until_paused(handler)

    for stored in runs:
        asyncio.run(approve(stored))


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
async def test_a_llamaindex_run_that_is_restored_in_two_processes_sends_once(
    postgres, tmp_path, server, processes, kind
):
    database = postgres if kind == "postgres" else str(tmp_path / "agents.db")
    spec = APIMToolSpec(shop(server.url), approve="writes", code=True, database=database)
    calls = [("addItem", {"sku": f"plain-{number}"}) for number in range(5)]
    calls += [("run_python", {"code": f"addItem(sku='script-{number}')"}) for number in range(5)]
    runs = [(await until_paused(LlamaIndex().agent(spec, Script([call])).run(user_msg="Go.")))[1] for call in calls]
    assert run_all(processes, restore_and_approve, database, server.url, runs, processes.Barrier(2), count=2) == [0, 0]
    assert sorted(Counter(skus(server)).values()) == [1] * 10


def test_calls_work_again_when_the_database_returns(postgres, postgres_server, server):
    toolset = Toolset(shop(server.url), approve="writes", code=True, database=postgres)
    calls = [("addItem", {"sku": "a"}), ("run_python", {"code": "addItem(sku='b')"})]
    questions = [toolset.call(*call).question for call in calls]
    postgres_server.stop()
    try:
        refused = [toolset.call("listItems", {}), *(toolset.call(*call) for call in calls)]
        refused += [toolset.resume(question.id, True) for question in questions]
    finally:
        postgres_server.start()
    assert all(not each.ok and "database" in each.text.lower() for each in refused) and server.received == []
    assert all(toolset.resume(question.id, True).ok for question in questions) and skus(server) == ["a", "b"]
