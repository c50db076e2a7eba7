"""Whether a noisy series rose or fell, and by how much."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from generator.analysis.stats import robust
from generator.model.series import Floats, Series

MIN_ROWS = 10  # with fewer, noise can't be told from trend
BLOCKS = 60

MOST_OPENING_ROWS = 5
ROWS_PER_OPENING_ROW = 100
CLOSING_SHARE = 0.05
LEAST_CLOSING_BLOCKS = 3

VISIBLE_SHARE = 0.15  # of a chart's height
USUAL_HIGH_QUANTILE = 0.9
CHART_HEADROOM = 5  # times the usual high
LEAST_CHART_HEIGHT = 1.0


@dataclass(frozen=True)
class Curve:
    """A series of finite values, cut into about `BLOCKS` blocks of equal length. In a short one each row is a block."""

    series: Series

    @property
    def is_long_enough(self) -> bool:
        """Tell whether there are enough rows to measure the noise."""
        return len(self.series) >= MIN_ROWS

    @cached_property
    def logs(self) -> Floats:
        """Return the values on a log scale."""
        return robust.log_scale(self.series.values)

    @property
    def block_size(self) -> int:
        """Return the number of rows in a block."""
        return max(1, len(self.series) // BLOCKS)

    def row(self, block: int) -> int:
        """Return the index of a block's first row."""
        left_out = len(self.series) % self.block_size
        return left_out + block * self.block_size

    @cached_property
    def levels(self) -> Floats:
        """Return the median of each block."""
        return robust.row_medians(robust.blocks(self.series.values, self.block_size))

    @cached_property
    def log_levels(self) -> Floats:
        """Return the median of each block, on a log scale."""
        return robust.row_medians(robust.blocks(self.logs, self.block_size))

    @cached_property
    def start(self) -> float:
        """Return the level at the very start. It rests on few rows, because a curve is often steepest there."""
        rows = min(MOST_OPENING_ROWS, 1 + len(self.series) // ROWS_PER_OPENING_ROW)
        return robust.median(self.series.values[:rows])

    @cached_property
    def end(self) -> float:
        """Return the level over the last few blocks."""
        return robust.median(robust.tail(self.levels, CLOSING_SHARE, LEAST_CLOSING_BLOCKS))

    @cached_property
    def least_visible(self) -> float:
        """Return the least value that shows on a chart of a falling curve. Below it, even a large ratio is noise."""
        usual_high = robust.quantile(self.levels, USUAL_HIGH_QUANTILE)
        chart_height = min(self.start, max(LEAST_CHART_HEIGHT, CHART_HEADROOM * usual_high))
        return VISIBLE_SHARE * chart_height


# Whether a noisy series went up, and how large a gain its noise could hide. For a fall, pass the negated values.


LEAST_ROWS = 3
MEASURABLE_SIGMAS = 2.3  # with several comparisons made, pure noise passes this about once in thirty
CERTAIN_SIGMAS = 4.0
LIKELY_SIGMAS = 2.0
LEAST_GAIN = 0.01  # of the level: less is no gain, however sure it is
OPENING_SHARES = (0.02, 0.1, 0.25)  # a line misses a gain that came at once, so these are compared with the later half

LONGEST_LAG = 5
ROWS_PER_LAG = 15
LEAST_SCATTER = 1e-12
SCATTER_BLOCKS = 30


class Gain(NamedTuple):
    """How much a noisy series rose.

    `size` is the rise, from end to end, of the straight line that fits best, and `error` its standard error.

    `sigmas` is the strongest evidence of any gain, straight or early. `level` is the size of the values' mean.
    """

    size: float
    error: float
    sigmas: float
    level: float
    scatter: float

    @property
    def is_measurable(self) -> bool:
        """Tell whether the series probably went up."""
        return self.sigmas >= MEASURABLE_SIGMAS

    @property
    def is_certain(self) -> bool:
        """Tell whether it went up beyond any doubt."""
        return self.sigmas >= CERTAIN_SIGMAS

    @property
    def largest_likely(self) -> float:
        """Return the largest gain that the noise could hide."""
        return self.size + LIKELY_SIGMAS * self.error


def measure_gain(values: Floats) -> Gain:
    """Measure how much the values rose. With fewer than `LEAST_ROWS`, no gain is measurable or ruled out."""
    if len(values) < LEAST_ROWS:
        return Gain(size=0.0, error=math.inf, sigmas=0.0, level=0.0, scatter=math.inf)
    level = abs(robust.mean(values))
    noise = scatter(values)

    positions = np.arange(len(values)) / (len(values) - 1) - 0.5
    leverage = float(positions @ positions)
    size = float(positions @ (values - values[0])) / leverage
    error = noise / math.sqrt(leverage)

    comparisons = [(size, error)]
    later_half = values[len(values) // 2 :]
    later_level = robust.mean(later_half)
    for share in OPENING_SHARES:
        opening = robust.head(values, share)
        comparisons.append((later_level - robust.mean(opening), error_of_difference(noise, opening, later_half)))
    evidence = [rise / rise_error for rise, rise_error in comparisons if rise > LEAST_GAIN * level]
    return Gain(size, error, max(evidence, default=0.0), level, noise)


def scatter(values: Floats) -> float:
    """Return the standard deviation about the trend, never quite zero.

    Unlike `robust.noise` it counts outliers, which are all the noise there is in a series that is mostly zero.
    """
    lags = {1, min(LONGEST_LAG, 1 + len(values) // ROWS_PER_LAG)}
    deviations = [float((values[lag:] - values[:-lag]).std()) for lag in lags]
    return max(*deviations, LEAST_SCATTER) / math.sqrt(2)


def lasting_scatter(values: Floats) -> float:
    """Return the scatter that matters for a mean of many rows. It is wider where noise carries over between rows."""
    block_size = len(values) // SCATTER_BLOCKS
    if block_size < 2:
        return scatter(values)
    block_means = robust.blocks(values, block_size).mean(axis=1)
    return max(scatter(values), robust.noise(block_means) * math.sqrt(block_size))


def error_of_difference(noise: float, first: Floats, second: Floats) -> float:
    """Return the standard error of the difference between the means of two stretches."""
    return noise * math.sqrt(1 / len(first) + 1 / len(second))


# How far a noisy series ended below the best level that it had held. For a rise, pass the negated values.


HELD_SHARE = 0.1  # a level must last this much of the series: a few lucky rows are none
LEAST_HELD_ROWS = 3


class Decline(NamedTuple):
    """The mean fell from `best`, held around `best_row`, to `end`. `sigmas` is that fall in standard errors."""

    best_row: int
    best: float
    end: float
    sigmas: float

    @property
    def size(self) -> float:
        return self.best - self.end


def measure_decline(values: Floats, noise: float, held_share: float = HELD_SHARE) -> Decline:
    """Measure the fall from the highest stretch to the last one, which may be 0. `noise` is that of one row."""
    closing = robust.tail(values, held_share, LEAST_HELD_ROWS)
    rows = len(closing)
    sums = np.concatenate(([0.0], values.cumsum()))
    means = (sums[rows:] - sums[:-rows]) / rows
    first_row = int(means.argmax())
    best = float(means[first_row])
    end = float(means[-1])
    error = error_of_difference(max(noise, LEAST_SCATTER), closing, closing)
    return Decline(first_row + rows // 2, best, end, (best - end) / error)


def measure_decline_after(values: Floats, row: int, noise: float) -> Decline:
    """Measure the fall from the stretch that ends with this row to the mean of the later rows, which must exist."""
    held_rows = max(1, round(HELD_SHARE * len(values)))
    held = values[: row + 1][-min(held_rows, 1 + row // 2) :]  # the first rows are often a steep start
    later = values[row + 1 :]
    best = robust.mean(held)
    end = robust.mean(later)
    error = error_of_difference(max(noise, LEAST_SCATTER), held, later)
    return Decline(row, best, end, (best - end) / error)


# Whether a few values, such as a run's evaluation losses, turned and stayed up.


# A lasting rise must be all three of these.
RISE_OF_LOWEST = 0.05
RISE_OF_FIRST = 0.015
RISE_IN_SETBACKS = 3.5
# What one last value must show, with no second to confirm it.
LONE_RISE_OF_LOWEST = 0.3
LONE_RISE_OF_FIRST = 0.15
# The closing values must all keep a share of that rise.
RISE_CLOSING_SHARE = 0.4
LEAST_CLOSING_VALUES = 2
KEPT_SHARE = 0.5


def rose_for_good(losses: Floats) -> bool:
    """Tell whether the losses end clearly above their lowest, and have stayed above it for a while."""
    if len(losses) == 0:
        return False
    lowest_row = int(losses.argmin())
    lowest = float(losses[lowest_row])
    first = float(losses[0])
    rises = losses[lowest_row + 1 :] - lowest
    if len(rises) == 0 or rises[-1] == 0:
        return False
    real_rise = max(
        RISE_OF_LOWEST * abs(lowest),
        RISE_OF_FIRST * abs(first),
        RISE_IN_SETBACKS * _mean_setback(losses, lowest_row),
    )
    if len(rises) == 1:
        real_rise = max(real_rise, LONE_RISE_OF_LOWEST * abs(lowest), LONE_RISE_OF_FIRST * abs(first))
    if rises[-1] < real_rise:
        return False
    closing_rises = robust.tail(rises, RISE_CLOSING_SHARE, LEAST_CLOSING_VALUES)
    return bool(closing_rises.min() >= KEPT_SHARE * real_rise)


def _mean_setback(losses: Floats, lowest_row: int) -> float:
    """Return the mean size of the moves against the trend. A curve that only falls and then rises has none."""
    moves = np.diff(losses)
    against_trend = np.concatenate((moves[:lowest_row], -moves[lowest_row:]))
    setbacks = against_trend[against_trend > 0]
    if len(setbacks) == 0:
        return 0.0
    return robust.mean(setbacks)
