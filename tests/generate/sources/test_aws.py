import copy
import pickle
import sys
from types import SimpleNamespace

import boto3
import pytest
from moto.server import ThreadedMotoServer

from apim_tools import ApiKey, AWSGateway, FunctionGenerator, Router, SettingsError, SourceError
from apim_tools.base import limits
from tests.generate.sources.aws_stand_in import REGION, Aws, error, paged, session
from tests.generate.sources.samples import closed_url, generate, in_turn, names, shop

DEFAULT = f"https://r1.execute-api.{REGION}.amazonaws.com/prod"
EXPORT = "/restapis/r1/stages/prod/exports/oas30"


@pytest.fixture(scope="module")
def shared_session():
    return session()


@pytest.fixture
def aws(server):
    return Aws(server)


@pytest.fixture
def gateway(aws, shared_session):
    return AWSGateway(shared_session, endpoint_url=aws.server.url)


def orders(gateway):
    return gateway.service(REGION, "orders", "prod")


def test_each_level_gives_the_choices_for_the_next(gateway, aws):
    assert gateway.projects()[0] == REGION
    assert "us-east-1" in gateway.projects()
    assert gateway.services(REGION) == ["billing", "orders", "stock"]
    assert gateway.versions(REGION, "orders") == ["prod", "test"]
    assert gateway.versions(REGION, "stock") == ["$default", "beta"]
    assert all(f"/{REGION}/apigateway/aws4_request" in each.headers["Authorization"] for each in aws.server.received)


def test_custom_domains_follow_the_default_endpoint(gateway, aws):
    domain, http = "https://api.shop.invalid", f"{aws.server.url}/h1"
    assert gateway.base_urls(REGION, "orders", "prod") == [DEFAULT, domain, f"{domain}/any/prod"]
    assert gateway.base_urls(REGION, "stock", "$default") == [http, f"{domain}/stock/v1"]
    assert gateway.base_urls(REGION, "stock", "beta") == [f"{http}/beta"]


def test_a_rest_apis_mapping_of_several_segments_joins_its_others(gateway, aws):
    mappings = [{"apiMappingKey": key, "apiId": "r1", "stage": "prod"} for key in ("", "shop/v1")]
    aws.server.routes["/v2/domainnames/api.shop.invalid/apimappings"] = {"items": mappings}
    domain = "https://api.shop.invalid"
    assert gateway.base_urls(REGION, "orders", "prod") == [DEFAULT, domain, f"{domain}/any/prod", f"{domain}/shop/v1"]


def test_a_disabled_default_endpoint_gives_way_to_a_custom_domain(gateway, aws):
    aws.rest[0]["disableExecuteApiEndpoint"] = True
    assert generate(orders(gateway))["hats"].sl_tool_metadata["url"] == "https://api.shop.invalid/hats"


def test_a_disabled_endpoint_with_no_domain_earns_a_warning(gateway, aws):
    assert not generate(orders(gateway)).warnings
    aws.rest[0]["disableExecuteApiEndpoint"], aws.server.routes["/domainnames"] = True, {}
    [warning] = generate(orders(gateway)).warnings
    assert "execute-api endpoint disabled" in warning
    assert "base_url=" in warning


def test_private_domains_are_asked_for_by_their_ids(gateway, aws):
    def mappings(request):
        if key := dict(request.query).get("domainNameId"):
            return {"item": [{"basePath": key, "restApiId": "r1", "stage": "prod"}]}
        return error(404, "NotFoundException")

    aws.server.routes["/domainnames"] = {"item": [{"domainName": "in.invalid", "domainNameId": key} for key in "ab"]}
    aws.server.routes["/domainnames/in.invalid/basepathmappings"] = mappings
    assert gateway.base_urls(REGION, "orders", "prod") == [DEFAULT, "https://in.invalid/a", "https://in.invalid/b"]
    assert not any("apimappings" in request.path for request in aws.server.received)


