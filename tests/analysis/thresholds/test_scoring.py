"""The thresholds in docs/scoring.md that decide a run's status and its score."""

import numpy as np

from tests.analysis.thresholds.cases import at_least, finds, judged, pair, rewarded, steps, thresholds, under
from tests.runs import NAN, state


@thresholds(pair("max_steps", 400, 401))
def test_a_run_is_finished_at_its_last_planned_step(given, inside):
    status = judged(state(summary=True, **given))["status"]
    assert status == ("finished" if inside else "stopped-early")


@thresholds(pair("broken", 6, 5))  # most of ten
def test_a_task_metric_replaces_a_selected_loss_that_is_mostly_nan(given, inside):
    evals = {
        "eval_loss": steps((NAN, given["broken"]), (1, 10 - given["broken"])),
        "eval_f1": np.linspace(0.5, 0.8, 10),
    }
    assert judged(state(evals=evals, best_metric=1.0))["score"]["metric"] == ("eval_f1" if inside else "eval_loss")


@thresholds(under("size", 0.05))
def test_no_progress_is_read_from_a_loss_like_a_policys(given, inside):
    loss = steps((given["size"], 40))
    loss[[10, 20]] *= -0.001
    assert finds("not-learning", state(loss)) != inside


@thresholds(at_least("next_step", 10))
def test_an_evaluation_at_step_1_is_the_untrained_baseline(given, inside):
    content = state(every=1)
    content["log_history"] += [{"step": 1, "eval_loss": 0.5}, {"step": given["next_step"], "eval_loss": 0.9}]
    content["log_history"].sort(key=lambda row: row["step"])
    assert judged(content)["score"]["step"] == (given["next_step"] if inside else 1)


@thresholds(at_least("late_rows", 10))
def test_a_reward_is_scored_on_its_last_tenth(given, inside):
    reward = steps((0, 100 - given["late_rows"]), (1, given["late_rows"]))
    assert (judged(rewarded(reward))["score"]["value"] == 1) == inside
