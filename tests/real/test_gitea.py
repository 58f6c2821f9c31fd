import base64
import json

import httpx
import pytest

from apim_tools import Bearer, FunctionGenerator, Router
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec

pytestmark = pytest.mark.filterwarnings("ignore:.* tools would be shown to the model")

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def langchain_tools(source, router):
    return {tool.name: tool.invoke for tool in APIMToolkit(source, router=router).get_tools()}


def llamaindex_tools(source, router):
    def text_of(tool):
        return lambda arguments: tool.call(**arguments).content

    return {tool.metadata.name: text_of(tool) for tool in APIMToolSpec(source, router=router).to_tool_list()}


@pytest.fixture(params=[langchain_tools, llamaindex_tools])
def tools(request, gitea):
    """Each tool of one framework, as a function from a model's arguments to the text that it reads."""
    with Router(default=Bearer(gitea.token)) as router:
        yield request.param(gitea.description_url, router)


def test_every_operation_becomes_a_tool(gitea, tools):
    paths = httpx.get(gitea.description_url).json()["paths"]
    operation_ids = [operation["operationId"] for item in paths.values() for operation in item.values()]

    assert len(operation_ids) > 400
    assert sorted(tools) == sorted(operation_ids)


def test_an_issue_is_opened_given_an_attachment_and_closed(gitea, tools, tmp_path):
    name = tmp_path.name
    repository = {"owner": gitea.user, "repo": name}
    path = f"/repos/{gitea.user}/{name}"

    tools["createCurrentUserRepo"]({"name": name, "description": "Made by a tool", "private": False})
    assert gitea.get(path)["description"] == "Made by a tool"

    reply = tools["issueCreateIssue"]({**repository, "title": "Le café est froid", "body": "Depuis lundi."})
    issue = {**repository, "index": json.loads(reply)["number"]}
    opened = gitea.get(f"{path}/issues/{issue['index']}")
    assert (opened["title"], opened["body"], opened["state"]) == ("Le café est froid", "Depuis lundi.", "open")

    picture = {"filename": "cup.png", "base64": base64.b64encode(PICTURE).decode()}
    tools["issueCreateIssueAttachment"]({**issue, "attachment": picture})
    [attachment] = gitea.get(f"{path}/issues/{issue['index']}/assets")
    assert attachment["name"] == "cup.png"
    assert httpx.get(attachment["browser_download_url"]).content == PICTURE

    tools["issueEditIssue"]({**issue, "state": "closed"})
    assert gitea.get(f"{path}/issues/{issue['index']}")["state"] == "closed"


def test_a_wrong_token_reaches_the_model_as_giteas_own_refusal(gitea):
    catalog = FunctionGenerator(gitea.description_url, tags="user").generate()

    with Router(default=Bearer("not-the-right-token")) as router:
        reply = router.call(catalog["userGetCurrent"], {})

    assert (reply.ok, reply.status) == (False, 401)
    assert "not-the-right-token" not in reply.text
