import re
import shutil

import numpy as np
import pytest
from books import OZONE, plant
from playwright.sync_api import sync_playwright

import xlverify

HOSTILE = "<b>$x$|*a*_<script>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module")
def ozone(tmp_path_factory):
    return xlverify.build(**OZONE, predict=75, out=tmp_path_factory.mktemp("report"))


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (375, 812)])
def test_the_first_screen(browser, ozone, width, height):
    page = browser.new_page(viewport={"width": width, "height": height})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(ozone.html.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [ozone.html.as_uri()]
    assert "✓ verified" in page.inner_text("#verdict")
    assert "146.995490973" in page.inner_text("#answer")
    for part in ("#verdict", "#answer", "#fit"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] * (1 if width > 600 else 0.5) < height, part
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("math").first.bounding_box()["width"] > 20


def test_printing_cuts_nothing_off(browser, ozone):
    page = browser.new_page(viewport={"width": 718, "height": 1000})
    page.goto(ozone.html.as_uri())
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 718


def test_what_the_report_says(ozone):
    for path in (ozone.html, ozone.markdown):
        text = path.read_text(encoding="utf-8")
        for words in (
            "Excel was not run",
            "IronCalc 0.9",
            ozone.sha256,
            "=MMULT(X_t, X_b)",
            "X_t @ X_b",
            "Steps!D",
        ):
            assert words in text
        assert "no value in" in text
    pictures = re.findall(r"!\[.*\]\((.*)\)", ozone.markdown.read_text(encoding="utf-8"))
    assert len(pictures) >= 3 and all((ozone.markdown.parent / name).exists() for name in pictures)
    assert "verified" in ozone._repr_html_()


def test_a_failure_leads_with_the_first_wrong_cell(browser, ozone, tmp_path):
    result = xlverify.verify(plant(ozone.workbook, tmp_path / "faulty.xlsx", "XtX", "wrong"), out=tmp_path)
    page = browser.new_page()
    page.goto(result.html.as_uri())
    assert "✗ mismatch" in page.inner_text("#verdict")
    assert re.match(
        r"Step XtX, cell Steps!D\d+: .* gives 233, .* gives 116 .* probably", page.inner_text("#verdict li")
    )


def test_a_header_stays_text(browser, tmp_path):
    result = xlverify.build({HOSTILE: [1, 2, 3, 5], "y": [2, 1, 4, 4]}, out=tmp_path, name="a b#(c)")
    page = browser.new_page()
    page.goto(result.html.as_uri())
    assert page.locator("b, script").count() == 0
    assert HOSTILE in page.inner_text("#answer")
    assert r"| \<b\>\$x\$\|\*a\*\_\<script\> |" in result.markdown.read_text(encoding="utf-8")
    page.goto((tmp_path / "a b#(c)-plots/fit.svg").as_uri())
    assert HOSTILE in page.locator("text").all_text_contents()


def test_a_report_stays_small_on_many_rows(tmp_path):
    x = np.random.default_rng(0).normal(size=30_000)
    result = xlverify.build(x, x + np.sin(99 * x), out=tmp_path)
    assert result.verdict == "verified" and result.html.stat().st_size < 1_000_000
