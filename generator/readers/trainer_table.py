"""Parse the table that the Trainer writes into a model card, and shows in a notebook below its progress bar."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import unescape
from itertools import takewhile
from typing import NamedTuple

from generator.model.history import EPOCH_ROUNDING
from generator.readers.base import Record, Rounding, run_from_rows
from generator.readers.console import ESTIMATED_STEPS
from generator.readers.console.lines import printed_numbers
from generator.readers.rows import MAX_STEP, Row, as_number

TRAINING_LOSS = "Training Loss"
VALIDATION_LOSS = "Validation Loss"

_FIXED_KEYS = {
    "Step": "step",
    "Epoch": "epoch",
    TRAINING_LOSS: "loss",
    VALIDATION_LOSS: "eval_loss",
    "Input Tokens Seen": "num_input_tokens_seen",
    "Num Input Tokens Seen": "num_input_tokens_seen",
}
# A heading loses its key's capitals. These are the usual keys that have any.
_MIXED_CASE_KEYS = {"eval_rougel": "eval_rougeL", "eval_rougelsum": "eval_rougeLsum"}


def table_rows(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> list[Row]:
    """Return a row with the Trainer's keys for each line of cells that has a step or an epoch."""
    is_of_evaluations = VALIDATION_LOSS in headings
    keys = [_key(heading, is_of_evaluations) for heading in headings]
    rows = _placed_rows(keys, lines)
    if is_of_evaluations:
        _drop_repeated_losses(rows)
    return rows


