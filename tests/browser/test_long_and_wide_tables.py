"""Tables that outgrow a screen, a phone or a sheet of paper."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.runs import falling, scored, state, write

PHONE = {"width": 375, "height": 700}

needs_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")


def printed_lines(page):
    """The lines of the page as it is printed on A4, with single spaces between their words."""
    pdf = page.pdf(format="A4")
    text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return [" ".join(line.split()) for line in text.decode().splitlines()]


@needs_pdftotext
def test_a_printed_table_keeps_its_headings_and_every_row(visit):
    lines = printed_lines(visit("runs/mms-1b-bemba/index.html"))
    table = [line for line in lines[lines.index("Evaluations") + 1 :] if line]
    assert table[0].startswith("Step Weights Epoch Eval loss")
    first_words = {line.split()[0] for line in table}
    assert {f"{step:,}" for step in range(100, 4000, 100)} <= first_words


@needs_pdftotext
def test_a_wide_table_is_printed_in_parts_that_each_name_their_rows(visit, build, tmp_path):
    for name, loss, first_value in (("first", 0.5, 100_000), ("second", 0.6, 200_000)):
        settings = {f"a_long_setting_{number}": first_value + number for number in range(20)}
        write(tmp_path / "runs" / name, scored(loss, trial_params=settings))
    build()
    page = visit(f"{tmp_path.as_uri()}/site/index.html")
    page.get_by_text("Columns").click()
    for box in page.locator("[name=column]").all():
        box.check()

    rows_of_second = " ".join(line for line in printed_lines(page) if line.startswith("2 second"))

    assert [value for value in range(200_000, 200_020) if str(value) not in rows_of_second] == []
    expect(page.locator("table")).to_have_count(1)


def test_the_recommended_row_is_in_sight_past_a_hundred_evaluations_and_more_rows_stay(visit_run, tmp_path):
    losses = [1 + abs(number - 229) / 100 for number in range(250)]
    page = visit_run(write(tmp_path / "long", state(falling(250), evals={"eval_loss": losses})))
    page.locator(".evaluations .scroll").scroll_into_view_if_needed()
    expect(page.get_by_role("row", name="use these")).to_be_in_viewport()

    page.get_by_role("button", name="Show 100 more").click()
    page.wait_for_url("**/*more=1*")
    page.reload()
    expect(page.locator(".evaluations tbody tr:visible")).to_have_count(201)


def test_on_a_phone_a_name_stays_beside_its_figures(visit):
    page = visit("index.html", viewport=PHONE)
    row = page.locator(".board tbody tr").first
    last_cell = row.locator("td").last
    last_cell.scroll_into_view_if_needed()
    expect(last_cell).to_be_in_viewport()
    expect(row.locator(".name")).to_be_in_viewport(ratio=0.99)


def test_on_a_laptop_no_column_is_cut_off_and_no_word_of_a_name_is_broken(visit_site, tmp_path):
    for number in (1, 2):
        settings = {f"a_rather_long_setting_{name}": f"{name * 30}{number}" for name in "abc"}
        metrics = {f"eval_{name}": [number / 4] * 4 for name in ("f1", "precision", "recall")}
        write(tmp_path / "runs" / f"multilingualdistilbertuncased{number}", scored(number, evals=metrics), settings)
    page = visit_site("index.html")
    expect(page.locator("table.ready")).to_be_visible()
    assert page.locator(".board .scroll").evaluate("(box) => box.scrollWidth - box.clientWidth") == 0
    line_count = """(name) => {
        const text = new Range();
        text.selectNode(name.firstChild);
        return text.getClientRects().length;
    }"""
    assert page.locator("tbody").get_by_text("multilingualdistilbertuncased1").last.evaluate(line_count) == 1