def rule(priority, path=None, api="r1", strip=True, **headers):
    conditions = [{"matchHeaders": {"anyOf": [{"header": k, "valueGlob": v}]}} for k, v in headers.items()]
    conditions += [{"matchBasePaths": {"anyOf": [path]}}] if path else []
    action = {"invokeApi": {"apiId": api, "stage": "prod", "stripBasePath": strip}}
    return {"priority": priority, "conditions": conditions, "actions": [action]}


def route_by(aws, rules, mode="ROUTING_RULE_ONLY"):
    aws.rest[0]["disableExecuteApiEndpoint"] = True
    aws.server.routes["/domainnames"] = {"item": [{"domainName": "api.shop.invalid", "routingMode": mode}]}
    aws.server.routes["/v2/domainnames/api.shop.invalid/routingrules"] = paged(rules, "routingRules", "nextToken")


@pytest.mark.parametrize(
    ("mode", "rules", "paths"),
    [
        ("ROUTING_RULE_ONLY", [rule(2, "b"), rule(1, "a"), rule(3, "c", api="r2")], ["/a", "/b"]),
        ("ROUTING_RULE_ONLY", [rule(1, "hats", strip=False)], [""]),
        ("ROUTING_RULE_ONLY", [rule(1, api="r2"), rule(2, "a")], []),
        ("ROUTING_RULE_ONLY", [rule(1, "a", version="2"), rule(2, "b")], ["/b"]),
        ("ROUTING_RULE_ONLY", [rule(1, "a", version="2*")], []),
        ("ROUTING_RULE_THEN_BASE_PATH_MAPPING", [rule(1, "a"), rule(2, "any", api="r2")], ["/a", ""]),
        ("BASE_PATH_MAPPING_ONLY", [rule(1, "a")], ["", "/any/prod"]),
    ],
    ids=["by priority", "not stripped", "shadowed", "header", "pattern", "rules first", "rules unused"],
)
def test_routing_rules_give_addresses_as_the_domains_mode_says(gateway, aws, mode, rules, paths):
    route_by(aws, rules, mode)
    assert gateway.base_urls(REGION, "orders", "prod") == [f"https://api.shop.invalid{path}" for path in paths]


def test_a_call_carries_the_header_that_its_only_routing_rule_needs(gateway, aws, other_server):
    route_by(aws, [rule(1, "shop", version="2")])
    assert generate(orders(gateway))["hats"].sl_tool_metadata["url"] == "https://api.shop.invalid/shop/hats"
    with Router() as router:
        router.call(generate(orders(gateway), base_url=other_server.url)["hats"], {})
    assert other_server.received[0].headers["version"] == "2"


@pytest.mark.parametrize(("mapped", "requests"), [(True, 7), (False, 5)])
def test_a_refresh_does_not_search_every_domain(gateway, aws, mapped, requests):
    aws.rest[0]["disableExecuteApiEndpoint"] = True
    aws.server.routes["/domainnames"] = {"item": [{"domainName": f"d{number}.invalid"} for number in range(8)]}
    aws.server.default = {}
    mappings = "/domainnames/d7.invalid/basepathmappings"
    aws.server.routes[mappings] = {"item": [{"basePath": "a", "restApiId": "r1", "stage": "prod"}] * mapped}
    generator = FunctionGenerator(orders(gateway))
    first = generator.generate()
    aws.server.received.clear()
    assert generator.generate() is first
    assert len(aws.server.received) == requests


def test_a_refresh_notices_a_new_base_path(gateway, aws):
    route_by(aws, rules := [rule(1, "a")])
    generator = FunctionGenerator(orders(gateway))
    generator.generate()
    rules[0] = rule(1, "b")
    assert generator.generate()["hats"].sl_tool_metadata["url"] == "https://api.shop.invalid/b/hats"


def test_requests_past_the_accounts_burst_wait(gateway, aws, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "apim_tools.generate.gateways.aws.client.time", SimpleNamespace(monotonic=float, sleep=waits.append)
    )
    for _ in range(11):
        gateway.services(REGION)
    assert waits == pytest.approx([0] * 40 + [0.1, 0.2, 0.3, 0.4], abs=1e-9)


