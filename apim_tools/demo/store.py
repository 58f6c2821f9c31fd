"""The store: a real HTTP server that describes itself."""

from secrets import token_hex
from threading import Thread
from typing import Any, Self

from apim_tools.demo import discovery
from apim_tools.demo.description import VERSION, describe
from apim_tools.demo.inventory import Inventory
from apim_tools.demo.samples import USERS, WEATHER
from apim_tools.demo.server import Answer, Refusal, Request, Server
from apim_tools.errors import SettingsError


class Store:
    """A clothing store on a free loopback port. Use it in a `with` block, or call `start()` and `stop()`.

    `/weather` takes `api_key` in the header `X-API-Key`, `/inventory` takes `token` as a bearer token, and
    `/users` is open. `description` is the dict that it serves: change it, and the next fetch sees the change.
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
        return f"{self.gateway_url}/gateway/{discovery.SLUG}/{VERSION}"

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
                return discovery.answer(request, path, self.url, self.description)
            case ["gateway", discovery.SLUG, version, *path] if version == VERSION:
                return self._answer_api(request, path)
        raise Refusal(404, f"Nothing is here. The store's description is at {self.description_url}.")

    def _answer_api(self, request: Request, path: list[str]) -> Answer:
        match request.method, path:
            case "GET", ["openapi.json"]:
                return 200, self.description
            case "GET", ["weather", city]:
                _require(request, "X-API-Key", self.api_key, "The API key is missing or wrong.")
                return 200, _weather(city)
            case _, ["inventory", *rest]:
                _require(request, "Authorization", f"Bearer {self.token}", "The bearer token is missing or wrong.")
                return self._inventory.answer(request, rest)
            case "GET", ["users"]:
                return 200, USERS
            case "GET", ["users", user_id]:
                return 200, _user(user_id)
        raise Refusal(404, "The store has no such operation.")


def _require(request: Request, header: str, value: str, complaint: str) -> None:
    if request.headers.get(header) != value:
        raise Refusal(401, complaint)


def _weather(asked: str) -> dict[str, Any]:
    city = asked.partition(",")[0].strip().title()  # Models like to write "Paris, France".
    if city not in WEATHER:
        raise Refusal(404, f"There is no sample weather for {asked}. The cities are: {', '.join(WEATHER)}.")
    temperature, conditions = WEATHER[city]
    return {"city": city, "temperature_c": temperature, "conditions": conditions, "source": "sample data"}


def _user(user_id: str) -> dict[str, Any]:
    for user in USERS:
        if str(user["id"]) == user_id:
            return user
    raise Refusal(404, f"No user has the id {user_id}.")
