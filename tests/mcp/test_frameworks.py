"""The agent frameworks' own MCP clients, against the command."""

import pytest

from tests.mcp.rig import ADD, TWO_WRITES, over_http, saved_shop, text, writes

pytestmark = pytest.mark.slow


async def test_langchain_resumes_a_script_that_asks_twice_and_repeats_no_write(server, tmp_path):
    pytest.importorskip("fastmcp")
    from langchain.mcp import MCPAdapter
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command

    name, arguments = TWO_WRITES
    calling = {"messages": [AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])]}
    with over_http(tmp_path, saved_shop(server, tmp_path), "--code") as served:
        async with MCPAdapter(served.url) as adapter:
            graph = StateGraph(MessagesState).add_node("tools", ToolNode(await adapter.list_tools()))
            agent = graph.add_edge(START, "tools").compile(InMemorySaver())
            for thread in ("first", "second"):
                server.received.clear()
                config = {"configurable": {"thread_id": thread}}
                state = await agent.ainvoke(calling, config)
                for sku, sent in [("A", []), ("B", ["A"])]:
                    [question] = state["__interrupt__"][0].value["requests"]
                    assert f'"{sku}"' in question["message"] and writes(server) == sent
                    yes = {"responses": {question["key"]: {"action": "accept"}}}
                    state = await agent.ainvoke(Command(resume=yes), config)
                reply = state["messages"][-1]
                assert reply.status == "success" and "both added" in reply.text and writes(server) == ["A", "B"]


async def test_llamaindex_lists_and_reads_and_is_told_why_it_cannot_write(server, tmp_path):
    llamaindex = pytest.importorskip("llama_index.tools.mcp")
    server.routes["/items/A"] = {"name": "Parka"}
    with over_http(tmp_path, saved_shop(server, tmp_path)) as served:
        client = llamaindex.BasicMCPClient(served.url)
        tools = {tool.metadata.name: tool for tool in await llamaindex.McpToolSpec(client).to_tool_list_async()}
        assert "Parka" in str(await tools["getItem"].acall(sku="A"))
        refusal = await client.call_tool(*ADD)
    assert refusal.is_error and "--no-approval" in text(refusal) and writes(server) == []
