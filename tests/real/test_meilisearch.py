"""A real Meilisearch answers writes with a task to poll, and its search takes both a page and an offset."""

import pytest

from apim_tools import Bearer, FunctionGenerator, Router, Workspace
from langchain_apim import APIMToolkit
from tests.making import parameter
from tests.real.meilisearch import meilisearch  # noqa: F401

pytestmark = pytest.mark.slow

INDEX = parameter("indexUid", "path", required=True)
LOAD = """
import time
task = addDocuments(indexUid="parts", body={handle!r})
while (state := getTask(taskUid=task["taskUid"])["status"]) in ("enqueued", "processing"):
    time.sleep(0.1)
documents = all_items("getDocuments", indexUid="parts", limit=150)
hits = all_items("search", indexUid="parts", hitsPerPage=400)
print(state, len(documents), len({{one["id"] for one in documents}}), len(hits), len({{one["id"] for one in hits}}))
"""


def numbers(**defaults):
    schemas = {
        name: {"type": "integer"} | ({} if default is None else {"default": default})
        for name, default in defaults.items()
    }
    return [parameter(name, schema=schema) for name, schema in schemas.items()]


def operation(name, *parameters, **more):
    replies = {"2XX": {"description": "The result.", "content": {"application/json": {}}}}
    return {"operationId": name, "parameters": list(parameters), "responses": replies, **more}


PATHS = {
    "/indexes/{indexUid}/documents": {
        "get": operation("getDocuments", INDEX, *numbers(offset=0, limit=20)),
        "post": operation("addDocuments", INDEX, requestBody={"content": {"text/csv": {"schema": {"type": "string"}}}}),
    },
    "/indexes/{indexUid}/search": {
        "get": operation("search", INDEX, parameter("q"), *numbers(offset=0, limit=20, page=None, hitsPerPage=None))
    },
    "/tasks/{taskUid}": {
        "get": operation("getTask", parameter("taskUid", "path", required=True, schema={"type": "integer"}))
    },
}


def test_a_script_loads_a_csv_file_waits_for_the_task_and_counts_by_paging(meilisearch, tmp_path):  # noqa: F811
    file = tmp_path / "parts.csv"
    file.write_text("id,name\n" + "".join(f"{number},Part {number}\n" for number in range(1000)))
    description = {"openapi": "3.0.3", "info": {"title": "Search", "version": "1"}, "paths": PATHS}
    catalog = FunctionGenerator(description, base_url=meilisearch.url).generate()
    workspace = Workspace()

    with Router(default=Bearer(meilisearch.key)) as router:
        toolkit = APIMToolkit(catalog, router=router, workspace=workspace, code=True)
        [run_python] = [tool for tool in toolkit.get_tools() if tool.name == "run_python"]
        assert "succeeded 1000 1000 1000 1000" in run_python.invoke({"code": LOAD.format(handle=workspace.add(file))})

        by_offset = list(router.pages(catalog["search"], {"indexUid": "parts", "limit": 250}))
        assert len({hit["id"] for reply in by_offset for hit in reply.items}) == 1000 and not by_offset[-1].has_more
        assert not router.call(catalog["search"], {"indexUid": "parts", "q": "nothing"}).has_more

        refused = router.call(catalog["addDocuments"], {"indexUid": "odd", "body": "name\nNo id\n"})
        assert refused.status == 202 and "not done yet" in refused.text
        task = {"taskUid": refused.data["taskUid"]}
        while (state := router.call(catalog["getTask"], task)).data["status"] in ("enqueued", "processing"):
            pass
        assert state.ok and state.data["status"] == "failed"
