import pytest

from tests.toolset.agents import LangChain, LlamaIndex

_FRAMEWORKS = {
    "langchain": LangChain,
    "langchain-async": lambda: LangChain(asynchronous=True),
    "llamaindex": lambda: LlamaIndex(asynchronous=False),
    "llamaindex-async": LlamaIndex,
    "tool-node": lambda: LangChain(tool_node=True),
    "tool-node-async": lambda: LangChain(tool_node=True, asynchronous=True),
    "agent-workflow": lambda: LlamaIndex(shape="workflow"),
    "react": lambda: LlamaIndex(shape="react"),
}


@pytest.fixture(params=["langchain", "langchain-async", "llamaindex", "llamaindex-async"])
def framework(request):
    """For calling a tool directly."""
    return _FRAMEWORKS[request.param]()


@pytest.fixture(params=["langchain", "langchain-async", "llamaindex", "agent-workflow"])
def live_agent(request):
    return _FRAMEWORKS[request.param]()


@pytest.fixture(params=["langchain", "langchain-async", "tool-node", "tool-node-async", "llamaindex", "agent-workflow"])
def parallel_agent(request):
    return _FRAMEWORKS[request.param]()


@pytest.fixture(params=[name for name in _FRAMEWORKS if name != "llamaindex-async"])
def agent(request):
    return _FRAMEWORKS[request.param]()
