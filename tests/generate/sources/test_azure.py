import json
import logging
import pickle
import sys

import httpx
import pytest
from azure.core.exceptions import ClientAuthenticationError
from azure.mgmt.apimanagement import ApiManagementClient

from apim_tools import ApiKey, AzureAPIM, FunctionGenerator, Router, SettingsError, SourceError
from tests.generate.sources.azure_stand_in import INSTANCE, INSTANCES, SHAPES, SIGNATURE, Azure, Credential, api, error
from tests.generate.sources.samples import generate, in_turn, names, shop

PROJECT = "Retail/shop"


@pytest.fixture
def azure(server, other_server):
    return Azure(server, other_server)


@pytest.fixture
def credential():
    return Credential()


@pytest.fixture
def gateway(azure, credential):
    return AzureAPIM("sub", credential, url=azure.server.url)


def orders(gateway):
    return gateway.service(PROJECT, "Orders", "v2")


def call(azure, source):
    with Router(default=ApiKey("subscription-key-1")) as router:
        assert router.call(generate(source)["hats"], {}).ok
    return azure.storage.received[-1]


def test_azures_own_sdk_reads_the_stand_in(azure, credential):
    plain = {"enforce_https": False}
    with ApiManagementClient(credential, "sub", base_url=azure.server.url) as client:
        [instance] = client.api_management_service.list(**plain)
        apis = list(client.api.list_by_service("Retail", "shop", expand_api_version_set=True, **plain))
        sets = list(client.api_version_set.list_by_service("Retail", "shop", **plain))
        [tag] = client.tag.list_by_api("Retail", "shop", "orders", **plain)
        export = client.api_export.get("Retail", "shop", "orders", format="openapi+json-link", export="true", **plain)
    assert instance.gateway_url == f"{azure.storage.url}/gateway"
    assert instance.hostname_configurations[0].host_name == "api.shop.invalid"
    assert [each.name for each in apis] == [each["name"] for each in azure.apis]
    assert (apis[4].api_version, apis[4].api_version_set.version_query_name) == ("2024-01-01", "ver")
    assert apis[5].subscription_key_parameter_names.header == "X-Sub"
    assert [each.versioning_scheme for each in sets] == ["Segment", "Query", "Header"]
    assert tag.display_name == "public"
    assert SIGNATURE in export.value.link


def test_each_level_gives_the_choices_for_the_next(gateway, azure, credential):
    assert gateway.projects() == [PROJECT]
    assert gateway.services(PROJECT) == ["Orders", "Stock", "Users", "Echo"]
    assert gateway.versions(PROJECT, "Orders") == ["Original", "v2", "v10"]
    root = f"{azure.storage.url}/gateway"
    assert gateway.base_urls(PROJECT, "Orders", "v2") == [f"{root}/orders/v2", "https://api.shop.invalid/orders/v2"]
    assert credential.scopes == [("https://management.azure.com/.default",)]


def test_azures_own_sdk_reads_the_stand_ins_workspace(azure, credential):
    azure.add_workspace()
    plain = {"enforce_https": False}
    with ApiManagementClient(credential, "sub", base_url=azure.server.url) as client:
        [workspace] = client.workspace.list_by_service("Retail", "shop", **plain)
        [link] = client.api_management_workspace_links.list_by_service("Retail", "shop", **plain)
        connection, _ = client.api_gateway_config_connection.list_by_gateway("Retail", "shared", **plain)
        [returns] = client.workspace_api.list_by_service("Retail", "shop", workspace.name, **plain)
        tag, _ = client.workspace_tag.list_by_service("Retail", "shop", "team", **plain)
        [tagged] = client.workspace_tag_api_link.list_by_product("Retail", "shop", "team", tag.name, **plain)
    assert link.gateways[0].id.endswith("/gateways/shared")
    assert (connection.source_id, connection.default_hostname) == (link.workspace_id, "team.shop.invalid")
    assert tagged.api_id.endswith(f"/apis/{returns.name}")


def test_a_workspace_is_a_project_with_its_own_gateway_and_tags(gateway, azure):
    azure.add_workspace()
    assert gateway.projects() == [PROJECT, f"{PROJECT}/team"]
    assert gateway.services(f"{PROJECT}/team") == ["Returns"]
    metadata = generate(gateway.service(f"{PROJECT}/team", "Returns", "Original"))["hats"].sl_tool_metadata
    assert (metadata["url"], metadata["tags"]) == ("https://team.shop.invalid/returns/hats", ["internal"])
    with pytest.raises(SourceError, match=r'no workspace "taem"\. Did you mean "team"'):
        gateway.services(f"{PROJECT}/taem")


