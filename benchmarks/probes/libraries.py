"""Each library behind one interface. Making one imports it, so that its methods do only the work to be timed.

`definitions(path)` gives each tool's name, description and schema. `caller(description, url)` gives the only tool as a
function of its arguments. Whatever servers a description names are replaced by a loopback address.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import yaml

NOWHERE = "http://127.0.0.1:9"

Json = dict[str, Any]
Definition = tuple[str, str | None, Json]
Caller = Callable[[Json], Awaitable[Any]]


def load(path: str) -> Json:
    """Peers take a parsed description, so they get the quickest parser that their users have."""
    content = Path(path).read_bytes()
    description = json.loads(content) if path.endswith(".json") else yaml.load(content, yaml.CSafeLoader)
    return description | {"servers": [{"url": NOWHERE}]}


class APIMTools:
    def __init__(self) -> None:
        from apim_tools import FunctionGenerator, Router

        self.generator = FunctionGenerator
        self.router = Router

    def definitions(self, path: str) -> list[Definition]:
        definitions = self.generator(path, base_url=NOWHERE).generate().definitions()
        return [(each["name"], each["description"], each["json_schema"]) for each in definitions]

    def caller(self, description: Json, url: str) -> Caller:
        [function] = self.generator(description, base_url=url).generate()
        router = self.router()

        async def call(arguments: Json) -> Any:
            return (await router.acall(function, arguments)).data

        return call


class FastMCP:
    def __init__(self) -> None:
        import httpx2
        from fastmcp import FastMCP
        from fastmcp.server.providers import openapi  # noqa: F401 - or it would be imported while being timed

        self.server = FastMCP.from_openapi
        self.client = httpx2.AsyncClient
        self.idle_client = httpx2.AsyncClient(base_url=NOWHERE)

    def definitions(self, path: str) -> list[Definition]:
        tools = asyncio.run(self.server(load(path), client=self.idle_client).list_tools())
        return [(tool.name, tool.description, tool.parameters) for tool in tools]

    def caller(self, description: Json, url: str) -> Caller:
        [tool] = asyncio.run(self.server(description, client=self.client(base_url=url)).list_tools())

        async def call(arguments: Json) -> Any:
            return (await tool.run(arguments)).structured_content

        return call


class ADK:
    def __init__(self) -> None:
        from google.adk.tools.openapi_tool import OpenAPIToolset

        self.toolset = OpenAPIToolset

    def definitions(self, path: str) -> list[Definition]:
        tools = asyncio.run(self.toolset(spec_dict=load(path)).get_tools())
        return [(each.name, each.description, self._schema(each)) for each in (t._get_declaration() for t in tools)]

    def _schema(self, declaration: Any) -> Json:
        return declaration.parameters_json_schema or declaration.parameters.model_dump(mode="json", exclude_none=True)


class OpenAPILLM:
    def __init__(self) -> None:
        from openapi_llm.client.config import ClientConfig
        from openapi_llm.core.spec import OpenAPISpecification

        self.config = ClientConfig
        self.specification = OpenAPISpecification

    def definitions(self, path: str) -> list[Definition]:
        tools = self.config(self.specification(load(path)), base_url=NOWHERE).get_tool_definitions()
        return [(each["name"], each["description"], each["parameters"]) for each in (t["function"] for t in tools)]


LIBRARIES = {"apim-tools": APIMTools, "FastMCP": FastMCP, "Google ADK": ADK, "openapi-llm": OpenAPILLM}
