"""The fields of summary.json."""

from dataclasses import replace

import pytest

from generator.model.history import BY_EPOCH
from generator.site.summary import summarise
from tests.runs import scored, standings_of, state, write


def test_a_run_gives_its_records_last_loss_metrics_and_results(tmp_path, build):
    content = state([2.0, 1.0, 0.8, 0.7], evals={"eval_loss": [0.5, 0.6], "eval_f1": [0.8, 0.9]}, summary=True)
    folder = write(tmp_path / "runs" / "a", content)
    (folder / "test_results.json").write_text('{"test_accuracy": 0.75}')
    (run,) = build().runs
    assert run["read_from"] == ["state"]
    assert run["loss"] == {"value": 0.7, "step": 40}
    assert run["metrics"] == {"eval_loss": 0.6, "eval_f1": 0.9}
    assert run["results"] == {"test_accuracy": 0.75}
    assert run["baseline"] is None


def test_a_run_by_epoch_gives_no_steps(tmp_path):
    write(tmp_path, state(evals={"eval_loss": [0.9, 0.5, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6]}))
    standings = standings_of({"runs": [tmp_path]})
    (report,) = standings.reports
    by_epoch = replace(report, progress=report.progress._replace(timeline=BY_EPOCH))
    (run,) = summarise(replace(standings, reports=(by_epoch,)))["runs"]
    finding = run["findings"][0]
    steps = [run["step"], run["max_steps"], finding["step"], finding["end_step"]]
    steps += [run[field]["step"] for field in ("score", "checkpoint", "loss")]
    assert steps == [None] * 7


def test_a_run_gives_its_difference_from_the_baseline(tmp_path, build):
    write(tmp_path / "runs" / "main", scored(0.5))
    write(tmp_path / "runs" / "tonight", scored(0.75))
    site = build(runs=[{"path": tmp_path / "runs", "board": "x"}], boards={"x": {"baseline": "main"}})
    assert site.by_id["main"]["baseline"] is None
    assert site.by_id["tonight"]["baseline"] == {"id": "main", "difference": 0.25, "verdict": "worse", "paired": []}


def test_a_board_gives_its_rows_and_findings(example_site):
    board = example_site.summary["boards"][0]
    leader = board["settings"][0]
    assert leader["name"] == "lr 2e-3, batch 32"
    assert sorted(leader["runs"]) == [f"lr2e-3-bs32-seed{seed}" for seed in (1, 2, 3)]
    assert (leader["mean"], leader["sd"]) == pytest.approx((0.981, 0.003), abs=5e-4)
    assert [(finding["rule"], finding["level"], finding["step"]) for finding in board["findings"]] == [
        ("unequal-budget", "note", None),
        ("coarse-grid", "note", None),
    ]
