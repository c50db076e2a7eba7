"""Robust statistics on finite values.

Each runs thousands of times in a build, so they sort rather than call `np.median`, whose overhead is ten times the
work on a short array.
"""

import math
from typing import NamedTuple

import numpy as np

from generator.model.series import Floats

# Turns the median deviation of differences into the standard deviation of independent normal noise.
_DEVIATION_TO_SIGMA = 1.4826 / math.sqrt(2)
_LEAST_ROWS_AT_AN_END = 3
_USUAL_HIGH_QUANTILE = 0.9


class Ends(NamedTuple):
    """The means of a series' first and last rows, and the standard error of their difference."""

    first: float
    last: float
    error: float


def median(values: Floats) -> float:
    """Return the middle value, or the mean of the two middle ones."""
    ordered = np.sort(values)
    lower_middle = ordered[(len(ordered) - 1) // 2]
    upper_middle = ordered[len(ordered) // 2]
    return float(lower_middle + upper_middle) / 2


def quantile(values: Floats, share: float) -> float:
    """Return the value that about this share of the values lie below."""
    rank = round(share * (len(values) - 1))
    return float(np.sort(values)[rank])


def mean(values: Floats) -> float:
    """Return the arithmetic mean."""
    return float(values.sum()) / len(values)


def noise(values: Floats, lag: int = 1) -> float:
    """Return the scatter about the trend, as a standard deviation. Neither a slope nor a few outliers inflate it.

    Noise that carries over from row to row only shows in full at a longer `lag`.
    """
    if len(values) < lag + 2:
        return 0.0
    differences = values[lag:] - values[:-lag]
    deviations = np.abs(differences - median(differences))
    return _DEVIATION_TO_SIGMA * median(deviations)


def blocks(values: Floats, size: int) -> Floats:
    """Reshape the values into rows of `size`, dropping the first few if they don't fit."""
    left_out = len(values) % size
    return values[left_out:].reshape(-1, size)


def row_medians(rows: Floats) -> Floats:
    """Return the median of each row of a table."""
    ordered = np.sort(rows, axis=1)
    size = rows.shape[1]
    medians: Floats = (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
    return medians


def running_median(values: Floats) -> Floats:
    """Return each value replaced by the median of itself and its two neighbours. The first and the last stay."""
    if len(values) <= 2:
        return values
    previous = values[:-2]
    current = values[1:-1]
    following = values[2:]
    lower = np.minimum(previous, current)
    upper = np.maximum(previous, current)
    medians = np.maximum(lower, np.minimum(upper, following))
    return np.concatenate((values[:1], medians, values[-1:]))


def head(values: Floats, share: float, least: int = 1) -> Floats:
    """Return the first share of the values, and no fewer than `least` of them."""
    rows = max(least, round(share * len(values)))
    return values[:rows]


def tail(values: Floats, share: float, least: int = 1) -> Floats:
    """Return the last share of the values, and no fewer than `least` of them."""
    rows = max(least, round(share * len(values)))
    return values[-rows:]


def trailing(mask: np.ndarray) -> int:
    """Return how many entries in a row are true at the end."""
    if len(mask) == 0 or not mask[-1]:
        return 0
    if mask.all():
        return len(mask)
    return int(mask[::-1].argmin())


def leading(mask: np.ndarray) -> int:
    """Return how many entries in a row are true at the start."""
    return trailing(mask[::-1])


def change(value: float, reference: float) -> float:
    """Return the distance between two values, as a share of the reference. Any move away from zero counts as 1."""
    if reference != 0:
        return abs(value - reference) / abs(reference)
    if value != 0:
        return 1.0
    return 0.0


def correlation(first: Floats, second: Floats) -> float:
    """Return Pearson's correlation, or 0 if either series is constant."""
    first_centred = first - mean(first)
    second_centred = second - mean(second)
    scale = math.sqrt(float(first_centred @ first_centred)) * math.sqrt(float(second_centred @ second_centred))
    if scale == 0:
        return 0.0
    return float(first_centred @ second_centred) / scale


def ends(values: Floats, share: float) -> Ends:
    """Return the means of the first and of the last share of the values, and how sure their difference is."""
    rows = max(_LEAST_ROWS_AT_AN_END, round(share * len(values)))
    first_rows = values[:rows]
    last_rows = values[-rows:]
    scatter = max(noise(values), float(last_rows.std()))
    return Ends(mean(first_rows), mean(last_rows), scatter * math.sqrt(2 / rows))


def log_scale(values: Floats) -> Floats:
    """Take logarithms, for a series whose noise grows with its level. Zeros and negatives are lifted first."""
    lowest = float(values.min())
    if lowest > 0:
        return np.log(values)
    if lowest < 0:
        return np.log(values - lowest + _usual_range(values))
    positive = values[values > 0]
    if len(positive) == 0:
        return np.zeros(len(values))
    lifted: Floats = np.maximum(values, positive.min())
    return np.log(lifted)


def _usual_range(values: Floats) -> float:
    """Return the distance from the lowest value to the top tenth; 1 if there is none."""
    distance = quantile(values, _USUAL_HIGH_QUANTILE) - float(values.min())
    if distance == 0:
        return 1.0
    return distance


# How finely a series was written down.


MOST_DECIMALS = 8
TOLERANCE = 1e-6  # of the value; a rounded figure may since have been stored as a 32-bit float


def resolution(values: Floats) -> float:
    """Return the unit of the last decimal in use, such as 0.01 for 0.5 and 0.25, or 0 for unrounded values."""
    for decimals in range(MOST_DECIMALS + 1):
        if (np.abs(values - values.round(decimals)) <= TOLERANCE * np.abs(values)).all():
            return 10.0**-decimals
    return 0.0
