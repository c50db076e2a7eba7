import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and os.environ.get("REQUIRE_BROWSER"):
        pytest.fail("REQUIRE_BROWSER is set, and there is no `chromium` on PATH")
    if not chromium:
        pytest.skip("there is no `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, example_site):
    """Opens a page of the example site, or any URL. A console message or a request to another host fails the test."""
    contexts = []
    faults = []

    def note_if_foreign(request):
        if not request.url.startswith(("file:", "blob:", "data:", "http://127.0.0.1")):
            faults.append(request.url)

    def open_page(url, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 2400}, **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", note_if_foreign)
        if "://" not in url:
            url = f"{example_site.folder.as_uri()}/{url}"
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def visit_run(visit, build, tmp_path):
    """Builds a site of one run, and opens its page."""
    return lambda path, query="": visit(f"{tmp_path.as_uri()}/site/{build(runs=[path]).runs[0]['page']}{query}")


@pytest.fixture
def visit_site(visit, build, tmp_path):
    """Builds a site from config keys, and opens one of its pages."""

    def open_page(url, **config):
        build(**config)
        return visit(f"{tmp_path.as_uri()}/site/{url}")

    return open_page
