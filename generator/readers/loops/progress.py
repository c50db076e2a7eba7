"""Work out how far a launch got: where its places are on the timeline, what it planned, and how it ended."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from generator.model.history import TICKS_PER_EPOCH, Totals
from generator.model.metrics import describe
from generator.model.run import Run
from generator.model.series import Floats, Steps
from generator.readers.loops.printed import Launch, Place
from generator.readers.rows import Mask


class Axis(NamedTuple):
    """Where a launch's places are on the run's timeline. Each array has an entry for each place."""

    steps: Steps  # ticks, if the run goes by epoch
    epochs: Floats | None
    is_within_epoch: Mask
    by_epoch: bool
    counts_from_zero: bool = False
    is_estimated: bool = False  # the places within each epoch


def axis_of(launch: Launch) -> Axis | None:
    """Go by step if every place has a step that counts on across epochs, and otherwise by epoch."""
    epochs, steps, totals = np.frombuffer(launch.places).reshape(-1, len(Place._fields)).T.copy()
    counted = np.flatnonzero(~np.isnan(steps[:-1]))
    if launch.counts_batches and len(counted) > 1 and _precede_their_epochs(counted, steps, epochs):
        epochs[counted], steps[counted] = steps[counted], np.nan  # `Train: [3/5]` and then `Epoch 3` count the same
    has_own_step = ~np.isnan(steps)
    if launch.counts_whole_run and (axis := _by_steps_of_whole_run(epochs, steps, launch.last_with_step.total)):
        return axis
    # A line without a step is at the end of its epoch, unless further steps of that epoch follow it.
    for place in np.flatnonzero(np.isnan(steps[:-1]) & ~np.isnan(steps[1:]) & (epochs[:-1] == epochs[1:])):
        steps[place] = steps[place - 1] if place and epochs[place - 1] == epochs[place] else 0
        totals[place] = totals[place + 1]
    has_step = ~np.isnan(steps)
    has_epoch = ~np.isnan(epochs)
    restarts = ((np.diff(steps) <= 0) & (np.diff(epochs) != 0) & has_epoch[1:]).any()
    if has_step.all() and not restarts and not (launch.counts_batches and has_epoch.any()):
        return Axis(steps.astype(np.int64), None, ~has_step, by_epoch=False)
    if not has_epoch.any():
        return None

    epochs = _with_gaps_filled(epochs)
    counts_from_zero = epochs[0] == 0 and (has_step[0] or 1 in epochs or epochs[-1] == 0) and not (epochs % 1).any()
    epochs = epochs + counts_from_zero
    is_within_epoch = has_step & (not (epochs[has_own_step] % 1).any()) & (epochs % 1 == 0)  # `epoch 2.00` is exact
    counts_on = len(np.unique(epochs[has_own_step])) > 1 and (np.diff(steps[has_own_step]) > 0).all()
    lacks_length = counts_on or launch.counts_whole_run or not (steps <= totals)[has_step].all()  # of an epoch
    is_estimated = bool(lacks_length and is_within_epoch.any())
    shares = _even_shares(epochs, has_step) if is_estimated else steps / totals
    positions = np.maximum(np.where(is_within_epoch, epochs - 1 + shares, epochs), 0)
    follows_first_batch = any(printed.batches_before[:1] == [1] for printed in launch.figures.values())
    if follows_first_batch and len(positions) > 2 and positions[1] == 0 and not has_own_step[1]:
        positions[:2] = positions[2] / 2  # batch 0 trains too, and zero is the place of the untrained model
    ticks = np.round(positions * TICKS_PER_EPOCH).astype(np.int64)
    return Axis(ticks, positions, is_within_epoch, True, bool(counts_from_zero), is_estimated)


def _by_steps_of_whole_run(epochs: Floats, steps: Floats, total: float) -> Axis | None:
    """Go by step if each line without one is between two successive steps, or follows the last."""
    counted = steps[~np.isnan(steps)]
    if not len(counted):
        return None
    counts_before = np.cumsum(~np.isnan(steps))
    filled = np.append(0, counted)[counts_before]
    following = np.append(counted, min(total, counted[-1] + np.diff(counted, prepend=0).max()))[counts_before]
    if (following - filled > 1)[np.isnan(steps)].any() or (np.diff(filled) < 0).any():
        return None
    has_epoch = ~np.isnan(epochs)
    exact_epochs = np.interp(filled, filled[has_epoch], epochs[has_epoch]) if (epochs[has_epoch] % 1).any() else None
    return Axis(filled.astype(np.int64), exact_epochs, np.zeros(len(steps), dtype=bool), by_epoch=False)


def _precede_their_epochs(places: Steps, steps: Floats, epochs: Floats) -> bool:
    """Tell whether each of the places is followed by the summary of the epoch that has its step's number."""
    return bool((steps[places] == epochs[places + 1]).all() and np.isnan(steps[places + 1]).all())