def test_a_workspace_with_no_gateway_is_served_by_its_instance(gateway, azure):
    azure.add_workspace()
    azure.server.routes[f"{INSTANCE}/workspaceLinks"] = {"value": []}
    assert call(azure, gateway.service(f"{PROJECT}/team", "Returns", "Original")).path == "/gateway/returns/hats"


@pytest.mark.parametrize(("status", "warns"), [(400, False), (403, True)])
def test_workspaces_that_cannot_be_listed_leave_their_instance(gateway, azure, caplog, status, warns):
    azure.server.routes[f"{INSTANCE}/workspaces"] = error(status, "Refused")
    assert gateway.projects() == [PROJECT]
    assert ("workspaces of" in caplog.text) == warns


@pytest.mark.parametrize("kind", ["OData", "GraphQL", "gRPC", "SOAP", "WebSocket"])
def test_an_api_of_another_kind_is_left_out_with_a_word_why(gateway, azure, caplog, kind):
    azure.apis = [api("people", "People", type=kind.lower())]
    assert gateway.services(PROJECT) == []
    assert f"{kind} API" in caplog.text
    with pytest.raises(SourceError, match=f'"People", because it is an? {kind} API'):
        gateway.versions(PROJECT, "People")


def test_an_apis_id_finds_it_and_tells_namesakes_apart(gateway, azure):
    azure.apis.append(api("echo-2", "Echo"))
    assert gateway.services("retail/SHOP")[-2:] == ["Echo (echo)", "Echo (echo-2)"]
    metadata = generate(gateway.service(PROJECT, "orders-v2", "v2"))["hats"].sl_tool_metadata
    assert (metadata["service_name"], metadata["service_version_name"]) == ("Orders", "v2")


def test_a_set_whose_apis_are_named_for_their_versions_is_found_by_any_of_its_names(gateway, azure):
    azure.apis = [api(f"o{number}", "Orders", f"v{number}") for number in (1, 2)]
    for each, name in zip(azure.apis, ["Order Desk v1", "Order Desk (v2)"], strict=True):
        each["properties"]["displayName"] = name
    assert gateway.services(PROJECT) == ["Order Desk"]
    for name in ("Order Desk", "Order Desk v1", "Order Desk (v2)", "o2", "orders"):
        assert gateway.versions(PROJECT, name) == ["v1", "v2"]


def test_a_name_that_two_services_share_finds_neither(gateway, azure):
    azure.apis = [api("e1", "Echo"), api("e2", "Echo")]
    with pytest.raises(SourceError, match=r"Did you mean .Echo \(e.\)"):
        gateway.versions(PROJECT, "Echo")


@pytest.mark.parametrize(
    "later",
    [[api("e1", "Mirror")], [api("e1", "Echo"), api("e2", "Echo")], [api("e2", "Echo")]],
    ids=["renamed", "given a namesake", "made anew"],
)
def test_a_source_keeps_following_its_api(gateway, azure, later):
    azure.apis = [api("e1", "Echo")]
    generator = FunctionGenerator(gateway.service(PROJECT, "Echo", "Original"))
    generator.generate()
    azure.apis, azure.document = later, shop("caps")
    assert generator.generate()["caps"].sl_tool_metadata["service_name"] == "Echo"
    assert azure.server.received[-1].path == f"{INSTANCE}/apis/{later[0]['name']}/tags"


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        (("Retail/shp", "Orders", "v2"), 'Did you mean "Retail/shop"'),
        ((PROJECT, "Ordrs", "v2"), 'Did you mean "Orders"'),
        ((PROJECT, "Orders", "v1"), 'Did you mean "v10"'),
    ],
)
def test_a_wrong_name_gets_the_nearest_right_ones(gateway, chosen, words):
    with pytest.raises(SourceError, match=words):
        gateway.service(*chosen)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_export_is_read_and_parsed_only_when_it_changes(gateway, azure, shape):
    azure.shape = shape
    generator = FunctionGenerator(orders(gateway))
    assert generator.generate() is generator.generate()
    azure.document = shop("caps")
    assert names(generator.generate()) == ["caps"]
    assert not any("Authorization" in request.headers for request in azure.storage.received)


