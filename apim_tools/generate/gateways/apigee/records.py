"""The parts of API hub's replies that we read. Google leaves out every field that is empty."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from pydantic import AliasChoices, AliasPath, Base64UrlBytes, Field

from apim_tools.generate.gateways.management import CamelRecord, Item

T = TypeVar("T")


class Page(CamelRecord, Generic[T]):
    items: Sequence[Item[T]] = Field((), validation_alias=AliasChoices("locations", "apis", "versions", "specs"))
    next_page_token: str = ""


class Resource(CamelRecord):
    name: str
    """The resource's whole path, such as projects/acme/locations/us-east1/apis/orders."""
    display_name: str = ""

    @property
    def id(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def title(self) -> str:
        return self.display_name or self.id


class Lookup(CamelRecord):
    api_hub_instance: Resource | None = None


class Api(Resource):
    selected_version: str = ""


class Version(Resource):
    lifecycle: str = Field("", validation_alias=AliasPath("lifecycle", "enumValues", "values", 0, "id"))
    specs: Sequence[str] = ()
    deployments: Sequence[str] = ()
    selected_deployment: str = ""


class Spec(Resource):
    kind: str = Field("openapi", validation_alias=AliasPath("specType", "enumValues", "values", 0, "id"))
    deployments: Sequence[str] = ()
    update_time: str = ""

    @property
    def is_openapi(self) -> bool:
        return "openapi" in self.kind.lower()


class Contents(CamelRecord):
    contents: Base64UrlBytes = b""  # This also reads the standard alphabet.


class Deployment(CamelRecord):
    environment: str = Field("", validation_alias=AliasPath("environment", "enumValues", "values", 0, "id"))
    endpoints: Sequence[str] = ()
