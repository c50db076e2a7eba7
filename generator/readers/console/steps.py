"""Work out the step of each printed row, since the Trainer prints none."""

import math
from itertools import pairwise
from typing import NamedTuple

from generator.readers.console.launches import Launch, LaunchProgress
from generator.readers.console.lines import PrintedRow

ROUND_STEPS = 5
LEAST_REDRAWN_SHARE = 0.9  # another process's line can come between a row and its bar


class RowSteps(NamedTuple):
    """A step for each of a launch's rows."""

    steps: list[int]
    is_exact: bool


class Pace(NamedTuple):
    """The number of steps in an epoch: its bounds, and the likeliest."""

    least: float
    likely: float
    most: float


def find_steps(launch: Launch, progress: LaunchProgress) -> RowSteps | None:
    """Return the rows' steps by the surest means that works, or None if the launch has to go by epoch."""
    if all("step" in row.keys for row in launch.rows):
        return RowSteps([int(row.values["step"]) for row in launch.rows], is_exact=True)
    row_steps = _by_redrawn_bars(launch.rows, progress)
    if row_steps is not None:
        return row_steps

    pace = _pace(launch, progress)
    row_steps = _by_logging_interval(launch, progress, pace)
    if row_steps is not None or pace is None:
        return row_steps
    return _by_epochs(launch, progress, pace)


def _by_redrawn_bars(rows: list[PrintedRow], progress: LaunchProgress) -> RowSteps | None:
    """Take each row's step from the bar that was drawn again just after the row."""
    known_steps = {}
    for index, row in enumerate(rows):
        if row.bar is not None and row.bar.total == progress.planned:
            known_steps[index] = row.bar.step
    rows_with_bar_due = len(rows)
    if rows[-1].bar is None:
        rows_with_bar_due -= 1  # a log that is killed or still growing can end between a row and its bar
    if not known_steps or len(known_steps) < LEAST_REDRAWN_SHARE * rows_with_bar_due:
        return None

    steps: list[int] = []
    neighbour = min(known_steps)
    is_exact = True
    for index, row in enumerate(rows):
        if index in known_steps:
            neighbour = index
        step = known_steps[neighbour]
        neighbour_epoch = rows[neighbour].epoch
        if row.epoch != neighbour_epoch and neighbour_epoch > 0:
            step = round(step * row.epoch / neighbour_epoch)
            is_exact = is_exact and row.epoch_error * step < row.epoch / 2
        steps.append(step)
    return _if_in_order(rows, RowSteps(steps, is_exact))


def _pace(launch: Launch, progress: LaunchProgress) -> Pace | None:
    """Return the steps in an epoch, from where the training ended or else from the banner."""
    closing = launch.closing
    if closing is not None and progress.reached and closing.epoch > closing.epoch_error:
        error = closing.epoch_error
        return Pace(
            least=progress.reached / (closing.epoch + error),
            likely=progress.reached / closing.epoch,
            most=progress.reached / (closing.epoch - error),
        )
    if launch.banner is not None and launch.banner.steps_per_epoch:
        steps = launch.banner.steps_per_epoch
        return Pace(least=math.floor(steps), likely=math.ceil(steps), most=math.ceil(steps))
    return None


def _by_logging_interval(launch: Launch, progress: LaunchProgress, pace: Pace | None) -> RowSteps | None:
    """Place the training rows at a constant interval, and each evaluation between two of them."""
    training_rows = launch.training_rows
    found = _training_steps(training_rows, progress, pace)
    if found is None:
        return None
    steps_of_training, is_exact = found
    steps_per_epoch = 0.0
    if pace is not None:
        steps_per_epoch = pace.likely
    elif training_rows[-1].epoch > 0:
        steps_per_epoch = steps_of_training[-1] / training_rows[-1].epoch

    steps: list[int] = []
    remaining_steps = iter(steps_of_training)
    previous_epoch = 0.0
    previous_step = 0
    for row in launch.rows:
        if row.kind == "training":
            previous_step = next(remaining_steps)
        elif row.epoch != previous_epoch:
            previous_step = max(_estimate(row, steps_per_epoch, progress), previous_step)
            is_exact = is_exact and _is_estimate_exact(row, steps_per_epoch)
        elif 2 * row.epoch_error * steps_per_epoch > 1:
            # Several steps share this printed epoch. People evaluate at round steps, and log at the same ones.
            is_exact = is_exact and (previous_step % ROUND_STEPS == 0 or _is_estimate_exact(row, steps_per_epoch))
        previous_epoch = row.epoch
        steps.append(previous_step)
    return _if_in_order(launch.rows, RowSteps(steps, is_exact))


