"""Decide whether training broke for good, and at which step. A run's status and score rest on this."""

import math
from typing import NamedTuple

import numpy as np

from generator.analysis.curves import (
    evaluated_scores,
    evaluation_loss_series,
    learning_rate,
    restarts_near,
    score_kept_climbing,
)
from generator.analysis.stats import robust
from generator.analysis.stats.trends import Curve, rose_for_good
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

    rise = _find_lasting_rise(run, loss)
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
    blow_up = _find_blow_up_before(loss, nan_end.step)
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
    """Tell whether an evaluation loss was still finite after the zeros and NaN gradients began, so nothing broke."""
    onset = 0
    if zeros:
        onset = zeros.step
    if nan_gradients:
        onset = max(onset, nan_gradients.step(0))
    return any(loss.since(onset).finite for loss in evaluation_loss_series(run))


# A reward that fell and never came back.


LEAST_REWARD_ROWS = 20
START_SHARE = 0.05
START_LEVELS = 3
COLLAPSE_SIGMAS = 8.0
LOST_SHARE = 0.8
REAL_GAIN = 0.2  # of the reward's size


def _find_reward_collapse(reward: Curve, timeline: Timeline) -> Divergence | None:
    """Describe the fall that the reward ends in, if it stands out from the noise and undoes what the run had."""
    if len(reward.series) < LEAST_REWARD_ROWS:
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
    """Tell whether the reward is only sparse: mostly at its floor, but still often above the bar."""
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


# A training loss that rose and never came back down.

BLOW_UP_FACTOR = 10.0  # times the loss's low level
RAISED_FACTOR = 2.0  # times its first or its usual level


class _Rise(NamedTuple):
    """The loss went from `low` to `high`, starting at `step`."""

    step: int
    low: float
    high: float


# A rise lasts if it is large and gives back half of the progress, or is moderate and gives back nearly all of it.
LARGE_FACTOR = 2.0
LARGE_GIVES_BACK = 0.5
MODERATE_FACTOR = 1.3
MODERATE_GIVES_BACK = 0.8
RISE_SIGMAS = 5.0
END_SHARE = 0.05
END_LEVELS = 3


def _find_lasting_rise(run: Run, loss: Curve) -> _Rise | None:
    """Return the rise that the loss ends in, if it is large, stands out from the noise and has no harmless cause."""
    if not loss.is_long_enough:
        return _find_blow_up_in_short_log(run, loss.series)

    log_levels = robust.running_median(loss.log_levels)
    if log_levels[-1] < log_levels.min() + math.log(MODERATE_FACTOR):
        return None
    if loss.end < loss.least_visible:
        return None

    best = _best_stretch(loss, log_levels)
    log_rise = robust.median(robust.tail(log_levels, END_SHARE, END_LEVELS)) - best.log_level
    log_noise = _log_noise(loss)
    if not _is_large(loss, best.level, log_rise):
        return None
    if log_rise < RISE_SIGMAS * log_noise:
        return None

    step = _onset(loss, log_levels, best.log_level + _onset_height(log_rise, log_noise))
    if _is_recovering(run, loss, log_levels, best, step):
        return None
    if _evaluation_improved_since(run, step) or _did_no_harm(run, loss, best, step):
        return None
    if _is_slow_drift(loss, best) and _evaluation_rose(run):
        return None  # nothing broke, and `degradation` reports that the model got worse
    return _Rise(step, best.level, loss.end)


class _Stretch(NamedTuple):
    """Some consecutive blocks of a curve: the one in the middle, and their median loss, plain and as a logarithm."""

    middle_block: int
    level: float
    log_level: float


STRETCHES = 8
LEAST_STRETCH_BLOCKS = 3
UNSETTLED_BLOCKS = 2  # the last ones, which are the rise itself if anything is


