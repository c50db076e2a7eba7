"""The compare page's charts and its table of values."""

import pytest
from playwright.sync_api import expect

from tests.browser.marks import chart, data, drag, marks, redrawn, ticks
from tests.runs import falling, state, write

TWO_RUNS = "compare.html?run=lr2e-3-bs32-seed1&run=lr2e-3-bs8-seed1"


def titles(page):
    return page.locator("figure:visible figcaption b")


def test_it_opens_with_every_metric_under_its_label_and_the_score_first(visit):
    page = visit(TWO_RUNS)
    expected = ["Accuracy", "Training loss", "Eval loss", "F1", "Learning rate", "Gradient norm"]
    expect(titles(page)).to_have_text(expected)
    expect(marks(page.locator("#grid"), "lines")).to_have_count(12)


def test_the_search_narrows_the_grid_and_a_click_enlarges_one_chart(visit):
    page = visit(TWO_RUNS)
    page.get_by_label("Find metrics").fill("loss")
    expect(titles(page)).to_have_text(["Training loss", "Eval loss"])
    chart(page, "Eval loss").locator(".plot").click()
    expect(titles(page)).to_have_text(["Eval loss"])
    page.wait_for_url("**metric=eval_loss*")
    page.get_by_role("button", name="All metrics").click()
    expect(titles(page)).to_have_count(2)


def test_the_charts_share_their_pointer_and_their_zoom(visit):
    page = visit(TWO_RUNS)
    accuracy, rate = chart(page, "Accuracy"), chart(page, "Learning rate")
    accuracy.locator(".plot").hover()
    expect(rate.locator(".crosshair")).to_be_visible()
    redrawn(rate, lambda: drag(page, accuracy, 0.5, 0.8))
    assert ticks(rate, "x") == ticks(accuracy, "x")
    assert "0" not in ticks(rate, "x")


def test_of_many_metrics_twelve_are_shown_until_all_are_asked_for(visit_site, tmp_path):
    write(tmp_path / "runs" / "a", state(evals={f"eval_class{n}_f1": [0.1, 0.2] for n in range(20)}))
    page = visit_site("compare.html")
    expect(titles(page)).to_have_count(12)
    page.get_by_role("button", name="Show all 21 metrics").click()
    expect(titles(page)).to_have_count(21)


def test_the_best_value_in_each_column_is_bold_and_a_training_loss_is_a_mean(visit_site, tmp_path):
    write(tmp_path / "runs" / "a", state([1] * 38 + [0.2, 0.6], evals={"eval_loss": [0.9, 0.5], "eval_f1": [0.1, 0.6]}))
    write(tmp_path / "runs" / "b", state([1] * 40, evals={"eval_loss": [0.9, 0.7], "eval_f1": [0.1, 0.8]}))
    page = visit_site("compare.html?run=a&run=b")
    expect(page.locator("#values th[title=loss]")).to_contain_text("mean")
    expect(page.locator("#values tbody tr").first.locator("strong")).to_have_text(["0.7000", "0.5000"])
    expect(page.locator("#values tbody tr").last.locator("strong")).to_have_text(["0.8000"])


def test_averaged_seeds_are_read_out_as_logged_and_go_on_past_the_shortest(visit_site, tmp_path):
    for seed, rows in ((1, 40), (2, 40), (3, 20)):
        losses = [*falling(rows - 1), 0.125 * seed]
        content = state(losses, evals={"eval_loss": [0.9, 0.5 + seed / 100]}, max_steps=400)
        write(tmp_path / "runs" / f"seed{seed}", content, {"seed": seed, "learning_rate": 1e-4})
    page = visit_site("compare.html?run=seed1&run=seed2&run=seed3&seeds=1&metric=loss&smooth=0.9")
    loss = chart(page, "Training loss")
    assert data(loss, "lines")[-1]["x"] == 400
    expect(loss).to_contain_text("fewer seeds")
    expect(page.locator("#legend td.last")).to_have_text("0.1875step 400")


