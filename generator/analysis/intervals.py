"""The standard error and the 95% interval of a single figure, where its own record justifies one."""

import re

from generator.analysis.stats.significance import NORMAL_CRITICAL_VALUE, Estimate, Interval, proportion, wilson_interval
from generator.model.results import Result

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
