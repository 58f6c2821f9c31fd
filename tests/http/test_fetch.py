import time

import httpx
import pytest

from apim_tools import Bearer
from apim_tools.base.errors import SendError
from apim_tools.http.fetch import fetch
from apim_tools.http.urls import origin


def test_another_origin_is_visited_only_on_request_and_without_credentials(server, other_server):
    server.default = (302, b"", {"Location": other_server.url})
    request = httpx.Request("GET", server.url, headers={"X-Key": "abc", "If-None-Match": '"1"'})
    assert fetch(request, auth=Bearer("abc")).status_code == 302
    assert origin(fetch(request, auth=Bearer("abc"), leave_origin=True).url) == other_server.url
    (received,) = other_server.received
    assert [received.headers[name] for name in ("Authorization", "X-Key", "If-None-Match")] == [None, None, '"1"']


@pytest.mark.parametrize(
    ("answer", "kind"), [(None, "network"), ("x" * 101, "too_large"), (lambda _: time.sleep(5), "timeout")]
)
def test_a_fault_names_its_kind(server, answer, kind):
    server.default = answer
    with pytest.raises(SendError) as caught:
        fetch(httpx.Request("GET", server.url), timeout=1, max_bytes=100)
    assert caught.value.kind == kind


def test_an_origin_has_one_spelling():
    assert origin("HTTPS://ann:pw@Example.com:443/a?b") == "https://example.com"
    assert origin("http://[::1]:443") == "http://[::1]:443"
