"""A reward that fell and never came back."""

import math
from dataclasses import dataclass

import numpy as np

from generator.analysis.stats import robust
from generator.analysis.stats.curve import Curve
from generator.model.series import Floats

LEAST_ROWS = 20
START_SHARE = 0.05
START_LEVELS = 3
COLLAPSE_SIGMAS = 8.0
LOST_SHARE = 0.8
REAL_GAIN = 0.2  # of the reward's size


@dataclass(frozen=True)
class Collapse:
    """The reward fell from `peak` to `end`, and was halfway down at `step`."""

    step: int
    peak: float
    end: float


def find_reward_collapse(reward: Curve) -> Collapse | None:
    """The fall that the reward ends in, if it stands out from the noise and undoes what the run had."""
    if len(reward.series) < LEAST_ROWS:
        return None
    levels = robust.running_median(reward.levels)
    start = robust.median(robust.head(levels, START_SHARE, START_LEVELS))
    peak = float(levels.max())
    fall = peak - max(reward.end, levels[-1])

    if fall <= COLLAPSE_SIGMAS * robust.noise(reward.levels):
        return None
    if not _lost_its_gain(start, peak, fall) and not _lost_its_starting_level(start, peak, fall):
        return None

    if _slid_slowly(levels, peak, fall):
        return None

    halfway = peak - fall / 2
    fallen_blocks = max(1, robust.trailing(levels < halfway))
    first_fallen_row = reward.row(len(levels) - fallen_blocks)
    if not _rows_show_fall(reward.series.values, first_fallen_row):
        return None
    if _still_pays_at_times(reward.series.values[first_fallen_row:], halfway):
        return None
    return Collapse(reward.series.step(first_fallen_row), peak, reward.end)


SLIDE_SHARE = 0.25  # of the log


def _slid_slowly(levels: Floats, peak: float, fall: float) -> bool:
    """Tell whether the middle half of the fall took so long that no step marks a break. That is `degradation`."""
    lost_shares = (peak - levels[int(levels.argmax()) :]) / fall
    midway = np.abs(lost_shares - 1 / 2) < 1 / 4
    return bool(midway.sum() > SLIDE_SHARE * len(levels))


STRETCH_SHARE = 0.1
LEAST_STRETCH_ROWS = 3
FALL_STANDARD_ERRORS = 5.0


def _rows_show_fall(rewards: Floats, first_fallen_row: int) -> bool:
    """Whether the best stretch of rows before the fall lies clearly above the rows after it.

    A sparse reward is mostly 0, so its medians show no noise, and a few lucky rows would pass for a level.
    """
    before = rewards[:first_fallen_row]
    after = rewards[first_fallen_row:]
    if len(before) < LEAST_STRETCH_ROWS:
        return False
    width = min(len(before), max(LEAST_STRETCH_ROWS, round(STRETCH_SHARE * len(rewards))))
    stretches = np.lib.stride_tricks.sliding_window_view(before, width)
    best_stretch = stretches[stretches.mean(axis=1).argmax()]
    standard_error = math.sqrt(best_stretch.var() / width + after.var() / len(after))
    return bool(best_stretch.mean() - after.mean() > FALL_STANDARD_ERRORS * standard_error)


STILL_PAID_SHARE = 0.1  # of the rows


def _still_pays_at_times(rewards: Floats, bar: float) -> bool:
    """Whether these are the rows of a sparse reward: mostly at their floor, and still often above the bar."""
    is_sparse = robust.median(rewards) == rewards.min()
    return bool(is_sparse and (rewards >= bar).mean() >= STILL_PAID_SHARE)


def _lost_its_gain(start: float, peak: float, fall: float) -> bool:
    """Whether the reward had really risen, and gave nearly all of that back."""
    gain = peak - start
    size = max(abs(start), abs(peak))
    return gain >= REAL_GAIN * size and fall >= LOST_SHARE * gain


def _lost_its_starting_level(start: float, peak: float, fall: float) -> bool:
    """Whether the reward lost nearly all that it began with, and that is more than it ever gained."""
    gain = peak - start
    fall_below_start = fall - gain
    return fall_below_start >= LOST_SHARE * abs(start) and fall_below_start >= gain
