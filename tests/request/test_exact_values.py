"""Values that reach the server as they were meant: quoted, encoded, or with all their digits."""

from decimal import Decimal

import pytest

from apim_tools import ArgumentError, FunctionGenerator
from apim_tools.catalog.function import blueprint_of
from apim_tools.model import numbers
from tests.loopback import describe
from tests.making import body, function_of, parameter, record, sent, taking

NUMBER = {"type": "number"}
DIGITS = "1.123456789012345678901"


def path_of(template, value, version="3.0.3", **fields):
    function = function_of({"parameters": [parameter("v", "path", **fields)]}, template, root={"openapi": version})
    return function.request({"v": value}).url.raw_path.decode()


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("/Shops('{v}')", "Ann's", "/Shops('Ann%27%27s')"),
        ("/Shops('{v}')", "Ann''s", "/Shops('Ann%27%27s')"),
        ("/Shops('{v}')", "')/x", "/Shops('%27%27%29%2Fx')"),
        ("/Shops('a')/find(n=1,q='the {v}')", "'", "/Shops('a')/find(n=1,q='the%20%27%27')"),
        ("/Shops('a')/{v}/Items('b')", "Ann's", "/Shops('a')/Ann%27s/Items('b')"),
        ("/Shops(name={v})", "'Ann'", "/Shops(name=%27Ann%27)"),
    ],
)
def test_an_apostrophe_is_doubled_only_inside_quotes(template, value, expected):
    assert path_of(template, value) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [("a/b", "a%252Fb"), ("a%2Fb", "a%252Fb"), ("5%", "5%2525"), ("a/b%20c", "a%252Fb%252520c"), ("ab", "ab")],
)
def test_a_value_is_encoded_twice_in_all(value, expected):
    assert path_of("/{v}", value, **{"x-ms-url-encoding": "double"}) == f"/{expected}"


@pytest.mark.parametrize(
    ("version", "expected"), [("3.2.0", "/a:b@c,d/e%2F%3F%23%5B%25"), ("3.0.3", "/a%3Ab%40c%2Cd/e%252F%3F%23%5B%25")]
)
def test_reserved_characters_pass_in_a_path_from_3_2_on(version, expected):
    assert path_of("/{v}", "a:b@c,d/e%2F?#[%", version, allowReserved=True) == expected


@pytest.mark.parametrize("fields", [{"allowReserved": True}, {"x-ms-url-encoding": "double"}])
def test_an_encoded_dot_segment_is_refused(fields):
    with pytest.raises(ArgumentError, match="segment"):
        path_of("/a/{v}", "%2e%2E%2Fb", "3.2.0", **fields)


@pytest.mark.parametrize("schema", [NUMBER, {"type": "integer"}, {"type": "string"}, {"description": "Any."}])
def test_a_whole_number_has_no_point(schema):
    declared = [parameter("id", "path", schema), parameter("q", "query", schema), parameter("h", "header", schema)]
    request = function_of({"parameters": declared}, "/{id}").request({"id": 4711.0, "q": 1e15, "h": 2.0})
    assert (request.url.raw_path, request.headers["h"]) == (b"/4711?q=1000000000000000", "2")


def test_a_point_stays_where_the_schema_has_a_use_for_it():
    function = taking(record(price="number", id=NUMBER | {"format": "int64"}, version={"enum": ["2.0"]}))
    assert (
        function.request({"price": 2.0, "id": 2.0, "version": 2.0}).content == b'{"price":2.0,"id":2,"version":"2.0"}'
    )


@pytest.mark.parametrize("arguments", [{"n": DIGITS}, {"n": Decimal(DIGITS)}, f'{{"n": {DIGITS}}}'])
def test_a_decimal_keeps_its_digits(arguments):
    assert taking(record(n="number")).request(arguments).content.decode() == f'{{"n":{DIGITS}}}'
    assert function_of({"parameters": [parameter("n", schema=NUMBER)]}).request(arguments).url.params["n"] == DIGITS
    form = function_of(body(record(n="number"), "application/x-www-form-urlencoded"))
    assert form.request(arguments).content.decode() == f"n={DIGITS}"


