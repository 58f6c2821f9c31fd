import base64
import json

import pytest
from langchain.agents import create_agent

import apim_tools
from apim_tools import Bearer, FunctionGenerator, Route, Workspace
from langchain_apim import APIMToolkit
from tests.toolset.agents import ASK, LangChain, Script, ScriptedChat, outcomes
from tests.toolset.workspace.kit import PICTURE, book, handle_in, library, more_in, paged, rows_in

TEXT = "".join(f"Line {number} is {'odd' if number % 2 else 'even'}.\n" for number in range(3000))


def ids_in(*answers):
    return [row["id"] for answer in answers for row in rows_in(answer)]


@pytest.fixture
def books(server):
    server.routes["/books"] = paged(70)


def test_fields_are_paths_within_each_item(kit, books, framework):
    tools = kit(framework=framework)
    rows = rows_in(tools.read(tools.kept("listBooks"), fields=["id", "author.login", "labels.name"]).text)
    assert len(rows) == 30
    assert rows[10] == {"id": 10, "author.login": "writer1", "labels.name": ["old", "rare"]}


def test_fields_reach_keys_with_dots_the_envelope_and_every_digit(kit, server):
    item = '{"@odata.id":"a","price":0.10000000000000000001,"blurb":"' + "a" * 200 + '"}'
    server.default = '{"total":30,"value":[' + ",".join([item] * 30) + "]}"
    tools = kit()
    handle = tools.kept("getThing")
    assert (
        '{"@odata.id":"a","price":0.10000000000000000001}'
        in tools.read(handle, fields=["@odata.id", "value.price"]).text
    )
    assert rows_in(tools.read(handle, fields=["total"]).text) == [{"total": 30}]


@pytest.mark.parametrize(
    ("arguments", "explanation"),
    [
        ({"fields": ["author.logn"]}, "nearest are author.login"),
        ({"fields": ["login"], "all_pages": True}, "nearest are author.login"),
        ({"offset": 30}, "there are 30 items"),
        ({"offset": -1, "all_pages": True}, "less than the minimum"),
        ({"handle": "ref:0000000000000000"}, "unknown handle"),
        ({"handle": "/etc/passwd"}, "is not a handle"),
    ],
)
def test_a_mistake_is_explained_and_sends_nothing(kit, books, server, arguments, explanation):
    tools = kit()
    outcome = tools.call("read_reply", **{"handle": tools.kept("listBooks"), **arguments})
    assert not outcome.ok and explanation in outcome.text
    assert len(server.received) == 1


def test_rows_that_repeat_are_counted(kit, books):
    tools = kit()
    handle = tools.kept("listBooks")
    answer = tools.read(handle, fields=["author.login"], all_pages=True).text
    assert answer.splitlines()[1] == "Count of these 70 by author.login: writer0 = 24; writer1 = 23; writer2 = 23."
    assert len(rows_in(answer)) == 70
    assert (
        "10 by labels.name: [] = 9; [old, rare] = 1." in tools.read(handle, fields=["labels.name"], find="writer1").text
    )
    assert "Count" not in tools.read(handle, fields=["id"]).text


def test_find_looks_at_the_values_of_items(kit, books):
    tools = kit()
    handle = tools.kept("listBooks")
    assert ids_in(tools.read(handle, find="RARE writer1", fields=["id"]).text) == [10]
    assert "0 match" in tools.read(handle, find="blurb").text


def test_find_gives_the_lines_of_a_text_with_their_offsets(kit, server):
    server.default = TEXT + "x" * 30_000 + " needle " + "y" * 30_000
    tools = kit(route=Route(max_reply_chars=5000))
    handle = tools.kept("getThing")
    assert tools.read(handle, find="odd 2999").text.endswith(f"[{TEXT.index('Line 2999')}] Line 2999 is odd.")
    assert "x needle y" in tools.read(handle, find="needle").text
    assert "".join(tools.read_on(handle, find="even")).count("is even") == 1500


def test_offsets_lead_through_a_whole_text(kit, server):
    server.default = TEXT
    tools = kit(route=Route(max_reply_chars=9000))
    answers = tools.read_on(tools.kept("getThing"))
    assert max(map(len, answers)) <= 9000
    assert "".join(answer.partition("\n")[2].partition("\nMore: ")[0] for answer in answers) == TEXT