def test_the_arrow_keys_walk_to_the_end_of_the_longest_run(visit_site, tmp_path):
    write(tmp_path / "runs" / "long", state([4, 3, 2, 1]))
    write(tmp_path / "runs" / "short", state([4, 3]))
    plot = chart(visit_site("compare.html?run=long&run=short&metric=loss"), "Training loss").locator(".plot")
    for _ in range(3):
        plot.press("ArrowRight")
    expect(plot.locator(".tip > b")).to_have_text("step 40")


def test_a_run_without_token_counts_is_said_to_lack_those(visit):
    page = visit("compare.html?run=urd-arab-10mb&run=resnet50&x=tokens")
    expect(page.locator("#grid-remark")).to_have_text("Left out, for lack of token counts: ResNet-50.")
    page.get_by_role("combobox", name="Metric").select_option("loss")
    expect(page.locator("#legend td.last").last).to_have_text("no token counts")


def test_a_stale_link_is_drawn_whole_and_names_its_missing_run(visit):
    page = visit(f"{TWO_RUNS}&run=gone&metric=eval_accuracy&zoom=9000~9900")
    assert ticks(chart(page, "Accuracy"), "x")[-1] == "600"
    expect(page.locator("#notice")).to_have_text("Named in the link, but not on this site: gone.")


@pytest.mark.parametrize(("metric", "is_live"), [("loss", True), ("eval_loss", False), ("learning_rate", False)])
def test_the_smoothing_slider_is_live_only_where_it_does_something(visit, metric, is_live):
    page = visit(f"{TWO_RUNS}&metric={metric}")
    expect(titles(page)).to_have_count(1)
    expect(page.get_by_label("Smoothing")).to_be_enabled(enabled=is_live)


def test_a_double_click_zooms_out_and_enlarges_nothing(visit):
    page = visit(f"{TWO_RUNS}&zoom=300~500")
    page.clock.install()
    figure = chart(page, "Eval loss")
    redrawn(figure, figure.locator(".plot").dblclick)
    page.clock.run_for(2000)
    assert ticks(figure, "x")[0] == "0"
    expect(titles(page)).to_have_count(6)


def test_a_single_click_enlarges_a_zoomed_chart_too(visit):
    page = visit(f"{TWO_RUNS}&zoom=300~500")
    chart(page, "Eval loss").locator(".plot").click()
    expect(titles(page)).to_have_text(["Eval loss"])


@pytest.mark.parametrize("by_button", [True, False])
def test_the_way_back_from_an_enlarged_chart_leads_to_where_the_reader_was(visit, by_button):
    page = visit(TWO_RUNS, viewport={"width": 700, "height": 500})
    plot = chart(page, "Gradient norm").locator(".plot")
    top = page.evaluate("scrollY")
    plot.press("Enter")
    expect(titles(page)).to_have_count(1)
    page.get_by_label("Log scale").check()
    if by_button:
        page.get_by_role("button", name="All metrics").click()
    else:
        page.go_back()
    expect(page.locator("#grid figure", has_text="Gradient norm").locator(".plot")).to_be_focused()
    assert page.evaluate("scrollY") == top > 0
    page.wait_for_url(lambda url: "log=1" in url and "metric=" not in url)


def test_a_change_of_axis_keeps_every_run_in_the_zoom(visit):
    page = visit(f"{TWO_RUNS}&metric=eval_loss&zoom=400~600")
    figure = chart(page, "Eval loss")
    redrawn(figure, lambda: page.get_by_label("x axis").select_option("epoch"))
    assert {row["key"] for row in data(figure, "dots")} == {"lr2e-3-bs32-seed1", "lr2e-3-bs8-seed1"}


def test_a_run_that_ends_before_the_zoom_is_named(visit):
    page = visit(f"{TWO_RUNS}&x=epoch&zoom=8~12")
    expect(page.locator("#grid-remark")).to_have_text("Ended before this range: lr2e-3-bs8-seed1.")
