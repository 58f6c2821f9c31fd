from apim_tools.storage.database import Database, values_of
from tests.storage.kit import DAY, in_processes, in_threads, needs_fork


def test_add_keeps_the_first_value_and_put_the_last(database):
    values = values_of(database)
    key = "a\x00\ud800" * 5000
    assert values.get(key) is None
    assert (values.add(key, b"\x00first"), values.add(key, b"second")) == (b"\x00first", b"\x00first")
    values.put(key, b"")
    assert (values.get(key), values.add(key, b"third"), values.get("other")) == (b"", b"", None)
    values.delete(key)
    assert values.get(key) is None


def test_one_of_many_threads_wins_a_claim(database):
    assert len(set(in_threads(30, lambda number: values_of(database).add("claim", bytes([number]))))) == 1


@needs_fork
def test_processes_that_meet_an_empty_database_agree_on_each_claim(database):
    seen = in_processes(6, lambda number: [values_of(database).add(f"{key}", bytes([number])) for key in range(20)])
    assert all(each == seen[0] for each in seen)


def test_a_value_lasts_for_keep_days(address, later):
    values = values_of(Database(address, keep_days=2))
    values.put("question", b"old")
    later(DAY)
    values.put("claim", b"won")
    later(1.5 * DAY)
    assert (values.get("question"), values.add("claim", b"lost")) == (None, b"won")
    assert values_of(Database(address)).get("question") is None
