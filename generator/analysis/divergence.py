"""Whether training broke for good, and at which step."""

import math
from dataclasses import dataclass

import numpy as np

from generator.analysis.schedule import evaluation_loss_series, learning_rate, restarts_near
from generator.analysis.stats import robust
from generator.analysis.stats.trends import Curve, rose_for_good
from generator.analysis.trainer_behaviour import ZeroLoss, closing_zeros, zeros_stand_for_nan
from generator.model import words
from generator.model.history import Timeline
from generator.model.run import Run
from generator.model.series import EMPTY, Floats, Series

# A rise of the training loss that is so enormous that it counts without a measure of the noise.


BLOW_UP_FACTOR = 10.0  # times the loss's low level
RAISED_FACTOR = 2.0  # times its first or its usual level


@dataclass(frozen=True)
class Rise:
    """The loss went from `low` to `high`, starting at `step`."""

    step: int
    low: float
    high: float


LEAST_ROWS_BEFORE_NAN = 3
LOW_QUANTILE = 0.25


def find_blow_up_before(loss: Curve, nan_step: int) -> Rise | None:
    """The blow-up that led to a NaN at this step, if the last rows before it show one."""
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
    return Rise(
        step=before.series.step(first_raised_row),
        low=before.series.value(first_raised_row - 1),
        high=float(losses[first_raised_row:].max()),
    )


def _usual_level(loss: Curve) -> float:
    """The middle loss; in a short log, where the blow-up may be half of the rows, the lowest."""
    losses = loss.series.values
    if loss.is_long_enough:
        return robust.median(losses)
    return float(losses.min())


def find_blow_up_in_short_log(run: Run, loss: Series) -> Rise | None:
    """The blow-up that a log of a few rows ends in. It takes two rows, or one that evaluation backs."""
    if len(loss) < 2 or loss.values.min() <= 0:
        return None
    raised_level = RAISED_FACTOR * loss.value(0)
    blown_level = max(BLOW_UP_FACTOR * loss.values.min(), raised_level)
    blown_rows = robust.trailing(loss.values > blown_level)
    if blown_rows == 0:
        return None
    if blown_rows == 1 and not _evaluation_ends_above(run, raised_level):
        return None
    return Rise(step=loss.step(-blown_rows), low=loss.value(-blown_rows - 1), high=loss.value(-1))


def _evaluation_ends_above(run: Run, level: float) -> bool:
    for series in evaluation_loss_series(run):
        finite = series.finite
        if finite and finite.value(-1) > level:
            return True
    return False


# A reward that fell and never came back.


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


# A log that ends in NaN: in its loss, in its gradients, or behind a loss of 0.0.


LASTING_ROWS = 2  # one NaN at the very end may be a hiccup, unless something else backs it
# The loss of reinforcement learning is often zero when all is well, so it takes this many NaN gradients to count.
LASTING_ROWS_IN_REINFORCEMENT = 3


@dataclass(frozen=True)
class NanLoss:
    """The loss is not finite from `loss_step` on. `step` is earlier if the gradients went first."""

    step: int
    loss_step: int
    evaluation_is_nan: bool


@dataclass(frozen=True)
class NanGradients:
    """The gradient norm is not finite from `step` on. From `zero_loss_step`, if any, the loss reads 0.0."""

    step: int
    zero_loss_step: int | None
    evaluation_is_nan: bool


@dataclass(frozen=True)
class HiddenNan:
    """The loss reads 0.0 to the end, and the model did not learn that."""

    zeros: ZeroLoss
    evaluation_is_nan: bool


NonFiniteEnd = NanLoss | NanGradients | HiddenNan


