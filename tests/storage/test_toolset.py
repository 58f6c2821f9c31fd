"""A toolset's calls, where its database is full, and where they must not wait for it on an event loop."""

import os
import threading
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event, text

from apim_tools import Database, FunctionGenerator, Limit, Toolset
from apim_tools.storage.database import client_of

FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
NOTE = {"content": {"application/json": {"schema": {"type": "object", "properties": {"text": {"type": "string"}}}}}}
PATHS = {
    "/file": {"put": {"operationId": "upload", "requestBody": FILE}},
    "/notes": {"post": {"operationId": "addNote", "requestBody": NOTE}},
}
LONG_NOTE = {"text": "word " * 1900}  # Its record needs new pages.


def toolset_for(server, database, **settings):
    api = FunctionGenerator({"openapi": "3.0.3", "paths": PATHS}, base_url=server.url)
    return Toolset(api, database=database, rules=[Limit(10, per=60)], workspace=True, **settings)


async def test_an_async_upload_makes_no_query_on_the_event_loop(server, database):
    content = os.urandom(3 * 2**20)
    toolset = toolset_for(server, database)
    handle = toolset.workspace.add(content)
    threads = []

    def note_thread(*_):
        threads.append(threading.current_thread())

    event.listen(Engine, "before_cursor_execute", note_thread)
    try:
        result = await toolset.acall("upload", {"body": handle})
    finally:
        event.remove(Engine, "before_cursor_execute", note_thread)
    assert result.ok and [request.body for request in server.received] == [content]
    assert len(threads) > 12 and threading.current_thread() not in threads


@contextmanager
def full(database):
    """SQLite takes a maximum that is too low as the size that the file has now."""

    def limit_pages(count):
        with client_of(database).writing() as connection:
            connection.execute(text(f"PRAGMA max_page_count = {count}"))

    limit_pages(1)
    yield
    limit_pages(2**30)


@pytest.fixture
def file_database(tmp_path):
    return Database(tmp_path / "agents.db")


def test_nothing_is_sent_while_the_database_is_full(server, file_database):
    toolset = toolset_for(server, file_database)
    with full(file_database):
        refused = toolset.call("addNote", LONG_NOTE)
        with pytest.raises(OSError, match="full"):
            toolset.workspace.add(bytes(2**20))
    assert not refused.ok and refused.text.startswith("Not sent") and "is full" in refused.text
    assert server.received == []
    assert toolset.call("addNote", LONG_NOTE).ok
    assert [call["outcome"] for call in file_database.calls()] == ["ok"]


def test_a_question_stays_open_while_the_database_is_full(server, file_database):
    toolset = toolset_for(server, file_database, approve="writes")
    question = toolset.call("addNote", LONG_NOTE).question
    with full(file_database):
        refused = toolset.resume(question.id, True)
    assert "is full" in refused.text and "still open" in refused.text and server.received == []
    assert toolset.resume(question.id, True).ok and len(server.received) == 1
