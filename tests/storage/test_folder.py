import errno
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from apim_tools import APIMError, Bearer, Route, SettingsError, Workspace
from langchain_apim import APIMToolkit
from tests.toolset.workspace.kit import PICTURE, PNG, handle_in, library, paged

TOKEN = "sk-9f86d081884c7d659a2f"


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def holds(workspace, handle):
    try:
        return bool(workspace.get(handle))
    except LookupError:
        return False


def test_an_added_file_is_a_copy_with_its_name_and_type(tmp_path):
    (path := tmp_path / "cup.png").write_bytes(PICTURE)
    workspace = Workspace()
    handle = workspace.add(path)
    path.write_bytes(b"changed")

    entry = workspace.get(handle)
    assert re.fullmatch(r"ref:[a-z0-9]{16}", handle)
    assert (entry.filename, entry.media_type, entry.size, entry.read()) == ("cup.png", "image/png", 2056, PICTURE)
    with entry.open() as file:
        assert file.read(4) == PICTURE[:4]
    assert workspace.get(workspace.add(b"", "../a/b.txt")).filename == "b.txt"


@pytest.mark.parametrize(
    "handle", ["ref:../../etc/passwd", "/etc/passwd", "ref:" + "a" * 16, "ref:" + "a" * 16 + "\n", 7]
)
def test_a_wrong_handle_raises_and_is_never_a_path(handle):
    with pytest.raises(LookupError, match="handle") as raised:
        Workspace().get(handle)
    assert isinstance(raised.value, APIMError)


@pytest.mark.parametrize("settings", [{"preview_chars": 0}, {"max_bytes": "1G"}, {"keep_seconds": 0}, {"path": 3}])
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        Workspace(**settings)


def test_a_toolkit_takes_no_path_as_its_workspace(server):
    with pytest.raises(SettingsError, match=r"Workspace\(path\)"):
        APIMToolkit(library(server.url), workspace=".kept")


def test_the_oldest_replies_go_first_and_added_files_last(kit, server, tmp_path):
    server.default = (200, PICTURE, PNG)
    (mine := tmp_path / "notes.reply").write_bytes(bytes(50_000))
    tools = kit(workspace=Workspace(tmp_path, max_bytes=3 * len(PICTURE)))
    added = tools.workspace.add(PICTURE)
    replies = [tools.kept("getThing") for _ in range(4)]

    assert [holds(tools.workspace, handle) for handle in (added, *replies)] == [True, False, False, True, True]
    assert "evicted" in tools.read(replies[0]).text
    assert "evicted" in tools.call("putRaw", body=replies[0]).text
    later = [tools.workspace.add(PICTURE) for _ in range(3)]
    assert [holds(tools.workspace, handle) for handle in (added, *replies[2:], *later)] == [False] * 3 + [True] * 3
    assert mine.exists()


def test_short_replies_are_evicted_and_expire_like_any_other(kit, server):
    server.default = "x" * 100
    tools = kit(workspace=Workspace(max_bytes=250))
    handles = [tools.workspace.add(bytes(50)), *(tools.kept("getThing") for _ in range(3))]
    assert [holds(tools.workspace, handle) for handle in handles] == [True, False, True, True]
    assert "evicted" in tools.read(handles[1]).text

    tools = kit(workspace=Workspace(keep_seconds=0.05))
    handle = tools.kept("getThing")
    time.sleep(0.1)
    assert "expired" in tools.read(handle).text


def test_a_short_reply_survives_a_restart(kit, server, tmp_path):
    server.default = "Open on Sundays."
    handle = kit(workspace=Workspace(tmp_path)).kept("getThing")
    assert Workspace(tmp_path).get(handle).read() == b"Open on Sundays."


def test_a_copy_of_a_temporary_workspace_reads_earlier_and_later_replies(kit, server):
    server.default = "Open on Sundays."
    tools = kit()
    earlier, copy = tools.kept("getThing"), pickle.loads(pickle.dumps(tools.workspace))
    assert copy.get(earlier).read() == copy.get(tools.kept("getThing")).read() == b"Open on Sundays."


def test_a_folder_that_was_cleared_is_made_again(tmp_path):
    workspace = Workspace(tmp_path / "kept")
    shutil.rmtree(tmp_path / "kept")
    assert workspace.get(workspace.add(b"a")).read() == b"a"


def test_an_entry_expires_and_its_bytes_are_deleted(tmp_path):
    workspace = Workspace(tmp_path, keep_seconds=0.05)
    handle = workspace.add(PICTURE)
    time.sleep(0.1)
    with pytest.raises(LookupError, match="expired"):
        workspace.get(handle)
    Workspace(tmp_path, keep_seconds=0.05)
    assert sum(path.stat().st_size for path in files_in(tmp_path)) < 100


