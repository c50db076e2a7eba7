"""Decide whether training broke for good, and at which step. A run's status and score rest on this."""

import math
from typing import NamedTuple

import numpy as np

from generator.analysis.curves import evaluation_loss_series
from generator.analysis.loss_rise import find_blow_up_before, find_lasting_rise
from generator.analysis.stats import robust
from generator.analysis.stats.trends import Curve
from generator.analysis.trainer_behaviour import ZeroLoss, closing_zeros, zeros_stand_for_nan
from generator.model import words
from generator.model.history import Timeline
from generator.model.run import Run
from generator.model.series import EMPTY, Floats, Series


class Divergence(NamedTuple):
    """How a run broke. `step` is the first that can't be trusted; `evidence` is sentences, and `cause` a few words."""

    step: int
    evidence: str
    cause: str


def find_divergence(run: Run, loss: Curve) -> Divergence | None:
    """Return where and how the run broke for good, or None if it didn't."""
    nan_end = _find_nan_end(run)
    if run.reward_key:  # the loss of reinforcement learning says nothing about quality
        return nan_end or _find_reward_collapse(Curve(run.history.training[run.reward_key].finite), run.timeline)
    if nan_end:
        return _dated_from_blow_up(nan_end, loss, run.timeline)

    rise = find_lasting_rise(run, loss)
    if rise is None:
        return None
    evidence = (
        f"Training loss rose from {words.number(rise.low)} to {words.number(rise.high)}, "
        f"starting around {run.timeline.place(rise.step)}, and never came back."
    )
    return Divergence(rise.step, evidence, "the loss rose and never recovered")


# A log that ends in NaN: in its loss, in its gradients, or behind a loss of 0.0.


LASTING_ROWS = 2  # one NaN at the very end may be a hiccup, unless something else backs it
# The loss of reinforcement learning is often zero when all is well, so it takes this many NaN gradients to count.
LASTING_ROWS_IN_REINFORCEMENT = 3


def _find_nan_end(run: Run) -> Divergence | None:
    """Describe the plainest sign that the run's numbers became NaN and stayed so."""
    nan_losses = _closing_non_finite_rows(run.history.training.get("loss", EMPTY))
    nan_gradients = _closing_non_finite_rows(run.history.training.get("grad_norm", EMPTY))
    evaluation_is_nan = _last_evaluation_is_nan(run)
    also = ", and evaluation gives NaN" if evaluation_is_nan else ""
    place = run.timeline.place

    if nan_losses and (len(nan_losses) >= LASTING_ROWS or nan_gradients or evaluation_is_nan):
        first_step = min(series.step(0) for series in (nan_losses, nan_gradients) if series)
        evidence = f"From {place(nan_losses.step(0))} on the loss is NaN or infinite{also}."
        return Divergence(first_step, evidence, "the loss became NaN")

    zeros = closing_zeros(run)
    if not nan_losses and _evaluates_after(run, zeros, nan_gradients):
        return None
    if run.is_reinforcement and len(nan_gradients) < LASTING_ROWS_IN_REINFORCEMENT:
        zeros = None

    if (nan_gradients and zeros) or (len(nan_gradients) >= LASTING_ROWS and evaluation_is_nan):
        evidence = f"From {place(nan_gradients.step(0))} on the gradient norm is NaN or infinite{also}."
        if zeros:
            evidence += f" The loss reads 0.0 from {place(zeros.step)} because the Trainer filters NaN out of its log."
        return Divergence(nan_gradients.step(0), evidence, "the gradients became NaN")
    if zeros and zeros_stand_for_nan(run, zeros, evaluation_is_nan):
        verb = "is" if zeros.loss_before is None else f"drops from {words.number(zeros.loss_before)} to"
        evidence = f"The loss {verb} exactly 0.0 at {place(zeros.step)} and stays there{also}."
        cause = "the loss reads 0.0, which is how the Trainer logs NaN"
        return Divergence(zeros.step, f"{evidence} That is how the Trainer logs NaN.", cause)
    return None


def _dated_from_blow_up(nan_end: Divergence, loss: Curve, timeline: Timeline) -> Divergence:
    """Move the divergence back to where the loss blew up, if it did so before it became NaN."""
    blow_up = find_blow_up_before(loss, nan_end.step)
    if blow_up is None:
        return nan_end
    growth = f"from {words.brief(blow_up.low)} to {words.brief(blow_up.high)}"
    evidence = f"Training loss grew {growth}, starting at {timeline.place(blow_up.step)}. {nan_end.evidence}"
    return Divergence(blow_up.step, evidence, "the loss blew up into NaN")


def _closing_non_finite_rows(series: Series) -> Series:
    """Return the unbroken stretch of NaN or infinite values that ends the series, which may be empty."""
    rows = robust.trailing(~np.isfinite(series.values))
    if rows == 0:
        return EMPTY
    return series[-rows:]


def _last_evaluation_is_nan(run: Run) -> bool:
    """Tell whether the run logs evaluation losses, and none of them ends in a finite value."""
    losses = evaluation_loss_series(run)
    if not losses:
        return False
    return not any(math.isfinite(loss.value(-1)) for loss in losses)


def _evaluates_after(run: Run, zeros: ZeroLoss | None, nan_gradients: Series) -> bool:
    """Tell whether the weights still gave a finite evaluation loss once both signs had set in, which clears them."""
    onset = 0
    if zeros:
        onset = zeros.step
    if nan_gradients:
        onset = max(onset, nan_gradients.step(0))
    return any(loss.since(onset).finite for loss in evaluation_loss_series(run))


# A reward that fell and never came back.


LEAST_ROWS = 20
START_SHARE = 0.05
START_LEVELS = 3
COLLAPSE_SIGMAS = 8.0
LOST_SHARE = 0.8
REAL_GAIN = 0.2  # of the reward's size


def _find_reward_collapse(reward: Curve, timeline: Timeline) -> Divergence | None:
    """Describe the fall that the reward ends in, if it stands out from the noise and undoes what the run had."""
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
    step = reward.series.step(first_fallen_row)
    evidence = (
        f"The reward fell from {words.number(peak)} to {words.number(reward.end)} "
        f"around {timeline.place(step)}, and never came back."
    )
    return Divergence(step, evidence, "the reward collapsed")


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
    """Tell whether the best stretch of rows before the fall lies clearly above the rows after it.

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
    """Tell whether these are the rows of a sparse reward: mostly at their floor, and still often above the bar."""
    is_sparse = robust.median(rewards) == rewards.min()
    return bool(is_sparse and (rewards >= bar).mean() >= STILL_PAID_SHARE)


def _lost_its_gain(start: float, peak: float, fall: float) -> bool:
    """Tell whether the reward had really risen, and gave nearly all of that back."""
    gain = peak - start
    size = max(abs(start), abs(peak))
    return gain >= REAL_GAIN * size and fall >= LOST_SHARE * gain


def _lost_its_starting_level(start: float, peak: float, fall: float) -> bool:
    """Tell whether the reward lost nearly all that it began with, and that is more than it ever gained."""
    gain = peak - start
    fall_below_start = fall - gain
    return fall_below_start >= LOST_SHARE * abs(start) and fall_below_start >= gain
