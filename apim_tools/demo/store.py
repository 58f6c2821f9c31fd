"""The store: a real HTTP server that describes itself."""

from secrets import token_hex
from threading import Thread
from typing import Any, Self

from apim_tools.base.errors import SettingsError
from apim_tools.demo.data import USERS, Inventory, find_user, weather_in
from apim_tools.demo.description import TITLE, VERSION, describe
from apim_tools.demo.server import Answer, Refusal, Request, Server

ORGANISATION = "demo"
SERVICE = "APIMToolsDemo"
_SLUG = SERVICE.lower()
_ENTRY = {"service_name": SERVICE, "version_name": VERSION, "description": TITLE, "tags": [], "documentation": {}}


class Store:
    """A clothing store on a free loopback port. Use it in a `with` block, or call `start()` and `stop()`.

    `/weather` takes `api_key` in the header `X-API-Key`, `/inventory` takes `token` as a bearer token, and
    `/users` is open. `description` is the dict that it serves: change it, and the next fetch sees the change.

    Example:
        with Store() as store:
            catalog = FunctionGenerator(store.description_url).generate()
            reply = Router(default=Bearer(store.token)).call(catalog["listItems"], {})
    """

    def __init__(self) -> None:
        self.api_key = f"demo-key-{token_hex(8)}"
        self.token = f"demo-token-{token_hex(8)}"
        self.description: dict[str, Any] = describe()
        self._port = 0
        self._server: Server | None = None

    @property
    def gateway_url(self) -> str:
        """The address for `SnapLogic("demo", url=...)`."""
        if not self._port:
            raise SettingsError("the store has no address until it runs. Call start(), or use `with Store() as store`.")
        return f"http://127.0.0.1:{self._port}"

    @property
    def url(self) -> str:
        """The base URL of the API."""
        return f"{self.gateway_url}/gateway/{_SLUG}/{VERSION}"

    @property
    def description_url(self) -> str:
        return f"{self.url}/openapi.json"

    def start(self) -> Self:
        """Serve from a background thread. A stopped store comes back at the same address, restocked."""
        if self._server is None:
            self._server = Server(self._port, self._answer)
            self._port = self._server.server_address[1]
            self._inventory = Inventory()
            self.description["servers"] = [{"url": self.url}]
            Thread(target=self._server.serve_forever, args=(0.02,), name="apim-tools demo", daemon=True).start()
        return self

    def reset(self) -> None:
        """Put the sample items back, with their first prices and stock."""
        if self._server is not None:
            self._inventory.reset()

    def stop(self) -> None:
        if self._server is not None:
            self._server.shutdown()
            self._server.server_close()
            self._inventory.close()
            self._server = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Store at {self.url}>" if self._server else "<Store, not running>"

    def _answer(self, request: Request) -> Answer:
        match request.segments:
            case ["api", "1", "rest", "public", "developer_hub", *path]:
                return self._answer_discovery(request.query, path)
            case ["gateway", slug, version, *path] if (slug, version) == (_SLUG, VERSION):
                return self._answer_api(request, path)
        raise Refusal(404, f"Nothing is here. The store's description is at {self.description_url}.")

    def _answer_discovery(self, query: dict[str, str], path: list[str]) -> Answer:
        """The two routes by which a SnapLogic gateway lists and describes its services."""
        if query.get("org_name") != ORGANISATION:
            return _missing(f'No such organisation. The demo\'s is "{ORGANISATION}".')
        if path == ["services", "versions", "published"]:
            return _wrap(200, {"entries": [{**_ENTRY, "version_snid": "1"}]})
        asked = query.get("service_slug", "").lower(), query.get("version_name")
        if path == ["details"] and asked == (_SLUG, VERSION):
            servers = [{"name": "loopback", "url": self.url}]
            details = {"subscribable": False, "servers": servers, "endpoints": [], "spec": self.description}
            return _wrap(200, {**_ENTRY, **details})
        return _missing("No such service or version.")

    def _answer_api(self, request: Request, path: list[str]) -> Answer:
        match request.method, path:
            case "GET", ["openapi.json"]:
                return 200, self.description
            case "GET", ["weather", city]:
                _require(request, "X-API-Key", self.api_key, "The API key is missing or wrong.")
                return 200, weather_in(city)
            case _, ["inventory", *rest]:
                _require(request, "Authorization", f"Bearer {self.token}", "The bearer token is missing or wrong.")
                return self._inventory.answer(request, rest)
            case "GET", ["users"]:
                return 200, USERS
            case "GET", ["users", user_id]:
                return 200, find_user(user_id)
        raise Refusal(404, "The store has no such operation.")


def _require(request: Request, header: str, value: str, complaint: str) -> None:
    if request.headers.get(header) != value:
        raise Refusal(401, complaint)


def _missing(message: str) -> Answer:
    return _wrap(404, {"error_list": [{"message": message}]})


def _wrap(status: int, value: dict[str, Any]) -> Answer:
    return status, {"response_map": value, "http_status_code": status}
