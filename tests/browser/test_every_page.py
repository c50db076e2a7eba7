"""What holds on each kind of page."""

import json
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.marks import chart, marks
from tests.runs import TRAINER, scored, write
from tests.servers import serving

PAGES = ["index.html?digits.open=0", "compare.html", "runs/mms-1b-bemba/index.html", "runs/lr2e-3-bs8-seed1/index.html"]
ODD = "</script><img src=x onerror=alert(1)>\"'{{7*7}}\\ 模型" + "w" * 90


def drawn(page):
    expect(marks(page.locator("figure:visible").first, "lines").first).to_be_attached()
    return page


def violations(page):
    page.evaluate("document.querySelectorAll('details:not(.menu)').forEach((fold) => { fold.open = true })")
    found = Axe().run(page, options={"preload": False}).response["violations"]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in found]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("url", PAGES)
def test_axe_finds_no_violation(visit, url, theme):
    assert violations(drawn(visit(url, color_scheme=theme))) == []


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_no_violation_among_errors_warnings_and_skipped_runs(visit, build, tmp_path, theme):
    (write(tmp_path / "bad") / "trainer_state.json").write_text("")
    build(runs=[TRAINER, tmp_path / "bad"], rank_by="eval_loss")
    for page in ("index.html", "runs/diverged_nan/index.html", "runs/custom_wrong_direction/index.html"):
        assert violations(drawn(visit(f"{tmp_path.as_uri()}/site/{page}", color_scheme=theme))) == []


@pytest.mark.parametrize("url", PAGES[:3])
def test_a_page_fits_a_phone_and_works_under_a_sub_path(visit, example_site, url):
    with serving(partial(SimpleHTTPRequestHandler, directory=example_site.folder.parent)) as origin:
        assert fits(drawn(visit(f"{origin}/repo/{url}", viewport={"width": 390, "height": 2400})))


def test_without_javascript_text_tables_and_sparklines_remain(visit):
    page = visit("index.html", java_script_enabled=False)
    expect(page.locator("tbody a:visible")).to_have_count(24)
    expect(page.locator(".spark:visible")).to_have_count(28)
    page.get_by_role("link", name="MMS").click()
    expect(page.locator(".evaluations tbody tr:visible")).to_have_count(39)
    assert page.locator(".described").first.bounding_box()["width"] > 300


def test_users_text_stays_text_and_long_names_fit(visit, build, tmp_path):
    key = f"eval_{ODD}_f1"
    runs = []
    for n in range(3):
        path = write(tmp_path / str(n), scored(0.5 + n / 10, key, train={"__proto__": [1] * 40}))
        settings = {f"{ODD}{i}": f"{ODD}{n}" for i in range(3)}
        runs.append(
            {"path": path, "name": f"{ODD}{n}", "tags": ODD, "notes": ODD, "board": ODD, "hyperparameters": settings}
        )
    build(runs=runs, title=ODD, description=ODD)
    for url in ("index.html", "compare.html", "runs/0/index.html?rest=1"):
        page = drawn(visit(f"{tmp_path.as_uri()}/site/{url}", viewport={"width": 390, "height": 9000}))
        expect(page.locator("figure .drawing svg")).to_have_count(page.locator("figure:visible").count())
        expect(page.locator("main")).to_contain_text(f"{ODD}0")
        assert (page.locator("img").count(), fits(page)) == (0, True)


def test_the_cards_page_is_one_file_that_draws_its_charts(visit, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("generator.card.draw_image", lambda *arguments: b"image")
    (tmp_path / "c.yaml").write_text(json.dumps({"runs": [{"path": str(TRAINER / "healthy_cls"), "name": ODD}]}))
    assert cli("card", "healthy_cls", "-c", "c.yaml", "--into", ".").status == 0
    page = visit((tmp_path / "training-report.html").as_uri())
    expect(marks(chart(page, "Accuracy"), "dots")).to_have_count(5)
    assert page.locator("[src], a[href]:not([href^='#'])").count() == 0
    assert violations(page) == []


@pytest.mark.parametrize("width", [390, 1440])
@pytest.mark.parametrize("url", ["index.html", "runs/resnet50/index.html"])
def test_scripts_move_nothing(visit, url, width):
    page = drawn(visit(url, viewport={"width": width, "height": 2400}))
    shifts = """() => {
        const observer = new PerformanceObserver(() => {});
        observer.observe({type: 'layout-shift', buffered: true});
        return observer.takeRecords().reduce((sum, {value}) => sum + value, 0);
    }"""
    assert page.evaluate(shifts) < 0.02
