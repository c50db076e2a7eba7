"""The script that `serve` adds to its pages, against a server that the test plays."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from generator.site.assets import TEMPLATES

PAGE = """<script defer src="/preview/live.js" data-version="{version}"></script>
<h1>{heading}</h1><p><time datetime="2026-01-01T12:00:00+00:00">noon</time> <small class="age"></small></p>
<input type="search" name="q">"""


@pytest.fixture
def preview(browser):
    """An open page, and the state of its server. A `heading` of None means that the site has no such page."""
    server = SimpleNamespace(is_running=True, version=1, heading="first", page=browser.new_page())

    def answer(route):
        if not server.is_running:
            route.abort()
        elif route.request.url.endswith("/status"):
            route.fulfill(json={"version": server.version, "problem": ""})
        elif route.request.url.endswith("/live.js"):
            route.fulfill(path=TEMPLATES / "static" / "js" / "live.js")
        elif server.heading is None:
            route.fulfill(status=404)
        else:
            route.fulfill(content_type="text/html", body=PAGE.format(version=server.version, heading=server.heading))

    server.page.route("**/*", answer)
    server.page.goto("http://preview.test/runs/a/index.html")
    yield server
    server.page.close()


def test_a_page_reloads_after_a_restart_though_the_version_is_the_same(preview):
    preview.is_running = False
    expect(preview.page.locator("#preview-problem")).to_contain_text("has stopped")
    preview.heading = "second"
    preview.is_running = True
    expect(preview.page.locator("h1")).to_have_text("second")


def test_the_page_of_a_vanished_run_says_so_and_recovers(preview):
    preview.heading = None
    preview.version = 2
    expect(preview.page.locator("#preview-problem")).to_contain_text("no longer part of the site")
    expect(preview.page.locator("h1")).to_have_text("first")
    preview.heading = "back"
    preview.version = 3
    expect(preview.page.locator("h1")).to_have_text("back")


def test_a_time_is_followed_by_its_age(preview):
    preview.page.clock.set_fixed_time(datetime(2026, 1, 1, 12, 3, 20, tzinfo=UTC))
    expect(preview.page.locator(".age")).to_have_text("3 min ago")


def test_a_reload_keeps_the_focus_the_text_and_the_caret(preview):
    box = preview.page.locator("input")
    box.fill("lr<4")
    box.press("ArrowLeft")
    preview.heading = "second"
    preview.version = 2
    expect(preview.page.locator("h1")).to_have_text("second")
    expect(box).to_be_focused()
    preview.page.keyboard.type("1e-")
    expect(box).to_have_value("lr<1e-4")
