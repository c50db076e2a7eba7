"""A training's table, its bar and what `train()` returned -> a record."""

import math
from dataclasses import replace

from generator.formats.columns import Row
from generator.formats.console.records import ESTIMATED_STEPS
from generator.formats.notebook.display import Display, TrainingBar
from generator.formats.notebook.epoch_rows import with_steps
from generator.formats.record import Record, Rounding
from generator.formats.runs import run_from_rows
from generator.formats.vocabulary import MAX_STEP

RAGGED_ROWS = "Some rows of the notebook's table have a cell too many or too few, so their figures are left out."

_ROUNDING = Rounding(decimals=6)


def table_record(display: Display, bar: TrainingBar, closing: Row | None) -> Record:
    """The record of a table that has rows. `closing` is the closing row, if the cell showed it."""
    is_last_drawing = _bar_has_ended(bar, display.rows[-1])
    if closing is not None and closing.get("step") == bar.value:
        is_last_drawing = True
    step = bar.value
    if not is_last_drawing:
        step -= 1
    step = min(step, bar.planned_steps)
    epoch = _epoch_of_bar(bar, is_last_drawing)
    if closing is not None and is_last_drawing:
        epoch = closing.get("epoch") or epoch

    rows = display.rows
    has_exact_steps = True
    if any("step" not in row for row in rows):
        rows, has_exact_steps = with_steps(rows, bar, step, epoch, is_last_drawing)
    if closing is not None:
        step = int(closing.get("step", step))
        rows = [*rows, {**closing, "step": step}]
        epoch = closing.get("epoch") or epoch

    run = run_from_rows(rows, "notebook", by_trainer=True, step=step, max_steps=bar.planned_steps)
    run = replace(run, ended=is_last_drawing or run.ended, epoch=epoch or run.epoch)
    if bar.planned_epochs <= MAX_STEP:  # sys.maxsize when the data has no length
        run = replace(run, planned_epochs=bar.planned_epochs)
    if not has_exact_steps:
        run = replace(run, notices=(ESTIMATED_STEPS,))
    if display.has_ragged_rows:
        run = replace(run, notices=(*run.notices, RAGGED_ROWS))
    record = Record(run, rounding=_ROUNDING, has_exact_steps=has_exact_steps, has_stale_loss=display.is_of_evaluations)
    if _opens_with_first_epoch(display.rows):
        return replace(record, start_step=0)
    return record


def _opens_with_first_epoch(rows: list[Row]) -> bool:
    """Whether a table by epoch starts at the beginning. With one row, its steps could not show that."""
    return "step" not in rows[0] and rows[0]["epoch"] <= 1


def _bar_has_ended(bar: TrainingBar, last_row: Row) -> bool:
    """Whether the bar was last drawn as training ended, perhaps early.

    Its epoch is then a whole number. Otherwise it is one only while the bar waits at the end of an epoch.
    """
    if bar.value > bar.planned_steps:
        return True
    if not bar.is_epoch_whole:
        return False
    if bar.value == bar.planned_steps or bar.value == last_row.get("step") or bar.epoch == 0:
        return True
    if bar.value * bar.planned_epochs == bar.planned_steps * bar.epoch:
        return True
    steps_per_epoch = (bar.value - 1) / bar.epoch
    if steps_per_epoch <= 0:
        return False
    fits_the_plan = math.ceil(bar.planned_steps / steps_per_epoch) == bar.planned_epochs
    return not (steps_per_epoch.is_integer() and fits_the_plan)


def _epoch_of_bar(bar: TrainingBar, is_last_drawing: bool) -> float | None:
    """The epoch that the bar got to, unless all that shows is the whole number that it was cut to."""
    was_cut = is_last_drawing and bar.value <= bar.planned_steps
    ends_an_epoch = bar.value * bar.planned_epochs == bar.planned_steps * bar.epoch
    if was_cut and not ends_an_epoch:
        return None
    return bar.epoch or None
