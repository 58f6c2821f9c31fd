import asyncio
import base64
import json

import pytest

from apim_tools import Workspace
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.toolset.workspace.kit import PICTURE, PNG, handle_in, library, paged, rows_in


def langchain(description, workspace):
    tools = {tool.name: tool for tool in APIMToolkit(description, workspace=workspace).get_tools()}
    return lambda name, **arguments: tools[name].ainvoke(arguments)


def llamaindex(description, workspace):
    tools = {tool.metadata.name: tool for tool in APIMToolSpec(description, workspace=workspace).to_tool_list()}

    async def call(name, **arguments):
        return (await tools[name].acall(**arguments)).content

    return call


@pytest.mark.parametrize("adapter", [langchain, llamaindex])
def test_pages_are_read_and_files_copied_from_async_code(server, adapter):
    server.routes = {"/books": paged(70), "/thing": (200, PICTURE, PNG)}
    call = adapter(library(server.url), Workspace())

    async def work():
        books, picture = map(handle_in, await asyncio.gather(call("listBooks"), call("getThing")))
        answer = await call("read_reply", handle=books, fields=["id"], all_pages=True)
        await call("putRaw", body=picture)
        await call("addNote", blob=picture)
        return answer

    assert rows_in(asyncio.run(work())) == [{"id": number} for number in range(70)]
    raw, note = server.received[-2:]
    assert raw.body == base64.b64decode(json.loads(note.body)["blob"]) == PICTURE