def _best_stretch(loss: Curve, log_levels: Floats) -> _Stretch:
    """Return the stretch in which the loss was lowest. It must have held for a while: a few lucky rows are no level."""
    usual_width = max(LEAST_STRETCH_BLOCKS, len(log_levels) // STRETCHES)
    blocks_to_lowest = int(log_levels.argmin()) + 1
    width = min(usual_width, blocks_to_lowest)

    stretches = np.lib.stride_tricks.sliding_window_view(log_levels[:-UNSETTLED_BLOCKS], width)
    first_block = int(robust.row_medians(stretches).argmin())
    levels = robust.running_median(loss.levels)[first_block : first_block + width]
    return _Stretch(
        middle_block=first_block + width // 2,
        level=robust.median(levels),
        log_level=robust.median(stretches[first_block]),
    )


LATE_SHARE = 0.4
LEAST_LATE_LEVELS = 10
FEW_LEVELS = 10  # with this many, the noise is so poorly known that it is taken twice


def _log_noise(loss: Curve) -> float:
    """Measure the noise of the log loss: the larger of overall and late noise, widened for a short log."""
    overall = robust.noise(loss.log_levels)
    late = robust.noise(robust.tail(loss.log_levels, LATE_SHARE, LEAST_LATE_LEVELS))
    widening = 1 + FEW_LEVELS / len(loss.log_levels)
    return max(overall, late) * widening


LEAST_PROGRESS = 0.5  # of the best level
TINY = 1e-12


def _is_large(loss: Curve, best_level: float, log_rise: float) -> bool:
    """Tell whether the loss ends far enough above its best level to count as broken."""
    if best_level > 0 and loss.end > BLOW_UP_FACTOR * best_level:
        return True

    # Where little was learned, a small rise would count as all of it given back. It may be just harder data.
    progress = max(loss.start - best_level, LEAST_PROGRESS * abs(best_level), TINY)
    given_back = (loss.end - best_level) / progress
    if log_rise >= math.log(LARGE_FACTOR) and given_back >= LARGE_GIVES_BACK:
        return True
    return log_rise >= math.log(MODERATE_FACTOR) and given_back >= MODERATE_GIVES_BACK


ONSET_FACTOR = 1.25
ONSET_SIGMAS = 3


def _onset_height(log_rise: float, log_noise: float) -> float:
    """Return how far above its best level the loss counts as risen: clear of the noise, but at most halfway up."""
    clear_of_noise = max(math.log(ONSET_FACTOR), ONSET_SIGMAS * log_noise)
    return min(clear_of_noise, log_rise / 2)


def _onset(loss: Curve, log_levels: Floats, log_bar: float) -> int:
    """Return the step at which the loss last went above the bar. The block is found first, then the row within it."""
    raised_blocks = max(1, robust.trailing(log_levels > log_bar))
    block = len(log_levels) - raised_blocks

    first_row = max(0, loss.row(block - 1))
    nearby_logs = robust.running_median(loss.logs[first_row : loss.row(block + 1)])
    raised_rows = max(1, robust.trailing(nearby_logs > log_bar))
    return loss.series.step(first_row + len(nearby_logs) - raised_rows)


def _is_recovering(run: Run, loss: Curve, log_levels: Floats, best: _Stretch, onset: int) -> bool:
    """Tell whether the loss is below its start, and is either halfway back down or rose with a scheduler restart."""
    if loss.end >= loss.start:
        return False
    log_peak = log_levels[best.middle_block :].max()
    halfway_down = (best.log_level + log_peak) / 2
    if log_levels[-1] < halfway_down:
        return True
    best_step = loss.series.step(loss.row(best.middle_block))
    return restarts_near(learning_rate(run), best_step, onset)


def _evaluation_improved_since(run: Run, step: int) -> bool:
    """Tell whether an evaluation loss ends at a new low, or a score went on rising. Then the model got no worse."""
    for series in evaluation_loss_series(run):
        before = series.finite.before(step)
        since = series.finite.since(step)
        if before and since and since.value(-1) <= before.values.min():
            return True
    if score_kept_climbing(run, step):
        return True
    return not evaluation_loss_series(run) and any(_grew_far(score, step) for score in evaluated_scores(run))


def _did_no_harm(run: Run, loss: Curve, best: _Stretch, onset: int) -> bool:
    """Tell whether a loss rose from near zero, kept most of its progress, and left each evaluation loss no higher."""
    keeps_progress = loss.end - best.level < LARGE_GIVES_BACK * (loss.start - best.level)
    sides = [(series.finite.before(onset), series.finite.since(onset)) for series in evaluation_loss_series(run)]
    are_no_higher = all(before and since and since.value(-1) <= before.value(-1) for before, since in sides)
    return keeps_progress and bool(sides) and are_no_higher


GROWTH_FACTOR = 1.5  # a broken model's score can wander a little above an untrained one's


def _grew_far(score: Series, step: int) -> bool:
    """Tell whether the score ends far above its best before the step. Then the earlier loss was logged too low."""
    before = score.before(step)
    return bool(before) and bool(0 < GROWTH_FACTOR * before.values.max() < score.value(-1))


DRIFT_FACTOR = 3.0  # times the best level, at most
ON_THE_WAY = (0.15, 0.85)  # of the rise
LEAST_BLOCKS_ON_THE_WAY = 2  # even a sudden rise can leave one, since a row is a mean over steps
SHARE_ON_THE_WAY = 0.05  # of the blocks


def _is_slow_drift(loss: Curve, best: _Stretch) -> bool:
    """Tell whether the loss crept up, by a modest factor and to little more than where it began."""
    if loss.end > DRIFT_FACTOR * best.level or loss.end > MODERATE_FACTOR * loss.start:
        return False
    shares_of_rise = (loss.levels[best.middle_block :] - best.level) / (loss.end - best.level)
    low_share, high_share = ON_THE_WAY
    climb = shares_of_rise[: robust.leading(shares_of_rise < high_share)]
    blocks_on_the_way = robust.trailing(climb > low_share)
    return blocks_on_the_way >= max(LEAST_BLOCKS_ON_THE_WAY, SHARE_ON_THE_WAY * len(loss.levels))


def _evaluation_rose(run: Run) -> bool:
    """Tell whether the first evaluation set's loss rose for good."""
    losses = evaluation_loss_series(run)
    return bool(losses) and rose_for_good(losses[0].finite.after(0).values)


# A blow-up is a rise so large that it counts without a measure of the noise.


LEAST_ROWS_BEFORE_NAN = 3
LOW_QUANTILE = 0.25


def _find_blow_up_before(loss: Curve, nan_step: int) -> _Rise | None:
    """Return the blow-up that led to a NaN at this step, if the last rows before it show one."""
    before = Curve(loss.series.before(nan_step))
    losses = before.series.values
    if len(losses) < LEAST_ROWS_BEFORE_NAN or losses[0] <= 0:
        return None

    # Two rows are read, because the last may be a window that was partly NaN, and so falsely low.
    last_loss = losses[-2:].max()
    if last_loss < BLOW_UP_FACTOR * robust.quantile(losses, LOW_QUANTILE):
        return None
    if last_loss < RAISED_FACTOR * before.start:
        return None

    raised_rows = robust.trailing(losses[:-1] > RAISED_FACTOR * _usual_level(before))
    first_raised_row = len(losses) - 1 - raised_rows
    if first_raised_row == 0:
        return None  # high from the start, so it never rose
    return _Rise(
        step=before.series.step(first_raised_row),
        low=before.series.value(first_raised_row - 1),
        high=float(losses[first_raised_row:].max()),
    )


def _usual_level(loss: Curve) -> float:
    """Return the middle loss; in a short log, where the blow-up may be half of the rows, the lowest."""
    losses = loss.series.values
    if loss.is_long_enough:
        return robust.median(losses)
    return float(losses.min())


def _find_blow_up_in_short_log(run: Run, loss: Series) -> _Rise | None:
    """Return the blow-up that a log of a few rows ends in. It takes two rows, or one that evaluation backs."""
    if len(loss) < 2 or loss.values.min() <= 0:
        return None
    raised_level = RAISED_FACTOR * loss.value(0)
    blown_level = max(BLOW_UP_FACTOR * loss.values.min(), raised_level)
    blown_rows = robust.trailing(loss.values > blown_level)
    if blown_rows == 0:
        return None
    if blown_rows == 1 and not _evaluation_ends_above(run, raised_level):
        return None
    return _Rise(step=loss.step(-blown_rows), low=loss.value(-blown_rows - 1), high=loss.value(-1))


def _evaluation_ends_above(run: Run, level: float) -> bool:
    for series in evaluation_loss_series(run):
        finite = series.finite
        if finite and finite.value(-1) > level:
            return True
    return False
