"""Pins a release: keeps its manual's examples, its public surface, and data that its own code stores.

In a checkout of the release, run:

python -m tests.release.pin tests/release/COMMIT

Never make a pinned folder again with later code, since it stands for what users already have.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import apim_tools
from apim_tools import Workspace
from langchain_apim import APIMToolkit
from tests.release.pausing import paused_langchain, paused_llamaindex
from tests.release.runs import FRAMEWORKS, RUNS, handle_in, tools_of
from tests.release.shop import DESCRIPTION, LOGO, Embeddings, Shop, generators
from tests.test_docs import examples

CHECKOUT = Path(apim_tools.__file__).parents[1]


def pin_manual(folder):
    folder.mkdir()
    for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]:
        blocks = [f"```python\n{code.lstrip()}```\n" for code in examples(page)]
        if blocks:
            (folder / f"{page.stem}.txt").write_text("\n".join(blocks), encoding="utf-8")


def pin_run(framework, run, folder):
    folder.mkdir(parents=True)
    shop = Shop()
    framework.pause(run, shop, folder)
    write_json(folder / "received.json", shop.received())


def pin_workspace(folder):
    workspace = Workspace(folder / "workspace", preview_chars=500)
    tools = tools_of(APIMToolkit(DESCRIPTION, router=Shop().router(), workspace=workspace))
    handles = {
        "reply": handle_in(tools["getReport"].invoke({})),
        "page": handle_in(tools["listItems"].invoke({})),
        "finished_page": handle_in(tools["listItems"].invoke({"page": 2})),
        "file": workspace.add(LOGO, filename="logo.png"),
    }
    tools["read_reply"].invoke({"handle": handles["finished_page"], "all_pages": True})
    write_json(folder / "handles.json", handles)


def pin_cache(folder):
    definitions = {}
    for name, generator in generators(folder / "cache").items():
        catalog = generator.generate()
        catalog.search("emblem", embeddings=Embeddings())
        definitions[name] = catalog.definitions()
    write_json(folder / "definitions.json", definitions)


def write_json(path, value):
    path.write_text(json.dumps(value) + "\n")


def pin(release):
    release.mkdir()
    pin_manual(release / "manual")
    shutil.copyfile(CHECKOUT / "tests" / "public_surface.txt", release / "public_surface.txt")
    (release / "langchain_paused.sql").write_text(paused_langchain())
    for name in ("llamaindex_paused.json", "llamaindex_named.json"):
        (release / name).write_text(asyncio.run(paused_llamaindex()))
    for framework in FRAMEWORKS:
        for name, run in RUNS.items():
            if framework.name == "langchain" or not run.strict:
                pin_run(framework, run, release / "runs" / framework.name / name)
    pin_workspace(release / "files")
    pin_cache(release / "files")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        pin(Path(sys.argv[1]))
