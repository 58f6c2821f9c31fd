"""How a question looks in a notebook."""

import re
from html import unescape

from apim_tools import Question


def rows(arguments, changes):
    html = Question(id="1", text="Approve?", name="update", arguments=arguments, changes=changes)._repr_html_()
    cells = [re.findall(r"<t[dh] .*?</t[dh]>", row) for row in html.split("<tr>")[1:]]
    return [[unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in cells]


def change(call):
    return {"call": call, "field": "stock", "before": 0, "after": "<b>"}


def test_each_change_of_many_calls_is_beside_its_calls_arguments():
    shown = rows({"calls": [{"sku": "a"}, {"sku": "b"}]}, [change(1), change(4)])
    assert shown[1:] == [['{"sku": "a"}', "stock", "0", '"<b>"'], ['{"sku": "b"}', "stock", "0", '"<b>"']]


def test_a_call_is_numbered_where_its_arguments_cannot_be_told():
    assert rows({"calls": [{"sku": "a"}, {"sku": "b"}]}, [change(1)])[1][0] == "1"
