"""The thresholds of the rules under "How long to train" in docs/findings.md."""

import math

import numpy as np

from tests.analysis.thresholds.cases import (
    at_least,
    at_most,
    finds,
    line,
    over,
    rewarded,
    ripple,
    steps,
    thresholds,
    under,
)
from tests.runs import state


def improving(gain=0.1, late=5):
    """Of 21 evaluations, the `late` ones are better by `gain`, and the last is the best by a hair."""
    losses = [*[1] * (21 - late), *(1 - gain * np.linspace(0.999, 1, late))]
    return state(np.linspace(2, 1, 42), evals={"eval_loss": losses})


@thresholds(over("gain", 0.01), at_most("late", 5))  # those after the first three quarters
def test_still_improving(given, inside):
    assert finds("still-improving", improving(**given)) == inside


@thresholds(over("errors", 3))
def test_a_reward_is_still_improving_if_it_stands_out_from_the_noise(given, inside):
    gain = given["errors"] * math.sqrt(2 / 12)  # between stretches of about a tenth of the log
    reward = steps((0.1, 40), (0.5, 80)) + 0.05 * (ripple(120) + steps((0, 105), (gain, 15)))
    assert finds("still-improving", rewarded(reward)) == inside


def levelling_off(gap=0.001, evaluations=20, first_near=2, task_gain=0.0):
    """The evaluations are `gap` above the best from number `first_near` on. Training loss falls throughout."""
    losses = steps((2, first_near - 1), (1 + gap, evaluations - first_near - 1), (1, 2))
    f1 = steps((0.5, evaluations - 1), (0.5 * (1 + task_gain), 1))
    return state(np.linspace(2, 1, 60), evals={"eval_loss": losses, "eval_f1": f1}, best_metric=1.0)


@thresholds(at_least("evaluations", 6), at_most("first_near", 10), under("gap", 0.005), under("task_gain", 0.01))
def test_plateau_of_the_evaluations(given, inside):
    assert finds("plateau", levelling_off(**given)) == inside


def flat_second_half(hidden, first):
    """The loss falls from `first` to a level of 1, about which the noise could hide this gain."""
    return state(np.concatenate((steps((first, 60)), line(1, error=hidden / 2))))


@thresholds(under("hidden", 0.25 * (1.2 - 1), first=1.2), under("hidden", 0.1, first=3))
def test_plateau_of_the_training_curve(given, inside):
    assert finds("plateau", flat_second_half(**given)) == inside