def find_non_finite_end(run: Run) -> NonFiniteEnd | None:
    """The plainest sign that the run's numbers became NaN and stayed so; None if there is none."""
    nan_losses = _closing_non_finite_rows(run.history.training.get("loss", EMPTY))
    nan_gradients = _closing_non_finite_rows(run.history.training.get("grad_norm", EMPTY))
    evaluation_is_nan = _last_evaluation_is_nan(run)

    is_backed = len(nan_losses) >= LASTING_ROWS or len(nan_gradients) > 0 or evaluation_is_nan
    if nan_losses and is_backed:
        first_step = nan_losses.step(0)
        if nan_gradients:
            first_step = min(first_step, nan_gradients.step(0))
        return NanLoss(first_step, nan_losses.step(0), evaluation_is_nan)

    zeros = closing_zeros(run)
    if not nan_losses and _evaluates_after(run, zeros, nan_gradients):
        return None
    if run.is_reinforcement and len(nan_gradients) < LASTING_ROWS_IN_REINFORCEMENT:
        zeros = None

    if nan_gradients and zeros:
        return NanGradients(nan_gradients.step(0), zeros.step, evaluation_is_nan)
    if len(nan_gradients) >= LASTING_ROWS and evaluation_is_nan:
        return NanGradients(nan_gradients.step(0), None, evaluation_is_nan)
    if zeros and zeros_stand_for_nan(run, zeros, evaluation_is_nan):
        return HiddenNan(zeros, evaluation_is_nan)
    return None


def _closing_non_finite_rows(series: Series) -> Series:
    """The unbroken stretch of NaN or infinite values that the series ends in; empty if its last value is finite."""
    rows = robust.trailing(~np.isfinite(series.values))
    if rows == 0:
        return EMPTY
    return series[-rows:]


def _last_evaluation_is_nan(run: Run) -> bool:
    """Whether the run logs evaluation losses, and none of them ends in a finite value."""
    losses = evaluation_loss_series(run)
    if not losses:
        return False
    return not any(math.isfinite(loss.value(-1)) for loss in losses)


def _evaluates_after(run: Run, zeros: ZeroLoss | None, nan_gradients: Series) -> bool:
    """Whether the weights still gave a finite evaluation loss once both signs had set in, which clears them."""
    onset = 0
    if zeros:
        onset = zeros.step
    if nan_gradients:
        onset = max(onset, nan_gradients.step(0))
    return any(loss.since(onset).finite for loss in evaluation_loss_series(run))


# A training loss that went up and never came back down.


# A rise lasts if it is large and gives back half of the progress, or is moderate and gives back nearly all of it.
LARGE_FACTOR = 2.0
LARGE_GIVES_BACK = 0.5
MODERATE_FACTOR = 1.3
MODERATE_GIVES_BACK = 0.8
RISE_SIGMAS = 5.0
END_SHARE = 0.05
END_LEVELS = 3


def find_lasting_rise(run: Run, loss: Curve) -> Rise | None:
    """The rise that the loss ends in, if it is large, stands out from the noise and has no harmless cause."""
    if not loss.is_long_enough:
        return find_blow_up_in_short_log(run, loss.series)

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
    if _evaluation_improved_since(run, step):
        return None
    if _is_slow_drift(loss, best) and _evaluation_rose(run):
        return None  # nothing broke, and `degradation` tells that the model got worse
    return Rise(step, best.level, loss.end)


@dataclass(frozen=True)
class _Stretch:
    """Some consecutive blocks of a curve: the one in the middle, and their median loss, plain and as a logarithm."""

    middle_block: int
    level: float
    log_level: float


STRETCHES = 8
LEAST_STRETCH_BLOCKS = 3
UNSETTLED_BLOCKS = 2  # the last ones, which are the rise itself if anything is


def _best_stretch(loss: Curve, log_levels: Floats) -> _Stretch:
    """The stretch in which the loss was lowest. It must have held for a while: a few lucky rows are no level."""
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
    """The scatter of the loss's logarithm: overall or late in the run, whichever is more, widened in a short log."""
    overall = robust.noise(loss.log_levels)
    late = robust.noise(robust.tail(loss.log_levels, LATE_SHARE, LEAST_LATE_LEVELS))
    widening = 1 + FEW_LEVELS / len(loss.log_levels)
    return max(overall, late) * widening


