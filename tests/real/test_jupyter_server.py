import os
import secrets
from types import SimpleNamespace

import pytest

from apim_tools import ApiKey, FunctionGenerator, OpenAPI, Router, SourceError
from tests.real.programs import find, free_port, serving


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    program, home, files = find("jupyter-server"), tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("files")
    port, token = free_port(), secrets.token_hex(16)
    url = f"http://127.0.0.1:{port}"
    command = [program, "--ip=127.0.0.1", f"--port={port}", "--port-retries=0", "--allow-root", "--no-browser"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "JUPYTER_TOKEN": token}
    with serving(command, f"{url}/api", home / "server.log", cwd=files, env=environment):
        auth = ApiKey(f"token {token}", header="Authorization")
        yield SimpleNamespace(description_url=f"{url}/api/spec.yaml", auth=auth, files=files)


def test_a_description_behind_a_login_says_so(jupyter):
    with pytest.raises(SourceError, match="auth="):
        FunctionGenerator(jupyter.description_url).generate()


@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_a_file_is_saved_and_read_back(jupyter, layout):
    source = OpenAPI(jupyter.description_url, auth=jupyter.auth)
    catalog = FunctionGenerator(source, paths="/api/contents/{path}", layout=layout).generate()
    by_method = {function.sl_tool_metadata["method"]: function for function in catalog}
    name, model = f"notes {layout}.txt", {"type": "file", "format": "text", "content": "Déjà vu\n"}
    where = {"path": name} if layout == "flat" else {"path": {"path": name}}

    with Router(default=jupyter.auth) as router:
        saved = router.call(by_method["PUT"], where | (model if layout == "flat" else {"body": model}))
        read = router.call(by_method["GET"], where)

    assert saved.status == 201, saved.text
    assert (jupyter.files / name).read_text(encoding="utf-8") == "Déjà vu\n"
    assert read.data["content"] == "Déjà vu\n"
