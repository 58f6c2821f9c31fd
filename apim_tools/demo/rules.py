"""The requests that the stand-in follows, and how it works each answer out from the store's replies."""

from collections.abc import Callable
from re import Match
from typing import Any, NamedTuple

Ask = Callable[..., Any]
"""`ask(tool, topic, **arguments)` gives the tool's reply. The topic finds another agent that has the tool."""

_WARM_BELOW, _LIGHT_FROM = 8, 22
_WEIGHTS = {"warm": "warm enough", "medium": "the right weight", "light": "light enough"}


class Rule(NamedTuple):
    example: str
    pattern: str
    answer: Callable[[Ask, Match[str]], str]


def _recommend(ask: Ask, request: Match[str]) -> str:
    weather = ask("getWeather", "weather", city=request["city"].strip())
    degrees, conditions = weather["temperature_c"], weather["conditions"]
    warmth = "warm" if degrees < _WARM_BELOW else "medium" if degrees < _LIGHT_FROM else "light"
    wet = conditions in ("rain", "snow")
    department = "women" if "women" in request.string.lower() else "men"
    outfit = _outfit(ask("listItems", "clothes", department=department, warmth=warmth), wet)

    def justify(item: dict[str, Any]) -> str:
        dry = f", and waterproof against the {conditions}" if wet and item["waterproof"] else ""
        return f"- {item['name']} ({item['sku']}, EUR {item['price']}): {_WEIGHTS[warmth]} for {degrees} degrees{dry}."

    verdict = "I recommend:" if outfit else "I am sorry, but nothing in stock suits that."
    opening = f"The weather in {weather['city']}: {conditions}, {degrees} degrees Celsius. {verdict}"
    return "\n".join([opening, *map(justify, outfit)])


def _outfit(items: list[dict[str, Any]], wet: bool) -> list[dict[str, Any]]:
    """At most three items in stock, each of another category, waterproof ones first when it is wet."""
    by_category: dict[str, dict[str, Any]] = {}
    for item in sorted(items, key=lambda item: item["waterproof"] != wet):
        if item["stock"] > 0:
            by_category.setdefault(item["category"], item)
    return list(by_category.values())[:3]


def _restock(ask: Ask, request: Match[str]) -> str:
    item = ask("updateItem", "stock", sku=request["sku"], stock=int(request["stock"]))
    return f"Done. The stock of {item['name']} ({item['sku']}) is now {item['stock']}."


def _size(ask: Ask, request: Match[str]) -> str:
    user = ask("getUser", "user", id=int(request["id"]))
    return f"User {user['id']}, in {user['city']}, wears size {user['size']}."


RULES = [
    Rule("Recommend women's clothing for the weather in Paris.", r"weather in (?P<city>[^,.?!]+)", _recommend),
    Rule("Set the stock of W-101 to 20.", r"stock of (?P<sku>\S+) to (?P<stock>-?\d+)", _restock),
    Rule("What size does user 2 wear?", r"size.*\buser (?P<id>\d+)", _size),
]
