"""A cached description serves only the credential that fetched it."""

import json
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256
from itertools import count
from types import SimpleNamespace

import httpx
import pytest
from botocore.credentials import RefreshableCredentials
from botocore.session import Session
from google.oauth2.credentials import Credentials

from apim_tools import (
    Apigee,
    ApiKey,
    AWSGateway,
    AzureAPIM,
    Basic,
    Bearer,
    ClientCredentials,
    FunctionGenerator,
    OpenAPI,
    SourceError,
)
from tests.generate.projects.portal import PortalGateway, api
from tests.generate.sources import apigee_stand_in, aws_stand_in, azure_stand_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
serials = count(1000)


def jwt(who):
    """A new token each time, as from an issuer that has one subject for all its tenants."""
    claims = {"sub": "agent", "org": who, "exp": next(serials), "jti": str(next(serials))}
    return f"eyJhbGciOiJub25lIn0.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


def served(server, cache, source_of, others=("acme", "globex")):
    """Who is served during an outage, after acme has filled the cache."""
    FunctionGenerator(source_of("acme"), cache=cache).generate()
    server.routes = {}
    server.default = 500, {}
    found = []
    for who in others:
        with suppress(SourceError):
            FunctionGenerator(source_of(who), cache=cache).generate()
            found.append(who)
    return found


@pytest.mark.parametrize(
    "credential",
    [
        lambda who, url: Bearer(f"token-of-{who}"),
        lambda who, url: Bearer(lambda: jwt(who)),
        lambda who, url: Basic("agent", who),
        lambda who, url: [ApiKey("shared", query="key"), ApiKey(who, header="X-Org")],
        lambda who, url: httpx.DigestAuth(who, "password"),
        lambda who, url: ClientCredentials(f"{url}/token", who, "secret"),
    ],
    ids=["bearer", "rotating", "basic", "list", "digest", "oauth"],
)
def test_a_url_is_served_to_its_own_credential_alone(server, tmp_path, credential):
    server.routes = {"/api.json": api("a"), "/token": lambda request: {"access_token": f"opaque-{next(serials)}"}}

    def source(who):
        return OpenAPI(f"{server.url}/api.json", who and credential(who, server.url))

    assert served(server, tmp_path, source, ["acme", "globex", None]) == ["acme"]


@pytest.mark.parametrize(
    "attributes",
    [
        lambda who: {"api_token": jwt(who)},
        lambda who: {"headers": {"X-API-Key": who}},
        lambda who: {"client": httpx.Client(auth=("agent", who))},
        lambda who: {"client": httpx.Client(headers={"Authorization": who})},
    ],
)
def test_a_users_own_gateway_is_known_by_the_credential_that_it_holds(portal, tmp_path, attributes):
    portal.publish(A=api("a"))

    def source(who):
        gateway = PortalGateway(portal.server.url)
        vars(gateway).update(attributes(who))
        return gateway.project("retail")

    assert served(portal.server, tmp_path, source) == ["acme"]


def test_azure_goes_by_who_its_token_stands_for(server, other_server, tmp_path):
    azure_stand_in.Azure(server, other_server)

    def source(who):
        credential = SimpleNamespace(get_token=lambda scope: SimpleNamespace(token=jwt(who), expires_on=2**33))
        return AzureAPIM("sub", credential, server.url).project("Retail/shop")

    assert served(server, tmp_path, source) == ["acme"]


def test_apigee_goes_by_its_account(server, tmp_path):
    apigee_stand_in.Hub(server)

    def source(who):
        credentials = Credentials(f"opaque-{next(serials)}", refresh_token=who)
        return Apigee(credentials, server.url).project(apigee_stand_in.PROJECT)

    assert served(server, tmp_path, source) == ["acme"]


def test_aws_knows_temporary_keys_by_their_account(server, tmp_path):
    aws_stand_in.Aws(server)

    def source(who):
        keys = {"access_key": f"ASIA{next(serials)}", "secret_key": "s", "token": "t", "account_id": who}
        session = Session()
        session._credentials = RefreshableCredentials.create_from_metadata(
            keys | {"expiry_time": "2999-01-01T00:00:00Z"}, refresh_using=dict, method="container-role"
        )
        return AWSGateway(session, server.url).project(aws_stand_in.REGION)

    assert served(server, tmp_path, source) == ["acme"]


def test_no_file_is_named_by_a_quick_hash_of_a_password(server, tmp_path):
    server.routes = {"/api.json": api("a")}
    url = server.url.replace("//", "//me:1234@") + "/api.json"
    FunctionGenerator(url, cache=tmp_path).generate()
    [entry] = (tmp_path / "descriptions-1").iterdir()
    assert entry.name != sha256(url.encode()).hexdigest()
