from html.parser import HTMLParser

import pytest

from apim_tools import FunctionGenerator, Reply, Router
from tests.loopback import describe

HOSTILE = "<img src=x onerror=alert(1)></td></pre><script>alert(2)</script>"


class Page(HTMLParser):
    def __init__(self, value):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(value._repr_html_().replace("<wbr>", ""))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def catalog(server):
    colour = {"name": "colour", "in": "query", "required": True, "schema": {"type": "string", "enum": ["red", HOSTILE]}}
    operation = {"operationId": "listItems", "summary": "List items.", "tags": [HOSTILE], "parameters": [colour]}
    return FunctionGenerator(describe({"/items": {"get": operation}}, server.url)).generate()


def test_a_catalog_is_a_table_of_text(catalog):
    page = Page(catalog)
    assert page.texts[-6:-1] == ["listItems", "items", "GET", "/items", HOSTILE]
    assert "table" in page.tags and not page.tags & {"img", "script"}


def test_a_long_name_or_path_breaks_only_between_its_words():
    paths = {"/repositories/{owner}/pull_requests": {"get": {"operationId": "listRepositoryPullRequests"}}}
    html = FunctionGenerator(describe(paths)).generate()._repr_html_()
    assert "/repositories/<wbr>{owner}/<wbr>pull_<wbr>requests" in html
    assert "list<wbr>Repository<wbr>Pull<wbr>Requests" in html
    assert "break-all" not in html


def test_a_function_shows_its_arguments_as_text(catalog):
    page = Page(catalog["listItems"])
    assert {"listItems", "List items.", "colour", f'"red" | "{HOSTILE}"', "yes"} <= set(page.texts)
    assert not page.tags & {"img", "script"}


def test_a_reply_shows_its_outcome_as_text(catalog, server):
    server.default = 404, {"message": HOSTILE}
    with Router() as router:
        reply = router.call(catalog["listItems"], {"colour": "red"})
    page = Page(reply)
    assert page.texts == ["Failed: http", " (HTTP 404)", reply.text]
    assert not page.tags & {"img", "script"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"price":1.10,"tags":["é"]}', '{\n  "price": 1.10,\n  "tags": [\n    "é"\n  ]\n}'),
        ("[1]\nThere is another page.", "[\n  1\n]\nThere is another page."),
        ("404 pages, and {no JSON", "404 pages, and {no JSON"),
        ('{"cut":', '{"cut":'),
    ],
)
def test_a_reply_is_indented_without_changing_its_content(text, expected):
    assert Page(Reply(text=text, status=200)).texts[-1] == expected


def test_a_long_table_says_that_it_is_cut():
    catalog = FunctionGenerator(describe({f"/p{number}": {"get": {}} for number in range(400)})).generate()
    texts = Page(catalog).texts
    assert texts[0].startswith("400 tools") and "first 300" in texts[1] and "/p399" not in texts