def _with_gaps_filled(epochs: Floats) -> Floats:
    """Give each place without an epoch the next one that was printed. Any after the last are in a further epoch."""
    known = np.flatnonzero(~np.isnan(epochs))
    choices = np.append(epochs[known], epochs[known[-1]] + 1)
    filled: Floats = choices[known.searchsorted(np.arange(len(epochs)))]
    return filled


def _even_shares(epochs: Floats, has_step: Mask) -> Floats:
    """Return how far into its epoch each step is, supposing that the steps are evenly spaced."""
    steps_so_far = has_step.cumsum()
    ranks = steps_so_far - (steps_so_far - has_step)[epochs.searchsorted(epochs)]
    shares: Floats = ranks / (ranks.max() + 1)
    return shares


# The plan, and how the launch ended

ROUND_EPOCHS = 5  # people plan multiples of this, and hardly ever one more


def with_plan(run: Run, launch: Launch, axis: Axis) -> Run:
    planned_epochs = launch.planned_epochs
    if not axis.by_epoch and launch.counts_whole_run:
        total = int(launch.last_with_step.total)
        has_done_all = axis.steps[0] == 0 and run.step == total - 1  # counted from 0
        return replace(run, max_steps=total, step=total if has_done_all else run.step)
    if not axis.by_epoch:
        is_whole_plan = launch.last.total >= run.step and (planned_epochs or 1) == 1 and not launch.counts_batches
        if is_whole_plan and (planned_epochs or np.isnan(launch.last.epoch)):
            return replace(run, max_steps=int(launch.last.total))
        return run
    if planned_epochs is None:
        return run
    if axis.counts_from_zero and run.step + launch.has_begun_more > planned_epochs * TICKS_PER_EPOCH:
        planned_epochs += 1  # `Epoch 0/24` was the first of 25
    if run.step > planned_epochs * TICKS_PER_EPOCH:
        return run
    return replace(run, planned_epochs=planned_epochs, max_steps=round(planned_epochs * TICKS_PER_EPOCH))


def without_doubtful_plan(run: Run, launch: Launch, axis: Axis) -> Run:
    """Give both readings of the plan in a notice, if the run ended too soon to tell them apart.

    `Epoch 0/24` is the first of 24 or, as PyTorch's tutorial prints it, of 25. A round total is the number planned.
    """
    total = run.planned_epochs
    if not (axis.counts_from_zero and total and total == launch.planned_epochs and total % ROUND_EPOCHS):
        return run
    if run.step >= total * TICKS_PER_EPOCH and launch.event != "early stop":
        return run
    is_short = run.step < total * TICKS_PER_EPOCH
    run = replace(run, planned_epochs=None, max_steps=None, has_stopped_early=bool(run.ended) and is_short)
    return run.with_notices(f"The output doesn't show whether {total:.0f} or {total + 1:.0f} epochs were planned.")


