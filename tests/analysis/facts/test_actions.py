"""Every verdict says which weights to take, and on what ground."""

import numpy as np
import pytest

from tests.runs import NAN, falling, state, summary_of, write


def rewarded(rewards, noise=0.05, seed=0):
    """A reinforcement run that saves every 100 of its steps."""
    noisy_rewards = rewards + np.random.default_rng(seed).normal(0, noise, len(rewards))
    return state([0.0] * len(rewards), every=1, train={"reward": noisy_rewards}, save_steps=100)


def test_a_run_that_never_evaluated_is_told_to_take_its_most_trained_weights(summarize):
    verdict = summarize(state(save_steps=100))["verdict"]
    assert verdict.endswith(
        "Take checkpoint-400, which had the most training, if you kept it, and evaluate before you ship."
    )


def test_a_diverged_run_without_a_score_is_told_to_take_its_last_sound_weights(summarize):
    verdict = summarize(state([*falling(25), *[NAN] * 15], save_steps=100))["verdict"]
    assert "Take checkpoint-200, the last saved before that" in verdict


def test_a_run_that_diverged_before_any_save_is_told_to_train_again(summarize):
    verdict = summarize(state([*falling(5), *[NAN] * 35], save_steps=100))["verdict"]
    assert verdict.endswith("fix the cause and train again.")


def test_where_no_evaluated_step_was_saved_the_nearest_weights_are_named(summarize):
    content = state(evals={"eval_loss": [1, 0.5, 0.7, 0.8]}, save_steps=70, global_step=420, max_steps=420)
    verdict = summarize(content, {"save_strategy": "steps"})["verdict"]
    assert "Take the nearest weights (checkpoint-210, if you kept it), and evaluate them first." in verdict


def test_a_save_with_a_clearly_better_reward_is_preferred_to_the_last(summarize):
    run = summarize(rewarded(np.r_[np.linspace(0, 1, 150), np.ones(50), np.linspace(1, 0.7, 200)]))
    assert run["checkpoint"] == {"step": 200, "value": pytest.approx(1, abs=0.03), "folder": None}
    assert "Take checkpoint-200, if you kept it, where it was clearly better" in run["verdict"]


@pytest.mark.parametrize("seed", range(5))
def test_noise_alone_does_not_make_an_earlier_save_better(summarize, seed):
    run = summarize(rewarded(np.r_[np.linspace(0, 1, 50), np.ones(750)], noise=0.4, seed=seed))
    assert run["checkpoint"] == {"step": 800, "value": run["score"]["value"], "folder": None}


def test_one_row_is_not_called_an_average(summarize):
    verdict = summarize(state([0] * 4, train={"reward": [0.1, 0.2, 0.3, 0.4]}))["verdict"]
    assert "Reward was 0.4000 in the last row of the log." in verdict


def test_a_log_without_steps_is_not_said_to_have_finished(summarize):
    content = {"global_step": 0, "log_history": [{"step": 0, "train_loss": 0.0, "train_runtime": 0.1}]}
    verdict = summarize(content)["verdict"]
    assert verdict.startswith("The log holds no training step.")
    assert "no trained weights" in verdict


@pytest.mark.parametrize("seed", range(10))
def test_a_sparse_reward_that_returns_to_zero_has_not_diverged(summarize, seed):
    payouts = np.random.default_rng(seed).random(75) < 0.2
    rewards = np.r_[payouts / 16, np.zeros(25)]
    assert summarize(rewarded(rewards, noise=0))["status"] == "finished"


def test_a_reward_that_was_learned_and_lost_has_diverged_and_its_best_save_is_named(summarize):
    run = summarize(rewarded(np.r_[np.linspace(0, 1, 150), np.ones(100), np.zeros(150)]))
    assert run["status"] == "diverged"
    assert run["checkpoint"]["step"] == 200


def test_a_best_checkpoint_that_lies_elsewhere_is_not_said_to_be_unsaved(tmp_path):
    content = state(evals={"eval_loss": [1, 0.9, 0.7, 0.71]}, global_step=450, max_steps=450)
    verdict = summary_of(write(tmp_path / "checkpoint-450", content).parent)["verdict"]
    assert "at step 300, whose checkpoint is not in this folder. Fetch it, or else take the nearest" in verdict


def test_weights_from_after_the_last_and_best_evaluation_are_no_second_choice(tmp_path):
    content = state(evals={"eval_loss": [1, 0.9, 0.8, 0.7]}, global_step=450, max_steps=450)
    verdict = summary_of(write(tmp_path / "checkpoint-450", content).parent)["verdict"]
    assert "none was better. Take the weights that came after it (checkpoint-450), and evaluate them first." in verdict
