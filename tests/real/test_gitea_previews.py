"""Previews on a real Gitea. Each case gets a repository of its own."""

import base64
import secrets
from dataclasses import replace

import httpx
import pytest

from apim_tools import Ask, Bearer, Router, Toolset
from tests.real.previews import Case, assert_conflict_is_caught, assert_sent_despite_unrelated_change


def encoded(text):
    return base64.b64encode(text.encode()).decode()


SHA = "ce013625030ba8dba906f756967f9e9ca394464a"  # Git's name for "hello\n".
ISSUE = {"index": 1}
COMMENT = ("POST", "/issues/1/comments", {"body": "Me too."})
RETITLE = ("PATCH", "/issues/1", {"title": "Theirs"})
REDESCRIBE = ("PATCH", "", {"description": "Theirs"})
OTHER_FILE = ("POST", "/contents/other.txt", {"content": encoded("other")})
REWRITE = ("PUT", "/contents/a.txt", {"content": encoded("theirs"), "sha": SHA})
RECOLOR = ("PATCH", "/labels/{label}", {"color": "#0000ff"})
RENAME_LABEL = ("PATCH", "/labels/{label}", {"name": "theirs"})
CLOSE_MILESTONE = ("PATCH", "/milestones/{milestone}", {"state": "closed"})

CASES = {
    "title": Case("issueEditIssue", {**ISSUE, "title": "Mine"}, ['title: "Crash" → "Mine"'], COMMENT, RETITLE),
    "state": Case("issueEditIssue", {**ISSUE, "state": "closed"}, ['state: "open" → "closed"'], RETITLE),
    "the same change twice": Case("issueEditIssue", {**ISSUE, "title": "Theirs"}, ['→ "Theirs"'], RETITLE),
    "the same assignee by name": Case(
        "issueEditIssue",
        {**ISSUE, "assignees": ["tester"], "body": "More."},
        ['body: "It fails." → "More."'],
        COMMENT,
        ("PATCH", "/issues/1", {"assignees": []}),
        hides=["assignees"],
    ),
    "no assignees": Case("issueEditIssue", {**ISSUE, "assignees": []}, ['assignees: ["tester"] → []'], RETITLE),
    "a milestone by id": Case(
        "issueEditIssue",
        {**ISSUE, "milestone": 0},
        ["milestone: {milestone} → 0"],
        CLOSE_MILESTONE,
        hides=["open_issues"],
    ),
    "an issue's labels": Case(
        "issueReplaceLabels",
        {**ISSUE, "labels": []},
        ['labels: ["bug"] → []'],
        RECOLOR,
        ("POST", "/issues/1/labels", {"labels": ["idea"]}),
    ),
    "a label": Case(
        "issueEditLabel", {"id": "label", "name": "fault"}, ['name: "bug" → "fault"'], RECOLOR, RENAME_LABEL
    ),
    "a milestone": Case(
        "issueEditMilestone",
        {"id": "milestone", "title": "v2"},
        ['title: "v1" → "v2"'],
        ("PATCH", "/issues/1", {"state": "closed"}),
        ("PATCH", "/milestones/{milestone}", {"title": "v3"}),
    ),
    "a comment": Case(
        "issueEditComment",
        {"id": "comment", "body": "Second."},
        ['body: "First." → "Second."'],
        COMMENT,
        ("PATCH", "/issues/comments/{comment}", {"body": "Theirs"}),
    ),
    "a description": Case("repoEdit", {"description": "Mine"}, ['description: "" → "Mine"'], OTHER_FILE, REDESCRIBE),
    "nested settings": Case(
        "repoEdit",
        {"has_issues": True, "internal_tracker": {"enable_time_tracker": False}},
        ["internal_tracker.enable_time_tracker: true → false"],
        REDESCRIBE,
        hides=["has_issues"],
    ),
    "topics": Case(
        "repoUpdateTopics", {"topics": ["shop"]}, ['topics: [] → ["shop"]'], REDESCRIBE, ("PUT", "/topics/theirs")
    ),
    "a file": Case(
        "repoUpdateFile",
        {"filepath": "a.txt", "content": encoded("mine"), "sha": SHA, "message": "Edit"},
        ['content: "aGVsbG8K" → "bWluZQ=="', 'message: (not in the reply) → "Edit"'],
        OTHER_FILE,
        REWRITE,
    ),
    "a new file": Case(
        "repoCreateFile",
        {"filepath": "b.txt", "content": encoded("mine")},
        ["HTTP 404"],
        OTHER_FILE,
        ("POST", "/contents/b.txt", {"content": encoded("theirs")}),
    ),
    "a star": Case("userCurrentPutStar", {}, ["HTTP 404"], REDESCRIBE),
    "delete a file": Case("repoDeleteFile", {"filepath": "a.txt", "sha": SHA}, ['name = "a.txt"'], OTHER_FILE, REWRITE),
    "delete a label": Case("issueDeleteLabel", {"id": "label"}, ['name = "bug"'], RECOLOR, RENAME_LABEL),
    "delete a comment": Case(
        "issueDeleteComment", {"id": "comment"}, ['body = "First."'], COMMENT, ("DELETE", "/issues/comments/{comment}")
    ),
    "delete an issue": Case("issueDelete", ISSUE, ['title = "Crash"'], COMMENT, RETITLE),
    "clear labels": Case(
        "issueClearLabels",
        ISSUE,
        ['It lists 1 item: ["bug"]'],
        RECOLOR,
        ("POST", "/issues/1/labels", {"labels": ["idea"]}),
    ),
    "delete a repository": Case("repoDelete", {}, ['full_name = "tester/'], REDESCRIBE),
}


