"""The notebooks, as someone uses them who begins with Run All."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


def run_all(lab, notebook):
    lab.open(json.loads(notebook.read_text(encoding="utf-8"))["cells"])
    lab.run_all()


def output_of(lab, source):
    return lab.cells.filter(has_text=source).locator(".jp-OutputArea")


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_cell_runs_again_and_no_file_is_left(lab, notebook, expect):
    run_all(lab, notebook)
    for cell in reversed(lab.cells.all()):  # Backwards, so that no cell is helped by those before it.
        lab.run_again(cell)
    expect(lab.page.locator(".jp-OutputArea", has_text="could not connect")).to_have_count(0)
    assert {path.suffix for path in lab.files.glob("[!.]*")} == {".ipynb"}


def test_your_own_api_is_tried_by_hand_and_its_picker_lives_on(lab, expect):
    run_all(lab, NOTEBOOKS[2])
    expect(output_of(lab, "router.call(")).to_contain_text("OK (HTTP 200)")
    lab.output = output_of(lab, "Picker(gateway)")
    lab.choose("Filter type", "Tags")
    lab.field("recommendation").check()
    expect(lab.output).to_contain_text("4 tools, ")

    cell = lab.cells.filter(has_text="To use your pick")
    cell.locator(".cm-content").fill("# To use your pick\nFolder('apis'), OpenAPI(source).__class__")
    lab.run_again(cell)
    expect(cell.locator(".jp-OutputArea")).to_contain_text("OpenAPI")


def test_a_write_goes_from_its_question_to_the_audit_trail(lab, expect):
    run_all(lab, NOTEBOOKS[4])
    rows = output_of(lab, '"price": 79').locator("tr")
    expect(rows).to_have_text(["FieldBeforeAfter", "price8979", "stock1230"])
    expect(output_of(lab, "overtaken")).to_contain_text("price is now 99")
    expect(output_of(lab, "columns =")).to_contain_text("ann updateItem approved carol ok")
