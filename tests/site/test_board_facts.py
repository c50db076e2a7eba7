"""What the analysis knows about a board is told alike on the index, in the terminal and in Markdown."""

import json

import pytest

from tests.page_text import page_text
from tests.runs import BOARDS, SWEEP, csv_rows, scored, until, write


@pytest.fixture(params=["index", "text", "markdown"])
def told(request, cli, build):
    """Gives what a reader is told about a folder's runs, with single spaces between the words."""

    def tell(folder):
        if request.param == "index":
            text = page_text(build(runs=[folder]).read())
        else:
            text = cli("check", folder, "--format", request.param).out
        return " ".join(text.split())

    return tell


def write_a_dead_leader(folder):
    frozen = {"eval_loss": [0.1] * 4}
    write(folder / "dead", scored(0.1, evals=frozen, train={"learning_rate": [0] * 40}, loss=[2.0] * 40))
    write(folder / "alive", scored(0.5))
    return folder


def test_a_board_says_what_to_try_next(told):
    text = told(SWEEP)
    assert "saw about 4 times as many epochs as another entry (lr 2e-3, batch 8)" in text
    assert "Try learning rate 4e-4 and 1e-2." in text


def test_a_dead_runs_score_is_marked(told, tmp_path):
    text = told(write_a_dead_leader(tmp_path / "runs"))
    assert "0.1000 dead run" in text.replace("(", "")
    assert "**0.1000**" not in text


def test_the_csv_names_what_voids_a_score(build, tmp_path):
    write_a_dead_leader(tmp_path / "runs")
    rows = csv_rows(build().read("leaderboard.csv"))
    assert {row["id"]: row["voided_by"] for row in rows} == {"dead": "no-updates", "alive": ""}


def test_an_unfinished_run_is_placed_among_the_live_ones_at_the_same_step(told, tmp_path):
    write_a_dead_leader(tmp_path / "runs")
    write(tmp_path / "runs" / "going", until(scored(0.48), 200))
    assert "At step 200, the unfinished going has rank 1 among the 2 runs evaluated there" in told(tmp_path / "runs")


def test_folds_are_called_folds(told):
    assert "0.838 ± 0.004 3 folds" in told(BOARDS / "folds").replace("(", "")


def test_settings_that_only_the_state_shows_are_columns(told, tmp_path):
    for name, loss, rate, batch in (("a", 0.5, 3e-5, 16), ("b", 0.6, 2e-4, 64)):
        write(tmp_path / "runs" / name, scored(loss, train={"learning_rate": [rate] * 40}, train_batch_size=batch))
    text = told(tmp_path / "runs").replace("| ", "")
    assert "train batch highest logged lr" in text
    assert "64 2e-4" in text


@pytest.mark.parametrize(
    "config",
    [
        {"runs": [str(SWEEP)], "ignore_findings": ["coarse-grid"]},
        {"runs": [{"path": str(SWEEP), "ignore_findings": ["coarse-grid"]}]},
    ],
)
def test_a_boards_rule_can_be_ignored_like_a_runs(build, config):
    assert [finding["rule"] for finding in build(**config).boards[0]["findings"]] == ["unequal-budget"]


def test_a_boards_note_reaches_fail_on_unless_it_is_ignored(cli, tmp_path):
    runs = [str(SWEEP / "lr2e-3-bs32-seed1"), str(SWEEP / "lr2e-3-bs8-seed3")]
    done = cli("check", *runs, "--fail-on", "note")
    assert done.status == 3
    assert "a finding reached `--fail-on note` in 1 board" in done.err

    (tmp_path / "site_config.yaml").write_text(json.dumps({"runs": runs, "ignore_findings": ["unequal-budget"]}))
    assert cli("check", "--fail-on", "note").status == 0


def test_a_narrow_terminal_leaves_out_settings_before_it_breaks_words(cli, tmp_path, monkeypatch):
    for name, loss, batch in (("a", 0.5, 16), ("b", 0.6, 64)):
        write(tmp_path / "runs" / name, scored(loss, train_batch_size=batch))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "76")
    out = cli("check", "runs").out
    assert "checkpoint-400 (if kept)  still-improving (note)" in out
    assert "train batch" not in out
