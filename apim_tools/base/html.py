"""HTML for a notebook, in which text from a description, a model or an API stays text."""

from html import escape

from apim_tools.base.terminal import visible

HEIGHT = "24em"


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
    style = "margin:4px 0;padding:8px;background:#8881;white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.4"
    return element("pre", text, style=f"{style};max-height:{height};overflow:auto")


def folded(summary: str, *children: str) -> Html:
    return element("details", element("summary", summary, style="cursor:pointer"), *children)


def table(headings: tuple[str, ...], rows: list[list[str]], height: str = HEIGHT) -> Html:
    def line(kind: str, cells: list[str] | tuple[str, ...]) -> Html:
        style = "text-align:left;overflow-wrap:normal;padding:3px 14px 3px 4px;border-bottom:1px solid #8884"
        return element("tr", *(element(kind, cell, style=style) for cell in cells))

    head, body = element("thead", line("th", headings)), element("tbody", *(line("td", row) for row in rows))
    whole = element("table", head, body, style="border-collapse:collapse;margin:4px 0;table-layout:auto")
    return element("div", whole, style=f"max-height:{height};overflow:auto")
