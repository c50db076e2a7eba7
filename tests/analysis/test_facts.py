"""What a run's files show is stated, what is inferred is worded as such, and what is unknown is left out."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from generator.model.rewards import RewardKey, parse_reward_key
from tests.analysis.reports import recorded, report_on, rules_of
from tests.runs import NAN, falling, finding, rules, state, summary_of, until, write

OVERFITS = {"eval_loss": [1.0, 0.6, 0.8, 0.95]}


def test_a_checkpoint_that_nobody_saw_is_advised_only_if_it_was_kept(build, tmp_path):
    site = build(runs=[write(tmp_path / "run", state(evals=OVERFITS, summary=True))])
    run = site.runs[0]
    assert run["checkpoint"] == {"step": 200, "value": 0.6, "folder": None}
    assert "Use checkpoint-200, if you kept it: eval loss 0.6000." in run["verdict"]
    assert finding(run, "overfitting")["advice"].startswith("Take checkpoint-200, if you kept it.")
    assert "<b>use these</b>, if kept" in site.read(run["page"])


def test_a_checkpoint_that_was_seen_is_advised_with_its_folder(tmp_path):
    content = state(evals=OVERFITS, summary=True)
    write(tmp_path / "checkpoint-200", until(content, 200))
    run = summary_of(write(tmp_path, content))
    assert run["checkpoint"] == {"step": 200, "value": 0.6, "folder": "checkpoint-200"}
    assert "Use checkpoint-200: eval loss 0.6000." in run["verdict"]


@pytest.mark.parametrize(
    ("summary", "fields", "evidence", "outcome"),
    [
        (True, {"max_steps": 900}, "observed", "Stopped early at step 400 of 900."),
        (False, {"max_steps": 400}, "observed", "Finished after 400 steps."),
        (False, {"max_steps": 900, "ended": False}, "observed", "Unfinished: the log ends at step 400 of 900."),
        (False, {"max_steps": 900}, "inferred", "of 900, and the run seems to have stopped early."),
        (False, {"max_steps": 450, "step": 450, "has_final_files": True}, "inferred", "seems to have finished."),
        (False, {"ended": False}, "inferred", "The log ends at step 400, and the run seems unfinished."),
        (False, {"ended": None}, None, "The log ends at step 400."),
    ],
)
def test_how_a_run_ended_is_stated_only_if_a_record_shows_it(summary, fields, evidence, outcome):
    report = report_on(recorded(state(summary=summary), "notebook", **fields))
    assert report.progress.status_evidence == evidence
    assert report.verdict.outcome.endswith(outcome)


def training_with_rates(rates):
    return report_on(recorded(state(falling(len(rates)), train={"learning_rate": rates}))).training


@pytest.mark.parametrize(
    ("rates", "evidence"),
    [
        ([8e-6], "inferred"),
        ([2e-5, 1e-5, 0], "inferred"),
        (np.linspace(1e-6, 2e-5, 20), "inferred"),
        ([2e-5, 2e-5], "observed"),
        (np.linspace(2e-5, 0, 20), "observed"),
        (np.r_[np.linspace(0, 2e-5, 5), np.linspace(1.9e-5, 0, 20)], "observed"),
    ],
)
def test_the_highest_logged_rate_is_the_peak_only_if_the_log_shows_that(rates, evidence):
    assert training_with_rates(rates).peak_rate_evidence == evidence


def test_a_peak_between_distant_rows_is_a_lower_bound():
    assert training_with_rates([4e-6, 8e-6, 5e-6, 1e-6]).schedule.startswith("Warm-up to at least 8e-6,")


@pytest.mark.parametrize("order", [1, -1])
def test_a_constant_rate_is_constant_in_both_precisions(order):
    rates = [2e-5] * 10 + [float(np.float32(2e-5))] * 10
    assert training_with_rates(rates[::order]).schedule == "Constant at 2e-5."


@pytest.mark.parametrize(
    ("key", "parsed"),
    [
        ("rewards/format", RewardKey("format", "mean")),
        ("rewards/format/std", RewardKey("format", "std")),
        ("rewards/math/exact", RewardKey("math/exact", "mean")),
        ("rewards/math/exact/mean", RewardKey("math/exact", "mean")),
        ("reward", None),
    ],
)
def test_a_reward_key_is_a_name_and_a_statistic(key, parsed):
    assert parse_reward_key(key) == parsed


def test_runs_with_different_nested_rewards_share_no_board(build, tmp_path):
    reward = np.linspace(0, 0.8, 40)
    for name in ("exact", "format"):
        write(tmp_path / "runs" / name, state(train={"reward": reward, f"rewards/math/{name}": reward}))
    assert build().boards == []


def with_opening_evaluation(content, value):
    content["log_history"].insert(0, {"step": 1, "eval_loss": value})
    return content


def test_an_opening_evaluation_at_step_1_is_no_score(summarize):
    run = summarize(with_opening_evaluation(state(max_steps=4000), 4.5))
    assert run["score"] is None
    assert "Its only evaluation is the baseline at step 1 (eval loss 4.500), so it has no score yet." in run["verdict"]


def test_an_opening_evaluation_does_not_beat_the_trained_model(summarize):
    assert summarize(with_opening_evaluation(state(evals=OVERFITS), 0.5))["score"]["step"] == 200


def test_step_1_counts_where_every_step_is_evaluated(summarize):
    assert summarize(state(falling(4), every=1, evals={"eval_loss": [0.5, 0.6, 0.7, 0.8]}))["score"]["step"] == 1


def test_a_task_metric_scores_a_run_whose_evaluation_loss_is_nan(summarize):
    run = summarize(state(evals={"eval_loss": [NAN] * 4, "eval_f1": [0.7, 0.78, 0.72, 0.71]}))
    assert run["score"] == {"metric": "eval_f1", "direction": "max", "value": 0.78, "step": 200}
    assert "broken-evaluation" in rules(run)


@pytest.mark.parametrize("loss", [np.random.default_rng(0).normal(0, 0.01, 40), np.linspace(0, 0.004, 40)])
def test_a_policys_loss_says_nothing_of_progress(summarize, loss):
    run = summarize(state(loss))
    assert rules(run) == []
    assert "says nothing of progress" in run["verdict"]


@pytest.mark.parametrize("loss", [np.linspace(0.04, -0.04, 40), falling(start=0.01, end=0.001)])
def test_a_small_loss_that_falls_is_no_policys(summarize, loss):
    assert "the last training loss is" in summarize(state(loss))["verdict"]


@pytest.mark.parametrize("key", ["env/reward_mean", "ppo/mean_scores"])
def test_the_reward_of_the_old_ppo_trainer_is_judged(summarize, key):
    reward = np.linspace(0.5, -0.1, 150) + np.random.default_rng(0).normal(0, 0.03, 150)
    run = summarize(state(falling(150), train={key: reward}))
    assert (run["score"]["metric"], run["score"]["direction"]) == (key, "max")
    assert rules(run) == ["degradation"]


@pytest.mark.parametrize(
    ("classes", "accuracy", "is_at_chance"),
    [
        (2, [0.5, 0.51, 0.49, 0.52], True),
        (2, None, True),
        (4, [25, 26, 24, 25], True),
        (2, [0.6, 0.62, 0.61, 0.63], False),
    ],
)
def test_evaluation_at_chance_shows_no_gain_though_training_loss_falls(summarize, classes, accuracy, is_at_chance):
    evals = {"eval_loss": np.log(classes) + np.array([0.001, 0.003, 0.005, 0.007])}
    if accuracy:
        evals["eval_accuracy"] = accuracy
    run = summarize(state(falling(start=np.log(classes), end=0.4), evals=evals))
    assert ("Nothing shows that training helped: evaluation stayed at chance." in run["verdict"]) == is_at_chance


def test_a_best_value_is_not_called_unsaved_if_a_saved_step_ties_it(summarize):
    evals = {"eval_loss": [0.7, 0.6, 0.5, 0.4], "eval_accuracy": [0.9, 0.9, 0.8, 0.8]}
    found = finding(summarize(state(evals=evals, save_steps=200, best_metric=0.4)), "metrics-disagree")
    assert (found["step"], "not saved" in found["message"]) == (200, False)


def test_a_column_that_was_not_understood_is_named_in_place_of_no_evaluation():
    report = report_on(recorded(state(train={"true_label_acc": np.linspace(0.5, 0.9, 40)}), "table", trainer=None))
    assert "It has no score, because “true_label_acc” was not understood as an evaluation." in report.verdict.text
    assert "`rename: {true_label_acc: eval_accuracy}`" in report.verdict.text
    assert rules_of(report) == []


def test_the_rename_line_is_valid_yaml_and_keeps_the_metric_that_the_name_ends_in():
    report = report_on(recorded(state(train={"held: out_f1": np.linspace(0.5, 0.9, 40)}), "table", trainer=None))
    assert yaml.safe_load(report.verdict.text.split("`")[1]) == {"rename": {"held: out_f1": "eval_f1"}}


def test_an_end_that_may_be_a_reruns_is_worded_as_an_inference():
    content = state(evals={"eval_loss": [1.0, 0.8, 0.7, 0.6]}, summary=True)
    run = recorded(content, max_steps=400, settings={"save_strategy": "no", "load_best_model_at_end": False})
    assert report_on(run).verdict.text.startswith("Finished after 400 steps. Use the final weights: ")
    assert report_on(replace(run, may_end_in_rerun=True)).verdict.text.startswith(
        "The log ends at step 400 of 400, and the run seems to have finished. Use the final weights, if you kept them: "
    )


def test_the_trainers_own_training_metrics_are_not_taken_for_evaluations(summarize):
    run = summarize(state(train={"mean_token_accuracy": np.linspace(0.5, 0.9, 40)}))
    assert "It logged no evaluation" in run["verdict"]
