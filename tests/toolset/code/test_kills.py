import json
import multiprocessing

import pytest

from tests.toolset.code import killed
from tests.toolset.code.scripts import output, skus
from tests.toolset.shop import sent, shop


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["langchain", "llamaindex"])
def test_a_process_killed_at_each_pause_and_during_writes_repeats_nothing(server, tmp_path, framework):
    (tmp_path / "shop.json").write_text(json.dumps(shop(server.url)))
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([killed.__name__])  # Importing the frameworks anew would take seconds a life.

    def life(answer, killed_at=None):
        """What a new process said before it was killed."""
        ours, theirs = processes.Pipe()
        process = processes.Process(target=killed.live, args=(framework, tmp_path, answer, theirs), daemon=True)
        server.default = lambda received: (received.json()["sku"] == killed_at and process.kill()) or {}
        process.start()
        theirs.close()
        try:
            return ours.recv()
        except EOFError:
            return None
        finally:
            process.kill()
            process.join()

    first = life("")
    assert first["sku"] == "first" and sent(server) == []
    assert life("approve") == {**first, "sku": "rejected"}
    assert life("reject") == {**first, "sku": "interrupted"}
    assert life("approve", killed_at="interrupted") is None
    assert len(life("approve")["calls"]) == 30
    assert sent(server) == [first, {**first, "sku": "interrupted"}]
    assert life("approve", killed_at="batch-12") is None
    rejected, *lost, end = output(life("approve")).splitlines()

    server.received[:] = [each for each in server.received if each.body]  # A kill may come between headers and body.
    assert "denied" in rejected and end == "end" and all("may have been applied" in line for line in lost)
    assert len(skus(server)) == len(set(skus(server))) and "rejected" not in skus(server)
    assert "batch-12" in skus(server) and len(skus(server)) + len(lost) >= 33
