"""A list of checkboxes that stays quick with a thousand choices."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from http import HTTPMethod
from typing import Any

import ipywidgets as widgets

from apim_tools.base.html import without_maths
from apim_tools.base.terminal import one_line

_MAX_BOXES = 100  # Each is a widget, and a browser draws thousands slowly.
_FEW = 12


class Ticks:
    def __init__(self, placeholder: str, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._choices: Mapping[str, str] = {}
        self._ticked: set[str] = set()
        self._ticked_by_owner: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._search = widgets.Text(placeholder=placeholder, layout={"flex": "0 1 420px"})
        self._search.observe(lambda _: self._draw(), "value")
        self._count = widgets.Label(layout={"margin": "2px 10px"})
        buttons = [self._button("Tick all matches", ticked=True), self._button("Untick all matches", ticked=False)]
        self._bar = widgets.HBox([self._search, *buttons, self._count], layout={"flex_flow": "row wrap"})
        self._boxes = widgets.VBox(layout={"max_height": "170px"})  # Half a row shows that there are more.
        layout = widgets.Layout(width="max-content", flex="none", height="22px")
        self._looks = {"indent": False, "layout": layout, "style": widgets.widget_bool.CheckboxStyle()}
        self.widget = widgets.VBox([self._bar, self._boxes], layout={"margin": "6px 0"})

    def offer(self, owner: Hashable, choices: Mapping[str, str]) -> None:
        """Shows these choices, each with the other names that a search finds it by. Each owner keeps its own ticks."""
        ticked = self._ticked_by_owner[owner]
        if ticked is self._ticked and choices == self._choices:
            return
        self._ticked = ticked
        self._choices = choices
        self._search.value = ""
        show(self._bar, len(choices) > _FEW)
        self._draw()

    def ticked(self) -> list[str]:
        return [choice for choice in self._choices if choice in self._ticked]

    def _matches(self) -> list[str]:
        words = self._search.value.split()
        return [one for one, names in self._choices.items() if all(_has(f"{one} {names}", word) for word in words)]

    def _draw(self) -> None:
        # Ticked choices come first, or those beyond the last box would look lost.
        shown = sorted(self._matches(), key=lambda choice: choice not in self._ticked)[:_MAX_BOXES]
        old = self._boxes.children
        self._boxes.children = [self._box(choice) for choice in shown]
        for box in old:
            box.close()
        self._recount()

    def _recount(self) -> None:
        matches = len(self._matches())
        cut = f"; the first {_MAX_BOXES} are shown" if matches > _MAX_BOXES else ""
        self._count.value = f"{len(self.ticked()):,} ticked. {matches:,} of {len(self._choices):,} match{cut}."

    def _set(self, choices: list[str], ticked: bool) -> None:
        (self._ticked.update if ticked else self._ticked.difference_update)(choices)
        self._recount()
        self._on_change()

    def _box(self, choice: str) -> Any:
        tooltip = one_line(self._choices[choice]) or None
        box = widgets.Checkbox(choice in self._ticked, tooltip=tooltip, **self._looks, **_label(choice))
        box.observe(lambda change: self._set([choice], change.new), "value")
        return box

    def _button(self, label: str, *, ticked: bool) -> Any:
        def clicked(_: Any) -> None:
            self._set(self._matches(), ticked)
            self._draw()

        button = widgets.Button(description=label, layout={"width": "auto"})
        button.on_click(clicked)
        return button


def show(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def _has(text: str, word: str) -> bool:
    """A method in capitals matches only that method, so that "POST" does not find `GET /postcodes`."""
    return word in text.split() if word in HTTPMethod.__members__ else word.casefold() in text.casefold()


def _label(choice: str) -> dict[str, Any]:
    """Jupyter typesets the maths that it finds in a plain label; only HTML can tell it not to."""
    text = one_line(choice)
    if "\\" in text or text.count("$") > 1:
        return {"description": without_maths("span", text), "description_allow_html": True}
    return {"description": text}
