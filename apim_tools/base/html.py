"""HTML for a notebook, in which text from a description, a model or an API stays text."""

from html import escape

from apim_tools.base.terminal import visible

HEIGHT = "24em"

# Mixed with the colour of the text around them, these are dark on a light page, and light on a dark one.
GOOD = "color-mix(in srgb,#1f9d45 65%,currentColor)"
BAD = "color-mix(in srgb,#f03830 65%,currentColor)"


class Html(str):
    """Markup. `element` escapes every other string, so a description can't inject HTML."""

    __slots__ = ()


def element(name: str, *children: str, style: str = "") -> Html:
    inside = "".join(child if isinstance(child, Html) else escape(visible(child)) for child in children)
    attribute = f' style="{style}"' if style else ""
    return Html(f"<{name}{attribute}>{inside}</{name}>")


def panel(*children: str) -> str:
    return without_maths("div", *children, style="line-height:1.5")


def without_maths(name: str, *children: str, style: str = "") -> str:
    """MathJax would otherwise typeset what lies between `$filter` and `$top`."""
    return f'<{name} class="mathjax_ignore tex2jax_ignore">{element(name, *children, style=style)}</{name}>'


def code(text: str) -> Html:
    return element("span", text, style="font-family:var(--jp-code-font-family,monospace)")


def block(text: str, height: str = HEIGHT) -> Html:
    wrapping = "white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere"  # Jupyter would break at any letter.
    style = f"margin:4px 0;padding:8px;background:#8881;line-height:1.4;{wrapping}"
    return element("pre", text, style=f"{style};max-height:{height};overflow:auto")


def progress_bar(done: int, total: int) -> Html:
    return Html(f'<progress value="{done:d}" max="{total:d}"></progress>')


def folded(summary: str, *children: str) -> Html:
    return element("details", element("summary", summary, style="cursor:pointer"), *children)


def table(headings: tuple[str, ...], rows: list[list[str]], height: str = HEIGHT) -> Html:
    def line(kind: str, cells: list[str] | tuple[str, ...]) -> Html:
        style = "text-align:left;overflow-wrap:normal;padding:3px 14px 3px 4px;border-bottom:1px solid #8884"
        return element("tr", *(element(kind, cell, style=style) for cell in cells))

    head = element("thead", line("th", headings))
    body = element("tbody", *(line("td", row) for row in rows))
    # In a narrow window the table scrolls by itself, rather than break its words or widen what is beside it.
    width = "table-layout:auto;width:max-content;max-width:max(100%,60em)"
    whole = element("table", head, body, style=f"border-collapse:collapse;margin:4px 0;{width}")
    return element("div", whole, style=f"max-height:{height};overflow:auto;contain:inline-size")