@pytest.mark.parametrize(
    ("region", "suffix"),
    [("cn-north-1", "amazonaws.com.cn"), ("us-gov-west-1", "amazonaws.com"), ("us-iso-east-1", "c2s.ic.gov")],
)
def test_each_partition_has_its_own_hosts(gateway, aws, region, suffix):
    del aws.http[1]["apiEndpoint"]
    assert gateway.base_urls(region, "orders", "prod")[0] == f"https://r1.execute-api.{region}.{suffix}/prod"
    assert gateway.base_urls(region, "stock", "$default")[0] == f"https://h1.execute-api.{region}.{suffix}"


def test_an_item_with_no_id_costs_only_itself(gateway, aws, caplog):
    aws.rest.append({"name": "broken"})
    aws.http.append({"name": "broken too"})
    aws.server.routes["/restapis/r1/stages"]["item"].append({})
    aws.server.routes["/domainnames"] = {"item": [{}]}
    assert gateway.services(REGION) == ["billing", "orders", "stock"]
    assert gateway.base_urls(REGION, "orders", "prod") == [DEFAULT]
    assert "get_rest_apis with an item that has no id" in caplog.text


def test_a_websocket_api_is_left_out_with_a_word_why(gateway):
    with pytest.raises(SourceError, match="it is a WebSocket API"):
        gateway.versions(REGION, "chat")


def test_denied_domains_leave_the_default_endpoint(gateway, aws, caplog):
    aws.server.routes["/domainnames"] = error(403, "AccessDeniedException")
    assert gateway.base_urls(REGION, "orders", "prod") == [DEFAULT]
    assert "Custom domains may be missing" in caplog.text


def test_a_rest_api_is_exported_with_its_documentation(gateway, aws):
    metadata = generate(orders(gateway))["hats"].sl_tool_metadata
    found = [metadata[key] for key in ("service_name", "service_version_name", "url", "tags")]
    assert found == ["orders", "prod", f"{DEFAULT}/hats", []]
    [export] = aws.exports()
    assert (export.query, export.headers["Accept"]) == ([("extensions", "documentation")], "application/json")


def test_an_http_api_is_exported_as_its_stage_has_it(gateway, aws):
    catalog = generate(gateway.service(REGION, "stock", "$default"))
    assert catalog["hats"].sl_tool_metadata["url"] == f"{aws.server.url}/h1/hats"
    assert dict(aws.exports()[0].query) == {"outputType": "JSON", "stageName": "$default"}


def test_a_call_carries_its_key_and_no_signature(gateway, other_server):
    with Router(default=ApiKey("usage-plan-key")) as router:
        router.call(generate(orders(gateway), base_url=other_server.url)["hats"], {})
    [request] = other_server.received
    assert (request.headers["x-api-key"], request.headers["Authorization"]) == ("usage-plan-key", None)


@pytest.mark.parametrize("change", [{"deploymentId": "d2"}, {"lastUpdatedDate": 1}, {"documentationVersion": "2"}])
def test_a_stage_is_exported_again_only_once_it_has_changed(gateway, aws, change):
    generator = FunctionGenerator(orders(gateway))
    assert generator.generate() is generator.generate()
    assert len(aws.exports()) == 1
    aws.document = shop("caps")
    aws.stage.update(change)
    assert names(generator.generate()) == ["caps"]


def test_a_stage_that_names_no_deployment_is_always_exported(gateway, aws):
    generator = FunctionGenerator(gateway.service(REGION, "stock", "beta"))
    assert generator.generate() is generator.generate()
    aws.document = shop("caps")
    assert names(generator.generate()) == ["caps"]


def test_namesakes_are_told_apart_by_their_ids(gateway, aws):
    aws.rest[1]["name"] = "orders"
    assert gateway.services(REGION) == ["orders (r1)", "orders (r2)", "stock"]
    assert gateway.versions(REGION, "orders (r1)") == gateway.versions(REGION, "r1") == ["prod", "test"]
    with pytest.raises(SourceError, match=r'Did you mean "orders \(r.\)" or "orders \(r.\)"'):
        orders(gateway)


