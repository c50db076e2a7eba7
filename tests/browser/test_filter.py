import pytest
from playwright.sync_api import expect

from tests.runs import scored, state, until, write

MATCHES = {
    "epochs=5": ["run1", "lone"],
    "epochs 5": ["run1", "lone"],
    "epochs!=5": ["run10", "run 2"],
    "lr<1e-4": ["run1", "run10"],
    "learning_rate=0.00005": ["run10"],
    "lr<=1e-4 epochs=3": ["run10", "run 2"],
    "status=finished": ["run1", "run10", "lone"],
    "finished": ["run1", "run10", "lone"],
    "unfinished": ["run 2"],
    "eval_loss>0.55": ["run10", "run 2"],
    "optim=adamw": ["run1", "run10", "run 2"],
    "run1": ["run1", "run10"],
    '"run1"': ["run1"],
    '"Run 2"': ["run 2"],
}


def run_names(page):
    """The runs' own names, which are in small type in a row that its hyperparameters name."""
    return page.locator("tbody a:visible small, tbody a:visible:not(:has(small))")


@pytest.fixture
def index(visit, build, tmp_path):
    """A board of three runs, and a run without a rank whose rate and epochs only its state shows."""
    runs = tmp_path / "runs"
    write(runs / "run1", scored(0.5), {"learning_rate": 1e-5, "num_train_epochs": 5, "optim": "adamw"})
    write(runs / "run10", scored(0.6), {"learning_rate": 5e-5, "num_train_epochs": 3, "optim": "adamw"})
    write(runs / "run 2", until(scored(0.7), 300), {"learning_rate": 1e-4, "num_train_epochs": 3, "optim": "adamw"})
    write(runs / "lone", state(train={"learning_rate": [1e-3] * 40}, num_train_epochs=5))
    build()
    return visit(f"{tmp_path.as_uri()}/site/index.html")


def test_a_query_finds_exactly_its_runs(index):
    found = {}
    for query in MATCHES:
        index.get_by_placeholder("Filter").fill(query)
        found[query] = run_names(index).all_text_contents()
    assert found == MATCHES


def test_a_rate_finds_the_runs_that_logged_a_little_less(visit, build, tmp_path):
    for name, rate in {"ant": 3e-5, "bee": 2e-5, "cat": 4e-5}.items():
        decay = [rate * (0.95 - row / 50) for row in range(40)]
        write(tmp_path / "runs" / name, scored(0.5, train={"learning_rate": decay}))
    build()
    page = visit(f"{tmp_path.as_uri()}/site/index.html")
    for query, name in {
        "lr=3e-5": "ant",
        "lr<3e-5": "bee",
        "highest logged lr>3e-5": "cat",
        "peak lr<2e-5": "bee",
    }.items():
        page.get_by_placeholder("Filter").fill(query)
        expect(run_names(page)).to_have_text([name])


def test_a_mistyped_field_is_named(index):
    index.get_by_placeholder("Filter").fill("epoks=5")
    expect(index.locator("#filters output")).to_have_text("No run has a setting or metric named “epoks”")


def test_a_quoted_setting_gives_its_seeds(visit):
    page = visit("index.html")
    page.get_by_placeholder("Filter").fill('"lr 2e-3, batch 8"')
    expect(run_names(page)).to_have_text([f"lr2e-3-bs8-seed{seed}" for seed in (1, 2, 3)])


def test_back_from_an_anchor_leaves_the_filter_in_the_url(index):
    index.evaluate("location.hash = 'other-runs'")
    index.get_by_placeholder("Filter").fill("lone")
    index.go_back()
    index.wait_for_url("**/index.html?q=lone")
    expect(run_names(index)).to_have_text(["lone"])


def test_back_keeps_the_filter_and_the_rows_that_were_shown(visit, build, tmp_path):
    for number in range(130):
        write(tmp_path / "runs" / f"r{number}", scored(1 + number / 100))
    build()
    page = visit(f"{tmp_path.as_uri()}/site/index.html")
    page.get_by_placeholder("Filter").fill("score>1.095")
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("link", name="r129").click()
    page.wait_for_url("**/r129/index.html")

    page.go_back()

    expect(page.get_by_placeholder("Filter")).to_have_value("score>1.095")
    expect(run_names(page)).to_have_count(120)


def test_a_filter_opens_the_group_that_holds_its_match_whatever_was_open_before(visit):
    page = visit("index.html")
    group = page.get_by_role("button", name="lr 2e-3, batch 8")
    for query, seed in {"bs8-seed1": 1, "bs8-seed2": 2}.items():
        group.click()  # opens the group, and the second time closes it
        page.get_by_placeholder("Filter").fill(query)
        expect(run_names(page)).to_have_text([f"lr2e-3-bs8-seed{seed}"])


def test_the_figures_of_a_row_find_its_runs(visit):
    page = visit("index.html")
    row = page.locator(".board tbody tr").first
    for label in ("Accuracy", "Last", "F1", "Time"):
        index = page.locator(".board thead th", has_text=label).first.evaluate("(heading) => heading.cellIndex")
        shown = row.locator("> *").nth(index).text_content().split("n =")[0].strip()
        page.get_by_placeholder("Filter").fill(f"{label}={shown}")
        expect(run_names(page)).to_contain_text([f"lr2e-3-bs32-seed{seed}" for seed in (1, 2, 3)])
