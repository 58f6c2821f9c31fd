"""One plain approval, paused in each framework. pin.py stores both."""

import json
import sqlite3
from contextlib import closing

from langgraph.checkpoint.sqlite import SqliteSaver
from llama_index.core.workflow import InputRequiredEvent

from apim_tools import FunctionGenerator, Route, Router
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.toolset.agents import ASK, THREAD, LangChain, LlamaIndex, Script
from tests.toolset.shop import shop

UNUSED = "http://127.0.0.1:9"
ADD = [("addItem", {"sku": "a"})]


def settings(url):
    """The question holds a digest of the described address, so only the route knows the test's own port."""
    source = FunctionGenerator(shop(UNUSED), fixed={"count": 3})
    return source, {"router": Router(default=Route(base_url=url)), "approve": "writes"}


def langchain_agent(connection, url, script):
    source, options = settings(url)
    return LangChain(saver=SqliteSaver(connection)).agent(APIMToolkit(source, **options), script)


def llamaindex_agent(url, script):
    source, options = settings(url)
    return LlamaIndex().agent(APIMToolSpec(source, **options), script)


def paused_langchain():
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        assert "__interrupt__" in langchain_agent(connection, UNUSED, Script(ADD)).invoke(ASK, THREAD)
        return "\n".join(connection.iterdump()) + "\n"


async def paused_llamaindex():
    handler = llamaindex_agent(UNUSED, Script(ADD)).run(user_msg="Go.")
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            break
    stored = json.dumps({"call_id": event.call_id, "context": handler.ctx.to_dict()})
    await handler.cancel_run()
    return stored + "\n"
