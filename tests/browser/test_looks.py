"""What is shown can be read, in both themes and in a narrow window."""

import pytest

pytestmark = pytest.mark.slow

# The contrast ratio of WCAG 2, between an element's text and the page.
CONTRAST = """element => {
    const luminance = colour => {
        const pen = document.createElement('canvas').getContext('2d');
        pen.fillStyle = getComputedStyle(document.querySelector('.jp-Notebook')).backgroundColor;
        pen.fillRect(0, 0, 1, 1);
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
            .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const ratio = luminance(getComputedStyle(element).color) / luminance('transparent');
    return Math.max(ratio, 1 / ratio);
}"""
BROKEN_WORDS = """output => {
    const broken = [];
    const texts = document.createTreeWalker(output, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        if (!texts.currentNode.parentElement.checkVisibility()) continue;
        for (const word of texts.currentNode.data.matchAll(/[A-Za-z]+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""
PRELUDE = """from IPython.display import display
from apim_tools import *
from apim_tools.demo import Store
from apim_tools.notebook import Picker
store = Store().start()
catalog = FunctionGenerator(store.description_url).generate()
"""


def test_faults_and_verdicts_stand_out_in_both_themes(lab):
    replies = "Router().call(catalog['listItems'], {}), Router().call(catalog['listUsers'], {})"
    lab.run(f"{PRELUDE}display({replies}, Picker(Folder('nowhere')))")
    lab.button("Reload").wait_for()
    coloured = lab.page.locator(".jp-OutputArea [style^='color']")
    assert coloured.count() == 3
    for theme in ("light", "dark"):
        lab.use_theme(theme)
        assert min(text.evaluate(CONTRAST) for text in coloured.all()) >= 4.5


def test_no_word_breaks_in_a_narrow_window(lab):
    reply = "Router().call(catalog['listItems'], dict(limit=500, catgory='shoes'))"
    picker = "Picker(SnapLogic('demo', url=store.gateway_url))"
    lab.run(f"{PRELUDE}display(catalog, catalog['listItems'], {reply}, {picker})")
    lab.button("Reload").wait_for()
    lab.page.set_viewport_size({"width": 700, "height": 1000})
    lab.page.wait_for_function("document.querySelector('.jp-OutputArea').clientWidth < 500")
    assert lab.page.locator(".jp-OutputArea").evaluate(BROKEN_WORDS) == []
    assert lab.output.locator("pre").bounding_box()["width"] <= lab.output.bounding_box()["width"]
