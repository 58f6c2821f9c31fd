"""CSV and JSON Lines that only a `Content-Type` parameter offers."""

import httpx
import pytest

from apim_tools import ArgumentError, FunctionGenerator, Router, Workspace
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.making import body, function_of, parameter, record

JSON, CSV, LINES = "application/json", "text/csv", "application/x-ndjson"
TEXTS = {CSV: 'id,name\r\n007,"a, b"\r\n', LINES: '{"id": 1.50}\n{"id": 2}\n'}
RECORDS = {"type": "array", "items": record("id", id="integer")}


def upload(schema, *more):
    choice = parameter("Content-Type", "header", {"type": "string", "enum": [JSON, CSV, LINES]}, required=True)
    return {"operationId": "upload", "parameters": [choice, *more], **body(schema)}


def on_wire(request):
    return request.headers["Content-Type"], request.content.decode()


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
@pytest.mark.parametrize("schema", [{}, RECORDS, {"type": "object"}])
@pytest.mark.parametrize("media_type", TEXTS)
def test_text_is_sent_as_it_is_in_the_chosen_type(media_type, schema, dialect):
    function = FunctionGenerator(describe({"/a": {"post": upload(schema)}}), dialect=dialect).generate()["upload"]
    request = function.request({"body": TEXTS[media_type], "Content_Type": media_type})
    assert on_wire(request) == (media_type, TEXTS[media_type])


@pytest.mark.parametrize("given", [[{"id": "1"}], '[{"id": 1}]'])
def test_json_stays_the_default_and_is_still_checked(given):
    function = function_of(upload(RECORDS))
    assert on_wire(function.request({"body": given})) == (JSON, '[{"id":1}]')
    with pytest.raises(ArgumentError, match="id: is required"):
        function.request({"body": "[{}]"})


def test_records_become_lines():
    request = function_of(upload(RECORDS)).request({"body": [{"id": 1}, {"id": 2}], "Content_Type": LINES})
    assert on_wire(request) == (LINES, '{"id":1}\n{"id":2}\n')


def test_a_body_that_is_not_in_its_type_is_refused():
    function = function_of(upload({}))
    with pytest.raises(ArgumentError, match=r"Content_Type: .* text/csv or application/x-ndjson"):
        function.request({"body": TEXTS[CSV]})
    with pytest.raises(ArgumentError, match="body: must be a string of text/csv"):
        function.request({"body": [{"id": 1}], "Content_Type": CSV})


@pytest.mark.parametrize("schema", [RECORDS, record(id="integer")])
def test_a_preferred_type_needs_no_argument(schema):
    function = function_of(upload(schema), preferred_content_type=CSV)
    assert on_wire(function.request({"body": TEXTS[CSV]})) == (CSV, TEXTS[CSV])


@pytest.mark.parametrize(("media_type", "text"), [(CSV, 'id;"Tenant-Id"\n1;x'), (LINES, '{}\n{"tenantId": "x"}')])
def test_text_cannot_carry_a_fixed_name(media_type, text):
    function = function_of(upload({}, parameter("tenant_id")), fixed={"tenant_id": "acme"})
    with pytest.raises(ArgumentError, match="must not set"):
        function.request({"body": text, "Content_Type": media_type})


@pytest.mark.parametrize("layout", ["flat", "grouped"])
@pytest.mark.parametrize("schema", [{}, RECORDS])
@pytest.mark.parametrize(("filename", "media_type"), [("a.csv", CSV), ("a.ndjson", LINES)])
def test_a_handle_is_sent_in_its_own_type(tmp_path, filename, media_type, schema, layout):
    seen = []
    router = Router(transport=httpx.MockTransport(lambda request: seen.append(request) or httpx.Response(204)))
    workspace = Workspace(tmp_path / "workspace")
    (tmp_path / filename).write_bytes(TEXTS[media_type].encode())
    generator = FunctionGenerator(describe({"/a": {"post": upload(schema)}}), layout=layout)
    tools = {tool.name: tool for tool in APIMToolkit(generator, router=router, workspace=workspace).get_tools()}
    tools["upload"].invoke({"body": workspace.add(tmp_path / filename)})
    assert list(map(on_wire, seen)) == [(media_type, TEXTS[media_type])]