def log_rows(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> list[Row]:
    """Return the rows of a Sentence Transformers table, whose losses are as logged and whose headings are keys."""
    keys = [_FIXED_KEYS.get(heading, f"eval_{heading.replace(' ', '_')}") for heading in headings]
    return _placed_rows(keys, lines)


def _placed_rows(keys: Sequence[str | None], lines: Iterable[Sequence[str]]) -> list[Row]:
    rows = [_numbers(keys, cells) for cells in lines]
    return [row for row in rows if _has_place(row)]


def metric_key(heading: str) -> str:
    """Return the key of the metric with this heading: `eval_matthews_correlation` for `Matthews Correlation`."""
    if heading in _FIXED_KEYS:
        return _FIXED_KEYS[heading]
    name = heading.replace(" / ", "/").replace(" ", "_").lower()
    key = "eval_" + name.removeprefix("eval_")
    return _MIXED_CASE_KEYS.get(key, key)


def _key(heading: str, is_of_evaluations: bool) -> str | None:
    if not heading:
        return None
    if is_of_evaluations or heading in _FIXED_KEYS:
        return metric_key(heading)
    if heading.startswith("eval_"):
        return None  # Unsloth makes a column for all that its trainer could log, and fills it with placeholders
    return heading.replace(" / ", "/")


def _numbers(keys: Sequence[str | None], cells: Sequence[str]) -> Row:
    """Return the numbers in the cells. A line is short if a column was added after it was written."""
    row = {}
    for key, cell in zip(keys, cells, strict=False):
        if key is None:
            continue
        number = as_number(cell)
        if number is not None:
            row[key] = number
        elif cell.startswith("{'"):  # `evaluate` gives a dict, even for one number
            row |= printed_numbers(f"{{'{key}': {cell}}}")
    return row


def _has_place(row: Row) -> bool:
    places = [row[key] for key in ("step", "epoch") if key in row]
    return bool(places) and all(0 <= place <= MAX_STEP for place in places)


def _drop_repeated_losses(rows: list[Row]) -> None:
    """Keep each training loss only in the first row that shows it, if evaluations came faster than losses.

    They did if an evaluation after the start found no loss to show. A loss of 0 stays: it is how a NaN is logged.
    """
    rows_after_start = [row for row in rows if row.get("step", row.get("epoch")) != 0]
    if not rows_after_start or "loss" in rows_after_start[0]:
        return
    previous_loss = None
    for row in rows:
        loss = row.get("loss")
        if loss and loss == previous_loss:
            del row["loss"]
        previous_loss = loss


# A notebook's HTML

# `[462/500 4:11:26 < 20:46, 0.03 it/s, Epoch 0.09/1]`. An evaluation's bar has no epoch.
_LABEL = re.compile(
    r"\[ {0,15}\d{1,15}/(?P<total>\d{1,15}) (?P<clock>\d{1,4}(?::\d\d){1,2})?[^\[\]]{0,80}"
    r"Epoch (?P<epoch>\d{1,15}(?P<decimals>\.\d\d)?)/(?P<epochs>\d{1,20})(?:\.0)?\]"
)
FEWEST_EARLY_LINES = 2  # one short line may as well have lost a cell
_STEP = re.compile(r"\d{1,15}", re.ASCII)


class TrainingBar(NamedTuple):
    """The training's progress bar.

    Until training ends, `value` is one step ahead. When training ends, `epoch` is cut to a whole number.
    """

    value: int
    planned_steps: int
    epoch: float
    is_epoch_whole: bool
    planned_epochs: int
    seconds: float | None = None  # since this launch's first step


class Display(NamedTuple):
    """A training's table with its bar or, with no bar, what `evaluate()` shows outside training in version 5."""

    bar: TrainingBar | None
    rows: list[Row]
    is_of_evaluations: bool
    has_ragged_rows: bool


# html.parser would search the rest of the text again from each tag that is left open.
_TAG = re.compile(r"<(/?[A-Za-z][^\s<>]*+)[^<>]*+>")
_BAR_VALUE = re.compile(r"""<progress\b[^<>]*?\svalue=["']?(\d{1,15})["'\s>]""", re.ASCII)


def _cells_and_other_text(html: str) -> tuple[list[list[str]], str]:
    """Return the cells in each line of the table, and the text outside them."""
    first_text, *tags_and_texts = _TAG.split(html)
    outside = [first_text]
    texts = outside
    lines: list[list[list[str]]] = []
    for tag, text in zip(map(str.lower, tags_and_texts[::2]), tags_and_texts[1::2], strict=True):
        if tag == "tr":
            lines.append([])
        if tag in ("th", "td") and lines:
            texts = []
            lines[-1].append(texts)
        elif tag in ("tr", "/th", "/td"):
            texts = outside
        texts.append(text)
    return [[unescape("".join(cell)) for cell in line] for line in lines], unescape("".join(outside))


def read_display(html: str) -> Display | None:
    """Parse the HTML, or return None if it is not one of the Trainer's tables."""
    if f"<th>{TRAINING_LOSS}</th>" not in html:
        return None
    all_lines, other_text = _cells_and_other_text(html)
    if not all_lines:
        return None

    headings, *lines = all_lines
    bar = _training_bar(html, other_text)
    is_lone_evaluation = headings[:2] == [TRAINING_LOSS, VALIDATION_LOSS] and len(lines) == 1
    if bar is None and not is_lone_evaluation:
        return None
    aligned_lines = _aligned(lines, len(headings))
    rows = table_rows(headings, aligned_lines)
    return Display(bar, rows, is_of_evaluations=VALIDATION_LOSS in headings, has_ragged_rows=aligned_lines != lines)


def _aligned(lines: list[list[str]], width: int) -> list[list[str]]:
    """Keep only the step of a line with a cell too many or too few, since its figures may be in the wrong columns.

    Opening lines that are short alike are right: a column was added after they were written.
    """
    widths = [len(line) for line in lines]
    early_count = len(list(takewhile(lambda other: other == widths[0] < width, widths)))
    if early_count < FEWEST_EARLY_LINES:
        early_count = 0
    aligned = lines[:early_count]
    for line in lines[early_count:]:
        if len(line) == width or not line:
            aligned.append(line)
        elif _STEP.fullmatch(line[0].strip()):
            aligned.append(line[:1])
    return aligned


def _training_bar(html: str, text_outside_table: str) -> TrainingBar | None:
    label = _LABEL.search(text_outside_table)
    value = _BAR_VALUE.search(html)
    if label is None or value is None:
        return None
    return TrainingBar(
        value=int(value[1]),
        planned_steps=int(label["total"]),
        epoch=float(label["epoch"]),
        is_epoch_whole=label["decimals"] is None,
        planned_epochs=max(int(label["epochs"]), 1),
        seconds=_seconds(label["clock"]) if label["clock"] else None,
    )


def _seconds(clock: str) -> float:
    return float(sum(int(part) * 60**power for power, part in enumerate(reversed(clock.split(":")))))


# From a notebook's table to a record

RAGGED_ROWS = "Some rows of the notebook's table have a cell too many or too few, so their figures are left out."

_ROUNDING = Rounding(decimals=6)


def table_record(display: Display, bar: TrainingBar, closing: Row | None) -> Record:
    """Return the record of a table that has rows. `closing` is the closing row, if the cell showed it."""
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
        rows, has_exact_steps = _with_steps(rows, bar, step, epoch, is_last_drawing)
    if closing is not None:
        step = int(closing.get("step", step))
        rows = [*rows, {**closing, "step": step}]
        epoch = closing.get("epoch") or epoch

    run = run_from_rows(rows, "notebook", by_trainer=True, step=step, max_steps=bar.planned_steps)
    run = replace(run, ended=is_last_drawing or run.ended, epoch=epoch or run.epoch)
    if bar.planned_epochs <= MAX_STEP:  # sys.maxsize when the data has no length
        run = replace(run, planned_epochs=float(bar.planned_epochs))
    if is_last_drawing and _shows_whole_run(display.rows):
        run = replace(run, seconds_on_bar=bar.seconds or None)
    if not has_exact_steps:
        run = replace(run, notices=(ESTIMATED_STEPS,))
    if display.has_ragged_rows:
        run = run.with_notices(RAGGED_ROWS)
    record = Record(run, rounding=_ROUNDING, has_exact_steps=has_exact_steps, has_stale_loss=display.is_of_evaluations)
    if _opens_with_first_epoch(display.rows):
        return replace(record, start_step=0)
    return record


def _opens_with_first_epoch(rows: list[Row]) -> bool:
    """Tell whether a table by epoch starts at the beginning. With one row, its steps could not show that."""
    return "step" not in rows[0] and rows[0]["epoch"] <= 1


def _shows_whole_run(rows: list[Row]) -> bool:
    """Tell whether the first row is no further from the start than from the second. A resumed table begins later."""
    steps = [row["step"] for row in rows[:2] if "step" in row]
    return _opens_with_first_epoch(rows) or (len(steps) > 1 and steps[0] <= steps[1] - steps[0])


def _bar_has_ended(bar: TrainingBar, last_row: Row) -> bool:
    """Tell whether the bar was last drawn as training ended, perhaps early.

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
    """Return the epoch that the bar got to, unless all that shows is the whole number that it was cut to."""
    was_cut = is_last_drawing and bar.value <= bar.planned_steps
    ends_an_epoch = bar.value * bar.planned_epochs == bar.planned_steps * bar.epoch
    if was_cut and not ends_an_epoch:
        return None
    return bar.epoch or None


# The steps of a table whose first column is `Epoch`

# With gradient accumulation, the epoch that the Trainer counts can fall short of the true one by this much.
EPOCH_DRIFT = 0.1


def _with_steps(
    rows: list[Row], bar: TrainingBar, last_step: int, last_epoch: float | None, has_ended: bool
) -> tuple[list[Row], bool]:
    """Return the rows with their steps, and whether those are sure."""
    epochs = _true_epochs(rows, bar)
    steps_per_epoch, is_sure = _steps_per_epoch(bar, last_step, last_epoch)
    placed = []
    for row, epoch in zip(rows, epochs, strict=True):
        step = min(round(epoch * steps_per_epoch), last_step)
        placed.append({**row, "epoch": epoch, "step": step})

    # Training ends with an evaluation, also in mid-epoch. It replaces any row with the same whole epoch.
    if has_ended and bar.value <= bar.planned_steps:
        placed[-1]["step"] = last_step
        placed[-1]["epoch"] = last_epoch or last_step / steps_per_epoch
        is_sure = is_sure or len(placed) == 1
    were_cut = epochs[0] != rows[0].get("epoch")
    return placed, is_sure and not were_cut


def _true_epochs(rows: list[Row], bar: TrainingBar) -> list[float]:
    """Return the epoch at whose end each row was measured.

    The Trainer cuts off the decimals. Where epochs end at 0.99 and 1.99, the rows say 0 and 1.
    """
    shown_epochs = [row.get("epoch", 0.0) for row in rows]
    if shown_epochs[0] != 0 or _is_evaluation_on_start(rows, bar):
        return shown_epochs
    return [min(epoch + 1, bar.planned_epochs) for epoch in shown_epochs]


def _is_evaluation_on_start(rows: list[Row], bar: TrainingBar) -> bool:
    """Tell whether the row for epoch 0 was measured before training."""
    if "loss" in rows[0]:
        return False
    last_shown_epoch = rows[-1].get("epoch", 0.0)
    epochs_by_plan = bar.value * bar.planned_epochs / max(bar.planned_steps, 1)
    return bool(last_shown_epoch + 1 > epochs_by_plan + EPOCH_DRIFT)


def _steps_per_epoch(bar: TrainingBar, last_step: int, last_epoch: float | None) -> tuple[float, bool]:
    """Return the steps in an epoch, and whether that is exact. A plan in steps need not be whole epochs."""
    by_plan = max(bar.planned_steps, 1) / bar.planned_epochs
    if not last_epoch or last_step <= 0:
        return by_plan, False
    if abs(last_step / by_plan - last_epoch) <= EPOCH_ROUNDING:
        return by_plan, by_plan.is_integer()
    return last_step / last_epoch, False
