"""The `/inventory` endpoint, in SQLite."""

import sqlite3
from threading import Lock
from typing import Any

from apim_tools.demo.samples import COLUMNS, ITEMS
from apim_tools.demo.server import Answer, Refusal, Request

Item = dict[str, Any]

_TABLE = """CREATE TABLE items (
    sku TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL, department TEXT NOT NULL, category TEXT NOT NULL,
    warmth TEXT NOT NULL, waterproof INTEGER NOT NULL,
    price NUMERIC NOT NULL CHECK (price BETWEEN 0 AND 1e9), stock INTEGER NOT NULL CHECK (stock BETWEEN 0 AND 1e9)
)"""
_INSERT = f"INSERT INTO items VALUES ({', '.join('?' * len(COLUMNS))})"
_SEARCH = """SELECT * FROM items
    WHERE department = coalesce(?, department) AND category = coalesce(lower(?), category)
    AND warmth = coalesce(?, warmth) AND waterproof = coalesce(?, waterproof) ORDER BY rowid LIMIT ?"""
_UPDATE = "UPDATE items SET price = coalesce(?, price), stock = coalesce(?, stock) WHERE sku = ?"


class Inventory:
    def __init__(self) -> None:
        self._lock = Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._database.execute(_TABLE)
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
        return [_item(row) for row in self._run(_SEARCH, *words, waterproof, query.get("limit", 20))]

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
