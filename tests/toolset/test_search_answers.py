"""What a model reads from search_tools."""

from itertools import takewhile

import pytest

from apim_tools import FunctionGenerator
from llamaindex_apim import APIMToolSpec
from tests.loopback import describe
from tests.search import library
from tests.search.library import many, operation, query, record
from tests.search.models import Concepts
from tests.toolset.shop import depot, shop

URL = "http://127.0.0.1:9"


def searcher(*sources, **options):
    tool = APIMToolSpec(*sources, search=True, **options).to_tool_list()[0]
    return lambda query: tool(query=query).content


def signatures(text):
    return [line.partition("(")[0] for line in text.splitlines() if line.partition("(")[0].isidentifier()]


def orders():
    size = {"type": "string", "enum": ["S", "M"], "description": "As on the label."}
    pay = {"anyOf": [record("card", required=["card"]), record("iban", required=["iban"])]}
    body = record("note", lines={"type": "array", "items": record("geo.lat", size=size)}, pay=pay, required=["lines"])
    limit = query("limit", False, type="integer", maximum=9)
    create = operation("createOrder", "Place an order", limit, body=body, reply=record("id", parcels=many("code")))
    return describe({"/orders": {"post": create}})


def test_a_match_is_a_signature_with_its_service_and_hints():
    assert searcher(orders())("order").splitlines()[:3] == [
        'createOrder(lines: {geo.lat?: string, size?: "S"|"M"}[], limit?: integer, note?: string, '
        "pay?: {card: string}|{iban: string})",
        "  [Shop] Place an order",
        "    limit: (maximum 9)",
    ]


def test_a_mistyped_service_gets_the_nearest():
    search = searcher(shop(URL), depot(URL))
    assert 'Did you mean the service "Depot"?' in search("Dpot")
    assert "Did you mean" not in search("zebra")


def test_a_signature_tells_what_an_optional_body_needs():
    document = orders()
    document["paths"]["/orders"]["post"]["requestBody"]["required"] = False
    assert "Place an order (A body is optional, but needs: lines.)" in searcher(document)("order")


def test_an_exact_name_gives_the_arguments_and_the_reply():
    text = searcher(orders())("createOrder")
    assert text.startswith("createOrder [Shop] POST /orders\nPlace an order\n")
    assert '\n  lines: {geo.lat?: string, size?: "S"|"M"}[]\n' in text
    assert '"createOrder.lines"' in text and "\nReturns: {id, parcels: [{code}]}\n" in text


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("lines", '\n  size?: "S"|"M"  As on the label.'),
        ("lines[].size", '"S"|"M"\nAs on the label.'),
        ("pay", "one of:\n  {card: string}\n  {iban: string}"),
        ("pay.iban", "createOrder.pay.iban: string"),
        ("lines.geo.lat", "createOrder.lines.geo.lat: string"),
        ("lines.szie", 'createOrder.lines has no "szie". Did you mean "size"?'),
    ],
)
def test_a_path_opens_a_nested_argument(path, shown):
    assert shown in searcher(orders())(f"createOrder.{path}")


def test_a_path_opens_what_the_tools_schema_had_no_room_for():
    generator = FunctionGenerator(orders(), max_schema_bytes=300)
    assert "As on the label." not in str(generator.generate()["createOrder"].json_schema)
    assert "As on the label." in searcher(generator)("createOrder.lines")


def test_a_mistyped_name_gets_the_nearest():
    assert searcher(orders())("createOrdre").startswith('There is no tool "createOrdre". Did you mean "createOrder"?')


def test_weak_matches_are_left_out():
    catalog = FunctionGenerator(library.description()).generate()
    assert len(catalog.search("get the opening hours")) == 10
    assert signatures(searcher(catalog)("get the opening hours")) == ["getHours", "listBranches"]
    assert signatures(searcher(shop(URL), depot(URL), embeddings=Concepts())("rain")) == ["getWeather"]


def test_a_miss_shows_the_services_and_invites_another_search():
    text = searcher(shop(URL), depot(URL))("book a flight")
    assert text.startswith("No tool matches.\nNo tool has the words: book, flight.\n")
    assert "search again in the API's own words" in text and text.endswith("Services: Depot, Shop.")


def test_a_services_name_lists_its_tools():
    assert signatures(searcher(shop(URL), depot(URL))("shop")) == ["listItems", "addItem", "getWeather"]


def test_an_empty_query_lists_the_services_that_a_search_has_no_room_for():
    names = [f"Department number {n}" for n in range(60)]
    catalogs = [FunctionGenerator(depot(URL), service_name=name, prefix=f"d{n}_") for n, name in enumerate(names)]
    search = searcher(*catalogs)
    assert search("trucks").endswith("more. An empty query lists more.")
    assert search("") == f"Services: {', '.join(sorted(names))}."


