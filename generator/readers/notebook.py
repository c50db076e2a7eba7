"""Read the saved outputs of Jupyter, Colab and Kaggle notebooks. A cell's source is never read."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from itertools import takewhile
from typing import Any

from generator.model.errors import UnreadableError
from generator.model.history import EPOCH_ROUNDING
from generator.model.run import Run
from generator.readers.base import FileGroup, Record, Rounding, run_from_rows, with_results
from generator.readers.console import ESTIMATED_STEPS, printed_records
from generator.readers.console.lines import PrintedRow, find_rows, is_same_figure
from generator.readers.files import decode
from generator.readers.rows import MAX_STEP, Row
from generator.readers.trainer_table import TRAINING_LOSS, VALIDATION_LOSS, table_rows

# The HTML that the Trainer shows in a notebook -> its progress bar and its table.


# `[462/500 4:11:26 < 20:46, 0.03 it/s, Epoch 0.09/1]`. An evaluation's bar has no epoch.
_LABEL = re.compile(
    r"\[ {0,15}\d{1,15}/(?P<total>\d{1,15}) [^\[\]]{0,80}"
    r"Epoch (?P<epoch>\d{1,15}(?P<decimals>\.\d\d)?)/(?P<epochs>\d{1,20})(?:\.0)?\]"
)
FEWEST_EARLY_LINES = 2  # one short line may as well have lost a cell
_STEP = re.compile(r"\d{1,15}", re.ASCII)


@dataclass(frozen=True)
class TrainingBar:
    """Until training ends, `value` is one step ahead. When it ends, `epoch` is cut to a whole number."""

    value: int
    planned_steps: int
    epoch: float
    is_epoch_whole: bool
    planned_epochs: int


@dataclass(frozen=True)
class Display:
    """A training's table with its bar or, with no bar, what `evaluate()` shows outside training in version 5."""

    bar: TrainingBar | None
    rows: list[Row]
    is_of_evaluations: bool
    has_ragged_rows: bool


class _Parser(HTMLParser):
    """Collects the first bar's value, the table's cells, and the text outside them."""

    def __init__(self) -> None:
        super().__init__()
        self.bar_values: list[str] = []
        self.lines: list[list[str]] = []
        self.outside_texts: list[str] = []
        self._is_in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "progress":
            self.bar_values.append(dict(attrs).get("value") or "")
        elif tag == "tr":
            self.lines.append([])
            self._is_in_cell = False
        elif tag in ("th", "td") and self.lines:
            self.lines[-1].append("")
            self._is_in_cell = True

    def handle_endtag(self, tag: str) -> None:
        if tag in ("th", "td"):
            self._is_in_cell = False

    def handle_data(self, data: str) -> None:
        if self._is_in_cell:
            self.lines[-1][-1] += data
        else:
            self.outside_texts.append(data)


def read_display(html: str) -> Display | None:
    """What the HTML shows, or None if it is not one of the Trainer's tables."""
    if f"<th>{TRAINING_LOSS}</th>" not in html:
        return None
    parser = _Parser()
    try:
        parser.feed(html)
    except AssertionError:  # how html.parser refuses a malformed declaration
        return None
    if not parser.lines:
        return None

    headings, *lines = parser.lines
    bar = _training_bar(parser)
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


def _training_bar(parser: _Parser) -> TrainingBar | None:
    label = _LABEL.search("".join(parser.outside_texts))
    if label is None or not parser.bar_values or not _STEP.fullmatch(parser.bar_values[0]):
        return None
    return TrainingBar(
        value=int(parser.bar_values[0]),
        planned_steps=int(label["total"]),
        epoch=float(label["epoch"]),
        is_epoch_whole=label["decimals"] is None,
        planned_epochs=max(int(label["epochs"]), 1),
    )


# A notebook's bytes -> what each cell showed. A cell's source is never looked at.


# One of the Trainer's tables, or all the text between two of them.
Output = Display | str


def read_cells(content: bytes) -> list[list[Output]]:
    """The outputs of each cell, in order."""
    try:
        notebook = json.loads(decode(content))
    except (ValueError, RecursionError):
        raise UnreadableError("the notebook is cut off or damaged; save or download it again") from None
    if not isinstance(notebook, dict):
        return []
    return [_outputs(cell) for cell in _objects(notebook.get("cells"))]


