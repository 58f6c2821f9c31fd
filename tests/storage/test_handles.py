"""What a workspace does alike in a folder, in SQLite and in PostgreSQL."""

import gc
import hashlib
import pickle
import random
import tracemalloc

import msgspec
import pytest

from apim_tools import SettingsError, Workspace
from apim_tools.storage.database import Database
from apim_tools.storage.entry import About
from apim_tools.toolset.workspace.workspace import chosen_workspace, folder_of, for_user
from tests.storage.kit import in_processes, needs_fork
from tests.storage.test_folder import holds
from tests.toolset.workspace.kit import PICTURE, PNG, paged

NEVER_MADE = "ref:" + "a" * 16


def error_of(workspace, handle, **user):
    with pytest.raises(LookupError) as raised:
        workspace.get(handle, **user)
    return str(raised.value).replace(handle, "HANDLE")


@pytest.mark.parametrize("size", [0, 1, 2**18, 2**19 + 1])
def test_another_worker_reads_what_was_added(place, size):
    content = random.Random(size).randbytes(size)
    entry = Workspace(place).get(Workspace(place).add(content, "cup.png"))
    assert (entry.filename, entry.media_type, entry.size, entry.read()) == ("cup.png", "image/png", size, content)
    with entry.open() as file:
        file.seek(size // 2)
        assert (file.read(70_000), file.tell()) == (content[size // 2 :][:70_000], min(size, size // 2 + 70_000))


def test_a_handle_is_its_user_s_and_one_without_a_user_is_anyone_s(place):
    workspace = Workspace(place)
    ann, bob, nobody = (for_user(workspace, user) for user in ("ann", "bob", None))
    unknown = error_of(workspace, NEVER_MADE)
    for handle in (workspace.add(b"a", user="ann"), ann.add(b"a"), folder_of(ann).put([b"a"], About).handle):
        assert ann.get(handle).read() == workspace.get(handle).read() == workspace.get(handle, user="ann").read()
        assert error_of(bob, handle) == error_of(nobody, handle) == error_of(workspace, handle, user="") == unknown
        assert error_of(bob, handle, user="ann") == error_of(Workspace(), handle, user="bob") == unknown
    assert bob.get(nobody.add(b"b")).read() == ann.get(workspace.add(b"b")).read() == b"b"


def test_only_its_user_learns_that_a_handle_was_evicted_or_expired(place, later):
    workspace = Workspace(place, max_bytes=10, keep_seconds=60)
    evicted, expired = (workspace.add(bytes(10), user="ann") for _ in range(2))
    later(61)
    for _ in range(2):
        for handle in (evicted, expired):
            assert "expired" in error_of(workspace, handle, user="ann") and "expired" in error_of(workspace, handle)
            assert error_of(workspace, handle, user="bob") == error_of(workspace, NEVER_MADE)
        workspace.add(b"sweeps")


def test_a_link_leads_only_its_user_on(place):
    workspace = Workspace(place)
    ann, bob = (folder_of(for_user(workspace, user)) for user in ("ann", "bob"))
    first, second = workspace.add(b"1"), workspace.add(b"12", user="ann")
    assert ann.linked(first) is None
    ann.link(first, second)
    assert (ann.linked(first).handle, bob.linked(first)) == (second, None)


def test_the_oldest_replies_go_first_and_added_files_last(place):
    workspace = Workspace(place, max_bytes=3000)
    handles = [workspace.add(bytes(1000)), *(folder_of(workspace).put([bytes(1000)], About).handle for _ in range(4))]
    assert [holds(workspace, handle) for handle in handles] == [True, False, False, True, True]


def test_what_is_too_large_evicts_nothing(place):
    workspace = Workspace(place, max_bytes=2**20)
    small = workspace.add(b"small")
    with pytest.raises(OSError, match="max_bytes"):
        workspace.add(bytes(2**21))
    assert holds(workspace, small) and holds(workspace, workspace.add(bytes(2**20)))


def test_tiny_entries_count_for_the_disk_that_they_take(place):
    workspace = Workspace(place, max_bytes=2**17)
    handles = [workspace.add(b"tiny", user="ann") for _ in range(300)]
    assert 16 <= sum(holds(workspace, handle) for handle in handles) <= 128
    assert holds(workspace, handles[-1]) and "unknown" in error_of(workspace, handles[0])


def test_a_folder_of_tiny_entries_stays_near_max_bytes(tmp_path):
    workspace = Workspace(tmp_path, max_bytes=2**19)
    for _ in range(600):
        workspace.add(b"tiny", user="ann")
    assert sum(path.stat().st_blocks * 512 for path in tmp_path.rglob("*")) < 1.2 * 2**19


@needs_fork
def test_workers_share_a_database_s_limit_exactly(database):
    workspace = Workspace(database, max_bytes=20_000)
    added = in_processes(4, lambda _: [workspace.add(bytes(2000)) for _ in range(15)])
    assert sum(holds(workspace, handle) for handles in added for handle in handles) == 10


def test_a_large_file_is_never_in_memory(place, tmp_path):
    path = tmp_path / "large.bin"
    path.write_bytes(random.Random(0).randbytes(2**25))
    workspace = Workspace(place)
    workspace.get(workspace.add(bytes(2**20))).read()
    tracemalloc.start()
    with workspace.get(workspace.add(path)).open() as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert digest == hashlib.sha256(path.read_bytes()).digest() and peak < 2**23


def test_a_file_that_is_evicted_while_it_is_read_is_never_cut_silently(database):
    workspace = Workspace(database, max_bytes=2**20)
    with workspace.get(workspace.add(bytes(2**20))).open() as file:
        workspace.add(b"next")
        with pytest.raises(LookupError, match="evicted"):
            file.read()


def test_a_model_pages_through_a_list_and_copies_a_large_file(kit, server, database):
    large = PICTURE + random.Random(0).randbytes(9 * 2**20)
    server.routes = {"/books": paged(70), "/thing": (200, large, PNG)}
    tools = kit(workspace=Workspace(database))
    books = tools.kept("listBooks")
    whole = tools.read(books, all_pages=True).text
    requests = len(server.received)
    assert "70" in whole and "70" in tools.read(books, all_pages=True).text and len(server.received) == requests

    tools.call("putRaw", body=tools.kept("getThing"))
    assert server.received[-1].body == large


def test_a_release_without_owners_cannot_read_an_owned_entry(tmp_path):
    handle = Workspace(tmp_path).add(b"a", user="ann")
    with pytest.raises(msgspec.DecodeError):
        msgspec.json.decode((tmp_path / "apim-entries" / f"{handle[4:]}.json").read_bytes(), type=About)


def test_a_view_keeps_a_temporary_folder_and_its_copy_keeps_the_user():
    view = for_user(Workspace(), "ann")
    handle = view.add(b"a")
    gc.collect()
    assert pickle.loads(pickle.dumps(view)).get(handle).read() == b"a"
    assert not holds(pickle.loads(pickle.dumps(for_user(view, "bob"))), handle)


def test_true_means_the_database_where_there_is_one(tmp_path):
    database = Database(tmp_path / "agents.db")
    workspace = pickle.loads(pickle.dumps(chosen_workspace(True, database)))
    assert not list(tmp_path.iterdir())
    assert Workspace(database).get(workspace.add(b"a")).read() == b"a"


def test_a_url_is_not_taken_for_a_folder():
    with pytest.raises(SettingsError, match=r"Database\(url\)") as raised:
        Workspace("postgresql://ann:hunter2@127.0.0.1/agents")
    assert "hunter2" not in str(raised.value)