def test_an_item_too_long_for_an_answer_gets_a_handle_of_its_own(kit, server):
    server.default = [{"id": 0, "log": TEXT}, {"id": 1, "log": ""}]
    tools = kit()
    answer = tools.read(tools.kept("getThing")).text
    assert more_in(answer) == 1
    assert "log: Line 2999 is odd." in tools.read(handle_in(answer.partition("\n")[2]), find="2999").text


@pytest.mark.parametrize("content", [TEXT.encode(), PICTURE * 3], ids=["text", "binary"])
def test_a_file_that_is_wrapped_in_json_gets_a_handle_of_its_own(kit, server, content):
    server.default = {"name": "a", "encoding": "base64", "content": base64.encodebytes(content).decode()}
    tools = kit()
    inner = handle_in(tools.read(tools.kept("getThing"), fields=["content"]).text)
    assert tools.call("putRaw", body=inner).ok and server.received[-1].body == content


def test_all_pages_makes_one_list_and_later_offsets_fetch_nothing(kit, books, server, framework):
    tools = kit(framework=framework)
    first = tools.kept("listBooks", shelf="top")
    answers = tools.read_on(first, all_pages=True)
    whole = handle_in(answers[0])

    assert len(answers) > 1 and ids_in(*answers) == list(range(70))
    assert ids_in(tools.read(whole, offset=69).text) == ids_in(tools.read(first, offset=69).text) == [69]
    assert [dict(received.query)["shelf"] for received in server.received] == ["top"] * 3
    assert json.loads(tools.workspace.get(first).read()) == [book(number) for number in range(30)]
    assert json.loads(tools.workspace.get(whole).read()) == [book(number) for number in range(70)]


def test_a_failed_page_is_told_with_its_status_and_can_be_tried_again(kit, server):
    server.default = lambda received: (500, "Down") if ("page", "3") in received.query else paged(70)(received)
    tools = kit()
    partial = tools.read(tools.kept("listBooks"), all_pages=True, fields=["id"]).text
    assert "Pages are missing" in partial and "HTTP 500" in partial and len(ids_in(partial)) == 60
    assert "Pages are missing" in tools.read(handle_in(partial), offset=59).text

    server.default = paged(70)
    assert ids_in(tools.read(handle_in(partial), all_pages=True, fields=["id"]).text) == list(range(70))


def test_later_pages_are_shaped(kit, books):
    tools = kit(route=Route(shape=lambda items: [{"id": item["id"]} for item in items]))
    assert rows_in(tools.read(tools.kept("listBooks"), all_pages=True).text) == [{"id": n} for n in range(70)]


def test_all_pages_runs_as_the_user_of_that_call(kit, books, server):
    tools = kit(route=Route(auth=Bearer(lambda call: f"token-of-{call.context}")), fixed={"shelf": lambda c: c.context})
    with apim_tools.context("ann"):
        handle = tools.kept("listBooks")
    with apim_tools.context("bob"):
        tools.read(handle, all_pages=True)
    users = [(received.headers["Authorization"][-3:], dict(received.query)["shelf"]) for received in server.received]
    assert users == [("ann", "ann"), ("bob", "bob"), ("bob", "bob")]


def test_all_pages_goes_on_after_a_restart_but_not_past_a_filter(kit, books, server, tmp_path):
    handle = kit(workspace=Workspace(tmp_path)).kept("listBooks")
    refused = kit(workspace=Workspace(tmp_path), operations="getThing").read(handle, all_pages=True)
    assert not refused.ok and len(server.received) == 1
    assert len(ids_in(kit(workspace=Workspace(tmp_path)).read(handle, all_pages=True, fields=["id"]).text)) == 70


@pytest.mark.parametrize("approved", [True, False])
def test_one_approval_covers_the_remaining_pages(kit, books, server, agent, approved):
    workspace, asked = Workspace(), []
    handle = kit(workspace=workspace).kept("listBooks", shelf="top")
    guarded = agent.kit(library(server.url), approve=lambda call: True, workspace=workspace)
    script = Script([("read_reply", {"handle": handle, "all_pages": True, "fields": ["id"]})])

    [outcome] = agent.run(guarded, script, reviewer=lambda arguments: asked.append(arguments) or approved)

    assert asked == [{"shelf": "top"}]
    assert (outcome.ok, len(ids_in(outcome.text)), len(server.received)) == (
        (True, 70, 3) if approved else (False, 0, 1)
    )


