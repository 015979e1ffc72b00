"""report.html in a real browser, which can reach no network."""

import base64
import time

import pypdfium2
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.browser import console_errors
from tests.support.reports import HOSTILE, LONG_ID, crowd, fruit, troubled

pytestmark = pytest.mark.server

CONTRAST = """
const light = (colour) => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const ground = (each) => {
  const colour = getComputedStyle(each).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? ground(each.parentElement) : colour;
};
const ratios = [...document.body.querySelectorAll("*")].map(
  (each) => light(getComputedStyle(each).color) / light(ground(each)));
return [light(ground(document.body)), Math.min(...ratios.map((r) => Math.max(r, 1 / r)))];
"""
# Texts that take so many lines that fewer than five characters stand on each.
SQUEEZED = """
const walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
while (walk.nextNode()) {
  const range = new Range(), text = walk.currentNode.data.trim();
  range.selectNode(walk.currentNode);
  const lines = range.getClientRects().length;
  if (lines > 2 && text.length < 5 * lines && !text.includes("\\n")) found.push(text);
}
return found;
"""


def visit(browser, page, size=(1280, 720), scheme="light"):
    screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size[0] < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.get(page.as_uri())


def one(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def on_screen(browser, selector):
    box = browser.execute_script(
        "return arguments[0].getBoundingClientRect()", one(browser, selector)
    )
    return box["height"] > 0 and 0 <= box["top"] < box["bottom"] <= inner(browser, "Height")


def inner(browser, side):
    return browser.execute_script(f"return inner{side}")


def test_a_report_on_every_screen_and_on_paper(browser, tmp_path):
    page = fruit(tmp_path).out / "report.html"
    for size in ((1280, 720), (390, 844)):
        for scheme in ("light", "dark"):
            visit(browser, page, size, scheme)
            brightness, contrast = browser.execute_script(CONTRAST)
            assert (brightness > 0.5) == (scheme == "light") and contrast >= 4.5
        assert browser.execute_script("return document.documentElement.scrollWidth") <= size[0]
        wide = ("#untried", "#words", "header .command") if size[0] > 500 else ()
        for part in ("#cautions", "#unmatched", "#no_value", "#matched", *wide):
            assert on_screen(browser, part), (part, size)

    assert browser.title == one(browser, "h1").text == HOSTILE
    assert browser.execute_script("return document.scripts.length") == 1
    assert browser.execute_script("return [...document.images].map(i => i.naturalWidth)") == [1, 9]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert len(one(browser, "#task-1").find_elements(By.CSS_SELECTOR, ".runs circle")) == 3

    printed = pypdfium2.PdfDocument(base64.b64decode(browser.print_page()))
    text = " ".join(" ".join(each.get_textpage().get_text_range() for each in printed).split())
    printed.close()
    assert "--seed 2 --shift 0.05" in text and "Copy" not in text  # the first is folded on screen
    assert console_errors(browser) == []


def test_long_names_with_two_badges_fit_a_small_phone(browser, tmp_path):
    visit(browser, troubled(tmp_path).out / "report.html", (360, 740))
    browser.execute_script("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    row = one(browser, "#matched li:has(> a[href='#task-2'])")
    assert len(row.find_elements(By.CSS_SELECTOR, ".badge")) == 2 and LONG_ID in row.text
    assert browser.execute_script(SQUEEZED) == []


def test_back_forward_and_reload_after_a_click_on_a_cell(browser, tmp_path):
    page, cell = crowd(tmp_path, rows=30).out / "report.html", "td.marked a[href='#task-251']"

    def arrives_at(selector):
        WebDriverWait(browser, 5).until(lambda _: on_screen(browser, selector))

    for size in ((1280, 720), (360, 740)):
        browser.get("about:blank")
        visit(browser, page, size)
        one(browser, "nav a[href='#tables']").click()
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", one(browser, cell))
        one(browser, cell).click()
        for move, seen in (
            *((lambda: None, "#task-251 .plot"), (browser.back, cell)),
            *((browser.forward, "#task-251 .plot"), (browser.refresh, "#task-251 .plot")),
            (browser.back, cell),
        ):
            move()
            arrives_at(seen)
    assert console_errors(browser) == []


def test_a_report_of_1500_tasks_can_be_used(browser, tmp_path):
    page = crowd(tmp_path, rows=150).out / "report.html"
    assert page.stat().st_size < 5 * 2**20
    visit(browser, page)
    assert on_screen(browser, "header .command")
    assert len(browser.find_elements(By.CSS_SELECTOR, "td.marked")) == 1500

    one(browser, "#unmatched [data-show]").click()
    assert one(browser, ".filter output").text == "215 of 1500 tasks"
    one(browser, ".filter input").send_keys("m149d")
    assert one(browser, ".filter output").text == "2 of 1500 tasks"

    link = one(browser, "td.marked a[href='#task-1500']")  # which the filter has hidden
    browser.execute_script("arguments[0].scrollIntoView({inline: 'center'})", link)
    link.click()
    time.sleep(0.2)
    assert on_screen(browser, "#task-1500 .sources li")
    assert one(browser, "#task-1500 .sources li").text.count("m149d9: 199.9") == 1
    assert "$ python train.py 0" in one(browser, "#task-1500").text
    assert console_errors(browser) == []
