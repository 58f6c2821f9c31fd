"""The demo's agent and models in LangChain."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from apim_tools.call.router import Router
from apim_tools.catalog.catalog import Catalog
from apim_tools.demo.stand_in import Message, Reviewer, ToolCall, respond
from langchain_apim import APIMToolkit

_ROLES = {"human": "user", "ai": "assistant"}
_MAX_STEPS = 40  # A small model can call tools for ever.


class RuleBasedStandIn(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "rule-based stand-in"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Any:
        offered = [convert_to_openai_tool(tool)["function"] for tool in tools]
        return self.bind(tools={tool["name"]: tool.get("description", "") for tool in offered})

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **bound: Any
    ) -> ChatResult:
        reply = respond([_neutral(message) for message in messages], bound.get("tools", {}))
        calls = [{"name": call.name, "args": call.arguments, "id": call.id} for call in reply.calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply.text, tool_calls=calls))])


def stand_in() -> BaseChatModel:
    return RuleBasedStandIn()


def real_model(provider: str, name: str) -> BaseChatModel:
    return init_chat_model(name, model_provider=provider)


def converse(
    model: BaseChatModel, catalog: Catalog, router: Router, prompt: str, question: str, reviewer: Reviewer | None = None
) -> list[Message]:
    """With a reviewer, the agent may run scripts, and its writes need approval."""
    toolkit = APIMToolkit(catalog, router=router, approve="writes" if reviewer else None, code=bool(reviewer))
    agent = create_agent(model, toolkit.get_tools(), system_prompt=prompt, checkpointer=InMemorySaver())
    config: RunnableConfig = {"recursion_limit": _MAX_STEPS, "configurable": {"thread_id": "demo"}}
    state = agent.invoke({"messages": [{"role": "user", "content": question}]}, config)
    while reviewer and (pauses := state.get("__interrupt__")):
        approved = reviewer(pauses[0].value["action_requests"][0]["description"])
        answer = {"decisions": [{"type": "approve" if approved else "reject"}]}
        state = agent.invoke(Command(resume={pauses[0].id: answer}), config)
    return [_neutral(message) for message in state["messages"]]


def _neutral(message: BaseMessage) -> Message:
    calls = [ToolCall(call["name"], call["args"], call["id"]) for call in getattr(message, "tool_calls", ())]
    return Message(_ROLES.get(message.type, message.type), message.text, calls, getattr(message, "tool_call_id", None))
