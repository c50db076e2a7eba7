"""Training that broke for good, and curves that only look like it."""

import numpy as np
import pytest

from tests.runs import NAN, alarms, falling, finding, rules, state


def with_noise(trend):
    return trend * np.random.default_rng(0).lognormal(0, 0.02, len(trend))


@pytest.mark.parametrize("level", [1.4, 2.5, 30])
def test_a_loss_that_rises_and_stays_up_is_divergence(summarize, level):
    loss = np.r_[falling(60), with_noise(np.full(40, level))]
    run = summarize(state(loss))
    assert run["status"] == "diverged"
    assert finding(run, "divergence")["step"] == 610
    assert "never came back" in finding(run, "divergence")["message"]


def test_a_loss_that_climbs_steadily_is_divergence_from_early_in_the_climb(summarize):
    loss = np.r_[falling(60), with_noise(np.linspace(0.5, 3, 40))]
    run = summarize(state(loss, evals={"eval_loss": [1.0, 0.7, 0.6, 1.5, 3.0]}))
    assert run["status"] == "diverged"
    assert 610 <= finding(run, "divergence")["step"] <= 660
    assert run["checkpoint"] == {"step": 600, "value": 0.6, "folder": None}


def test_a_rise_that_gives_back_little_of_the_progress_is_no_divergence(summarize):
    loss = np.r_[falling(60), with_noise(np.full(40, 0.8))]
    assert summarize(state(loss))["status"] == "finished"


def test_a_loss_that_is_logged_as_nan_is_divergence(summarize):
    run = summarize(state([*falling(30), *[NAN] * 10]))
    assert rules(run) == ["divergence"]
    assert finding(run, "divergence")["step"] == 310
    assert "the loss is NaN" in finding(run, "divergence")["message"]


def test_zero_loss_after_nan_gradient_is_divergence_and_nothing_else(summarize):
    loss = [*falling(30), *[0] * 10]
    loss[15] *= 5
    run = summarize(state(loss, train={"grad_norm": [1] * 30 + [NAN] * 10}))
    assert run["status"] == "diverged"
    assert rules(run) == ["divergence"]
    assert run["findings"][0]["step"] == 310


def test_an_abrupt_zero_loss_is_divergence_in_versions_that_log_no_gradient(summarize):
    assert finding(summarize(state([*falling(30), *[0] * 10])), "divergence")["step"] == 310


def test_a_reward_that_collapses_is_divergence(summarize):
    reward = np.r_[np.linspace(0.1, 0.9, 40), np.full(20, 0.05)] + np.random.default_rng(0).normal(0, 0.02, 60)
    assert finding(summarize(state([0] * 60, train={"reward": reward})), "divergence")["step"] == 410


def test_a_rise_in_training_loss_is_no_divergence_while_evaluation_improves(summarize):
    run = summarize(state(np.r_[falling(20), np.full(20, 2.5)], evals={"eval_loss": [4, 3, 2, 1]}))
    assert run["status"] == "finished"
    assert alarms(run) == ["loss-jump"]


@pytest.mark.parametrize(("last_accuracy", "status"), [(0.6, "finished"), (0.11, "diverged")])
def test_a_first_loss_that_is_far_too_low_is_no_level_if_the_score_grows(summarize, last_accuracy, status):
    accuracies = np.linspace(0.1, last_accuracy, 40)
    run = summarize(state(np.r_[0.02, 0.02, np.linspace(2.1, 1, 38)], evals={"eval_accuracy": accuracies}))
    assert run["status"] == status


def test_a_blow_up_is_divergence_even_in_a_short_log(summarize):
    assert finding(summarize(state([2, 1.2, 0.9, 45, 300, 900], every=500)), "divergence")["step"] == 2000


def test_lucky_dips_in_a_noisy_loss_are_no_level_to_diverge_from(summarize):
    margins = np.random.default_rng(0).normal(np.linspace(0, 1.5, 100), np.linspace(0, 2, 100), (40, 8, 100))
    losses = np.log1p(np.exp(-margins)).mean(axis=1)
    assert {summarize(state(loss, every=1))["status"] for loss in losses} == {"finished"}


def test_a_reward_that_falls_from_where_it_began_is_divergence(summarize):
    reward = np.r_[np.full(30, 0.7), np.zeros(30)] + np.random.default_rng(0).normal(0, 0.02, 60)
    assert finding(summarize(state([0] * 60, train={"reward": reward})), "divergence")["step"] == 310


def test_the_last_loss_is_not_a_zero_that_stands_for_nan(summarize):
    run = summarize(state([2.0, 1.5, 1.2, 1.1, 0, 0, 0], train={"grad_norm": [1, 1, 1, 1, NAN, NAN, NAN]}))
    assert (run["status"], run["loss"]) == ("diverged", {"value": 1.1, "step": 40})


@pytest.mark.parametrize(
    ("later_accuracies", "status"),
    [([0.72, 0.73, 0.75, 0.76, 0.77, 0.79, 0.78], "finished"), ([0.72] * 7, "diverged"), ([0.1] * 7, "diverged")],
)
def test_a_loss_that_rises_is_no_divergence_while_the_accuracy_keeps_climbing(summarize, later_accuracies, status):
    loss = np.r_[falling(30), with_noise(np.full(70, 2.5))]
    evals = {"eval_loss": [1, 0.7, 0.6, *[2] * 7], "eval_accuracy": [0.5, 0.65, 0.71, *later_accuracies]}
    run = summarize(state(loss, evals=evals))
    assert run["status"] == status
    assert not {"degradation", "not-learning"} & set(rules(run))


@pytest.mark.parametrize(("last_evaluation", "status"), [(0.7, "finished"), (2.9, "diverged")])
def test_a_rise_from_near_zero_is_divergence_only_if_evaluation_suffers(summarize, last_evaluation, status):
    loss = np.r_[with_noise(np.geomspace(0.5, 2e-4, 45)), 0.16, 0.15, 0.14, 0.13, 0.12]
    evals = {"eval_loss": [0.45, 0.5, 0.7, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5, last_evaluation]}
    assert summarize(state(loss, evals=evals))["status"] == status
