"""The store's made-up weather, users and inventory, and the requests that read or change them."""

import sqlite3
from threading import Lock
from typing import Any

from apim_tools.demo.server import Answer, Refusal, Request

WEATHER = {
    "Paris": (12, "rain"),
    "London": (15, "cloudy"),
    "Oslo": (-4, "snow"),
    "Madrid": (31, "sunny"),
    "Singapore": (29, "rain"),
    "Tokyo": (18, "sunny"),
}

COLUMNS = ("sku", "name", "department", "category", "warmth", "waterproof", "price", "stock")
ITEMS = [
    ("W-101", "Trench coat", "women", "outerwear", "medium", True, 149, 8),
    ("W-102", "Down parka", "women", "outerwear", "warm", True, 219, 5),
    ("W-103", "Packable rain shell", "women", "outerwear", "light", True, 69, 14),
    ("W-104", "Denim jacket", "women", "outerwear", "medium", False, 79, 11),
    ("W-201", "Cotton cardigan", "women", "tops", "medium", False, 59, 20),
    ("W-202", "Wool jumper", "women", "tops", "warm", False, 89, 12),
    ("W-203", "Linen blouse", "women", "tops", "light", False, 45, 17),
    ("W-301", "Sundress", "women", "dresses", "light", False, 65, 9),
    ("W-401", "Ankle rain boots", "women", "shoes", "medium", True, 75, 6),
    ("W-402", "Lined snow boots", "women", "shoes", "warm", True, 129, 4),
    ("W-403", "Leather sandals", "women", "shoes", "light", False, 55, 15),
    ("W-404", "Suede loafers", "women", "shoes", "medium", False, 95, 0),
    ("M-101", "Waxed jacket", "men", "outerwear", "medium", True, 159, 7),
    ("M-201", "Fleece pullover", "men", "tops", "warm", False, 69, 13),
    ("M-202", "Polo shirt", "men", "tops", "light", False, 35, 22),
]

USERS = [
    {"id": 1, "login": "shopper-1", "city": "Paris", "size": "M"},
    {"id": 2, "login": "shopper-2", "city": "Oslo", "size": "S"},
    {"id": 3, "login": "shopper-3", "city": "Madrid", "size": "L"},
]


Item = dict[str, Any]

_TABLE = """CREATE TABLE items (
    sku TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL, department TEXT NOT NULL, category TEXT NOT NULL,
    warmth TEXT NOT NULL, waterproof INTEGER NOT NULL,
    price NUMERIC NOT NULL CHECK (price BETWEEN 0 AND 1e9), stock INTEGER NOT NULL CHECK (stock BETWEEN 0 AND 1e9)
)"""
_INSERT = f"INSERT INTO items VALUES ({', '.join('?' * len(COLUMNS))})"
_SEARCH = """SELECT * FROM items
    WHERE department = coalesce(?, department) AND category = coalesce(lower(?), category)
    AND warmth = coalesce(?, warmth) AND waterproof = coalesce(?, waterproof)
    ORDER BY rowid LIMIT ? OFFSET ? * (? - 1)"""
_UPDATE = "UPDATE items SET price = coalesce(?, price), stock = coalesce(?, stock) WHERE sku = ?"


def weather_in(asked: str) -> dict[str, Any]:
    city = asked.partition(",")[0].strip().title()  # Models like to write "Paris, France".
    if city not in WEATHER:
        raise Refusal(404, f"There is no sample weather for {asked}. The cities are: {', '.join(WEATHER)}.")
    temperature, conditions = WEATHER[city]
    return {"city": city, "temperature_c": temperature, "conditions": conditions, "source": "sample data"}


def find_user(user_id: str) -> dict[str, Any]:
    for user in USERS:
        if str(user["id"]) == user_id:
            return user
    raise Refusal(404, f"No user has the id {user_id}.")


class Inventory:
    """The `/inventory` endpoint, in SQLite."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._database.execute(_TABLE)
        self.reset()

    def reset(self) -> None:
        with self._lock:
            self._database.execute("DELETE FROM items")
            self._database.executemany(_INSERT, ITEMS)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def answer(self, request: Request, path: list[str]) -> Answer:
        match request.method, path:
            case "GET", []:
                return 200, self._search(request.query)
            case "POST", []:
                return 201, self._add(request.json())
            case "GET", ["categories"]:
                return 200, [name for (name,) in self._run("SELECT DISTINCT category FROM items ORDER BY 1")]
            case "GET", [sku]:
                return 200, self._get(sku)
            case "PATCH", [sku]:
                change = request.json()
                self._run(_UPDATE, change.get("price"), change.get("stock"), sku)
                return 200, self._get(sku)
            case "DELETE", [sku]:
                self._run("DELETE FROM items WHERE sku = ?", self._get(sku)["sku"])
                return 204, None
        raise Refusal(404, "The inventory has no such operation.")

    def _search(self, query: dict[str, str]) -> list[Item]:
        words = [query.get(name) for name in ("department", "category", "warmth")]
        waterproof = {"true": True, "false": False}.get(query.get("waterproof", ""))
        limit = query.get("limit", 20)
        page = query.get("page", 1)
        return [_item(row) for row in self._run(_SEARCH, *words, waterproof, limit, limit, page)]

    def _add(self, item: Item) -> Item:
        self._run(_INSERT, *map(item.get, COLUMNS))
        return self._get(item["sku"])

    def _get(self, sku: str) -> Item:
        for row in self._run("SELECT * FROM items WHERE sku = ?", sku):
            return _item(row)
        raise Refusal(404, f"No item has the SKU {sku}.")

    def _run(self, statement: str, *values: Any) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except (sqlite3.Error, OverflowError) as error:
            raise Refusal(409 if "UNIQUE" in str(error) else 400, f"The inventory refused that: {error}.") from None


def _item(row: tuple[Any, ...]) -> Item:
    item = dict(zip(COLUMNS, row, strict=True))
    return {**item, "waterproof": bool(item["waterproof"])}