def test_the_reviewer_is_told_that_the_remaining_pages_are_covered(kit, books, server):
    workspace, agent = Workspace(), LangChain()
    script = Script([("read_reply", {"handle": kit(workspace=workspace).kept("listBooks"), "all_pages": True})])
    guarded = agent.kit(library(server.url), approve=lambda call: True, workspace=workspace)
    [pause] = agent.invoke(agent.agent(guarded, script), ASK)["__interrupt__"]
    assert "covers all the remaining pages" in pause.value["action_requests"][0]["description"]


def test_a_handle_of_another_toolkit_is_explained(kit, books, server):
    one, other = kit(), kit()
    handle = one.kept("listBooks")
    for outcome in (other.read(handle), other.call("addNote", text=handle)):
        assert not outcome.ok and "another toolkit" in outcome.text and "the same Workspace" in outcome.text
    assert len(server.received) == 1


def test_pages_that_need_approval_are_refused_where_nobody_can_be_asked(kit, books, server):
    workspace = Workspace()
    outcome = kit(workspace=workspace, approve=lambda call: True).read(
        kit(workspace=workspace).kept("listBooks"), all_pages=True
    )
    assert not outcome.ok and "denied" in outcome.text and len(server.received) == 1


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("prefix", ["a", "b"])
def test_each_middleware_of_an_agent_reads_its_own_handles(books, server, shared, prefix):
    workspace = Workspace() if shared else True
    kits = [APIMToolkit(FunctionGenerator(library(server.url), prefix=f"{p}_"), workspace=workspace) for p in "ab"]
    [listing] = [
        tool for kit in kits for tool in kit.get_tools() if tool.name.endswith("listBooks") and tool.name[0] == prefix
    ]
    script = Script([("read_reply", {"handle": handle_in(listing.invoke({})), "all_pages": True, "fields": ["id"]})])

    [outcome] = outcomes(
        create_agent(ScriptedChat(script=script), middleware=[k.middleware() for k in kits]).invoke(ASK)
    )

    assert len(ids_in(outcome.text)) == 70


def test_the_definition_is_short(kit):
    tool = kit().tools["read_reply"]
    definition = {"name": tool.name, "description": tool.description, "parameters": tool.get_input_jsonschema()}
    assert len(json.dumps(definition)) <= 950


def test_a_page_that_the_shape_withheld_is_told_as_missing(kit, books):
    tools = kit(route=Route(shape=lambda items: [{"id": item["id"], "n": 1 / (item["id"] - 40)} for item in items]))
    answer = tools.read(tools.kept("listBooks"), all_pages=True, fields=["id"]).text
    assert "Pages are missing" in answer and "shape raised" in answer and ids_in(answer) == list(range(30))


def test_an_empty_first_page_is_no_item(kit, server):
    server.default = lambda received: {"items": [book(1), book(2)]} if received.query else {"next_page": 2}
    tools = kit()
    assert ids_in(tools.read(tools.kept("listBooks"), all_pages=True).text) == [1, 2]


@pytest.mark.parametrize(("steps", "told"), [(32, "from offset 0"), (33, "at most 32 parts"), (10**5, "at most")])
def test_a_very_deep_field_is_answered_or_refused(kit, server, steps, told):
    server.default = '{"a":' * 450 + json.dumps("x" * 5000) + "}" * 450
    tools = kit()
    text = tools.read(tools.kept("getThing"), fields=[".".join("a" * steps)]).text
    assert told in text


def test_a_field_within_very_deep_lists_gets_an_answer(kit, server):
    server.default = '{"a":' + "[" * 600 + json.dumps({"b": "x" * 5000}) + "]" * 600 + ',"id":1}'
    tools = kit()
    text = tools.read(tools.kept("getThing"), fields=["a.b"]).text
    assert "nested too deeply" in text or "x" * 5000 in text  # Newer Pythons can go this deep.
