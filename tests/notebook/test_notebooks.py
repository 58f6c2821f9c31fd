"""The notebooks, changed in the ways that they invite."""

import ast
import json
import re
from pathlib import Path

import pytest

from apim_tools import Folder
from apim_tools.notebook import Picker
from tests.loopback import describe

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def text_of(notebook, kind):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == kind)


@pytest.fixture
def description(server):
    return describe({"/books": {"get": {"operationId": "listBooks"}, "post": {"operationId": "addBook"}}}, server.url)


@pytest.mark.parametrize("notebook", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_links_stay_within_the_folder_that_jupyter_serves(notebook):
    links = re.findall(r"\]\((?!https:)([^)#]+)", text_of(notebook, "markdown"))
    assert set(links) <= {path.name for path in NOTEBOOKS.iterdir()}


@pytest.mark.slow
def test_the_first_notebook_prints_each_calls_route_and_url(capsys):
    exec(text_of(NOTEBOOKS / "01-langchain.ipynb", "code"), {})
    assert re.search(r"route: weather\n  resolved URL: GET http://\S+/weather/Paris\n", capsys.readouterr().out)


@pytest.mark.slow
async def test_the_fourth_notebooks_agent_says_that_a_rejected_restock_changed_nothing(capsys):
    program = text_of(NOTEBOOKS / "04-workspace-and-code.ipynb", "code")
    await eval(compile(program, "notebook", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
    assert "2 had fewer than 5 in stock. None was restocked." in capsys.readouterr().out


def run_your_own_api(capsys, replacements):
    program = text_of(NOTEBOOKS / "03-your-own-api.ipynb", "code")
    yours = {
        "router = .*# Yours": "router = Router(default=Bearer('mine'))",
        "name, arguments = .*# Yours": "name, arguments = 'listBooks', {}",
    }
    for start, line in (yours | replacements).items():
        program, count = re.subn(f"(?m)^{start}.*", lambda _, line=line: line, program)
        assert count == 1
    exec(program, {})
    return capsys.readouterr().out


@pytest.mark.slow
def test_the_four_lines_put_the_agent_on_your_api(server, description, capsys):
    lines = {"source = .*# Yours": f"source = {description!r}", "filters = .*# Yours": "filters = {'read_only': True}"}
    printed = run_your_own_api(capsys, lines)
    assert "Tools: listBooks\n" in printed and "added: getUser" in printed
    assert [(sent.path, sent.headers["Authorization"]) for sent in server.received] == [("/books", "Bearer mine")]


@pytest.mark.slow
def test_the_pickers_code_puts_the_agent_on_the_pick(description, capsys, tmp_path):
    (tmp_path / "library/books").mkdir(parents=True)
    (tmp_path / "library/books/v1.json").write_text(json.dumps(description))
    printed = run_your_own_api(capsys, {"# To use your pick": Picker(Folder(tmp_path)).code})
    assert "Tools: listBooks, addBook\n" in printed and "added: getUser" in printed
