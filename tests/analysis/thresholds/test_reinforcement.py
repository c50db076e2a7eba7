"""The thresholds of the rules under "Reinforcement learning" in docs/findings.md."""

import math

import numpy as np

from tests.analysis.thresholds.cases import (
    at_least,
    finds,
    level_of,
    line,
    over,
    pair,
    rewarded,
    scatter,
    steps,
    thresholds,
    under,
)


def modest(rows=100):
    """A flat reward, far from its ceiling."""
    return steps((0.3, rows))


def truncated(share=0.9, rows=100, late_rows=None):
    late_rows = late_rows or rows
    return rewarded(modest(rows), {"completions/clipped_ratio": steps((0, rows - late_rows), (share, late_rows))})


@thresholds(
    at_least("rows", 5),
    over("share", 0.5),
    at_least("late_rows", 13, share=1),  # over half of the last quarter
)
def test_truncated_completions(given, inside):
    assert finds("truncated-completions", truncated(**given)) == inside


def truncated_with_reward(late, highest, hits=1):
    """The ceiling is the `highest` reward if the log keeps hitting that, and otherwise the next whole number."""
    reward = steps((0.1, 60 - hits), (highest, hits), (late, 40))
    return rewarded(reward, {"completions/clipped_ratio": 0.9})


@thresholds(
    over("late", 0.8 * 1, highest=0.95),
    over("late", 0.8 * 2, highest=1.7),
    over("late", 0.8 * 0.5, highest=0.5, hits=10),
)
def test_a_task_is_solved_near_its_ceiling(given, inside):
    level = level_of("truncated-completions", truncated_with_reward(**given))
    assert level == ("note" if inside else "warning")


def equal_groups(share=1, late_rows=100, gain=0):
    return rewarded(
        line(0.3, gain, rows=100), {"frac_reward_zero_std": steps((0, 100 - late_rows), (share, late_rows))}
    )


@thresholds(
    over("share", 0.8),
    over("share", 0.95, gain=0.2),
    pair("late_rows", 21, 19),  # 80% of the last quarter
)
def test_no_reward_spread(given, inside):
    assert finds("no-reward-spread", equal_groups(**given)) == inside


def rarely_paid(unpaid_rows=75, share=0.001):
    """The function gives this `share` of all the reward, all of it in the first rows."""
    paid_rows = 100 - unpaid_rows
    rare = steps((share * 100 / paid_rows, paid_rows), (0, unpaid_rows))
    other = 1 - share
    return rewarded(rare + other, {"rewards/accuracy": rare, "rewards/format": other})


@thresholds(at_least("unpaid_rows", 50), under("share", 0.01))
def test_dead_reward(given, inside):
    assert finds("dead-reward", rarely_paid(**given)) == inside


def lopsided(format_share=1, task_gain=0.0001, task_error=0.001, rows=60):
    """The total gains 1 beside the task's gain. What format doesn't give of that comes from a shrinking penalty."""
    parts = {
        "rewards/accuracy": line(0.3, task_gain, task_error, rows),
        "rewards/format": np.linspace(0, format_share, rows),
        "rewards/repetition_penalty": np.linspace(format_share - 1, 0, rows),
    }
    return rewarded(sum(parts.values()), parts)


@thresholds(
    at_least("rows", 10),
    over("format_share", 2 / 3),
    under("task_gain", 4 * 0.005, task_error=0.005),  # certain
    under("task_gain", 2.3 * 0.02, task_error=0.02),  # measurable, and not slight
    under("task_gain", 0.03, task_error=0.01),
)
def test_lopsided_reward(given, inside):
    assert finds("lopsided-reward", lopsided(**given)) == inside


@thresholds(over("task_error", 0.1 / 2))  # the noise could hide two standard errors
def test_a_lopsided_reward_is_a_note_if_noise_could_hide_a_gain(given, inside):
    assert level_of("lopsided-reward", lopsided(**given)) == ("note" if inside else "warning")


def lasting_kl(end=50, before=0.1, late_rows=20):
    return rewarded(modest(), {"kl": steps((before, 100 - late_rows), (end, late_rows))})


@thresholds(
    over("end", 5),
    over("end", 10 * 2, before=2),
    pair("late_rows", 6, 4, before=1),  # most of the last tenth
)
def test_kl_blowup(given, inside):
    assert finds("kl-blowup", lasting_kl(**given), "warning") == inside


def kl_spikes(peak=50, median=0.01, spikes=1, rows=60, reward=None):
    kl = steps((median, rows))
    kl[rows // 2 - 2 * np.arange(spikes)] = peak
    return rewarded(modest(rows) if reward is None else reward, {"kl": kl})


@thresholds(over("peak", 5), over("peak", 100 * 0.2, median=0.2))
def test_a_lone_spike_of_kl_is_a_note(given, inside):
    assert finds("kl-blowup", kl_spikes(**given), "note") == inside


@thresholds(pair("spikes", 4, 3, rows=20), pair("spikes", 11, 10, rows=100))
def test_many_spikes_of_kl_are_a_warning(given, inside):
    assert level_of("kl-blowup", kl_spikes(**given)) == ("warning" if inside else "note")


@thresholds(over("errors", 4))
def test_a_spike_of_kl_that_harmed_the_reward_is_a_warning(given, inside):
    fall = given["errors"] * math.sqrt(2 / 30)  # between the tenths of the log on either side
    reward = 0.5 + 0.01 * (scatter(300) - steps((0, 151), (fall, 149)))
    assert level_of("kl-blowup", kl_spikes(rows=300, reward=reward)) == ("warning" if inside else "note")


def collapsed(end=0.01, early=2, low_rows=60, rows=100):
    return rewarded(modest(rows), {"entropy": steps((early, rows - low_rows), (end, low_rows))})


@thresholds(
    at_least("rows", 10, low_rows=6),
    at_least("low_rows", 25),
    under("end", 0.1),
    under("end", 0.15 * 0.4, early=0.4),
)
def test_entropy_collapse(given, inside):
    assert finds("entropy-collapse", collapsed(**given)) == inside


@thresholds(under("share", 0.1))
def test_entropy_has_collapsed_only_if_the_reward_has_settled(given, inside):
    """The reward gains 0.4 until a third of the way into the collapse, and then a `share` of that."""
    settled = line(0.5, gain=0.4 * given["share"], rows=40)
    reward = np.concatenate((steps((0.1, 40)), np.linspace(0.1, 0.45, 20), settled))
    series = {"entropy": steps((2, 40), (0.01, 60)), "rewards/accuracy": 0.1, "rewards/format": reward - 0.1}
    assert finds("entropy-collapse", rewarded(reward, series)) == inside