def with_end(run: Run, launch: Launch, axis: Axis, may_be_running: bool) -> Run:
    if launch.event in ("early stop", "end"):
        # Like the Trainer's closing row, the announcement makes the end an observed fact.
        run = replace(run, ended=True, history=replace(run.history, totals=Totals(None, None, None)))
        if launch.event == "end" and run.max_steps and _was_last_line_due(run, axis):
            epoch = run.epoch if run.step == run.max_steps else run.planned_epochs
            return replace(run, step=run.max_steps, epoch=epoch)
        # Where the planned steps are known, they decide.
        is_in_last_epoch = launch.planned_epochs and (run.epoch or 0) > launch.planned_epochs - 1
        may_be_whole = run.max_steps or is_in_last_epoch or launch.has_ignored_stop
        return replace(run, has_stopped_early=launch.event == "early stop" and not may_be_whole)
    return replace(run, ended=_has_ended(run, launch, axis, may_be_running))


def with_stated_length(run: Run, launch: Launch, axis: Axis) -> Run:
    """End a run that prints only every few epochs where a closing line says, if no further line was due by then."""
    if not axis.by_epoch or not launch.stated_lengths:
        return run
    gap = np.diff(np.unique(axis.steps)).max(initial=0)
    if gap <= TICKS_PER_EPOCH:
        return run
    counts_from_zero = axis.steps[0] == 0
    furthest = min(run.step + gap + counts_from_zero * TICKS_PER_EPOCH, run.max_steps or np.inf)
    lengths = [epochs for epochs in launch.stated_lengths if run.step < epochs * TICKS_PER_EPOCH <= furthest]
    if not lengths:
        return run
    return replace(run, step=round(max(lengths) * TICKS_PER_EPOCH), epoch=max(lengths), ended=True)


def _has_ended(run: Run, launch: Launch, axis: Axis, may_be_running: bool) -> bool | None:
    """Tell whether a launch that announced no end is over, or return None if the output doesn't show that."""
    if launch.is_overprinted and launch.has_begun_more:
        return None
    if launch.is_keras and _lacks_last_validation(launch):
        return False
    if run.max_steps and run.step >= run.max_steps and not launch.has_begun_more:
        return True
    if launch.event == "interrupt":
        return False
    if launch.is_wrapped_up and launch.event is None:
        return True
    if not run.max_steps:
        return None
    if axis.is_estimated and run.step > run.max_steps - TICKS_PER_EPOCH:
        return None  # it is somewhere in the last epoch
    if launch.has_begun_more:
        return False
    if _was_last_line_due(run, axis):
        return None
    if launch.is_keras and (launch.is_followed or not may_be_running) and launch.event is None:
        return True  # Keras announces the next epoch at once, unless a callback has stopped it
    return False if may_be_running or launch.event or axis.is_within_epoch[-1] else None


def _lacks_last_validation(launch: Launch) -> bool:
    """Tell whether every epoch was validated but the last, so that the output breaks off within that epoch."""
    counts = [printed.place_count for name, printed in launch.figures.items() if name[0] == "val"]
    return max(counts, default=0) == launch.place_count - 1 > 1 and not launch.has_at_last_place("val")


def _was_last_line_due(run: Run, axis: Axis) -> bool:
    """Tell whether a loop that prints every so often had no further line to print before the end of its plan."""
    gaps = np.diff(np.unique(axis.steps))
    if not run.max_steps or not len(gaps):
        return False
    starts_at_zero = axis.steps[0] == 0
    return bool(run.step + gaps.max() + starts_at_zero > run.max_steps)


def with_validation_size(run: Run, size: int | None) -> Run:
    """State the size, unless only a loss was measured: forecasts of different series often cover as many days."""
    if not size or not any(describe(key).kind == "task" for key in run.history.evaluation):
        return run
    sets = (replace(one, stated_size=size) if one.prefix == "eval" else one for one in run.history.eval_sets)
    return replace(run, history=replace(run.history, eval_sets=tuple(sets)))
