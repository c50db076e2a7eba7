"""The step of each row of a log, including rows that name none or that count something else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from generator.formats.columns import Table
from generator.formats.vocabulary import EVALUATION_PREFIXES, MAX_STEP
from generator.model.series import Floats, Steps

Mask = NDArray[np.bool_]

# A key has a counter of its own if the training's is this many times as far when the key is last written.
OWN_COUNTER_LAG = 2
MOST_VALUES_PER_STEP = 2  # on average; with more, the values were written afterwards, and their order tells nothing

MOVED_STEPS = (
    "Some values are counted differently from the training steps, probably by epoch. Each is shown at the last "
    "training step logged before it, so its step can be a little off."
)
UNPLACED_STEPS = (
    "Left out, because they are counted differently from the training steps and nothing shows where they belong: {}."
)


@dataclass(frozen=True)
class OwnCounters:
    """The keys that don't count training steps. Those in `moved` have new steps, and the others can't be placed."""

    moved: dict[str, Steps] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    @property
    def notices(self) -> tuple[str, ...]:
        notices = []
        if self.moved:
            notices.append(MOVED_STEPS)
        if self.left_out:
            notices.append(UNPLACED_STEPS.format(", ".join(self.left_out)))
        return tuple(notices)


def own_counters(logged: Mapping[str, tuple[NDArray[Any], Steps]]) -> OwnCounters:
    """Find the keys that are logged by epoch, say, while training is logged by batch.

    `logged` has two arrays for each key: when its values were written (any rising numbers), and their steps.
    """
    counters = OwnCounters()
    training = [pair for key, pair in logged.items() if len(pair[1]) and not key.startswith(EVALUATION_PREFIXES)]
    if not training:
        return counters
    training_times, training_steps = max(training, key=lambda pair: (len(pair[1]), pair[1][-1]))
    steps_so_far = np.concatenate(([0], training_steps))
    for key, (times, steps) in logged.items():
        if len(steps) < 2:
            continue
        moved = steps_so_far[training_times.searchsorted(times, side="right")]
        if OWN_COUNTER_LAG * (int(steps.max()) + 1) > moved[-1]:
            continue
        if len(moved) <= MOST_VALUES_PER_STEP * np.count_nonzero(np.diff(moved)):
            ranks = np.arange(len(moved))
            counters.moved[key] = np.maximum.accumulate(moved - ranks) + ranks  # no two values share a step
        elif (np.diff(steps) == 1).all():
            counters.left_out.append(key)
    return counters


def row_steps(tables: list[Table], row_count: int, last_step: int | None) -> Steps:
    """Each row's step. Training rows without one are spread evenly; any other row belongs to the step before it."""
    steps = np.full(row_count, np.nan)
    for table in tables:
        if "step" in table.columns:
            steps[table.positions] = table.columns["step"]
        elif "global_step" in table.columns:
            steps[table.positions] = table.columns["global_step"]
    has_step = (steps >= 0) & (steps <= MAX_STEP)
    if has_step.all():
        return steps.astype(np.int64)

    is_training = np.zeros(row_count, dtype=bool)
    for table in tables:
        is_training[table.positions] = "loss" in table.columns or "reward" in table.columns
    needs_estimate = is_training & ~has_step
    if needs_estimate.any():
        steps[needs_estimate] = _spread_evenly(steps, has_step, is_training, last_step)[needs_estimate]
    return _carried_forward(steps, has_step | needs_estimate)


def _spread_evenly(steps: Floats, has_step: Mask, is_training: Mask, last_step: int | None) -> Floats:
    """A step for every row, supposing equal intervals between the training rows from one known step to the next."""
    training_rows_so_far = is_training.cumsum()
    known_counts = [0, *training_rows_so_far[has_step]]
    known_steps = [0, *steps[has_step]]
    training_row_count = training_rows_so_far[-1]
    if known_counts[-1] < training_row_count:
        final_step = last_step or training_row_count
        known_counts.append(training_row_count)
        known_steps.append(max(final_step, known_steps[-1]))
    estimates: Floats = np.interp(training_rows_so_far, known_counts, known_steps).round()
    return estimates


def _carried_forward(steps: Floats, has_step: Mask) -> Steps:
    """The steps, with each gap filled by the last step before it, or by 0."""
    known_steps = np.concatenate(([0], steps[has_step]))
    filled: Steps = known_steps[has_step.cumsum()].astype(np.int64)
    return filled
