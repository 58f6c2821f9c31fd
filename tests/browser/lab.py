"""What a person does in JupyterLab."""

import json
import secrets

import httpx

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


class Lab:
    def __init__(self, page, url, token, files):
        self.page, self.files = page, files
        self._url, self._token = url, token
        self._runs = 0
        self.output = page.locator(".jp-OutputArea-output").last
        self.cells = page.locator(".jp-CodeCell")

    def run(self, program):
        """Opens a new notebook, and runs the program as its only cell."""
        self.open([{"cell_type": "code", "id": "only", "metadata": {}, "source": program}])
        self.start(self.cells.first)

    def open(self, cells):
        """Opens a new notebook of these cells, none of which has run."""
        name = secrets.token_hex(4)
        not_run = {"execution_count": None, "outputs": []}
        cells = [cell | not_run if cell["cell_type"] == "code" else cell for cell in cells]
        notebook = {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}
        (self.files / f"{name}.ipynb").write_text(json.dumps(notebook))
        self.page.goto(f"{self._url}/lab/workspaces/{name}/tree/{name}.ipynb?token={self._token}")
        self.page.get_by_text("| Idle").wait_for()

    def start(self, cell):
        cell.locator(".cm-line").first.click()
        self.page.keyboard.press("Control+Enter")

    def run_all(self):
        self.page.get_by_role("menuitem", name="Run", exact=True).click()
        self.page.get_by_text("Run All Cells", exact=True).click()
        self._runs = self.cells.count()
        self._wait_for_run(self.cells.last)

    def run_again(self, cell):
        self._runs += 1
        self.start(cell)
        self._wait_for_run(cell)

    def _wait_for_run(self, cell):
        done = cell.locator(".jp-InputPrompt", has_text=f"[{self._runs}]")
        errors = self.page.locator(".jp-OutputArea-output", has_text="Traceback")
        done.or_(errors).first.wait_for(timeout=180_000)
        assert errors.all_inner_texts() == []

    def use_theme(self, theme):
        self.page.emulate_media(color_scheme=theme)
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {theme.title()}']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def pick_from(self, gateway):
        """Shows the picker for the gateway that this expression makes."""
        self.start_picker(gateway)
        self.button("Reload").wait_for()

    def start_picker(self, gateway):
        self.run(f"from apim_tools import *; from apim_tools.notebook import Picker\nPicker({gateway})")

    def field(self, label):
        return self.output.get_by_label(label, exact=True)

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def button(self, label):
        return self.output.get_by_role("button").get_by_text(label, exact=True).locator("visible=true")

    def search(self, words):
        self.output.get_by_placeholder("Search by method").fill(words)

    def stop_kernels(self):
        headers = {"Authorization": f"token {self._token}"}
        with httpx.Client(base_url=self._url, headers=headers, trust_env=False, timeout=30) as client:
            for session in client.get("/api/sessions").json():
                client.delete(f"/api/sessions/{session['id']}")