@pytest.fixture(scope="module")
def toolset(gitea):
    with Router(default=Bearer(gitea.token)) as router:
        yield Toolset(gitea.description_url, router=router, rules=[Ask(writes=True)])


@pytest.fixture(scope="module")
def client(gitea):
    headers = {"Authorization": f"token {gitea.token}"}
    with httpx.Client(base_url=f"{gitea.url}/api/v1", headers=headers, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def run(gitea, client, toolset):
    repo = f"r{secrets.token_hex(4)}"
    ids = {}

    def send(method, path, body=None):
        url = f"/repos/{gitea.user}/{repo}{path.format(**ids)}"
        return client.request(method, url, json=body).raise_for_status()

    def run(check, case):
        arguments = {"owner": gitea.user, "repo": repo, **case.arguments}
        if "id" in arguments:
            arguments["id"] = ids[arguments["id"]]
        if "filepath" in arguments:
            send("POST", "/contents/a.txt", {"content": encoded("hello\n")})
        check(toolset, replace(case, arguments=arguments, shows=[line.format(**ids) for line in case.shows]), send)

    client.post("/user/repos", json={"name": repo}).raise_for_status()
    ids["label"] = send("POST", "/labels", {"name": "bug", "color": "#ff0000"}).json()["id"]
    ids["milestone"] = send("POST", "/milestones", {"title": "v1"}).json()["id"]
    links = {"assignees": [gitea.user], "labels": [ids["label"]], "milestone": ids["milestone"]}
    send("POST", "/labels", {"name": "idea", "color": "#00ff00"})
    send("POST", "/issues", {"title": "Crash", "body": "It fails.", **links})
    ids["comment"] = send("POST", "/issues/1/comments", {"body": "First."}).json()["id"]
    yield run
    client.delete(f"/repos/{gitea.user}/{repo}")


@pytest.mark.parametrize("name", CASES)
def test_an_honest_write_is_shown_and_sent(run, name):
    run(assert_sent_despite_unrelated_change, CASES[name])


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.conflict])
def test_a_conflict_is_caught(run, name):
    run(assert_conflict_is_caught, CASES[name])
