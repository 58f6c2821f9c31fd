"""What ranks one operation above another."""

import pytest

from apim_tools import FunctionGenerator
from tests.loopback import describe
from tests.search.library import operation, record

TWINS = {
    "by path": {
        "/admin/rooms": {"post": operation("twin", "Create a meeting room")},
        "/user/rooms": {"post": operation("plain", "Create a room")},
    },
    "by a dotted path": {
        "/admin.rooms.create": {"post": operation("twin", "Create a meeting room")},
        "/rooms.create": {"post": operation("plain", "Opens a room for a meeting")},
    },
    "by tag": {
        "/rooms": {"post": operation("twin", "Create a meeting room") | {"tags": ["Site administration"]}},
        "/teams/mine/rooms": {"post": operation("plain", "Create a room")},
    },
}


def found(paths, query):
    others = {f"/{noun}": {"get": operation(noun, f"List {noun}")} for noun in ("desks", "lamps", "doors", "keys")}
    return [function.name for function in FunctionGenerator(describe(paths | others)).generate().search(query)]


@pytest.mark.parametrize("paths", TWINS.values(), ids=TWINS)
def test_an_administrators_twin_comes_second_unless_the_query_asks_for_it(paths):
    assert found(paths, "create a meeting room")[:2] == ["plain", "twin"]
    assert found(paths, "create a room as an administrator")[:2] == ["twin", "plain"]


def test_an_administrators_operation_with_no_twin_loses_nothing():
    paths = {
        "/admin/rooms": {"post": operation("createRoom", "Create a room")},
        "/rooms/bookings": {"post": operation("createBooking", "Create a booking of a room")},
    }
    assert found(paths, "create a room")[0] == "createRoom"


def test_a_task_with_no_known_verb_prefers_what_deletes_nothing():
    paths = {"/star": {"delete": operation("a", "Star"), "put": operation("b", "Star")}}
    assert found(paths, "star")[:2] == ["b", "a"]


def test_a_nested_field_of_the_reply_finds_its_operation():
    paths = {"/rooms": {"get": operation("listRooms", "List rooms", reply=record(climate=record("humidity")))}}
    assert found(paths, "humidity") == ["listRooms"]


def test_a_word_that_only_the_twins_path_has_asks_for_it():
    paths = {
        "/admin/members/{id}/sessions": {"get": operation("twin", "List a member's sessions")},
        "/sessions": {"get": operation("plain", "List sessions")},
    }
    assert found(paths, "list the sessions of a member")[0] == "twin"