@pytest.mark.parametrize("later", [("sales", "billing"), ("orders", "orders"), ("billing", "orders")])
def test_a_source_keeps_following_its_api_whatever_the_names_become(gateway, aws, later):
    generator = FunctionGenerator(orders(gateway))
    generator.generate()
    aws.rest[0]["name"], aws.rest[1]["name"] = later
    aws.document, aws.stage["deploymentId"] = shop("caps"), "d2"
    assert generator.generate()["caps"].sl_tool_metadata["url"] == f"{DEFAULT}/caps"


@pytest.mark.parametrize(
    ("chosen", "nearest"),
    [(("eu-wset-1", "orders", "prod"), REGION), ((REGION, "order", "prod"), "orders"), ((REGION, "r1", "prd"), "prod")],
)
def test_a_wrong_name_gets_the_nearest_right_ones(gateway, chosen, nearest):
    with pytest.raises(SourceError, match=f'Did you mean "{nearest}"'):
        gateway.service(*chosen)


@pytest.mark.parametrize(("denied", "left"), [("/restapis", ["stock"]), ("/v2/apis", ["billing", "orders"])])
def test_rights_to_one_kind_of_api_are_enough(gateway, aws, caplog, denied, left):
    aws.server.routes[denied] = error(403, "AccessDeniedException")
    assert gateway.services(REGION) == left
    assert "APIs are left out" in caplog.text


@pytest.mark.parametrize(("status", "kind"), [(401, "UnauthorizedException"), (403, "ExpiredTokenException")])
def test_a_refused_credential_says_who_refused_it(gateway, aws, status, kind):
    aws.server.routes, aws.server.default = {}, error(status, kind, "Refused.\nx-amz-security-token:the-token")
    with pytest.raises(SourceError, match=f"AWS API Gateway in {REGION} refused access.*{kind}.*expired") as caught:
        gateway.services(REGION)
    assert "the-token" not in str(caught.value)


@pytest.mark.parametrize("route", ["/restapis", "/v2/apis"])
def test_expired_keys_are_not_taken_for_a_lack_of_rights(gateway, aws, route):
    aws.server.routes[route] = error(403, "ExpiredTokenException")
    with pytest.raises(SourceError, match=r"refused access.*ExpiredToken"):
        gateway.services(REGION)


def test_replaced_keys_are_picked_up_after_a_refusal(aws, monkeypatch):
    gateway = AWSGateway(endpoint_url=aws.server.url)
    aws.server.routes["/restapis"] = lambda request: (
        {} if "Credential=fresh/" in request.headers["Authorization"] else error(401, "UnauthorizedException")
    )
    with pytest.raises(SourceError):
        gateway.services(REGION)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "fresh")
    assert gateway.services(REGION) == ["stock"]


def test_throttling_is_waited_out(gateway, aws):
    throttled = error(429, "TooManyRequestsException", **{"Retry-After": "0"})
    aws.server.routes[EXPORT] = in_turn(throttled, throttled, aws.export)
    assert names(generate(orders(gateway))) == ["hats"]


def test_an_empty_account_is_no_error(gateway, aws):
    aws.server.routes, aws.server.default = {}, {}
    assert gateway.services(REGION) == []


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((200, b'{"open', {"Content-Length": "99", "Connection": "close"}), "no whole reply"),
        (error(400, "BadRequestException"), "not JSON cannot be exported"),
        (error(429, "TooManyRequestsException"), "is throttling"),
        (b" " * 2**21, "larger than the limit"),
    ],
    ids=["cut short", "bad model", "throttled", "too large"],
)
def test_a_failed_export_names_its_cause(gateway, aws, monkeypatch, reply, words):
    monkeypatch.setattr(limits, "MAX_DESCRIPTION_BYTES", 2**20)
    aws.server.routes[EXPORT] = reply
    with pytest.raises(SourceError, match=f"AWS API Gateway.*{words}"):
        generate(orders(gateway))