def test_what_is_larger_than_the_workspace_evicts_nothing(kit, server):
    server.default = "line\n" * 10_000
    tools = kit(workspace=Workspace(max_bytes=5000))
    small = tools.workspace.add(b"small")
    with pytest.raises(OSError, match="max_bytes"):
        tools.workspace.add(bytes(5001))
    assert tools.call("getThing") == kit(workspace=False).call("getThing")
    assert holds(tools.workspace, small)


def test_a_full_disk_leaves_nothing_and_the_model_gets_the_cut_reply(kit, server, tmp_path, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    server.default = "line\n" * 10_000
    tools, before = kit(workspace=Workspace(tmp_path)), files_in(tmp_path)
    monkeypatch.setattr(os, "replace", no_space)
    assert tools.call("getThing") == kit(workspace=False).call("getThing")
    assert files_in(tmp_path) == before


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_killed_process_leaves_no_entry_and_its_scrap_is_cleared(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    folder, program = tmp_path / "kept", "import sys, apim_tools; apim_tools.Workspace(sys.argv[1]).add(sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", program, folder, pipe]) as writer, pipe.open("wb", 0) as feed:
        feed.write(bytes(2**21))
        writer.kill()

    [scrap] = [path for path in files_in(folder) if path.stat().st_size > 1000]
    assert not holds(Workspace(folder), f"ref:{scrap.stem}")
    os.utime(scrap, (0, 0))
    Workspace(folder)
    assert not scrap.exists()


@pytest.mark.slow
def test_processes_share_a_folder_and_its_limit(tmp_path):
    program = "import sys, apim_tools; w = apim_tools.Workspace(sys.argv[1], max_bytes=20_000)\n"
    program += "for n in range(100): print(w.add(bytes([n]) * 2000))"
    command = [sys.executable, "-c", program, tmp_path]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    handles = [pair for writer in writers for pair in enumerate(writer.communicate()[0].split())]

    workspace = Workspace(tmp_path)
    left = [(number, handle) for number, handle in handles if holds(workspace, handle)]
    assert len(handles) == 300 and 7 <= len(left) <= 12
    assert all(workspace.get(handle).read() == bytes([number]) * 2000 for number, handle in left)


def test_the_folder_is_private_and_holds_no_credential(kit, server, tmp_path):
    server.routes = {"/books": paged(70), "/thing": (200, PICTURE + TOKEN.encode(), PNG)}
    tools = kit(workspace=Workspace(folder := tmp_path / "kept"), route=Route(auth=Bearer(TOKEN)))
    tools.kept("getThing")
    tools.read(tools.kept("listBooks"), all_pages=True)

    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.rglob("*")])
    assert not any(TOKEN.encode() in path.read_bytes() for path in files_in(folder))


def test_another_format_version_is_refused(tmp_path):
    Workspace(tmp_path)
    marker = tmp_path / "apim-workspace.json"
    assert json.loads(marker.read_text()) == {"version": 1}
    marker.write_text('{"version": 2}')
    with pytest.raises(SettingsError, match="format version 2"):
        Workspace(tmp_path)


def test_a_folder_of_version_1_opens(tmp_path):
    (entries := tmp_path / "apim-entries").mkdir()
    (tmp_path / "apim-workspace.json").write_text('{"version": 1}')
    (entries / "0123456789abcdef.added").write_text("a,b")
    (entries / "0123456789abcdef.json").write_text(
        '{"kind":"text","media_type":"text/csv","filename":"a.csv","size":3}'
    )
    entry = Workspace(tmp_path).get("ref:0123456789abcdef")
    assert (entry.filename, entry.media_type, entry.read()) == ("a.csv", "text/csv", b"a,b")


def test_a_temporary_folder_goes_with_its_workspace():
    workspace = Workspace()
    with workspace.get(workspace.add(b"a")).open() as file:
        path = Path(file.name)
    del workspace
    assert not path.parent.parent.exists()


def test_a_pickled_toolkit_reads_the_handles_of_its_original(kit, server, framework):
    server.default = "line\n" * 10_000
    tools = kit(framework=framework)
    handle = handle_in(tools.call("getThing").text)
    copy = framework.tools(pickle.loads(pickle.dumps(tools.toolkit)))
    assert framework.call(copy["read_reply"], {"handle": handle, "offset": 49_990}).text.endswith("line\nline\n")
