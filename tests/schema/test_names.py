import pytest

from apim_tools import SettingsError
from tests.making import body, catalog_of, function_of, parameter, record, sent, taking

IDS = ["list", "list", "a.b", "a_b", "a/b", "handoff", "9lives", "größe", "一覧", "x" * 70, ""]
PATHS = {f"/p{n}": {"get": {"operationId": name, "tags": [f"t{n}"]}} for n, name in enumerate(IDS)}


def names(paths, **options):
    return {function.sl_tool_metadata["url"]: function.name for function in catalog_of(paths, **options)}


def test_only_an_acceptable_and_unique_id_stays_as_it_is():
    found = list(names(PATHS).values())
    assert len(set(found)) == len(IDS)
    assert [name for name in found if name in IDS] == ["a_b"]
    assert found[6:9] + found[10:] == ["GET_9lives", "groe", "GET_p8", "GET_p10"]


def test_a_name_depends_on_neither_order_nor_filter():
    everything = names(PATHS)
    assert names(dict(reversed(PATHS.items()))) == everything
    assert names(PATHS, tags=["t1", "t2"]).items() <= everything.items()


@pytest.mark.parametrize("prefix", ["shop", "shop_"])
def test_a_prefix_begins_every_name(prefix):
    found = names(PATHS, prefix=prefix).values()
    assert "shop_a_b" in found
    assert all(name.startswith("shop_") and len(name) <= 64 for name in found)


def test_overrides_reword_a_tool():
    catalog = catalog_of(PATHS, overrides={"a.b": {"name": "dots"}, "GET_p8": {"description": "Lists."}})
    assert catalog["dots"] is catalog["a.b"]
    assert catalog["GET_p8"].description == "Lists."


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ({"a_bb": {"name": "x"}}, 'Did you mean "a_b"'),
        ({"a.b": {"name": "a_b"}}, "another tool"),
        ({"a.b": {"name": "no spaces"}}, "would be refused"),
        ({"a.b": {"title": "x"}}, "overrides takes"),
        ({"a.b": {"description": "x" * 1025}}, "1,024"),
    ],
)
def test_a_bad_override_is_named(overrides, said):
    with pytest.raises(SettingsError, match=said):
        catalog_of(PATHS, overrides=overrides)


def test_arguments_are_renamed_only_where_needed_and_mapped_back():
    declared = [
        parameter("id", "path"),
        parameter("$filter"),
        parameter("type"),
        parameter("X-Trace", "header"),
        parameter("q"),
    ]
    members = dict.fromkeys(["id", "self", "config", "+1", "-1", "q", "2fa", "X_Trace"], "string")
    function = function_of({"parameters": declared, **body(record(**members))}, "/a/{id}")
    offered = list(function.json_schema["properties"])
    assert offered[:5] == ["id", "filter", "type", "header_X_Trace", "query_q"]
    assert offered[5:] == ["body_id", "body_self", "config", "plus_1", "minus_1", "body_q", "body_2fa", "X_Trace"]
    arguments = {name: name for name in offered}
    request = function.request(arguments)
    assert request.url.raw_path == b"/a/id?$filter=filter&type=type&q=query_q"
    assert request.headers["x-trace"] == "header_X_Trace"
    assert sent(function, arguments) == dict(zip(members, offered[5:], strict=True))


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ({}, "POST /things"),
        ({"operationId": "addNewThing"}, "Add new thing (POST /things)"),
        (
            {"summary": "Add", "description": "Adds a **new** [thing](https://x.example/a_(b))."},
            "Add\nAdds a new thing.",
        ),
        (
            {"summary": "Add a thing.", "description": "Add a thing to <b>stock</b>, as <id>."},
            "Add a thing to stock, as <id>.",
        ),
        ({"summary": "Add", "deprecated": True}, "Deprecated. Add"),
        ({"description": "<p></p> "}, "POST /things"),
        ({"description": "A sentence. " * 200}, ("A sentence. " * 85).strip()),
    ],
)
def test_a_description_says_what_the_operation_does(operation, expected):
    assert function_of(operation).description == expected


def test_a_name_in_another_script_is_told_in_the_description():
    function = taking(record(城市="string", 日期={"type": "string", "description": "A day."}))
    offered = {schema["description"]: name for name, schema in function.json_schema["properties"].items()}
    assert sent(function, {offered["城市"]: "a", offered["日期: A day."]: "b"}) == {"城市": "a", "日期": "b"}
