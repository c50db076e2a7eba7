"""What the logged times show: the real speed, the time spent evaluating, and the time left."""

from typing import NamedTuple

import numpy as np

from generator.analysis.stats import robust
from generator.analysis.trainer_behaviour import SaveSchedule, find_launch_start
from generator.model.history import EvalSet, History, size_from_timings
from generator.model.report import Timing
from generator.model.run import Run
from generator.model.series import Series


def read_timing(run: Run, loss: Series, schedule: SaveSchedule) -> Timing:
    """Return how long the run took and how fast it really went: by the Trainer's totals, and by the clock."""
    timing = _timing_from_totals(run, loss, schedule)
    wall_times = run.history.wall_times.finite
    if not wall_times:
        return timing
    if not run.ended:
        timing = timing._replace(last_written=wall_times.value(-1))

    clock = _read_clock(run.history)
    if clock is None:
        return timing
    if timing.runtime is None and run.timeline.has_true_steps:
        timing = timing._replace(steps_per_second=clock.steps_per_second)
    return timing._replace(duration=clock.seconds, seconds_left=_seconds_left(run, clock))


def evaluation_size(eval_set: EvalSet | None) -> int | None:
    """Return the set's stated size, or the one whole number that fits runtime × samples per second every time."""
    if eval_set is None:
        return None
    if not eval_set.runtime:
        return eval_set.stated_size
    if not np.array_equal(eval_set.runtime.steps, eval_set.samples_per_second.steps):
        return None
    runtimes = eval_set.runtime.values.tolist()
    rates = eval_set.samples_per_second.values.tolist()
    return size_from_timings(zip(runtimes, rates, strict=True))


def _timing_from_totals(run: Run, loss: Series, schedule: SaveSchedule) -> Timing:
    totals = run.history.totals
    if totals is None or totals.runtime is None:
        return Timing(runtime=run.seconds_on_bar)
    start = find_launch_start(run, loss, schedule)
    if start is None:
        return Timing(runtime=totals.runtime, recorded_speed=totals.steps_per_second)

    speed = None
    if run.step > start:
        speed = (run.step - start) / totals.runtime
    return Timing(
        runtime=totals.runtime,
        steps_per_second=speed,
        recorded_speed=totals.steps_per_second,
        resumed_at=start or None,
        evaluation_seconds=_evaluation_seconds(run, start, totals.runtime),
    )


def _evaluation_seconds(run: Run, start: int, runtime: float) -> float | None:
    """Return the time that the launch spent evaluating; None if none was logged, or more than the launch took."""
    first_step = 0
    if start > 0:
        first_step = start + 1  # the evaluation at the checkpoint itself belongs to the launch before
    seconds = 0.0
    for eval_set in run.history.eval_sets:
        seconds += float(eval_set.runtime.since(first_step).values.sum())
    if 0 < seconds <= runtime:
        return seconds
    return None


# Wall times. Nothing here looks at the present time, so that a build can be repeated.


# A wait between two rows is a break, such as that before a resume, if it is this far beyond what its steps explain.
BREAK_FACTOR = 10
BREAK_SECONDS = 600


class _Clock(NamedTuple):
    """The seconds that a run trained for, from its first timed row to its last and without breaks, and its pace."""

    seconds: float
    steps_per_second: float


def _read_clock(history: History) -> _Clock | None:
    """Return the run's duration and pace by the clock; None without two rows at different times."""
    times = history.wall_times.finite
    waits = np.diff(times.values)
    steps = np.diff(times.steps)
    went_forward = waits > 0
    if not went_forward.any():
        return None

    usual_seconds_per_step = robust.median(waits[went_forward] / steps[went_forward])
    usual_waits = steps * usual_seconds_per_step
    longest_waits = BREAK_FACTOR * usual_waits + _longest_evaluation(history) + BREAK_SECONDS
    is_break = (waits < 0) | (waits > longest_waits)
    seconds = float(np.where(is_break, usual_waits, waits).sum())
    return _Clock(seconds, steps_per_second=int(steps.sum()) / seconds)


def _longest_evaluation(history: History) -> float:
    """Return the most seconds that evaluating on every set may have put between two rows."""
    runtimes = [eval_set.runtime.finite for eval_set in history.eval_sets]
    return sum(float(runtime.values.max()) for runtime in runtimes if runtime)


def _seconds_left(run: Run, clock: _Clock) -> float | None:
    """Return the time that the rest of the plan would take at the run's pace so far."""
    if run.ended or run.max_steps is None or run.max_steps <= run.step:
        return None
    return (run.max_steps - run.step) / clock.steps_per_second
