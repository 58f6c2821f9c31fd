import pytest
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from langchain_apim import APIMToolkit
from tests.toolset.shop import shop


class ShopTool:
    @pytest.fixture(autouse=True, params=[False, True], ids=["content", "artifacts"])
    def _served(self, server, request):
        self._tools = APIMToolkit(shop(server.url), artifacts=request.param).get_tools()

    @property
    def tool_constructor(self):
        return next(tool for tool in self._tools if tool.name == "listItems")

    @property
    def tool_invoke_params_example(self):
        return {"limit": 3}


class TestUnit(ShopTool, ToolsUnitTests):
    pass


class TestIntegration(ShopTool, ToolsIntegrationTests):
    pass