@pytest.mark.parametrize("expands", [True, False])
@pytest.mark.parametrize(
    ("service", "version", "target", "header"),
    [
        ("Orders", "v2", "/gateway/orders/v2/hats", None),
        ("Orders", "Original", "/gateway/orders/hats", None),
        ("Stock", "2024-01-01", "/gateway/stock/hats?ver=2024-01-01", None),
        ("Users", "v1", "/gateway/users/hats", "v1"),
        ("Echo", "Original", "/gateway/hats", None),
    ],
)
def test_a_call_carries_its_version_and_no_token(gateway, azure, expands, service, version, target, header):
    azure.expands = expands
    request = call(azure, gateway.service(PROJECT, service, version))
    assert (request.target, request.headers["X-Version"], request.headers["Authorization"]) == (target, header, None)


def test_the_subscription_key_goes_where_the_api_wants_it(gateway, azure):
    assert call(azure, orders(gateway)).headers["Ocp-Apim-Subscription-Key"] == "subscription-key-1"
    assert call(azure, gateway.service(PROJECT, "Users", "v1")).headers["X-Sub"] == "subscription-key-1"


def test_the_apis_tags_reach_every_operation_and_stay_in_step(gateway, azure):
    azure.document["paths"]["/hats"]["get"]["tags"] = ["read"]
    generator = FunctionGenerator(orders(gateway), tags="public")
    assert generator.generate()["hats"].sl_tool_metadata["tags"] == ["public", "read"]
    azure.tags = []
    assert names(generator.generate()) == []


def test_denied_tags_and_version_sets_cost_one_warning_each(gateway, azure, caplog):
    azure.expands = False
    azure.server.routes[f"{INSTANCE}/apis/orders-v2/tags"] = error(403, "AuthorizationFailed")
    azure.server.routes[f"{INSTANCE}/apiVersionSets"] = error(404, "NotFound")
    assert call(azure, orders(gateway)).path == call(azure, orders(gateway)).path == "/gateway/orders/v2/hats"
    assert [record.levelname for record in caplog.records] == ["WARNING", "WARNING"]


def test_tags_that_a_refresh_cannot_read_do_not_silently_vanish(gateway, azure):
    generator = FunctionGenerator(orders(gateway))
    generator.generate()
    azure.server.routes[f"{INSTANCE}/apis/orders-v2/tags"] = error(403, "AuthorizationFailed")
    with pytest.raises(SourceError, match="AuthorizationFailed"):
        generator.generate()


def test_a_refused_token_is_not_taken_for_a_lack_of_tags(gateway, azure):
    azure.server.routes[f"{INSTANCE}/apis/orders-v2/tags"] = error(401, "InvalidAuthenticationToken")
    with pytest.raises(SourceError, match=r"AzureAPIM.*refused access \(401"):
        generate(orders(gateway))


def test_rights_in_one_resource_group_are_enough(gateway, azure):
    azure.server.routes[INSTANCES] = error(403, "AuthorizationFailed")
    assert names(generate(orders(gateway))) == ["hats"]
    with pytest.raises(SourceError, match=r"AzureAPIM.*refused access \(403.*Reader Role"):
        gateway.projects()


def test_a_refused_token_is_renewed_once(gateway, azure):
    azure.revoked = {"token-number-1"}
    assert gateway.projects() == [PROJECT]
    azure.revoked = {"token-number-2", "token-number-3"}
    with pytest.raises(SourceError, match=r"AzureAPIM.*refused access \(401.*The token \*\*\* has expired.*az login"):
        gateway.projects()


def test_a_token_is_renewed_before_it_expires(azure):
    gateway = AzureAPIM("sub", Credential(lifetime=60), url=azure.server.url)
    gateway.projects()
    gateway.projects()
    assert azure.server.received[-1].headers["Authorization"] == "Bearer token-number-2"


def test_a_failed_sign_in_says_which_system_refused(azure):
    class SignedOut:
        def get_token(self, *scopes):
            raise ClientAuthenticationError("AADSTS700082: the refresh token has expired")

    with pytest.raises(SourceError, match=r"Entra ID.*az login.*AADSTS700082"):
        AzureAPIM("sub", SignedOut(), url=azure.server.url).projects()