LEAST_PROGRESS = 0.5  # of the best level
TINY = 1e-12


def _is_large(loss: Curve, best_level: float, log_rise: float) -> bool:
    """Whether the loss ends far enough above its best level to count as broken."""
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
    """How far above its best level the loss counts as risen: clear of the noise, but at most halfway up."""
    clear_of_noise = max(math.log(ONSET_FACTOR), ONSET_SIGMAS * log_noise)
    return min(clear_of_noise, log_rise / 2)


def _onset(loss: Curve, log_levels: Floats, log_bar: float) -> int:
    """The step at which the loss last went above the bar. The block is found first, then the row within it."""
    raised_blocks = max(1, robust.trailing(log_levels > log_bar))
    block = len(log_levels) - raised_blocks

    first_row = max(0, loss.row(block - 1))
    nearby_logs = robust.running_median(loss.logs[first_row : loss.row(block + 1)])
    raised_rows = max(1, robust.trailing(nearby_logs > log_bar))
    return loss.series.step(first_row + len(nearby_logs) - raised_rows)


def _is_recovering(run: Run, loss: Curve, log_levels: Floats, best: _Stretch, onset: int) -> bool:
    """Whether the loss is still below its start, and is halfway back down or rose with a restart of the schedule."""
    if loss.end >= loss.start:
        return False
    log_peak = log_levels[best.middle_block :].max()
    halfway_down = (best.log_level + log_peak) / 2
    if log_levels[-1] < halfway_down:
        return True
    best_step = loss.series.step(loss.row(best.middle_block))
    return restarts_near(learning_rate(run), best_step, onset)


def _evaluation_improved_since(run: Run, step: int) -> bool:
    """Whether an evaluation loss ends at a new low. Then the training data got harder, and the model no worse."""
    for series in evaluation_loss_series(run):
        before = series.finite.before(step)
        since = series.finite.since(step)
        if before and since and since.value(-1) <= before.values.min():
            return True
    return False


DRIFT_FACTOR = 3.0  # times the best level, at most
ON_THE_WAY = (0.15, 0.85)  # of the rise
LEAST_BLOCKS_ON_THE_WAY = 2  # even a sudden rise can leave one, since a row is a mean over steps
SHARE_ON_THE_WAY = 0.05  # of the blocks


def _is_slow_drift(loss: Curve, best: _Stretch) -> bool:
    """Whether the loss crept up, by a modest factor and to little more than where it began."""
    if loss.end > DRIFT_FACTOR * best.level or loss.end > MODERATE_FACTOR * loss.start:
        return False
    shares_of_rise = (loss.levels[best.middle_block :] - best.level) / (loss.end - best.level)
    low_share, high_share = ON_THE_WAY
    climb = shares_of_rise[: robust.leading(shares_of_rise < high_share)]
    blocks_on_the_way = robust.trailing(climb > low_share)
    return blocks_on_the_way >= max(LEAST_BLOCKS_ON_THE_WAY, SHARE_ON_THE_WAY * len(loss.levels))


def _evaluation_rose(run: Run) -> bool:
    """Whether the first evaluation set's loss rose for good."""
    losses = evaluation_loss_series(run)
    return bool(losses) and rose_for_good(losses[0].finite.after(0).values)


# Each way of breaking, in words.


@dataclass(frozen=True)
class Divergence:
    """`step` is the first one that can't be trusted. `evidence` is whole sentences, and `cause` a few words."""

    step: int
    evidence: str
    cause: str


def describe_non_finite_end(end: NonFiniteEnd, timeline: Timeline) -> Divergence:
    if isinstance(end, NanLoss):
        return _describe_nan_loss(end, timeline)
    if isinstance(end, NanGradients):
        return _describe_nan_gradients(end, timeline)
    return _describe_hidden_nan(end, timeline)