def test_no_answer_passes_6000_characters_however_large_the_schemas():
    choice = {"type": "string", "enum": [f"choice_{n}" for n in range(900)], "description": "Pick one. " * 200}
    inner = record(**{f"field_{n}": {"$ref": "#/components/schemas/Choice"} for n in range(60)})
    body = record(
        **{f"filter_{n}": {"$ref": "#/components/schemas/Inner"} for n in range(400)},
        required=[f"filter_{n}" for n in range(200)],
    )
    paths = {f"/runs{n}": {"post": operation(f"findRuns{n}", "Find runs. " * 99, body=body)} for n in range(3)}
    search = searcher(describe(paths, components={"schemas": {"Choice": choice, "Inner": inner}}))
    for asked in [
        "find runs",
        "findRuns1",
        "findRuns1.filter_0",
        "shop",
        "runs " + "x" * 9000,
        "findRuns1." + "x" * 9000,
    ]:
        assert 100 < len(search(asked)) <= 6000, asked
    assert "call_tool" in search("find runs") and "call_tool" in search("findRuns1")


def first_match(document, asked, **options):
    first, *lines = searcher(document, **options)(asked).splitlines()
    return [first, *takewhile(lambda line: line.startswith(" "), lines)]


def rooms(method="patch", **fields):
    body = record(*(f"aspect{n}" for n in range(60)), **fields)
    return describe({"/room": {method: operation("updateRoom", "Update the room", body=body)}})


def test_parameters_that_most_operations_have_come_last_unless_the_query_names_them():
    common = [query("pretty", False, type="string"), query("traceId", False, type="string")]
    paths = {f"/{noun}": {"get": operation(f"list_{noun}", f"List {noun}", *common)} for noun in ("desks", "lamps")}
    paths["/rooms"] = {"get": operation("listRooms", "List rooms", *common, query("seats", False, type="integer"))}
    assert first_match(describe(paths), "list rooms")[0].startswith("listRooms(seats?: integer, pretty?")
    assert first_match(describe(paths), "list rooms, pretty")[0].startswith("listRooms(pretty?: string, seats?")


@pytest.mark.parametrize(
    ("asked", "argument", "explanation"),
    [
        ("mute the room", "muted?", "muted: No bell rings."),
        ("close the room", "state?", 'state: "open"|"closed"  Who may enter.'),
        ("update the room's postcode", "address?", "address.postcode: string  Without spaces."),
    ],
)
def test_an_argument_that_the_query_names_comes_first_and_is_explained(asked, argument, explanation):
    document = rooms(
        muted={"type": "boolean", "description": "No bell rings."},
        state={"type": "string", "enum": ["open", "closed"], "description": "Who may enter."},
        address=record("street", postcode={"type": "string", "description": "Without spaces."}),
    )
    signature, _, first_hint, *_ = first_match(document, asked)
    assert signature.startswith(f"updateRoom({argument}")
    assert first_hint.strip() == explanation


def test_arguments_that_a_signature_has_no_room_for_are_named_below_it():
    signature, *_, last = first_match(rooms(), "update the room")
    assert last.startswith(f"    Also: aspect{signature.count('aspect')}?, ")


def test_a_field_that_an_optional_body_requires_does_not_look_optional():
    document = orders()
    document["paths"]["/orders"]["post"]["requestBody"]["required"] = False
    assert first_match(document, "order")[0].startswith("createOrder(lines: ")


@pytest.mark.parametrize("asked", ["update the room", "updateRoom"])
def test_only_a_put_is_said_to_replace_the_record(asked):
    assert "may replace the whole record" in searcher(rooms("put"))(asked)
    assert "replace" not in searcher(rooms("patch"))(asked)


def test_an_outline_keeps_what_identifies_each_record():
    wide = record(*(f"aspect{n}" for n in range(60)), "id", "name")
    page = record("total", entries={"type": "array", "items": wide})
    paths = {
        "/room": {"get": operation("getRoom", "", reply=wide)},
        "/desks": {"get": operation("desks", "", reply=page)},
    }
    assert first_match(describe(paths), "room", code=True)[-1].startswith("  Returns: {id, name, aspect0, ")
    assert first_match(describe(paths), "list desks", code=True)[-1] == "  Returns: {total, entries: [{id, name, ...}]}"


def test_topics_are_offered_only_where_there_is_no_match_to_read():
    document = orders()
    document["paths"]["/orders"]["post"]["tags"] = ["Sales"]
    search = searcher(document)
    assert "Topics" not in search("order")
    assert all("Topics: Sales." in search(asked) for asked in ("zebra", "", "Shop"))
