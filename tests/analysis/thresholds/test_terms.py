"""The thresholds of the terms that several rules share. Each is seen through one of those rules."""

import numpy as np

from tests.analysis.thresholds.cases import at_least, finds, line, over, pair, rewarded, ripple, steps, thresholds
from tests.runs import state


@thresholds(at_least("rows", 10))
def test_a_rule_on_the_training_curve_needs_enough_rows(given, inside):
    assert finds("not-learning", state([2.0] * given["rows"])) == inside


@thresholds(pair("low_rows", 146, 144))  # a quarter is 15 stretches of 10 rows, and each goes by most of its rows
def test_a_long_log_is_read_as_60_levels(given, inside):
    entropy = steps((2, 600 - given["low_rows"]), (0.01, given["low_rows"]))
    assert finds("entropy-collapse", rewarded(steps((0.3, 600)), {"entropy": entropy})) == inside


def gaining_reward(gain=0.1, errors=100):
    """A reward of about 1 in mostly equal groups: a finding, unless the reward shows a measurable gain."""
    return rewarded(line(1, gain, error=gain / errors), {"frac_reward_zero_std": 0.9})


@thresholds(over("errors", 2.3), over("gain", 0.01))
def test_a_gain_is_measurable(given, inside):
    assert finds("no-reward-spread", gaining_reward(**given)) != inside


@thresholds(over("errors", 4))
def test_a_gain_is_certain(given, inside):
    loss = 2 - line(1, gain=0.1, error=0.1 / given["errors"])
    assert finds("no-updates", state(loss, train={"learning_rate": np.zeros(60)})) != inside


def noisy_spike(sigmas, rows=240, spike_rows=2):
    logs = ripple(rows)
    logs[rows // 2 : rows // 2 + spike_rows] = sigmas
    return state(np.exp(0.1 * logs))


@thresholds(over("sigmas", 6), over("sigmas", 9, rows=10, spike_rows=1))
def test_an_excursion_stands_out_from_the_noise(given, inside):
    assert finds("loss-spike", noisy_spike(**given)) == inside


@thresholds(over("times", 2))
def test_an_excursion_is_taller_than_the_usual_bumps(given, inside):
    logs = np.zeros(100)
    logs[7::10] = 0.2
    logs[51:53] = 0.2 * given["times"]
    assert finds("loss-spike", state(np.exp(logs))) == inside


@thresholds(pair("low_rows", 20, 15))  # a fifth of the 20 rows may be as high as the excursion
def test_an_excursion_is_clear_of_the_rows_before(given, inside):
    loss = steps((1, 200 - given["low_rows"]), (0.5, given["low_rows"]), (1, 2), (0.5, 38))
    assert finds("loss-spike", state(loss)) == inside


@thresholds(at_least("rows_before", 3))
def test_the_first_rows_start_no_excursion(given, inside):
    assert finds("loss-spike", state(steps((1, given["rows_before"]), (3, 1), (1, 30)))) == inside


def spike_with_a_tail(share=0.0, sigmas=0.0, noise=0.0):
    """After a spike, the loss stays a `share` or some `sigmas` above its level for long enough to make a jump."""
    logs = noise * ripple(117)
    logs[60:62] = 1
    logs[62:70] = np.log1p(share) + sigmas * noise
    return state(np.exp(logs))


@thresholds(over("share", 0.15), over("sigmas", 2, noise=0.1))
def test_an_excursion_lasts_until_the_loss_is_back(given, inside):
    assert finds("loss-jump", spike_with_a_tail(**given)) == inside


def spike_in_a_vanished_loss(peak, first, usual_high=0.02):
    return state(steps((first, 1), (usual_high, 19), (0.02, 20), (peak, 2), (0.02, 18)))


@thresholds(
    over("peak", 0.15 * 0.8, first=0.8),
    over("peak", 0.15 * 5 * 0.4, first=10, usual_high=0.4),
    over("peak", 0.15 * 1, first=10),
)
def test_an_excursion_is_high_enough_to_show(given, inside):
    assert finds("loss-spike", spike_in_a_vanished_loss(**given)) == inside