def _describe_nan_loss(end: NanLoss, timeline: Timeline) -> Divergence:
    evidence = f"From {timeline.place(end.loss_step)} on the loss is NaN or infinite{_evaluation_clause(end)}."
    return Divergence(end.step, evidence, "the loss became NaN")


def _describe_nan_gradients(end: NanGradients, timeline: Timeline) -> Divergence:
    evidence = f"From {timeline.place(end.step)} on the gradient norm is NaN or infinite{_evaluation_clause(end)}."
    if end.zero_loss_step is not None:
        place = timeline.place(end.zero_loss_step)
        evidence += f" The loss reads 0.0 from {place} because the Trainer filters NaN out of its log."
    return Divergence(end.step, evidence, "the gradients became NaN")


def _describe_hidden_nan(end: HiddenNan, timeline: Timeline) -> Divergence:
    zeros = end.zeros
    if zeros.loss_before is None:
        opening = "The loss is"
    else:
        opening = f"The loss drops from {words.number(zeros.loss_before)} to"
    evidence = (
        f"{opening} exactly 0.0 at {timeline.place(zeros.step)} and stays there{_evaluation_clause(end)}. "
        "That is how the Trainer logs NaN."
    )
    return Divergence(zeros.step, evidence, "the loss reads 0.0, which is how the Trainer logs NaN")


def _evaluation_clause(end: NonFiniteEnd) -> str:
    if end.evaluation_is_nan:
        return ", and evaluation gives NaN"
    return ""


def describe_blow_up(blow_up: Rise, sequel: Divergence, timeline: Timeline) -> Divergence:
    """A blow-up, followed by the evidence of the NaN that it led to."""
    low = words.brief(blow_up.low)
    high = words.brief(blow_up.high)
    evidence = f"Training loss grew from {low} to {high}, starting at {timeline.place(blow_up.step)}. {sequel.evidence}"
    return Divergence(blow_up.step, evidence, "the loss blew up into NaN")


def describe_rise(rise: Rise, timeline: Timeline) -> Divergence:
    evidence = (
        f"Training loss rose from {words.number(rise.low)} to {words.number(rise.high)}, "
        f"starting around {timeline.place(rise.step)}, and never came back."
    )
    return Divergence(rise.step, evidence, "the loss rose and never recovered")


def describe_collapse(collapse: Collapse, timeline: Timeline) -> Divergence:
    evidence = (
        f"The reward fell from {words.number(collapse.peak)} to {words.number(collapse.end)} "
        f"around {timeline.place(collapse.step)}, and never came back."
    )
    return Divergence(collapse.step, evidence, "the reward collapsed")


# Whether training broke for good, and where. The status, the score and the `divergence` finding rest on this.


def find_divergence(run: Run, loss: Curve) -> Divergence | None:
    """Where and how the run broke for good; None if it didn't."""
    ended_in_nan = _ended_in_nan(run, loss)
    if ended_in_nan:
        return ended_in_nan

    if run.reward_key:  # the loss of reinforcement learning says nothing about quality
        reward = Curve(run.history.training[run.reward_key].finite)
        collapse = find_reward_collapse(reward)
        if collapse is None:
            return None
        return describe_collapse(collapse, run.timeline)

    rise = find_lasting_rise(run, loss)
    if rise is None:
        return None
    return describe_rise(rise, run.timeline)


def _ended_in_nan(run: Run, loss: Curve) -> Divergence | None:
    """The divergence of a run whose numbers became NaN. If the loss blew up first, it is dated from there."""
    end = find_non_finite_end(run)
    if end is None:
        return None
    divergence = describe_non_finite_end(end, run.timeline)
    if run.is_reinforcement:
        return divergence

    blow_up = find_blow_up_before(loss, divergence.step)
    if blow_up is None:
        return divergence
    return describe_blow_up(blow_up, divergence, run.timeline)
