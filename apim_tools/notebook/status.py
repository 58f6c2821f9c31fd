"""What the picker shows below its form: that it is loading, how far it has come, and then a result or a fault."""

from collections.abc import Iterator
from contextlib import contextmanager

import ipywidgets as widgets
from IPython.core.getipython import get_ipython
from IPython.display import display

from apim_tools.base.html import BAD, element, panel, progress_bar


class Status:
    def __init__(self) -> None:
        self.widget = widgets.HTML()

    def show(self, html: str) -> None:
        self.widget.value = html

    def show_bar(self, message: str, done: int, total: int) -> None:
        self.show(panel(progress_bar(done, total), " ", message))

    def show_progress(self, label: str, done: int, total: int) -> None:
        """A browser can't keep up with thousands of changes, so it is sent about a hundred."""
        step = max(total // 100, 1)
        if done % step == 0 or done == total:
            self.show_bar(f"{label}: {done:,} of {total:,}", done, total)

    def show_fault(self, message: str) -> None:
        fault = element("div", message, style=f"color:{BAD};white-space:pre-wrap;overflow-wrap:anywhere")
        self.show(panel(fault, "Press Reload to try again. Your choices are kept."))

    @contextmanager
    def shown_alone(self) -> Iterator[None]:
        """Shows the status in the running cell, for the time before the picker itself can be shown."""
        if not hasattr(get_ipython(), "kernel"):
            yield
            return
        output = display(self.widget, display_id=True)  # type: ignore[no-untyped-call]
        try:
            yield
        finally:
            output.update({"text/plain": ""}, raw=True)
