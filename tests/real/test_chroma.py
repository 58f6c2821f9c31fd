import httpx
import pytest

from apim_tools import FunctionGenerator, Router
from tests.real.programs import find, free_port, serving

DATABASE = {"tenant": "default_tenant", "database": "default_database"}
RECORDS = {"ids": ["coat", "shorts"], "embeddings": [[1, 0], [0, 1]], "documents": ["A wool coat", "Linen shorts"]}


@pytest.fixture
def chroma_url(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [find("chroma"), "run", "--host", "127.0.0.1", "--port", str(port), "--path", tmp_path / "data"]
    environment = {"HOME": str(tmp_path), "ANONYMIZED_TELEMETRY": "False"}
    with serving(command, f"{url}/api/v2/heartbeat", tmp_path / "server.log", cwd=tmp_path, env=environment):
        yield url


async def test_records_are_added_and_the_nearest_is_found(chroma_url):
    catalog = await FunctionGenerator(f"{chroma_url}/openapi.json", fixed=DATABASE).agenerate()

    async with Router() as router:
        created = await router.acall(catalog["create_collection"], {"name": "clothes"})
        assert created.ok, created.text
        collection = {"collection_id": created.data["id"]}
        added = await router.acall(catalog["collection_add"], collection | RECORDS)
        assert added.ok, added.text
        query = {"query_embeddings": [[0.1, 0.9]], "n_results": 1}
        found = await router.acall(catalog["collection_query"], collection | query)

    assert found.data["documents"] == [["Linen shorts"]]
    count = "/api/v2/tenants/{tenant}/databases/{database}/collections/{collection_id}/count"
    assert httpx.get(chroma_url + count.format(**DATABASE, **collection)).json() == 2
