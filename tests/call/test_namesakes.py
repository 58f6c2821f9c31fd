"""One key of a router gives its credential to one API, even where another has the same title."""

import pytest

from apim_tools import Bearer, FunctionGenerator, Router, SettingsError, Toolset
from tests.loopback import describe


def api(server, prefix, *endpoints, **settings):
    paths = {f"/{endpoint}": {"get": {"operationId": endpoint}} for endpoint in endpoints}
    return FunctionGenerator(describe(paths, server.url), prefix=prefix, **settings)


@pytest.mark.parametrize("key", ["items", ("Shop", "items"), ("Shop", "*")])
def test_a_key_that_matches_two_apis_with_one_title_is_refused(server, other_server, key):
    sources = api(server, "a", "items", "orders"), api(other_server, "b", "items", "notes")
    with pytest.raises(SettingsError, match="its own service_name="):
        Toolset(*sources, router=Router({key: Bearer("secret")})).call("b_items", {})
    assert other_server.received == []


def test_a_name_of_its_own_keeps_the_credential_from_the_other_api(server, other_server):
    sources = api(server, "a", "items", "orders"), api(other_server, "b", "items", service_name="Notes")
    toolset = Toolset(*sources, router=Router({("Shop", "*"): Bearer("secret"), ("Notes", "*"): None}))
    assert toolset.call("a_items", {}).ok and toolset.call("b_items", {}).ok
    assert [each.received[0].headers["Authorization"] for each in (server, other_server)] == ["Bearer secret", None]


def test_one_api_in_two_regions_or_two_descriptions_shares_a_key(server, other_server):
    router = Router({("Shop", "*"): Bearer("secret")})
    for second in (api(other_server, "b", "items"), api(server, "b", "items", "notes")):
        assert Toolset(api(server, "a", "items"), second, router=router).call("b_items", {}).ok
