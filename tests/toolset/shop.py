"""A small description whose operations the tests publish, change and withdraw."""

import json
import threading

from apim_tools import Description
from tests.loopback import describe

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def operation(name, summary=None, *, query=None, body=None, tags=("shop",)):
    found = {"operationId": name, "summary": summary or name, "tags": list(tags), "responses": {}}
    found["parameters"] = [{"name": key, "in": "query", "schema": schema} for key, schema in (query or {}).items()]
    if body:
        found["requestBody"] = {"content": {"application/json": {"schema": {"type": "object", "properties": body}}}}
    return found


def shop(url):
    items = {
        "get": operation("listItems", "List the items in stock", query={"limit": {**NUMBER, "maximum": 50}}),
        "post": operation("addItem", "Add an item", body={"sku": TEXT, "count": NUMBER}),
    }
    return describe({"/items": items, "/weather": {"get": operation("getWeather", "Tell the forecast")}}, url)


def depot(url):
    document = describe({"/trucks": {"get": operation("listTrucks", "List the trucks")}}, url)
    return {**document, "info": {"title": "Depot", "version": "v1"}}


def sent(server):
    """The body of each write that arrived."""
    return [received.json() for received in server.received if received.method != "GET"]


class Watched:
    """A source that notes the threads that fetch it, and how many do so at once."""

    def __init__(self, document):
        self.document, self.threads, self.most_at_once = document, [], 0
        self._now = []

    def fetch(self, previous):
        self.threads.append(threading.current_thread())
        self._now.append(None)
        self.most_at_once = max(self.most_at_once, len(self._now))
        threading.Event().wait(0.001)  # Long enough for an overlapping fetch to show.
        content = json.dumps(self.document)
        self._now.pop()
        return Description(content=content, location="watched")
