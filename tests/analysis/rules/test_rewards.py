"""The faults of reinforcement learning, and the traps in sound logs."""

import numpy as np
import pytest

from generator.analysis.rewards import kind_of, read_rewards
from generator.readers.base import run_from_rows
from tests.runs import alarms, finding, rules, state

ROWS = 60
DONE = np.linspace(0, 1, ROWS)
RISING = 0.2 + 0.4 * DONE
FORMAT_LEARNED = np.minimum(1, 0.1 + 4 * DONE)


def noisy(trend, seed=0):
    return trend + np.random.default_rng(seed).normal(0, 0.02, ROWS)


def grpo(parts=None, key="rewards/{}/mean", **series):
    """A state whose total reward is the sum of `parts`. In other keys, `__` stands for a slash."""
    parts = parts or {"accuracy": noisy(RISING)}
    train = {"reward": sum(parts.values()) + np.zeros(ROWS)}
    train |= {key.format(name): values + np.zeros(ROWS) for name, values in parts.items()}
    train |= {name.replace("__", "/"): values + np.zeros(ROWS) for name, values in series.items()}
    return state(np.zeros(ROWS), train=train)


def rewards_of(content):
    return read_rewards(run_from_rows(content["log_history"], "state", by_trainer=True))


@pytest.mark.parametrize(
    "series",
    [
        {"kl": 0},
        {"kl": 0.01 * 100**DONE},
        {"entropy": 0.08 - 0.03 * DONE},
        {"entropy": 0.01 + np.exp(-15 * DONE)},
        {"grad_norm": np.arange(ROWS) % 3 > 0},
        {"grad_norm": np.where(np.arange(ROWS) == 30, 1.0, 1e-4) + (np.arange(ROWS) % 4 == 0)},
        {"grad_norm": 0},
        {"completions__clipped_ratio": 0.9 * np.exp(-6 * DONE)},
        {"completions__clipped_ratio": 1, "completions__mean_length": 90, "completions__max_length": 400},
        {"frac_reward_zero_std": 0.85},
        {"rewards__length_penalty__mean": 0},
    ],
    ids=lambda series: next(iter(series)),
)
def test_a_reward_that_keeps_rising_gets_no_finding_from_a_trap(summarize, series):
    assert rules(summarize(grpo(**series))) == ["still-improving"]


@pytest.mark.parametrize(
    "series",
    [{"completions__clipped_ratio": 0.4 + 0.5 * DONE}, {"completion_length": np.minimum(256, 150 + 200 * DONE)}],
)
def test_late_truncation_names_the_limit_to_raise(summarize, series):
    run = summarize(grpo(**series))
    assert alarms(run) == ["truncated-completions"]
    assert "`max_completion_length`" in finding(run, "truncated-completions")["advice"]


def test_equal_groups_are_found_though_the_batch_has_spread(summarize):
    run = summarize(grpo({"accuracy": noisy(0.5)}, frac_reward_zero_std=1, reward_std=0.5, grad_norm=0))
    assert rules(run) == rules(run, "warning") == ["no-reward-spread"]


@pytest.mark.parametrize(("last_reward", "level"), [(0.3, "warning"), (0.97, "note")])
def test_equal_groups_are_dated_and_are_a_note_where_the_task_is_solved(summarize, last_reward, level):
    reward = np.minimum(1, noisy(last_reward * np.minimum(1, 2 * DONE)))
    run = summarize(grpo({"accuracy": reward}, reward_std=np.where(np.arange(ROWS) < 35, 0.3, 0)))
    found = finding(run, "no-reward-spread")
    assert (found["level"], found["step"]) == (level, 360)


@pytest.mark.parametrize("key", ["rewards/{}", "rewards/{}/mean"])
def test_a_reward_that_never_paid_is_named_under_either_key(summarize, key):
    run = summarize(grpo({"accuracy": noisy(RISING), "strict_format": 0, "print_progress": 0}, key))
    assert finding(run, "dead-reward")["message"] == "The reward strict_format was 0 in all 60 logged rows."


def test_a_reward_that_always_gave_its_score_for_failure_is_dead_too(summarize):
    run = summarize(grpo({"accuracy": noisy(RISING), "match_format": -2}))
    assert finding(run, "dead-reward")["message"] == "The reward match_format was -2.00 in all 60 logged rows."


def test_frequent_kl_spikes_are_a_warning(summarize):
    assert alarms(summarize(grpo(kl=np.where(np.arange(ROWS) % 6 == 2, 500, 0.05)))) == ["kl-blowup"]


@pytest.mark.parametrize(("task_level", "level"), [(0.3, "warning"), (0.9, "note")])
def test_a_gain_through_format_alone_is_lopsided(summarize, task_level, level):
    run = summarize(grpo({"accuracy": noisy(task_level), "xmlcount": FORMAT_LEARNED}))
    assert rules(run) == rules(run, level) == ["lopsided-reward"]


