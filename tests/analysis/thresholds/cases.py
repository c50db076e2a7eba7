"""Tables of thresholds, and curves whose noise is known exactly.

A table's row, such as `over("rise", 0.05, rows=6)`, gives a test two cases: a `rise` just inside the threshold, and
one just outside. The other keywords are the same in both. Each number is typed in from the docs, never imported, so a
test fails if the code drifts from the docs.
"""

import math

import numpy as np
import pytest

import generator
from tests.runs import rules, state

MARGIN = 0.03  # of the threshold


def thresholds(*rows):
    """Runs a test for both cases of each row. The test takes the keywords as `given`, and whether they are `inside`."""
    return pytest.mark.parametrize(("given", "inside"), [case for row in rows for case in row])


def pair(name, inside, outside, **others):
    """The two cases, each with its own value."""
    cases = []
    for value, is_inside in ((inside, True), (outside, False)):
        given = {name: value, **others}
        label = ",".join(f"{key}={number:.4g}" for key, number in given.items())
        cases.append(pytest.param(given, is_inside, id=label))
    return cases


def over(name, threshold, margin=MARGIN, **others):
    return pair(name, threshold * (1 + margin), threshold * (1 - margin), **others)


def under(name, threshold, margin=MARGIN, **others):
    return pair(name, threshold * (1 - margin), threshold * (1 + margin), **others)


def at_least(name, count, **others):
    return pair(name, count, count - 1, **others)


def at_most(name, count, **others):
    return pair(name, count, count + 1, **others)


def judged(content):
    """What summary.json says of the run with this state."""
    return generator.load(content).summary["runs"][0]


def finds(rule, content, *levels):
    """Whether the run with this state gets the finding, at one of these levels if any are given."""
    return rule in rules(judged(content), *levels)


def level_of(rule, content):
    """The level of the run's only finding of this rule."""
    (level,) = [found["level"] for found in judged(content)["findings"] if found["rule"] == rule]
    return level


def steps(*stretches):
    """A curve of flat stretches, each given as (value, rows)."""
    return np.concatenate([np.full(rows, float(value)) for value, rows in stretches])


def ripple(rows):
    """Noise with a median of 0, and a sigma of 1 by the median deviation, as spikes and jumps measure it."""
    return np.resize([0, -1, 0], rows) * math.sqrt(2) / 1.4826


def scatter(rows):
    """Noise with a mean of 0, and a sigma of 1 by the standard deviation, as gains measure it."""
    return np.resize([1, -2, 1], rows) / math.sqrt(3)


def line(mean, gain=0.0, error=0.0, rows=60):
    """A straight line that rises by `gain`, with the noise that gives the fitted gain this standard `error`."""
    positions = np.linspace(-0.5, 0.5, rows)
    return mean + gain * positions + error * np.linalg.norm(positions) * scatter(rows)


def rewarded(reward, series=None, **fields):
    """The state of a reinforcement run. Each of its other training `series` is a curve or a constant."""
    train = {key: np.broadcast_to(values, len(reward)) for key, values in (series or {}).items()}
    return state(
        np.zeros(len(reward)), train={"reward": reward, "reward_std": np.full(len(reward), 0.1), **train}, **fields
    )
