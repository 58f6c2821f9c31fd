import multiprocessing
import time

import pytest

from apim_tools import Workspace
from apim_tools.toolset.workspace.workspace import script_logs
from tests.storage.kit import DAY, in_processes, in_threads, needs_fork


@pytest.fixture
def logs(place):
    return script_logs(Workspace(place))


def wait_for_lock(log):
    deadline = time.monotonic() + 30
    while not log.try_to_lock():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return log


def test_the_next_holder_reads_the_whole_lines_and_goes_on(logs):
    first = logs.create("a")
    first.append(b"one\n")
    first.append(b"two\nto")
    second = logs.open("a")
    assert first.size == 10 and not second.try_to_lock()
    first.close()
    first.close()

    assert second.try_to_lock() and (second.read(), second.size) == (b"one\ntwo\n", 8)
    second.append(b"three\n")
    assert (second.size, second.read()) == (14, b"one\ntwo\nthree\n")
    second.close()
    with pytest.raises(FileExistsError):
        logs.create("a")


def test_a_log_that_was_deleted_is_missing_also_for_who_waited(logs):
    first = logs.create("a")
    first.append(b"one\n")
    waiting = logs.open("a")
    first.delete()
    first.close()
    assert waiting.try_to_lock()
    with pytest.raises(FileNotFoundError):
        waiting.read()
    waiting.close()
    with pytest.raises(FileNotFoundError):
        logs.open("a")


@pytest.mark.parametrize("at_once", [in_threads, pytest.param(in_processes, marks=needs_fork)])
def test_holders_take_turns(logs, at_once):
    def count(_):
        for _ in range(5):
            log = wait_for_lock(logs.open("a"))
            log.append(b"%d\n" % len(log.read().split()))
            log.close()

    logs.create("a").close()
    at_once(4, count)
    log = wait_for_lock(logs.open("a"))
    assert list(map(int, log.read().split())) == list(range(20))
    log.close()


@needs_fork
def test_a_killed_holder_frees_the_lock_and_loses_nothing(logs):
    def hold():
        log = logs.create("a")
        log.append(b"one\n")
        ready.set()
        time.sleep(60)

    fork = multiprocessing.get_context("fork")
    ready = fork.Event()
    holder = fork.Process(target=hold)
    holder.start()
    assert ready.wait(30)
    log = logs.open("a")
    assert not log.try_to_lock()
    holder.kill()
    holder.join()
    assert wait_for_lock(log).read() == b"one\n"
    log.close()


def test_more_scripts_than_a_server_has_connections(logs):
    held = in_threads(120, lambda number: logs.create(str(number)))
    in_threads(120, lambda number: held[number].append(b"one\n"))
    assert {log.read() for log in held} == {b"one\n"}
    for log in held:
        log.close()


def test_an_abandoned_log_is_deleted_after_90_days(place, logs, later):
    logs.create("a").close()
    later(89 * DAY)
    Workspace(place).add(b"any use")
    logs.open("a").close()
    later(2 * DAY)
    Workspace(place).add(b"any use")
    with pytest.raises(FileNotFoundError):
        logs.open("a")
