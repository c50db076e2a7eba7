import pytest
from playwright.sync_api import expect

from tests.browser.marks import chart, data, marks, redrawn
from tests.runs import scored, write


def colours(figure):
    return dict(
        marks(figure, "lines").evaluate_all("(all) => all.map((p) => [p.__data__.datum.key, p.getAttribute('stroke')])")
    )


def test_runs_ticked_on_the_index_are_compared_and_only_their_data_is_loaded(visit):
    page = visit("index.html")
    page.get_by_label("Compare lr 2e-3, batch 8").check()
    page.get_by_label("Compare ResNet-50").check()
    page.get_by_role("link", name="Compare 4 runs").click()
    expect(marks(chart(page, "Accuracy"), "lines")).to_have_count(4)
    expect(page.locator("script[data-run]")).to_have_count(4)


def test_seeds_become_a_mean_with_a_band(visit):
    page = visit("compare.html?seeds=1&x=share" + "".join(f"&run=lr2e-3-bs32-seed{n}" for n in (1, 2, 3)))
    figure = chart(page, "Accuracy")
    expect(marks(figure, "bands")).to_have_count(1)
    last = data(figure, "lines")[-1]
    assert (last["x"], last["y"]) == pytest.approx((100, 0.98074), abs=1e-5)


def test_a_row_lights_its_curve_and_a_run_keeps_its_colour_also_through_a_link(visit):
    page = visit("compare.html?metric=loss&run=resnet50&run=kanye-west&run=mms-1b-bemba")
    figure = chart(page, "Training loss")
    page.locator("#legend tbody tr").nth(1).hover()
    assert figure.locator(".lines_marks .lit").evaluate("(path) => path.__data__.datum.key") == "kanye-west"
    kept = {key: colour for key, colour in colours(figure).items() if key != "resnet50"}
    redrawn(figure, page.get_by_label("Remove ResNet-50").click)
    assert colours(figure) == colours(chart(visit(page.url), "Training loss")) == kept


def test_planned_steps_count_as_a_difference(visit_site, tmp_path):
    folders = [write(tmp_path / name, scored(0.5, every=every)) for name, every in {"short": 10, "long": 40}.items()]
    page = visit_site("compare.html?run=short&run=long", runs=folders)
    expect(page.locator("#differences tbody tr")).to_have_text(["planned steps4001,600"])


def test_runs_can_be_picked_and_their_settings_show_only_differences_at_first(visit):
    page = visit("compare.html?run=lr2e-3-bs8-seed1")
    page.get_by_text("Add runs").click()
    page.get_by_label("lr2e-3-bs32-seed1").check()
    page.keyboard.press("Escape")
    expect(page.locator("#differences tbody tr")).to_have_text(["per_device_train_batch_size832"])
    page.get_by_label("Also those").check()
    expect(page.locator("#differences")).to_contain_text("learning_rate2e-32e-3")


def test_on_a_phone_a_long_value_leaves_the_other_settings_in_sight(visit_site, tmp_path):
    for name, rate in {"a": 1e-4, "b": 2e-4}.items():
        write(tmp_path / "runs" / name, scored(0.5), {"learning_rate": rate, "optim_args": name * 120})
    page = visit_site("compare.html?run=a&run=b")
    page.set_viewport_size({"width": 375, "height": 4000})
    for value in ("1e-4", "2e-4"):
        expect(page.locator("#differences").get_by_text(value)).to_be_in_viewport(ratio=0.99)


def test_runs_are_found_as_by_the_filter_of_the_index(visit):
    page = visit("compare.html")
    page.get_by_text("Add runs").click()
    page.get_by_label("Find runs").fill("batch=8 accuracy>90%")
    expect(page.locator("[data-role=choices] label")).to_have_count(3)
    page.get_by_label("Find runs").fill("epoks=5")
    expect(page.locator("#picker output")).to_contain_text("named “epoks”")
