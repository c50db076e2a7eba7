"""The thresholds of the rules under "Nothing was learned" in docs/findings.md."""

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
    ripple,
    scatter,
    steps,
    thresholds,
    under,
)
from tests.runs import falling, state

FLAT = steps((2, 40))


def idle_end(zero_rows, rows):
    rates = steps((1e-4, rows - zero_rows), (0, zero_rows))
    return state(steps((2, rows)), train={"learning_rate": rates})


# Eleven rows are the fewest that span a tenth of the steps of a hundred.
@thresholds(at_least("zero_rows", 3, rows=10), at_least("zero_rows", 11, rows=100))
def test_no_updates_at_the_end(given, inside):
    assert finds("no-updates", idle_end(**given), "warning") == inside


@thresholds(over("hidden", 0.15))
def test_zero_gradients_are_only_a_warning_in_a_noisy_log(given, inside):
    loss = line(1, error=given["hidden"] / 2)  # the noise could hide two standard errors
    level = level_of("no-updates", state(loss, train={"grad_norm": np.zeros(60)}))
    assert level == ("warning" if inside else "error")


@thresholds(over("done", 0.1))
def test_not_learning_waits_for_a_share_of_the_plan(given, inside):
    assert finds("not-learning", state(FLAT, max_steps=round(400 / given["done"]))) == inside


def slight_fall(fall, noise=0.0):
    """The loss is 1 in its first half, and lower by `fall` in its second."""
    wobble = ripple(600) - ripple(3).mean()
    return state(steps((1, 300), (1 - fall, 300)) + noise * wobble)


@thresholds(under("fall", 0.02), under("fall", 0.03, noise=0.08))
def test_not_learning_by_the_fall_of_the_loss(given, inside):
    assert finds("not-learning", slight_fall(**given)) == inside


@thresholds(under("hidden", 0.15))
def test_not_learning_rules_out_a_large_fall(given, inside):
    noise = given["hidden"] / 2 / math.sqrt(2 / 6)  # two standard errors, between the first six rows and the last six
    assert finds("not-learning", state(1 + noise * (ripple(60) - ripple(3).mean()))) == inside


@thresholds(under("hidden", 0.04))
def test_not_learning_where_the_ends_are_too_noisy_to_tell(given, inside):
    loss = line(1, error=given["hidden"] / 2, rows=600)
    loss[:60:3] += 0.12  # the first tenth is 4% higher, and the next is lower by what levels the line
    loss[60:120:3] -= 0.154
    assert finds("not-learning", state(loss)) == inside


def flat_with_evaluations(fall=0.0, steady_fall=0.0, task_gain=0.0):
    losses = np.array([1, 1 - fall, 1 - fall]) - np.linspace(0, steady_fall, 3)
    return state(FLAT, evals={"eval_loss": losses, "eval_f1": [0.5, 0.5, 0.5 * (1 + task_gain)]})


@thresholds(under("fall", 0.03), under("steady_fall", 0.015), under("task_gain", 0.2))
def test_not_learning_needs_flat_evaluations_too(given, inside):
    assert finds("not-learning", flat_with_evaluations(**given)) == inside


@thresholds(under("hidden", 0.1))
def test_a_flat_reward_hides_little_of_its_level(given, inside):
    assert finds("not-learning", rewarded(line(1, error=given["hidden"] / 2))) == inside


@thresholds(under("hidden", 0.25))
def test_a_flat_reward_hides_little_of_the_noise_of_a_row(given, inside):
    rows = 3 * round(12 * (2 / given["hidden"]) ** 2 / 3)  # a line's standard error is sigma × √(12 / rows)
    assert finds("not-learning", rewarded(0.1 + scatter(rows))) == inside


def guessing(excess=0.0, lucky_errors=0.0, evaluations=3):
    """A classifier of four classes, on 400 examples."""
    accuracy = steps((0.25, evaluations))
    accuracy[0] += lucky_errors * math.sqrt(0.25 * 0.75 / 400)
    losses = steps((math.log(4) * (1 + excess), evaluations))
    return state(evals={"eval_loss": losses, "eval_accuracy": accuracy}, samples=400)


@thresholds(at_least("evaluations", 3), under("excess", 0.02), under("lucky_errors", 3))
def test_evaluation_at_chance(given, inside):
    assert finds("not-learning", guessing(**given)) == inside


def guessing_between_two(excess=0.0, excess_at_start=0.0):
    loss = falling(start=math.log(2) * (1 + excess_at_start), end=0.2, noise=0)
    return state(loss, evals={"eval_loss": steps((math.log(2) * (1 + excess), 3))})


@thresholds(under("excess", 0.005), under("excess_at_start", 0.05))
def test_evaluation_at_chance_with_no_task_metric(given, inside):
    assert finds("not-learning", guessing_between_two(**given)) == inside


def vanishing(end=1e-6, first=1, low_rows=30):
    return state(steps((first, 10), (first / 100, 90 - low_rows), (end, low_rows)))


@thresholds(
    under("end", 5e-5),
    under("end", 0.01 / 1000, first=0.01),
    pair("low_rows", 6, 4),  # most of the last tenth
)
def test_saturation(given, inside):
    assert finds("saturation", vanishing(**given)) == inside
