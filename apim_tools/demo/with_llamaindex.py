"""The demo's agent and models in LlamaIndex."""

import asyncio
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ChatMessage, TextBlock, ToolCallBlock
from llama_index.core.llms import LLM
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.tools import BaseTool
from llama_index.core.workflow import HumanResponseEvent, InputRequiredEvent

from apim_tools.call.router import Router
from apim_tools.catalog.catalog import Catalog
from apim_tools.demo.models import PROVIDERS
from apim_tools.demo.stand_in import Message, Reviewer, ToolCall, respond
from llamaindex_apim import APIMToolSpec

_WHOLE_HISTORY = 10**6


def stand_in() -> LLM:
    return MockFunctionCallingLLM(response_generator=_respond, is_chat_model=True)


def real_model(provider: str, name: str) -> LLM:
    kind = getattr(import_module(f"llama_index.llms.{provider}"), PROVIDERS[provider].llamaindex_class)
    model: LLM = kind(model=name, **_settings(provider))
    return model


def converse(
    model: LLM, catalog: Catalog, router: Router, prompt: str, question: str, reviewer: Reviewer | None = None
) -> list[Message]:
    """With a reviewer, the agent may run scripts, and its writes need approval."""

    async def talk() -> list[Message]:
        spec = APIMToolSpec(catalog, router=router, approve="writes" if reviewer else None, code=bool(reviewer))
        agent = FunctionAgent(llm=model, tools=[*spec.to_tool_list()], system_prompt=prompt, streaming=False)
        memory = ChatMemoryBuffer(token_limit=_WHOLE_HISTORY, tokenizer_fn=str.split)
        async with router:
            handler = agent.run(question, memory=memory)
            async for event in handler.stream_events():
                if reviewer and isinstance(event, InputRequiredEvent):
                    answer = {"response": reviewer(event.prefix.removesuffix(" (yes/no) ")), "call_id": event.call_id}
                    handler.ctx.send_event(HumanResponseEvent(**answer))
            await handler
        return [_neutral(message) for message in memory.get_all()]

    if not _in_event_loop():
        return asyncio.run(talk())
    with ThreadPoolExecutor(1) as pool:  # A notebook's thread already runs a loop, and can't run a second.
        return pool.submit(asyncio.run, talk()).result()


def _settings(provider: str) -> dict[str, Any]:
    """LlamaIndex overlooks these variables, which the providers' own clients and LangChain honour."""
    if provider == "openai" and (url := os.environ.get("OPENAI_BASE_URL")):
        return {"api_base": url}
    if provider == "ollama":
        # Its usual 30 seconds are too few for a model on a CPU.
        return {"base_url": os.environ.get("OLLAMA_HOST", "http://localhost:11434"), "request_timeout": 600}
    return {}


def _in_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _respond(messages: Sequence[ChatMessage], **given: Any) -> ChatMessage:
    tools: Sequence[BaseTool] = given.get("tools") or ()
    reply = respond([*map(_neutral, messages)], {tool.metadata.get_name(): tool.metadata.description for tool in tools})
    calls = [ToolCallBlock(tool_call_id=c.id, tool_name=c.name, tool_kwargs=c.arguments) for c in reply.calls]
    return ChatMessage(role="assistant", blocks=calls or [TextBlock(text=reply.text)])


def _neutral(message: ChatMessage) -> Message:
    calls = [_call(block) for block in message.blocks if isinstance(block, ToolCallBlock)]
    return Message(message.role.value, message.content or "", calls, message.additional_kwargs.get("tool_call_id"))


def _call(block: ToolCallBlock) -> ToolCall:
    try:
        arguments = json.loads(block.tool_kwargs) if isinstance(block.tool_kwargs, str) else block.tool_kwargs
    except ValueError:
        arguments = {}
    return ToolCall(block.tool_name, arguments, block.tool_call_id or "")