def _by_epochs(launch: Launch, progress: LaunchProgress, pace: Pace) -> RowSteps | None:
    steps = [_estimate(row, pace.likely, progress) for row in launch.rows]
    is_exact = all(_is_estimate_exact(row, pace.likely) for row in launch.rows)
    return _if_in_order(launch.rows, RowSteps(steps, is_exact))


def _estimate(row: PrintedRow, steps_per_epoch: float, progress: LaunchProgress) -> int:
    """Return the row's step by its epoch. An evaluation in mid-epoch gets the roundest step that the epoch allows."""
    step = round(row.epoch * steps_per_epoch)
    if row.kind == "evaluation" and not row.epoch.is_integer():
        error = round(row.epoch_error * steps_per_epoch)
        step = _roundest(max(step - error, 1), step + error)
    return min(step, progress.reached or progress.planned or step)


def _is_estimate_exact(row: PrintedRow, steps_per_epoch: float) -> bool:
    """Tell whether the row is at a whole epoch, and an epoch is a whole number of steps."""
    return row.epoch.is_integer() and float(steps_per_epoch).is_integer()


def _if_in_order(rows: list[PrintedRow], row_steps: RowSteps) -> RowSteps | None:
    """Return the steps, unless they go back or put two training rows at one step, which would lose a row."""
    if any(later < earlier for earlier, later in pairwise(row_steps.steps)):
        return None
    steps = [step for row, step in zip(rows, row_steps.steps, strict=True) if row.kind == "training"]
    if len(set(steps)) < len(steps):
        return None
    return row_steps


# The logging interval, for rows that have no bar beside them, as when output is buffered

# An epoch's last step can be shorter than the others, so evenly spaced steps are not quite evenly spaced epochs.
UNEVEN_SHARE_OF_INTERVAL = 0.35
WIDEST_GUESS = 1.06  # the longest interval that fits the log, over the shortest


def _training_steps(
    rows: list[PrintedRow], progress: LaunchProgress, pace: Pace | None
) -> tuple[list[int], bool] | None:
    """Return the training rows' steps and whether they are exact, or None unless one interval explains them."""
    first_steps: list[int] = []
    if not _are_evenly_spaced(rows):
        first_steps = [1]  # `logging_first_step`
        if not _are_evenly_spaced(rows[1:]) or 2 * rows[0].epoch > rows[1].epoch:
            return None
        rows = rows[1:]

    shortest, longest = _bounds(rows, progress, pace)
    if not 1 <= shortest <= longest < math.inf:
        return None
    interval = _roundest(int(shortest), int(longest))
    if all(row.epoch.is_integer() and row.epoch > 0 for row in rows):
        interval = int(longest)  # logged once an epoch, which is no round number of steps
    is_sure = shortest == longest or interval * len(rows) == progress.before_last_row
    if not is_sure and longest > WIDEST_GUESS * shortest:
        return None
    return first_steps + [interval * number for number in range(1, len(rows) + 1)], is_sure


def _are_evenly_spaced(rows: list[PrintedRow]) -> bool:
    """Tell whether the rows' epochs are the multiples of one interval, from the first on."""
    if not rows:
        return False
    interval = rows[-1].epoch / len(rows)
    slack = 2 * rows[-1].epoch_error + UNEVEN_SHARE_OF_INTERVAL * interval
    return all(abs(row.epoch - number * interval) <= slack for number, row in enumerate(rows, 1))


def _bounds(rows: list[PrintedRow], progress: LaunchProgress, pace: Pace | None) -> tuple[float, float]:
    """Return the shortest and the longest interval, in whole steps, that fit what else the log says."""
    count = len(rows)
    shortest = 1
    longest = math.inf
    if progress.before_last_row and progress.after_last_row:
        # When the last row came out, these rows were due and the next was not.
        shortest = progress.before_last_row // (count + 1) + 1
        longest = progress.after_last_row // count
    if pace is not None:
        last_row = rows[-1]
        earliest_step = pace.least * (last_row.epoch - last_row.epoch_error) - 1
        latest_step = pace.most * (last_row.epoch + last_row.epoch_error) + 1
        shortest = max(shortest, math.ceil(earliest_step / count))
        longest = min(longest, math.floor(latest_step / count))
    return shortest, longest


def _roundest(lowest: int, highest: int) -> int:
    """Return the number in the range that a person would most likely have chosen."""
    for power in range(len(str(highest)), 0, -1):
        for unit in (10**power, 10**power // 2):
            multiple: int = highest // unit * unit
            if multiple >= lowest:
                return multiple
    return highest