def test_a_web_page_is_no_empty_list(gateway, aws):
    aws.server.routes["/restapis"] = (200, "<html>Sign in</html>", {"Content-Type": "text/html"})
    with pytest.raises(SourceError, match="a web page"):
        gateway.services(REGION)


def test_the_gateway_can_be_copied_but_not_pickled(gateway):
    assert names(generate(orders(copy.deepcopy(gateway)))) == ["hats"]
    with pytest.raises(TypeError, match="may hold a secret"):
        pickle.dumps(gateway)


def test_pages_that_go_round_are_an_error(gateway, aws):
    aws.server.routes["/restapis"] = {"item": [], "position": "again"}
    with pytest.raises(SourceError, match="never end"):
        gateway.services(REGION)


def test_a_refused_connection_says_so(shared_session):
    with pytest.raises(SourceError, match=r"AWS API Gateway.*EndpointConnectionError.*endpoint_url"):
        AWSGateway(shared_session, endpoint_url=closed_url()).services(REGION)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(SettingsError, match=r"apim-tools\[aws\]"):
        AWSGateway()


@pytest.fixture
def moto_url():
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    yield f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    moto.stop()


def deploy(client, api, path):
    root = next(each["id"] for each in client.get_resources(restApiId=api)["items"] if each["path"] == "/")
    resource = client.create_resource(restApiId=api, parentId=root, pathPart=path)["id"]
    method = {"restApiId": api, "resourceId": resource, "httpMethod": "GET"}
    client.put_method(**method, authorizationType="NONE")
    client.put_integration(**method, type="MOCK")
    client.create_deployment(restApiId=api, stageName="prod")


@pytest.mark.slow
def test_the_cascade_and_a_refresh_work_against_moto(moto_url):
    boto = boto3.Session("dummy", "dummy", region_name=REGION)
    rest, http = (boto.client(kind, endpoint_url=moto_url) for kind in ("apigateway", "apigatewayv2"))
    api = rest.create_rest_api(name="orders")["id"]
    deploy(rest, api, "hats")
    rest.create_domain_name(domainName="api.shop.invalid")
    rest.create_base_path_mapping(domainName="api.shop.invalid", basePath="v1", restApiId=api, stage="prod")
    stock = http.create_api(Name="stock", ProtocolType="HTTP")
    http.create_stage(ApiId=stock["ApiId"], StageName="$default")
    http.create_domain_name(DomainName="stock.shop.invalid")
    http.create_api_mapping(DomainName="stock.shop.invalid", ApiId=stock["ApiId"], Stage="$default", ApiMappingKey="s")

    gateway = AWSGateway(boto, endpoint_url=moto_url)
    assert gateway.services(REGION) == ["orders", "stock"]
    assert gateway.base_urls(REGION, "orders", "prod") == [DEFAULT.replace("r1", api), "https://api.shop.invalid/v1"]
    assert gateway.base_urls(REGION, "stock", "$default") == [stock["ApiEndpoint"], "https://stock.shop.invalid/s"]
    generator = FunctionGenerator(orders(gateway))
    assert generator.generate().paths() == {"/hats": ["GET"]}
    deploy(rest, api, "caps")
    assert sorted(generator.generate().paths()) == ["/caps", "/hats"]


def test_a_domain_whose_rules_are_denied_gives_no_address(gateway, aws):
    route_by(aws, [], "ROUTING_RULE_THEN_API_MAPPING")
    [route] = [route for route in aws.server.routes if route.endswith("/routingrules")]
    aws.server.routes[route] = error(403, "AccessDeniedException")
    catalog = generate(orders(gateway))
    assert catalog["hats"].sl_tool_metadata["url"] == "/hats"
    assert any("apigateway:ListRoutingRules, or pass base_url=" in warning for warning in catalog.warnings)
    assert gateway.base_urls(REGION, "orders", "prod") == []