def _outputs(cell: dict[str, Any]) -> list[Output]:
    outputs: list[Output] = []
    texts: list[str] = []
    for saved in _objects(cell.get("outputs")):
        data = saved.get("data")
        if not isinstance(data, dict):
            texts.append(_text(saved.get("text")))
            continue
        display = read_display(_text(data.get("text/html")))
        if display is None:
            texts.append(f"\n{_text(data.get('text/plain'))}\n")
            continue
        outputs += ["".join(texts), display]
        texts = []
    return [*outputs, "".join(texts)]


def _objects(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _text(value: Any) -> str:
    """A notebook keeps text as one string, or as a list of lines."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "".join(line for line in value if isinstance(line, str))
    return ""


# Gives steps to the rows of a table whose first column is `Epoch`.


# With gradient accumulation, the epoch that the Trainer counts can fall short of the true one by this much.
EPOCH_DRIFT = 0.1


def with_steps(
    rows: list[Row], bar: TrainingBar, last_step: int, last_epoch: float | None, has_ended: bool
) -> tuple[list[Row], bool]:
    """The rows with their steps, and whether those are sure."""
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
    """The epoch at whose end each row was measured.

    The Trainer cuts off the decimals. Where epochs end at 0.99 and 1.99, the rows say 0 and 1.
    """
    shown_epochs = [row.get("epoch", 0.0) for row in rows]
    if shown_epochs[0] != 0 or _is_evaluation_on_start(rows, bar):
        return shown_epochs
    return [min(epoch + 1, bar.planned_epochs) for epoch in shown_epochs]


def _is_evaluation_on_start(rows: list[Row], bar: TrainingBar) -> bool:
    """Whether the row for epoch 0 was measured before training."""
    if "loss" in rows[0]:
        return False
    last_shown_epoch = rows[-1].get("epoch", 0.0)
    epochs_by_plan = bar.value * bar.planned_epochs / max(bar.planned_steps, 1)
    return bool(last_shown_epoch + 1 > epochs_by_plan + EPOCH_DRIFT)


def _steps_per_epoch(bar: TrainingBar, last_step: int, last_epoch: float | None) -> tuple[float, bool]:
    """The steps in an epoch, and whether that is sure. A plan given in steps need not be a whole number of epochs."""
    by_plan = max(bar.planned_steps, 1) / bar.planned_epochs
    if not last_epoch or last_step <= 0:
        return by_plan, False
    if abs(last_step / by_plan - last_epoch) <= EPOCH_ROUNDING:
        return by_plan, by_plan.is_integer()
    return last_step / last_epoch, False


# A training's table, its bar and what `train()` returned -> a record.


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


# The outputs of a notebook's cells -> a record for each training that they show.


SAME_EPOCH = 0.011  # one of the two may have been printed with two decimals

LOST_BEGINNING = "Colab kept only the end of this cell's output, so the run's first rows may be missing."
_COLAB_TRUNCATION = "Streaming output truncated to the last"


@dataclass
class _Training:
    """A training that a cell showed. `display` is its table, unless its rows were printed."""

    cell_number: int
    record: Record
    display: Display | None = None


class _Trainings:
    """Takes a notebook's outputs in order, and gives each to the training that it tells of."""

    def __init__(self) -> None:
        self.found: list[_Training] = []
        self._latest: _Training | None = None  # None after a training that logged nothing
        self._has_seen_table = False

    def take_display(self, display: Display, cell_number: int) -> None:
        if display.bar is None:
            for row in display.rows:
                self._take_results({key: value for key, value in row.items() if key != "loss"})
            return
        self._has_seen_table = True
        latest = self._latest
        if latest is not None and latest.display is not None:
            # Colab can save an early drawing of a table beside the last, before or after it.
            if _is_earlier_drawing(display, latest.display):
                return
            if _is_earlier_drawing(latest.display, display):
                self.found.pop()
        self._latest = None
        if display.rows:
            self._add(_Training(cell_number, table_record(display, display.bar, None), display))

    def take_text(self, text: str, cell_number: int) -> None:
        log = text.encode(errors="replace")
        rows = find_rows(log)
        if not rows:
            return
        # Where the Trainer draws tables, it prints no evaluations: those are the user's own calls of `evaluate()`.
        shows_training = not self._has_seen_table or any(row.kind == "training" for row in rows)
        records = []
        if shows_training and not self._is_beside_table(rows, cell_number):
            records = printed_records(log, rows, "notebook")
        if not records:
            self._take_what_follows_training(rows)
            return
        if _COLAB_TRUNCATION in text:
            records[0] = _without_beginning(records[0])
        for record in records:
            if self.found and record.may_repeat and not record.run.history.evaluation and not record.run.ended:
                continue  # a peek at a few rows of the history, which has nothing by which to know its run
            self._add(_Training(cell_number, record))

    def _is_beside_table(self, rows: list[PrintedRow], cell_number: int) -> bool:
        """Whether a callback printed these rows while the latest table was drawn."""
        latest = self._latest
        if latest is None or latest.display is None or latest.cell_number != cell_number:
            return False
        first_shown = latest.display.rows[0]
        return any(_has_same_loss(row.values, first_shown) for row in rows)

    def _add(self, training: _Training) -> None:
        self.found.append(training)
        self._latest = training

    def _take_what_follows_training(self, rows: list[PrintedRow]) -> None:
        """Give the latest training the closing row and the results among these rows."""
        for row in rows:
            if row.kind == "closing":
                self._take_closing(row.values)
            elif row.kind != "training":
                self._take_results(row.values)

    def _take_closing(self, closing: Row) -> None:
        latest = self._latest
        if latest is None or latest.display is None or latest.display.bar is None:
            return
        bar = latest.display.bar
        is_of_this_table = closing.get("step", bar.value) in (bar.value, bar.planned_steps)
        if is_of_this_table and latest.record.run.history.totals is None:
            latest.record = table_record(latest.display, bar, closing)

    def _take_results(self, values: Row) -> None:
        latest = self._latest
        if latest is not None and _measures_final_model(values, latest.record.run):
            latest.record = replace(latest.record, run=with_results(latest.record.run, values))


def notebook_records(cells: list[list[Output]]) -> list[Record]:
    """The records in the order of the cells, each labelled with its cell's place in the notebook."""
    trainings = _Trainings()
    for cell_number, outputs in enumerate(cells, 1):
        for output in outputs:
            if isinstance(output, str):
                trainings.take_text(output, cell_number)
            else:
                trainings.take_display(output, cell_number)
    return _labelled(trainings.found)


def _is_earlier_drawing(first: Display, second: Display) -> bool:
    """Whether the first table is how the second looked when its training had got less far, or as far."""
    if first.bar is None or second.bar is None or first.bar.planned_steps != second.bar.planned_steps:
        return False
    if first.bar.value > second.bar.value + 1:  # the bar steps back by one as training ends
        return False
    # As text, because no NaN equals another.
    return repr(first.rows) == repr(second.rows[: len(first.rows)])


def _has_same_loss(printed: Row, shown: Row) -> bool:
    shared_keys = [key for key in ("eval_loss", "loss") if key in printed and key in shown]
    return any(is_same_figure(printed[key], shown[key]) for key in shared_keys)


def _without_beginning(record: Record) -> Record:
    """The record of a launch whose first rows Colab dropped, which must not be taken for a resume."""
    run = replace(record.run, notices=(*record.run.notices, LOST_BEGINNING))
    return replace(record, run=run, start_step=0)


def _measures_final_model(values: Row, run: Run) -> bool:
    """Whether an evaluation is of this run's model. One of an untrained or a reloaded model names another place."""
    if not run.ended:
        return False
    if "step" in values:
        return bool(values["step"] == run.step)
    if "epoch" not in values:
        return True  # a prediction
    if run.epoch is None:
        return bool(0 < values["epoch"] <= (run.planned_epochs or 0))
    return bool(abs(values["epoch"] - run.epoch) <= SAME_EPOCH)


def _labelled(trainings: list[_Training]) -> list[Record]:
    count_by_cell = Counter(training.cell_number for training in trainings)
    seen_by_cell: Counter[int] = Counter()
    records = []
    for training in trainings:
        label = f"cell {training.cell_number}"
        seen_by_cell[training.cell_number] += 1
        if count_by_cell[training.cell_number] > 1:
            label += f" run {seen_by_cell[training.cell_number]}"
        records.append(replace(training.record, label=label))
    return records


# Jupyter, Colab and Kaggle notebooks: the Trainer's progress tables, and rows that it printed.


MAX_BYTES = 200_000_000


def recognises(file_name: str, head: bytes) -> bool:
    if file_name.lower().endswith(".ipynb"):
        return True
    text = decode(head)
    return text.lstrip().startswith("{") and '"cell_type"' in text


def read(files: FileGroup) -> list[Record]:

    return notebook_records(read_cells(files.main.read_bytes()))
