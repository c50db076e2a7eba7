"""A verdict presents no dead run as a result, and a card's is about the weights beside it."""

import numpy as np
import pytest

from generator.analysis.verdict import verdict_for_weights
from tests.analysis.reports import recorded, report_on, rules_of
from tests.runs import NAN, falling, finding, state

SAVES = {"save_strategy": "steps", "save_steps": 100}
STUCK_WER = {"eval_loss": [1, 0.9, 0.8, 0.7, 0.6], "eval_wer": [1] * 5}


def noisy(trend, seed=0):
    return trend + np.random.default_rng(seed).normal(0, 0.02, len(trend))


def reinforced(format_reward, accuracy_reward, **more_series):
    """The report on 400 steps of reinforcement learning with these two rewards."""
    series = {
        "reward": format_reward + accuracy_reward,
        "rewards/format/mean": format_reward,
        "rewards/accuracy/mean": accuracy_reward,
        **more_series,
    }
    return report_on(recorded(state([0.0] * 400, every=1, train=series, summary=True), settings=SAVES))


@pytest.mark.parametrize("ignored", [(), ("stuck-metric",)])
def test_a_dead_run_is_no_result_even_if_its_finding_is_ignored(ignored):
    report = report_on(recorded(state(evals=STUCK_WER), settings=SAVES), ignored)
    assert report.is_dead
    assert report.verdict.recommendation.startswith("This is no result: WER")
    assert "checkpoint" not in report.verdict.text
    assert verdict_for_weights(report, 400).recommendation.startswith("These weights, from step 400, are no result")


def test_a_reward_that_rose_through_format_alone_is_no_progress():
    report = reinforced(noisy(np.linspace(0, 1, 400)), noisy(np.full(400, 0.2), seed=1))
    assert report.is_dead
    assert "averaged" not in report.verdict.text
    assert "improving" not in report.verdict.text


def test_the_report_says_what_each_reward_gave_and_how_often_there_was_no_gradient():
    equal_groups = np.tile([1, 0, 0, 0], 100)
    report = reinforced(np.linspace(0, 0.25, 400), np.linspace(0, 0.75, 400), frac_reward_zero_std=equal_groups)
    rewards = report.training.rewards
    assert {part.name: part.share_of_gain for part in rewards.parts} == pytest.approx(
        {"format": 0.25, "accuracy": 0.75}
    )
    assert rewards.no_gradient_share == 0.25
    assert not report.is_dead


def test_weights_from_after_a_lasting_kl_blow_up_are_not_recommended():
    kl = np.r_[np.full(250, 0.02), np.geomspace(0.02, 5000, 20), np.full(130, 5000)]
    report = reinforced(noisy(np.full(400, 0.5)), noisy(np.linspace(0, 0.75, 400), seed=1), kl=kl)
    assert report.scoring.checkpoint.step == 200
    assert "Take checkpoint-200, the last saved by step 2" in report.verdict.text


def test_a_run_that_learned_nothing_is_not_simply_recommended():
    content = state(noisy(np.full(40, 1.39)), evals={"eval_loss": [1.39, 1.385, 1.388, 1.39]})
    verdict = report_on(recorded(content, settings=SAVES)).verdict
    assert verdict.recommendation == (
        "Nothing shows that training helped: the loss never really improved. "
        "Compare checkpoint-200 (eval loss 1.385), if you kept it, with the initial model before you ship."
    )
    assert verdict.caveat is None


def test_a_noisy_reward_without_a_gain_says_so_in_the_verdict_and_on_the_card():
    rewards = np.tile([0.0, 1.0, 1.0, 0.0], 10)
    report = report_on(recorded(state([0.0] * 40, train={"reward": rewards}, summary=True), settings=SAVES))
    assert rules_of(report) == ["plateau"]
    assert report.verdict.recommendation.startswith("Nothing shows that training helped: the reward made no")
    assert verdict_for_weights(report, 400).caveat == "The reward made no measurable gain."


def test_a_format_gain_on_a_solved_task_is_named_in_the_verdict():
    report = reinforced(noisy(np.linspace(0, 1, 400)), noisy(np.full(400, 0.9), seed=1))
    assert report.verdict.caveat == "The reward rose through format, with no clear gain on the task."


def test_a_dead_run_hears_nothing_about_its_best_weights():
    evals = {"eval_loss": [1, 0.5, 0.51, 0.51, 0.51], "eval_wer": [1] * 5}
    assert rules_of(report_on(recorded(state(evals=evals), settings=SAVES))) == ["stuck-metric"]


def test_a_reinforcement_run_is_not_scored_on_the_loss_that_the_trainer_selected_on(summarize):
    evals = {"eval_loss": [0.02, 0.01, 0.05, 0.08], "eval_reward": [0.2, 0.1, 0.5, 0.4]}
    selection = {"best_metric": 0.01, "best_model_checkpoint": "out/checkpoint-200"}
    run = summarize(state([0.0] * 40, train={"reward": noisy(np.linspace(0, 1, 40))}, evals=evals, **selection))
    assert (run["score"]["metric"], run["checkpoint"]["step"]) == ("eval_reward", 300)
    assert "took step 200 for the best by its loss" in finding(run, "metrics-disagree")["message"]


@pytest.mark.parametrize(
    ("step", "recommendation"),
    [
        (200, "These weights, from step 200, have the run's best eval loss: 0.5000."),
        (400, "These weights, from step 400, have eval loss 0.5500. The best eval loss was 0.5000, at step 200."),
        (
            250,
            "These weights, from step 250, have no score from an evaluation during training. "
            "The best eval loss was 0.5000, at step 200.",
        ),
    ],
)
def test_it_names_the_shipped_step_and_no_checkpoint(step, recommendation):
    report = report_on(recorded(state(evals={"eval_loss": [1, 0.5, 0.52, 0.55]}), settings=SAVES))
    verdict = verdict_for_weights(report, step)
    assert verdict.recommendation == recommendation
    assert "checkpoint-" not in verdict.text


def test_a_reward_is_not_claimed_for_earlier_weights():
    report = report_on(recorded(state([0] * 40, train={"reward": range(40)}), settings=SAVES))
    assert verdict_for_weights(report, 100).recommendation == (
        "These weights, from step 100, have no score from an evaluation during training. "
        "Reward averaged 37.50 over the last tenth of the log."
    )


def test_weights_from_after_a_divergence_are_warned_of():
    content = state([*falling(25), *[NAN] * 15], evals={"eval_loss": [1, 0.5, NAN, NAN]})
    verdict = verdict_for_weights(report_on(recorded(content, settings=SAVES)), 400)
    assert "These weights, from step 400, were saved after training broke" in verdict.text
