"""The page of `bench --report`, in a real browser."""

import shutil

import onnx
import pytest
from playwright.sync_api import sync_playwright
from support import BUILD, EXAMPLE, on_path, shell

CHROMIUM = shutil.which("chromium")
NAME = "</title></pre><script>alert(1)</script><img src=x onerror=alert(2)>&amp;\"'{0}"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


@pytest.fixture
def open_page():
    with sync_playwright() as playwright:
        # No name resolves, so the browser's own services reach nothing either.
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page, trouble, requests = browser.new_page(), [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: requests.append(request.url))

        def open_page(file):
            page.goto(file.as_uri())
            assert requests == [file.as_uri()]
            return page

        yield open_page
        browser.close()
        assert not trouble


def test_a_tuned_model_has_every_chart(tmp_path, open_page):
    script = f"""
        cp {EXAMPLE}/model.onnx .
        tilewright tune model.onnx --db db --time 4s
        tilewright bench model.onnx --time 0.1s --json old.json
        tilewright bench model.onnx --time 0.1s --db db --baseline old.json --report r.html
    """
    shell(script, tmp_path, PATH=on_path(BUILD))
    page = open_page(tmp_path / "r.html")
    charts = [svg.get_attribute("aria-label") for svg in page.locator("svg").all()]
    assert charts == ["Roofline", "Time per kernel", "Tuned against default", "Tuning progress"]
    assert page.locator("#changes").is_visible()
    loops = page.locator("details pre").nth(1)
    assert not loops.is_visible()
    page.locator("#kernels a").first.click()
    loops.wait_for()
    assert "vector" in loops.inner_text()


def test_names_stay_text(tmp_path, open_page):
    model = onnx.load(EXAMPLE / "model.onnx")
    first = model.graph.node[0]
    first.name = first.input[0] = model.graph.input[0].name = NAME
    onnx.save(model, tmp_path / "<b>.onnx")
    shell("tilewright bench *.onnx --time 0.01s --report r.html", tmp_path, PATH=on_path(BUILD))
    page = open_page(tmp_path / "r.html")
    assert page.locator("h1").inner_text() == "<b>.onnx"
    assert NAME in page.locator("#kernels").inner_text()
    assert page.locator("script, img").count() == 0


def test_a_model_that_computes_nothing(tmp_path, open_page):
    (tmp_path / "empty.te").write_text("input x: f32[0]\noutput y = x\n")
    shell("tilewright bench empty.te --time 0.01s --report r.html", tmp_path, PATH=on_path(BUILD))
    assert "nan" not in open_page(tmp_path / "r.html").content().lower()