def test_a_format_that_is_learned_first_is_not_lopsided(summarize):
    assert rules(summarize(grpo({"accuracy": noisy(RISING), "format": FORMAT_LEARNED}))) == ["still-improving"]


def test_a_lasting_kl_blowup_is_dated_to_its_takeoff(summarize):
    found = finding(summarize(grpo(kl=0.01 * 10 ** np.maximum(0, 10 * (DONE - 0.5)))), "kl-blowup")
    assert (found["level"], found["step"]) == ("warning", 340)


def test_a_lone_kl_spike_is_one_note_with_its_gradient(summarize):
    spike = np.where(np.arange(ROWS) == 30, 1e5, 1)
    run = summarize(grpo(kl=0.05 * spike, grad_norm=spike))
    assert rules(run) == rules(run, "note") == ["kl-blowup"]


def test_collapsed_entropy_explains_equal_groups_and_a_flat_reward(summarize):
    parts = {"accuracy": noisy(np.minimum(0.4, 0.2 + DONE))}
    run = summarize(grpo(parts, entropy=0.01 + np.exp(-15 * DONE), frac_reward_zero_std=np.minimum(0.9, 4 * DONE)))
    assert rules(run) == ["entropy-collapse"]


def test_a_reward_that_gives_back_most_of_its_gain_is_degradation(summarize):
    reward = noisy(np.interp(DONE, [0, 0.4, 0.6, 0.7], [0.2, 0.7, 0.7, 0.4]))
    assert alarms(summarize(grpo({"accuracy": reward}))) == ["degradation"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("correctness_reward_func", "task"),
        ("json_accuracy", "task"),
        ("hint_quality", "task"),
        ("information_gain", "task"),
        ("answer_format", "format"),
        ("ValidJsonReward", "format"),
        ("int_reward_func", "format"),
        ("soft_overlong_punishment", "length"),
        ("repetition_penalty", "other"),
    ],
)
def test_a_reward_is_known_by_the_words_of_its_name(name, kind):
    assert kind_of(name) == kind


def test_the_gain_is_shared_out_by_the_weights_that_explain_the_total():
    parts = {"accuracy": DONE**2, "format": DONE > 0.5}
    rewards = rewards_of(grpo(parts, reward=2 * parts["accuracy"] + 0.5 * parts["format"]))
    assert [part.weight for part in rewards.parts] == pytest.approx([2, 0.5])
    assert [part.share_of_gain for part in rewards.parts] == pytest.approx([0.785, 0.215], abs=0.001)


def test_no_gain_has_no_shares():
    assert [part.share_of_gain for part in rewards_of(grpo({"accuracy": noisy(0.3)})).parts] == [None]


@pytest.mark.parametrize(
    ("series", "share"),
    [({"reward_std": np.arange(ROWS) % 4}, 0.25), ({"grad_norm": np.arange(ROWS) % 2}, 0.5), ({"grad_norm": 0}, None)],
)
def test_the_share_of_steps_without_a_gradient(series, share):
    assert rewards_of(grpo(**series)).no_gradient_share == share


def test_online_dpo_has_no_reward_functions():
    assert rewards_of(grpo({"chosen": RISING, "rejected": 0, "margins": RISING}, "rewards/{}")).parts == ()


@pytest.mark.parametrize("lucky_rows", [1, 4])
def test_a_sparse_reward_with_a_lucky_start_has_not_diverged(summarize, lucky_rows):
    pays = (np.arange(ROWS) < lucky_rows) | (np.arange(ROWS) % 7 == 0)
    assert summarize(grpo({"accuracy": pays / 16}))["status"] == "finished"


@pytest.mark.parametrize("seed", range(5))
def test_long_stretches_of_hard_prompts_are_no_degradation(summarize, seed):
    reward = np.random.default_rng(seed).normal(1, 0.5, 40).repeat(25)
    assert "degradation" not in rules(summarize(state(np.zeros(1000), train={"reward": reward})))


def test_a_late_rise_that_only_regains_the_start_is_no_improvement(summarize):
    reward = noisy(np.interp(DONE, [0, 0.5, 0.7, 1], [0.5, 0.5, 0.4, 0.5]))
    assert "still-improving" not in rules(summarize(grpo({"accuracy": reward})))


def test_a_noisy_reward_that_was_learned_and_half_lost_is_no_plateau(summarize):
    trend = np.interp(np.linspace(0, 1, 120), [0, 0.3, 0.6, 0.7], [0.3, 0.8, 0.8, 0.4])
    reward = trend + np.random.default_rng(1).normal(0, 0.25, 120)
    assert rules(summarize(state(np.zeros(120), train={"reward": reward}))) == ["degradation"]
