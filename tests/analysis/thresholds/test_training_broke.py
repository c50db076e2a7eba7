"""The thresholds of the rules under "Training broke" in docs/findings.md."""

import math

import numpy as np

from tests.analysis.thresholds.cases import (
    at_least,
    at_most,
    finds,
    judged,
    level_of,
    over,
    pair,
    rewarded,
    ripple,
    scatter,
    steps,
    thresholds,
    under,
)
from tests.runs import NAN, falling, state

WORSENING = {"eval_loss": [1.0, 1.2, 1.4, 1.6]}


def diverged(content):
    return judged(content)["status"] == "diverged"


def relapse(first, end=None, lost=None):
    """The loss falls from `first` to 1, and then leaps to `end`, or by the `lost` share of its progress."""
    return state(steps((first, 3), (1, 37), (end or 1 + lost * (first - 1), 20)))


@thresholds(
    over("end", 10, first=100),
    over("end", 2, first=2.6),
    over("lost", 0.5, first=5),
    over("lost", 0.8, first=2),
    pair("end", 1.42, 1.28, first=1.3),  # 1.3 times, but progress counts as at least half of the best level
)
def test_divergence_by_a_lasting_rise(given, inside):
    assert diverged(relapse(**given)) == inside


@thresholds(over("sigmas", 5, margin=0.1))  # at this length, the noise is taken to be 9% wider
def test_a_diverged_loss_stands_out_from_the_noise(given, inside):
    logs = steps((0, 90), (given["sigmas"], 27)) + ripple(117)
    assert diverged(state(np.exp(0.1 * logs))) == inside


def short_blow_up(end=50, first=2, raised_rows=2):
    return state(steps((first, 1), (1, 4), (end, raised_rows)))


@thresholds(over("end", 10), over("end", 2 * 20, first=20), at_least("raised_rows", 2))
def test_divergence_in_a_short_log(given, inside):
    assert diverged(short_blow_up(**given)) == inside


def slow_climb(end, first):
    loss = np.concatenate((steps((first, 3), (1, 17)), np.linspace(1, end, 30), steps((end, 10))))
    return state(loss, evals=WORSENING)


@thresholds(under("end", 3, first=3), under("end", 1.3 * 1.5, first=1.5))
def test_a_slow_climb_is_degradation(given, inside):
    content = slow_climb(**given)
    assert finds("degradation", content) == inside
    assert diverged(content) != inside


def reward_collapse(start=1, peak=2, end=0, sigmas=math.inf):
    return rewarded(steps((start, 15), (peak, 24), (end, 21)) + ripple(60) * (peak - end) / sigmas)


@thresholds(
    over("sigmas", 8),
    under("end", 2 - 0.8 * (2 - 1), margin=0.01),  # of the gain
    under("end", 1 - 0.8 * 1, peak=1),  # of the starting level
)
def test_divergence_of_a_reward(given, inside):
    assert diverged(reward_collapse(**given)) == inside


@thresholds(over("share", 0.25, margin=0.05))
def test_a_slow_fall_of_the_reward_is_degradation(given, inside):
    midway_rows = round(100 * given["share"])
    content = rewarded(steps((1, 40), (0.5, midway_rows), (0, 60 - midway_rows)))
    assert finds("degradation", content) == inside
    assert diverged(content) != inside


@thresholds(at_most("percent", 10))
def test_a_few_overflows_of_the_gradient_are_a_note(given, inside):
    norms = steps((1, 20), (NAN, given["percent"]), (1, 80 - given["percent"]))
    level = level_of("non-finite", state(falling(100), train={"grad_norm": norms}))
    assert level == ("note" if inside else "warning")


def worsening_loss(rise=0.2, errors=math.inf, rows=60):
    """The loss is 1 until its last tenth, or its last three rows."""
    late_rows = max(3, rows // 10)
    noise = rise / errors / math.sqrt(2 / late_rows)
    loss = steps((1, rows - late_rows), (1 + rise, late_rows)) + noise * (ripple(rows) - ripple(3).mean())
    return state(loss, evals=WORSENING)


@thresholds(over("rise", 0.1), over("errors", 3.5), at_least("rows", 6))
def test_degradation_of_a_loss(given, inside):
    assert finds("degradation", worsening_loss(**given)) == inside


def worsening_reward(start=1, fall=0.4, late_rows=15):
    """The reward is 1 at its best."""
    return rewarded(steps((start, 6), (1, 54 - late_rows), (1 - fall, late_rows)))


@thresholds(
    over("fall", 0.25),
    over("fall", 0.5 * (1 - 0.2), start=0.2),
    over("fall", 0.25, late_rows=6),  # a tenth of the log
    over("fall", 2 * 0.25, late_rows=3),  # half of that tenth
)
def test_degradation_of_a_reward(given, inside):
    assert finds("degradation", worsening_reward(**given)) == inside


@thresholds(over("errors", 5))
def test_a_degraded_reward_stands_out_from_the_noise_of_a_quarter_of_the_log(given, inside):
    noise = 0.4 / given["errors"] / math.sqrt(2 / 90)
    reward = steps((1, 270), (0.6, 90)) + noise * scatter(360)
    assert finds("degradation", rewarded(reward)) == inside


def bump(height=2, bump_rows=10, rows=100):
    return state(steps((1, rows // 2), (height, bump_rows), (1, rows // 2 - bump_rows)) + 0.001 * ripple(rows))


@thresholds(over("height", 1.3), pair("bump_rows", 4, 3, rows=40), pair("bump_rows", 6, 5, rows=100))
def test_loss_jump(given, inside):
    assert finds("loss-jump", bump(**given)) == inside


@thresholds(over("height", 1.3, bump_rows=2), over("height", 1.5, bump_rows=1), at_most("bump_rows", 3, rows=40))
def test_loss_spike(given, inside):
    assert finds("loss-spike", bump(**given)) == inside


def lone_row(rows=300, sigmas=7.5, gradient=1):
    logs = ripple(rows)
    logs[150] = sigmas
    norms = np.ones(rows)
    norms[150] = gradient
    return state(np.exp(0.1 * logs), train={"grad_norm": norms})


@thresholds(pair("rows", 299, 300), over("sigmas", 9), over("gradient", 4))
def test_a_lone_row_needs_more_in_a_long_log(given, inside):
    assert finds("loss-spike", lone_row(**given)) == inside


def gradient_spike(peak, level=1, median=1):
    norms = steps((median, 60), (level, 30), (peak, 1), (level, 9))
    return state(falling(100), train={"grad_norm": norms})


@thresholds(over("peak", 10, median=0.5), over("peak", 10, level=0.5))
def test_gradient_spike(given, inside):
    assert finds("gradient-spike", gradient_spike(**given)) == inside


@thresholds(over("peak", 10_000))
def test_a_huge_gradient_is_a_spike_however_noisy_the_norm(given, inside):
    norms = np.exp(3 * ripple(60))
    norms[30] = given["peak"]
    assert finds("gradient-spike", state(falling(60), train={"grad_norm": norms})) == inside


def harmful_gradient(rise=0.2, sigmas=math.inf):
    loss = 1 + ripple(60) * rise / sigmas
    loss[31:34] = 1 + rise
    return state(loss, train={"grad_norm": steps((1, 30), (100, 1), (1, 29))})


@thresholds(over("rise", 0.15), over("sigmas", 4))
def test_a_gradient_spike_that_harmed_the_loss_is_a_warning(given, inside):
    assert level_of("gradient-spike", harmful_gradient(**given)) == ("warning" if inside else "note")
