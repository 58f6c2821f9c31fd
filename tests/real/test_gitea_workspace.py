"""Tasks that need a workspace, each within its calls and the characters that a model reads and writes."""

import base64
import io
import json
import random
import zipfile
from collections import Counter

import httpx
import pytest

from apim_tools import Bearer, FunctionGenerator, Router
from tests.toolset.agents import LangChain, LlamaIndex
from tests.toolset.workspace.kit import handle_in, rows_in

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.* tools would be shown to the model")]

TLS = httpx.create_ssl_context()  # httpx would make one for each request, which takes longer than the request.
PEOPLE = ["ann", "bob", "cy"]
README = "".join(f"Step {number}: keep the kettle clean and dry.\n" for number in range(1010)) + "The code is 4711.\n"
TABLE = "".join(f"{number},café,{number * 7919 % 1000}\r\n" for number in range(7000)).encode()


def ask(gitea, method, path, **body):
    headers = {"Authorization": f"token {gitea.token}"}
    url = f"{gitea.url}/api/v1{path}"
    return httpx.request(method, url, json=body or None, headers=headers, timeout=60, verify=TLS).raise_for_status()


@pytest.fixture(scope="module")
def repo(gitea):
    path = f"/repos/{gitea.user}/kitchen"
    ask(gitea, "POST", "/user/repos", name="kitchen")
    for name, content in [("README.md", README.encode()), ("table.csv", TABLE)]:
        ask(gitea, "POST", f"{path}/contents/{name}", content=base64.b64encode(content).decode())
    for name in PEOPLE:
        ask(gitea, "POST", "/admin/users", username=name, email=f"{name}@example.com", password=f"{name}-Passw0rd")
        ask(gitea, "PUT", f"{path}/collaborators/{name}", permission="write")
    for number in range(180):
        ask(gitea, "POST", f"{path}/issues", title=f"Chore {number}", assignees=[PEOPLE[number % 7 % 3]])
    return {"owner": gitea.user, "repo": "kitchen"}


@pytest.fixture(scope="module")
def catalog(gitea):
    return FunctionGenerator(gitea.description_url).generate()


class Model:
    """Calls tools, and counts what passes through it."""

    def __init__(self, framework, toolkit):
        self.framework, self.tools, self.workspace = framework, framework.tools(toolkit), toolkit.workspace
        self.calls = self.characters = 0

    def call(self, tool, /, **arguments):
        outcome = self.framework.call(self.tools[tool], arguments)
        assert outcome.ok, outcome.text
        self.calls += 1
        self.characters += len(json.dumps(arguments)) + len(outcome.text)
        return outcome.text


@pytest.fixture(params=[LangChain, LlamaIndex])
def model(request, gitea, catalog):
    with Router(default=Bearer(gitea.token)) as router:
        yield Model(request.param(), request.param.kit(catalog, router=router, workspace=True))


def test_the_issues_of_each_assignee_are_counted(gitea, repo, model):
    preview = model.call("issueListIssues", **repo)
    answer = model.call("read_reply", handle=handle_in(preview), fields=["assignee.login"], all_pages=True)

    path = f"/repos/{gitea.user}/kitchen/issues"
    totals = {name: int(ask(gitea, "GET", f"{path}?assigned_by={name}").headers["X-Total-Count"]) for name in PEOPLE}
    assert Counter(row["assignee.login"] for row in rows_in(answer)) == totals and sum(totals.values()) == 180
    assert model.calls == 2 and model.characters <= 12_000


def test_a_fact_at_the_end_of_a_long_readme_is_found(gitea, repo, model):
    preview = model.call("repoGetRawFile", **repo, filepath="README.md")
    answer = model.call("read_reply", handle=handle_in(preview), find="code")

    original = ask(gitea, "GET", f"/repos/{gitea.user}/kitchen/raw/README.md").text
    assert len(original) > 41_000 and original.splitlines()[-1] in preview and original.splitlines()[-1] in answer
    assert model.calls == 2 and model.characters <= 5000


def test_a_users_picture_is_attached(gitea, repo, model):
    picture = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(2_000_000)
    model.call("issueCreateIssueAttachment", **repo, index=1, attachment=model.workspace.add(picture, "cup.png"))

    attachment = gitea.get(f"/repos/{gitea.user}/kitchen/issues/1/assets")[-1]
    assert attachment["name"] == "cup.png" and httpx.get(attachment["browser_download_url"]).content == picture
    assert model.calls == 1


def test_the_archive_is_handed_to_the_user(gitea, repo, model):
    answer = model.call("repoGetArchive", **repo, archive="main.zip")

    entry = model.workspace.get(handle_in(answer))
    assert entry.filename == "kitchen-main.zip" and entry.filename in answer
    assert entry.read() == ask(gitea, "GET", f"/repos/{gitea.user}/kitchen/archive/main.zip").content
    assert zipfile.ZipFile(io.BytesIO(entry.read())).read("kitchen/table.csv") == TABLE


def test_a_file_is_copied_to_another_repository(gitea, repo, model, tmp_path):
    ask(gitea, "POST", "/user/repos", name=tmp_path.name)
    preview = model.call("repoGetRawFile", **repo, filepath="table.csv")
    model.call("repoCreateFile", owner=gitea.user, repo=tmp_path.name, filepath="t.csv", content=handle_in(preview))

    assert len(TABLE) > 110_000 and ask(gitea, "GET", f"/repos/{gitea.user}/{tmp_path.name}/raw/t.csv").content == TABLE
    assert model.calls == 2 and model.characters <= 6000