def test_throttling_is_waited_out(gateway, azure):
    azure.server.routes[INSTANCES] = in_turn((429, "", {"Retry-After": "0"}), azure.answer)
    assert gateway.projects() == [PROJECT]


@pytest.mark.parametrize("reply", [{"value": []}, {"value": None, "nextLink": ""}, {}])
def test_an_empty_list_is_no_error(gateway, azure, reply):
    azure.server.routes[INSTANCES] = reply
    assert gateway.projects() == []


def test_the_token_follows_no_link_or_redirect_to_another_origin(gateway, azure):
    for reply in ({"value": [], "nextLink": f"{azure.storage.url}/2"}, (302, "", {"Location": azure.storage.url})):
        azure.server.routes[INSTANCES] = reply
        with pytest.raises(SourceError, match="another origin"):
            gateway.projects()
    assert azure.storage.received == []


def test_pages_that_go_round_are_an_error(gateway, azure):
    azure.server.routes[INSTANCES] = {"value": [], "nextLink": azure.server.url + INSTANCES}
    with pytest.raises(SourceError, match="never end"):
        gateway.projects()


@pytest.mark.parametrize("reply", [{}, {"value": {}}, {"value": {"link": None}}, {"link": "file:///api.json"}, []])
def test_an_export_with_nothing_to_read_is_an_error(gateway, azure, reply):
    azure.server.routes[f"{INSTANCE}/apis/orders-v2"] = reply
    with pytest.raises(SourceError, match='export of "Orders" v2'):
        generate(orders(gateway))


def test_an_export_may_have_a_byte_order_mark_and_other_properties(gateway, azure):
    reply = {"properties": {"format": "openapi+json-link"}, "value": {"link": f"{azure.storage.url}/blob"}}
    azure.server.routes[f"{INSTANCE}/apis/orders-v2"] = "\ufeff" + json.dumps(reply)
    assert names(generate(orders(gateway))) == ["hats"]


def test_neither_the_token_nor_the_signed_link_shows_anywhere(gateway, azure, caplog):
    caplog.set_level(logging.DEBUG)
    source = orders(gateway)
    catalog = generate(source)
    azure.storage.routes["/blob"] = (403, f"<Error>{SIGNATURE}</Error>")
    with pytest.raises(SourceError, match=r"storage.*refused access.*five minutes") as caught:
        generate(source)
    seen = repr([gateway, source, pickle.dumps(catalog), caught.value, caplog.text])
    assert SIGNATURE not in seen
    assert "token-number" not in seen


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    with pytest.raises(SettingsError, match=r"apim-tools\[azure\]"):
        AzureAPIM("sub")


@pytest.mark.parametrize("unset", [None, ""])
def test_a_subscription_is_required(unset):
    with pytest.raises(SettingsError, match="the id of a subscription"):
        AzureAPIM(unset, Credential())


def test_a_token_is_no_credential():
    with pytest.raises(SettingsError, match=r"azure\.identity"):
        AzureAPIM("sub", "a-token")


@pytest.mark.parametrize("listing", ["workspaceLinks", "configConnections", "apiVersionSets"])
def test_a_denied_listing_gives_no_guess_at_the_address(azure, credential, listing):
    def deny(request):
        return httpx.Response(403) if request.url.path.endswith(listing) else network.handle_request(request)

    azure.add_workspace()
    azure.expands = False
    with httpx.HTTPTransport() as network:
        gateway = AzureAPIM("sub", credential, url=azure.server.url, transport=httpx.MockTransport(deny))
        is_versioned = listing == "apiVersionSets"
        source = orders(gateway) if is_versioned else gateway.service(f"{PROJECT}/team", "Returns", "Original")
        catalog = generate(source)
        assert any(f"/{listing}/read, or pass base_url=" in warning for warning in catalog.warnings)
        assert catalog["hats"].sl_tool_metadata["url"] == "/hats"
        given = generate(source, base_url="https://mine.invalid")
    assert (given["hats"].sl_tool_metadata["url"], given.warnings) == ("https://mine.invalid/hats", [])


def test_the_export_is_downloaded_through_the_transport_without_the_token(azure, credential):
    def note(request):
        tokens[request.url.path] = request.headers.get("Authorization")
        return network.handle_request(request)

    tokens = {}
    with httpx.HTTPTransport() as network:
        generate(orders(AzureAPIM("sub", credential, url=azure.server.url, transport=httpx.MockTransport(note))))
    assert tokens["/blob"] is None
