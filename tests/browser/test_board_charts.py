from playwright.sync_api import expect

from tests.browser.marks import chart, marks


def test_a_point_in_a_settings_chart_tells_of_its_run_and_leads_to_it(visit):
    page = visit("index.html")
    figure = chart(page, "Accuracy by lr")
    leader = marks(figure, "points").last
    leader.hover()
    expect(figure.locator(".tip > div")).to_have_text(["lr2e-3-bs32-seed1", "accuracy0.9822", "lr2e-3"])
    leader.click()
    page.wait_for_url("**/runs/lr2e-3-bs32-seed1/index.html")


def test_a_first_tap_on_a_point_only_shows_its_tip(visit):
    page = visit("index.html", has_touch=True, viewport={"width": 390, "height": 800})
    figure = chart(page, "Accuracy by lr")
    marks(figure, "points").last.tap()
    expect(figure.locator(".tip")).to_contain_text("Tap again to open the run")
    marks(figure, "points").last.tap()
    page.wait_for_url("**/runs/lr2e-3-bs32-seed1/index.html")


def test_a_boards_curves_are_means_of_the_seeds_that_the_filter_leaves(visit):
    page = visit("index.html")
    figure = chart(page, "Accuracy by step")
    expect(marks(figure, "bands")).to_have_count(4)
    page.get_by_label("Filter runs").fill("bs8-seed1")
    expect(marks(figure, "lines")).to_have_count(1)
    expect(marks(figure, "bands")).to_have_count(0)
    expect(figure).to_contain_text("The filter leaves 1 of 12 runs.")


def test_a_settings_chart_shows_the_runs_that_the_filter_leaves(visit):
    page = visit("index.html?q=bs8")
    figure = chart(page, "Accuracy by lr")
    expect(marks(figure, "points")).to_have_count(3)
    expect(chart(page, "Accuracy by time").locator(".remark")).to_have_text("The filter leaves 3 of 12 runs.")
    page.get_by_label("Filter runs").fill("")
    figure.scroll_into_view_if_needed()
    expect(marks(figure, "points")).to_have_count(12)
