"""How uncertain a score is, and whether two scores can be told apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from generator.analysis.stats.significance import (
    NORMAL_CRITICAL_VALUE,
    Estimate,
    Interval,
    Sample,
    mean_estimate,
    proportion,
    sampling_margin,
    welch_margin,
    wilson_interval,
)
from generator.model.board import SeedGroup
from generator.model.report import Report
from generator.model.results import Result

# The standard error and the 95% interval of a single figure, where its own record justifies one.


PERCENT = 100
COUNT_TOLERANCE = 1e-3  # how far from a whole number a count of examples may lie
FLOAT32_PRECISION = 1e-7  # with many examples, the score's own rounding allows more than that

_PER_EXAMPLE_ACCURACY = re.compile(r"(?:^|(?<!token)(?<!mean)[_/.])(?:accuracy|acc|acc_norm|exact_match)(?:,.*)?$")


def result_interval(result: Result) -> Interval | None:
    """The interval from the result's own standard error or, without one, from the size of its own data."""
    if result.standard_error is None:
        return accuracy_interval(result.key, result.value, result.examples)
    reach = NORMAL_CRITICAL_VALUE * result.standard_error
    low = result.value - reach
    high = result.value + reach
    if _PER_EXAMPLE_ACCURACY.search(result.key) and 0 <= result.value <= 1:
        return Interval(max(low, 0.0), min(high, 1.0))
    return Interval(low, high)


def accuracy_interval(key: str, value: float, examples: int | None) -> Interval | None:
    """The Wilson interval of a value, in its own units. None unless it is a share of the examples."""
    estimate = accuracy_estimate(key, value, examples)
    if estimate is None or estimate.trials is None:
        return None
    interval = wilson_interval(value / estimate.full_marks, estimate.trials)
    return Interval(estimate.full_marks * interval.low, estimate.full_marks * interval.high)


def result_estimate(result: Result) -> Estimate | None:
    """Returns the result with its own standard error or, without one, with the error that its size implies."""
    if result.standard_error is None:
        return accuracy_estimate(result.key, result.value, result.examples)
    return Estimate(result.value, result.standard_error)


def accuracy_estimate(key: str, value: float, examples: int | None) -> Estimate | None:
    """Returns the value as a rate of success, or None unless the value is a share of the examples."""
    if not examples or not _PER_EXAMPLE_ACCURACY.search(key) or not 0 <= value <= PERCENT:
        return None

    full_marks = 1
    if value > 1:
        full_marks = PERCENT
    if not _is_whole_count(value / full_marks, examples):
        return None  # a token accuracy gives itself away like this
    return proportion(value, examples, full_marks)


def _is_whole_count(share: float, examples: int) -> bool:
    """Whether this share of the examples is a whole number of them."""
    count = share * examples
    tolerance = max(COUNT_TOLERANCE, FLOAT32_PRECISION * examples)
    return abs(count - round(count)) <= tolerance


# Whether two scores can be told apart, in the two cases where the files justify an answer.


FEWEST_SEEDS = 3  # the spread of fewer is too uncertain to explain a gap

# How a sentence names the noise that comes from the number of examples.
EVALUATION_NOISE = "the sampling noise of the evaluation set"
RESULT_NOISE = "the results' own sampling noise"


@dataclass(frozen=True)
class Noise:
    """`source` is what shows the noise: the spread of seeds, or the number of evaluation examples."""

    source: Literal["seeds", "examples"]
    explains_gap: bool


def measure_noise(first: SeedGroup, second: SeedGroup) -> Noise | None:
    """Whether noise explains the gap between two seed groups' means. None where nothing measures the noise."""
    if first.spread is not None and second.spread is not None and not have_too_few_seeds(first, second):
        return Noise("seeds", explains_gap=_gap(first, second) <= _seed_margin(first, second))

    margin = sampling_noise(first.reports, second.reports)
    if margin is None:
        return None
    return Noise("examples", explains_gap=_gap(first, second) <= margin)


def have_too_few_seeds(first: SeedGroup, second: SeedGroup) -> bool:
    """Tells whether both groups have repeats, yet too few to settle the gap. A very wide gap needs only two each."""
    if not 1 < min(len(first.ranked), len(second.ranked)) < FEWEST_SEEDS:
        return False
    margin = _seed_margin(first, second)
    # Two seeds often get the same count of examples right, which doesn't show that there is no noise.
    return margin == 0 or _gap(first, second) <= margin


def sampling_noise(first: Sequence[Report], second: Sequence[Report]) -> float | None:
    """Returns the largest gap between two mean scores that the choice of examples explains, if that is known."""
    first_estimate = _mean_score_estimate(first)
    second_estimate = _mean_score_estimate(second)
    if first_estimate is None or second_estimate is None:
        return None
    return sampling_margin(first_estimate, second_estimate)


def score_interval(report: Report) -> Interval | None:
    """The 95% interval of the run's score, if it has one. A result's never comes from the validation set."""
    scoring = report.scoring
    if scoring.result:
        return result_interval(scoring.result)
    if scoring.score is None or scoring.headline is None:
        return None
    return accuracy_interval(scoring.headline.key, scoring.score.value, scoring.eval_samples)


def _score_estimate(report: Report) -> Estimate | None:
    scoring = report.scoring
    if scoring.result:
        return result_estimate(scoring.result)
    if scoring.score is None or scoring.headline is None:
        return None
    return accuracy_estimate(scoring.headline.key, scoring.score.value, scoring.eval_samples)


def _mean_score_estimate(reports: Sequence[Report]) -> Estimate | None:
    estimates = []
    for report in reports:
        estimate = _score_estimate(report)
        if estimate is None:
            return None
        estimates.append(estimate)
    return mean_estimate(estimates)


def _gap(first: SeedGroup, second: SeedGroup) -> float:
    return abs(first.mean - second.mean)


def _seed_margin(first: SeedGroup, second: SeedGroup) -> float:
    assert first.spread is not None, "only repeats have a spread"
    assert second.spread is not None, "only repeats have a spread"
    return welch_margin(Sample(first.spread, len(first.ranked)), Sample(second.spread, len(second.ranked)))