def test_a_decimal_is_checked_with_all_its_digits():
    with pytest.raises(ArgumentError, match=r"1\.00000000000000000001 is more than the maximum"):
        taking(record(n=NUMBER | {"maximum": 1})).request({"n": "1.00000000000000000001"})


@pytest.mark.parametrize("schema", [{}, {"description": "Any."}, {"anyOf": [{}, {"type": "null"}]}])
def test_json_text_for_an_untyped_body_is_not_encoded_twice(schema):
    assert taking(schema).request({"body": f"[{DIGITS}]"}).content.decode() == f"[{DIGITS}]"
    assert [sent(taking(schema), {"body": text}) for text in ('{"a": 1}', "{a", "12")] == [{"a": 1}, "{a", "12"]


def test_json_text_for_a_string_stays_a_string():
    assert sent(taking({"type": "string"}), {"body": "[1]"}) == "[1]"
    assert sent(taking(record(data={})), {"data": "[1]"}) == {"data": "[1]"}


@pytest.mark.parametrize("digits", ["10000000000000000", "9007199254740994"])
def test_a_long_whole_decimal_is_an_integer(digits):
    for arguments in ({"n": Decimal(f"{digits}.0")}, {"n": f"{digits}.0"}, f'{{"n": {digits}.0}}'):
        assert taking(record(n="integer")).request(arguments).content.decode() == f'{{"n":{digits}}}'


@pytest.mark.parametrize("arguments", [{"m": '{"a":1e99999999999999999999}'}, '{"m":{"a":1e99999999999999999999}}'])
def test_a_number_too_large_for_a_decimal_is_refused(arguments):
    with pytest.raises(ArgumentError):
        taking(record(m="object")).request(arguments)


ZEROS = ["1500000000.000100", "1500000000.000000", "19.90", "4711.0", "0.00000010", "-0.50", "007", "00.50"]


def everywhere(media_type, dialect="portable"):
    declared = [parameter(place, place, NUMBER) for place in ("path", "query", "header", "cookie")]
    operation = {"parameters": declared, **body(record(n=NUMBER, many={"type": "array", "items": NUMBER}), media_type)}
    [function] = FunctionGenerator(describe({"/{path}": {"post": operation}}), dialect=dialect).generate()
    return function


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
@pytest.mark.parametrize("media_type", ["application/x-www-form-urlencoded", "multipart/form-data", "application/xml"])
@pytest.mark.parametrize("digits", ZEROS)
def test_a_number_that_is_given_as_text_keeps_its_zeros(digits, media_type, dialect):
    arguments = dict.fromkeys(["path", "query", "header", "cookie", "n", "many"], digits)
    request = everywhere(media_type, dialect).request(arguments)
    assert request.url.raw_path.decode() == f"/{digits}?query={digits}"
    assert (request.headers["header"], request.headers["cookie"]) == (digits, f"cookie={digits}")
    assert sum(request.content.decode().count(f"{lead}{digits}") for lead in "=\n>") == 2


@pytest.mark.parametrize(("digits", "written"), [("1500000000.000100", "1500000000.000100"), ("007", '"007"')])
def test_json_keeps_the_zeros_too(digits, written):
    assert taking(record(n="number")).request({"n": digits}).content.decode() == f'{{"n":{written}}}'


@pytest.mark.parametrize("digits", ZEROS)
def test_the_zeros_survive_each_form_in_which_an_approval_stores_them(digits):
    function = everywhere("application/x-www-form-urlencoded")
    checked = blueprint_of(function).check({"path": digits, "query": 2.0, "n": digits, "many": [3.0]})
    edited = numbers.from_plain(numbers.as_plain(checked), [checked])
    for stored in (checked, numbers.encode(checked).decode(), edited):
        request = function.request(stored)
        assert (request.url.raw_path.decode(), request.content.decode()) == (f"/{digits}?query=2", f"n={digits}&many=3")


def test_a_number_with_leading_zeros_is_still_checked():
    function = taking(record(n={"type": "integer", "maximum": 12}))
    assert sent(function, {"n": "09"}) == {"n": "09"}
    for wrong in ("013", "01.5"):
        with pytest.raises(ArgumentError):
            function.request({"n": wrong})
