"""Read the saved outputs of Jupyter, Colab and Kaggle notebooks. A cell's code gives names, but never a score."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from generator.model.errors import UnreadableError
from generator.model.run import Run
from generator.readers.base import FileGroup, Record, with_results
from generator.readers.comparisons.grids import MOST_ROWS, Grid
from generator.readers.comparisons.scores import Comparison
from generator.readers.console import trainer_records
from generator.readers.console.lines import PrintedRow, find_rows, is_same_figure, metrics_blocks
from generator.readers.files import decode
from generator.readers.loops import ROUNDS_AS_EPOCHS, echoes, launch_record, with_end_after_test
from generator.readers.loops.boosting import boosting_as_epochs
from generator.readers.loops.fastai import fastai_lines, is_fastai_table
from generator.readers.loops.launches import launches_in
from generator.readers.loops.printed import Launch
from generator.readers.loops.repeats import title_repeats
from generator.readers.loops.templates import with_names_from_code
from generator.readers.loops.ultralytics import ultralytics_records, with_test_scores
from generator.readers.names import models_in
from generator.readers.naming.headings import open_headings
from generator.readers.notebook_code import (
    ValidationData,
    after_training,
    fitted_variables,
    splits_in,
    statements,
    trained_variables,
    without_comments,
)
from generator.readers.notebook_labels import without_names_of_tests
from generator.readers.notebook_models import LOADS_SCORES, with_scored_models
from generator.readers.notebook_names import named_records
from generator.readers.notebook_outputs import (
    epoch_lines,
    html_grid,
    with_counted_epochs,
    with_report_sizes,
    without_false_figures,
    without_means_of_runs,
)
from generator.readers.notebook_results import measurements, tests_after_fits, with_later_scores, without_others_scores
from generator.readers.notebook_scores import comparison_in_grid
from generator.readers.rows import Row
from generator.readers.scrub import public_run_name
from generator.readers.trainer_table import Display, read_display, table_record

MAX_BYTES = 200_000_000
UNNAMED = "the notebook"  # stands for a file name that can't be published

LOST_BEGINNING = "Colab kept only the end of this cell's output, so the run's first rows may be missing."
LOST_END = "The saved output breaks off with no error, and later cells ran, so the training may have gone further."
_COLAB_TRUNCATION = "Streaming output truncated to the last"


class Cell(NamedTuple):
    """What a cell showed. Each output is one of the Trainer's tables, or all the text between two of them."""

    number: int
    heading: str  # the nearest Markdown heading above that could name a run
    outputs: list[Display | str]
    code: str = ""  # it shows what a run is called, and which model and data a cell measured
    tables: tuple[Comparison, ...] = ()  # the DataFrames that compare models
    epochs: str = ""  # its DataFrame with a row for each epoch, as lines
    execution: int = 0  # the number in `In [7]`, if it was saved
    other_tables: tuple[Grid, ...] = ()  # its whole DataFrames of several rows, if none compares models
    sections: tuple[str, ...] = ()  # the headings of all the sections that it is in, down to `heading`

    @property
    def text(self) -> str:
        return "".join(output for output in self.outputs if isinstance(output, str))

    @property
    def text_after_table(self) -> str:
        """The text that follows the Trainer's last table of a training. It is empty if the cell has no such table."""
        later = list(takewhile(lambda output: isinstance(output, str) or not output.bar, reversed(self.outputs)))
        return self._replace(outputs=later[::-1]).text if len(later) < len(self.outputs) else ""


@dataclass
class _Training:
    """A training that a cell showed. `display` is the Trainer's table, unless the rows were printed."""

    cell: Cell
    record: Record
    display: Display | None = None
    launch: Launch | None = None  # of any loop but the Trainer's


class _Evaluation(NamedTuple):
    """What the Trainer's `evaluate()` or `predict()` showed in a cell, and the training that came last before that."""

    cell: Cell
    latest: _Training
    values: Row


def recognises(file_name: str, head: bytes) -> bool:
    if file_name.lower().endswith(".ipynb"):
        return True
    text = decode(head)
    return text.lstrip().startswith("{") and '"cell_type"' in text


# A project that copies YOLO's code gets its tutorial too, with the output of a training on sample data.
_TUTORIAL = "tutorial.ipynb"
_SAMPLE_DATA = re.compile(r"coco(?:8|128)\.yaml")


def read(files: FileGroup) -> list[Record]:
    cells = cells_of(files.main)
    if files.main.name == _TUTORIAL:
        # Cells are looked up by their number, so an empty one keeps the place.
        cells = [Cell(cell.number, "", [""]) if _SAMPLE_DATA.search(cell.code) else cell for cell in cells]
    file_name = public_run_name(files.main.name) or UNNAMED
    return notebook_records(cells, file_name) or _boosted_records(cells, file_name)


def _boosted_records(cells: list[Cell], file_name: str) -> list[Record]:
    """Return the trainings that print rounds of boosting. They are a last resort, since final scores compare better."""
    texts = [boosting_as_epochs(cell.text.encode(errors="replace")).decode() for cell in cells]
    if not any(texts):
        return []
    cells = [cell._replace(outputs=[text]) if text else cell for cell, text in zip(cells, texts, strict=True)]
    return [record.with_notice(ROUNDS_AS_EPOCHS) for record in notebook_records(cells, file_name)]


def notebook_records(cells: list[Cell], file_name: str = UNNAMED) -> list[Record]:
    """Return a record for each training, in the order of the cells, and then for models that only have scores."""
    by_trainer = _TrainerOutputs()
    for cell in cells:
        for output in cell.outputs:
            if isinstance(output, str):
                by_trainer.take_text(output, cell)
            else:
                by_trainer.take_display(output, cell)
    trainings = [*by_trainer.found, *_loop_trainings(cells, by_trainer)]
    trainings = trainings or _tabled_trainings(cells)
    trainings.sort(key=lambda training: training.cell.number)
    _take_later_scores(trainings, by_trainer.evaluations, cells)
    placed = [(training.cell, replace(training.record, cell=training.cell.number)) for training in trainings]
    records = named_records(placed, _with_tables_of(trainings, cells))
    records = with_scored_models(records, cells, [training.cell.number for training in trainings], file_name)
    if not trainings and len(records) == 1 and models_in(records[0].label):
        return [replace(records[0], name=records[0].label)]  # it adds to the notebook's name, as a trained model does
    return records


def _with_tables_of(trainings: list[_Training], cells: list[Cell]) -> list[Cell]:
    """Return the cells without the Trainer's tables that gave no run, so that each announcement goes with its run."""
    kept = {id(training.display) for training in trainings}
    cells = list(cells)
    for cell in {training.cell.number: training.cell for training in trainings if training.display}.values():
        outputs = [output for output in cell.outputs if isinstance(output, str) or id(output) in kept]
        cells[cell.number - 1] = cell._replace(outputs=outputs)
    return cells


def _take_later_scores(trainings: list[_Training], evaluations: list[_Evaluation], cells: list[Cell]) -> None:
    """Give each training the results that the Trainer, and then any other code, measured of it."""
    found = list(measurements([training.cell.number for training in trainings], cells))
    named = {one.cell.number: trainings[one.training] for one in found if one.variables and not one.is_shared}
    on_validation_data = {one.cell.number for one in found if one.is_no_test}
    for cell, latest, values in evaluations:
        training = named.get(cell.number, latest)
        in_turn = [trainings[one.training] for one in found if one.cell is cell and one.is_shared]
        rows = [one.values for one in evaluations if one.cell is cell] if in_turn else []
        if len(rows) > 1:  # the cell evaluates several models
            if len(rows) != len(in_turn) or not any(one.is_in_turn for one in found if one.cell is cell):
                continue
            training = next(own for own, row in zip(in_turn, rows, strict=True) if row is values)
        run = training.record.run
        splits = splits_in(after_training(cell.code) if cell is training.cell else statements(cell.code))
        splits = splits or {one.split for one in found if one.cell is cell}
        if splits == {"test_"} and cell.number not in on_validation_data:
            values = {re.sub("^eval_", "test_", key): value for key, value in values.items()}
            if not run.history.after_training.keys().isdisjoint(values):
                continue  # a further test set
        if _measures_final_model(values, run):
            training.record = replace(training.record, run=with_results(run, values))

    by_training = defaultdict(list)
    for measurement in found:
        by_training[measurement.training].append(measurement)
    for index, training in enumerate(trainings):
        if training.launch or (training.record.run.trainer and training.record.run.ended):
            own = by_training[index]
            run = training.record.run
            if index + 1 == len(trainings) or trainings[index + 1].cell is not training.cell:
                run = without_others_scores(
                    run, index, [one for one in found if one.cell.number == training.cell.number]
                )
            run = with_later_scores(replace(training.record, run=run), training.cell, own)
            run = with_report_sizes(run, "\n".join([training.cell.text, *(one.text for one in own)]))
            run = with_end_after_test(run, training.launch) if training.launch else run
            training.record = replace(training.record, run=run)


def _without_beginning(record: Record) -> Record:
    """Mark a launch whose first rows Colab dropped, so that it is not taken for a resume."""
    return replace(record.with_notice(LOST_BEGINNING), start_step=0)


def _marked_if_truncated(records: list[Record], text: str) -> list[Record]:
    return [_without_beginning(records[0]), *records[1:]] if _COLAB_TRUNCATION in text else records


# From a notebook's JSON to its cells


def cells_of(path: Path) -> list[Cell]:
    """Return the file's cells. The last notebook's are kept, since the search for unread scores asks for them next."""
    with path.open("rb") as file:
        return _cached_cells(path, hashlib.file_digest(file, "sha256").digest())


@lru_cache(maxsize=1)
def _cached_cells(path: Path, _content_digest: bytes) -> list[Cell]:
    return read_cells(path.read_bytes())


def read_cells(content: bytes) -> list[Cell]:
    """Return the notebook's cells, with what each of them showed."""
    try:
        notebook = json.loads(decode(content))
    except (ValueError, RecursionError):
        if b"\n<<<<<<< " in b"\n" + content:
            raise UnreadableError("the notebook has Git's merge-conflict markers; resolve the conflict") from None
        raise UnreadableError("the notebook is cut off or damaged; save or download it again") from None
    if not isinstance(notebook, dict):
        return []
    cells = []
    headings: dict[int, str] = {}  # those of the open sections, by level
    for number, cell in enumerate(_objects(notebook.get("cells")), 1):
        if cell.get("cell_type") == "markdown":
            headings = open_headings(_text(cell.get("source")), headings)
        code = _text(cell.get("source")) if cell.get("cell_type") == "code" else ""
        sections = tuple(filter(None, headings.values()))
        heading = sections[-1] if sections else ""
        shown = _objects([saved.get("data") for saved in _objects(cell.get("outputs"))])
        grids = [html_grid(_text(data.get("text/html"))) for data in shown]
        fastai_texts = fastai_lines(list(filter(is_fastai_table, grids)), code)
        grids = [grid for grid in grids if not is_fastai_table(grid)]
        tables = tuple(filter(None, map(comparison_in_grid, grids)))
        execution = count if isinstance(count := cell.get("execution_count"), int) else 0
        epochs = "".join(map(epoch_lines, grids))
        others = tuple(grid for grid in grids if 1 < len(grid) - 1 <= MOST_ROWS and len(set(map(len, grid))) == 1)
        others = () if tables else others
        cells.append(
            Cell(number, heading, _outputs(cell, fastai_texts), code, tables, epochs, execution, others, sections)
        )
    return cells


def _outputs(cell: dict[str, Any], fastai_texts: list[str]) -> list[Display | str]:
    outputs: list[Display | str] = []
    texts: list[str] = []
    for saved in _objects(cell.get("outputs")):
        data = saved.get("data")
        if saved.get("output_type") == "error":
            was_interrupted = saved.get("ename") == "KeyboardInterrupt"
            texts.append("\nKeyboardInterrupt\n" if was_interrupted else "\nTraceback (most recent call last):\n")
        elif not isinstance(data, dict):
            texts.append(_text(saved.get("text")))
        elif display := read_display(_text(data.get("text/html"))):
            outputs += ["".join(texts), display]
            texts = []
        elif fastai_texts and is_fastai_table(html_grid(_text(data.get("text/html")))):
            texts.append(fastai_texts.pop(0))
        else:
            texts.append(f"\n{_text(data.get('text/plain'))}\n")
    return [*outputs, "".join(texts)]


def _objects(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _text(value: Any) -> str:
    """Return text that a notebook keeps as one string, or as a list of lines."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "".join(line for line in value if isinstance(line, str))
    return ""


# Keras and other loops

_KERAS_HISTORY = "History at 0x"  # how a cell shows what `fit()` returned
_SHOWS_HISTORY = re.compile(r"\.to_(?:string|markdown)\(|tabulate\(|log_history")


def _loop_trainings(cells: list[Cell], by_trainer: "_TrainerOutputs") -> list[_Training]:
    """Return the trainings in the cells that the Trainer didn't train in."""
    launches: list[tuple[Cell, Launch, bool]] = []
    trainings = []
    validation = ValidationData()
    closing: dict[int, str] = {}  # the code that follows each training, by cell
    for cell in cells:
        validation.take(without_comments(cell.code))
        text = cell.outputs[0]
        if cell.number in by_trainer.cell_numbers or len(cell.outputs) > 1 or not isinstance(text, str):
            continue
        if records := ultralytics_records(text, "notebook"):
            trainings += [_Training(cell, record) for record in _marked_if_truncated(records, text)]
            continue
        if len(trainings) == 1 and not launches and set(_YOLO_WEIGHTS.findall(cell.code)) <= {"best", "last"}:
            trainings[0].record = with_test_scores(trainings[0].record, text)
        text = with_names_from_code(text, cell.code, (above.code for above in cells[: cell.number - 1]))
        text = without_names_of_tests(with_counted_epochs(without_false_figures(text)), cell.heading)
        if "Epoch" not in text and _KERAS_HISTORY in text and ".evaluate(" not in cell.code:
            text = f"Epoch 1/1\n{text}"  # Keras prints no heading for a fit of one epoch
        in_cell = _launches_in(text, cell)
        if len(in_cell) > 1 and (shortened := without_means_of_runs(text)) != text:
            in_cell = _launches_in(shortened, cell)
        closing[cell.number] = validation.after_each_training(cell.code) if in_cell else ""
        closing[cell.number] += f"\n{after_training(cell.code)}" if len(in_cell) == 1 else ""
        for launch in in_cell:
            launches.append((cell, launch, launch is in_cell[0] and _COLAB_TRUNCATION in text))
            launch.is_tested = splits_in(closing[cell.number]) == {"test_"}

    for cell, launch, is_truncated in launches:
        record = launch_record(launch, "notebook", may_be_running=False)
        if record is None or (len(launches) > 1 and _is_summary(launch, record.run)):
            continue
        if record.run.ended is False and launch.event is None and _ran_to_its_end(cell, cells):
            record = replace(record, run=replace(record.run, ended=None).with_notices(LOST_END))
        if not any(echoes(record, training.record.run) for training in by_trainer.found):
            trainings.append(_Training(cell, _without_beginning(record) if is_truncated else record, launch=launch))
    _take_keras_tests(trainings, closing)
    return trainings


def _take_keras_tests(trainings: list[_Training], closing_codes: dict[int, str]) -> None:
    """Give each training the scores of the `evaluate()` that follows it in its cell, unless it printed its test."""
    for number, group in groupby(trainings, lambda training: training.cell.number):
        in_cell = list(group)
        runs = [training.record.run for training in in_cell]
        tests = tests_after_fits(in_cell[0].cell.text, closing_codes.get(number, ""), runs)
        for training, run, scores in zip(in_cell, runs, tests, strict=True):
            if scores and not run.final_results:
                training.record = replace(training.record, run=with_results(run, scores))


def _ran_to_its_end(cell: Cell, cells: list[Cell]) -> bool:
    """Tell whether the next cell that was run is below this one, as it is if a notebook simply goes on."""
    return cell.execution > 0 and any(later.execution == cell.execution + 1 for later in cells[cell.number :])


def _launches_in(text: str, cell: Cell) -> list[Launch]:
    log = text.encode(errors="replace") + b"\n"
    launches = launches_in(log, reads_tables=not _SHOWS_HISTORY.search(cell.code)).launches
    if all("fold" in launch.repeats and not launch.title for launch in launches):
        title_repeats(launches)
    return launches


_SHOWS_A_PART = re.compile(r"\.head\(|\[:\d")


def _tabled_trainings(cells: list[Cell]) -> list[_Training]:
    """Return the trainings that DataFrames of epochs show, unless those may come from a log that is read itself."""
    tabled: dict[str, Cell] = {}
    for cell in cells:
        if cell.epochs and not _SHOWS_A_PART.search(cell.code) and not LOADS_SCORES.search(cell.code):
            tabled.setdefault(cell.epochs, cell._replace(outputs=[cell.epochs]))
    if tabled and not any(fitted_variables(cell.code) or ".backward(" in cell.code for cell in cells):
        return []
    return _loop_trainings(list(tabled.values()), _TrainerOutputs())


def _is_summary(launch: Launch, run: Run) -> bool:
    """Tell whether the lines only list scores, as `Iteration 2: accuracy 0.74` does for each round of training."""
    has_only_scores = all(
        not split and "loss" not in metric and "reward" not in metric for split, metric in launch.figures
    )
    return has_only_scores and run.timeline.has_steps and run.step == launch.place_count


_YOLO_WEIGHTS = re.compile(r"([\w-]{1,80}+)\.(?:pt|onnx|engine)\b")


# The Trainer

SAME_EPOCH = 0.011  # one of the two may have been printed with two decimals


class _TrainerOutputs:
    """Takes a notebook's outputs in order, and gives each of the Trainer's to the training that it belongs to."""

    def __init__(self) -> None:
        self.found: list[_Training] = []
        self.evaluations: list[_Evaluation] = []
        self.cell_numbers: set[int] = set()  # of the cells in which the Trainer trained, or its rows were printed
        self._latest: _Training | None = None  # None after a training that logged nothing
        self._has_seen_table = False

    def take_display(self, display: Display, cell: Cell) -> None:
        if display.bar is None:
            for row in display.rows:
                self._take_results({key: value for key, value in row.items() if key != "loss"}, cell)
            return
        self._has_seen_table = True
        latest = self._latest
        trains_anew = latest is not None and latest.cell is not cell and trained_variables(statements(cell.code))
        if latest is not None and latest.display is not None and not trains_anew:
            # Colab can save an early drawing of a table beside the last, before or after it.
            if _is_earlier_drawing(display, latest.display):
                return
            if _is_earlier_drawing(latest.display, display):
                self.found.pop()
        self._latest = None
        if display.rows:
            self._add(_Training(cell, table_record(display, display.bar, None), display))

    def take_text(self, text: str, cell: Cell) -> None:
        log = text.encode(errors="replace")
        rows = find_rows(log) or metrics_blocks(log)
        if not rows:
            return
        has_training_rows = any(row.kind == "training" for row in rows)
        if has_training_rows:
            self.cell_numbers.add(cell.number)
        # Where the Trainer draws tables, it prints no evaluations: those are the user's own calls of `evaluate()`.
        shows_training = not self._has_seen_table or has_training_rows
        records = []
        if shows_training and not self._is_beside_table(rows, cell):
            records = trainer_records(log, rows, "notebook")
        if not records:
            self._take_what_follows_training(rows, cell)
            return
        for record in _marked_if_truncated(records, text):
            if self.found and record.may_repeat and not record.run.history.evaluation and not record.run.ended:
                continue  # a peek at a few rows of the history, which has nothing by which to know its run
            self._add(_Training(cell, record))

    def _is_beside_table(self, rows: list[PrintedRow], cell: Cell) -> bool:
        """Tell whether a callback printed these rows while the latest table was drawn."""
        latest = self._latest
        if latest is None or latest.display is None or latest.cell is not cell:
            return False
        first_shown = latest.display.rows[0]
        return any(_has_same_loss(row.values, first_shown) for row in rows)

    def _add(self, training: _Training) -> None:
        self.found.append(training)
        self.cell_numbers.add(training.cell.number)
        self._latest = training

    def _take_what_follows_training(self, rows: list[PrintedRow], cell: Cell) -> None:
        """Give the latest training the closing row and the results among these rows."""
        for row in rows:
            if row.kind == "closing":
                self._take_closing(row.values)
            elif row.kind != "training":
                self._take_results(row.values, cell)

    def _take_closing(self, closing: Row) -> None:
        latest = self._latest
        if latest is None or latest.display is None or latest.display.bar is None:
            return
        bar = latest.display.bar
        is_of_this_table = closing.get("step", bar.value) in (bar.value, bar.planned_steps)
        if is_of_this_table and latest.record.run.history.totals is None:
            latest.record = table_record(latest.display, bar, closing)

    def _take_results(self, values: Row, cell: Cell) -> None:
        if self._latest is not None:
            self.evaluations.append(_Evaluation(cell, self._latest, values))


def _is_earlier_drawing(first: Display, second: Display) -> bool:
    """Tell whether the first table is the second one, drawn at an earlier step or at the same one."""
    if first.bar is None or second.bar is None or first.bar.planned_steps != second.bar.planned_steps:
        return False
    if first.bar.value > second.bar.value + 1:  # the bar steps back by one as training ends
        return False
    # As text, because no NaN equals another.
    return repr(first.rows) == repr(second.rows[: len(first.rows)])


def _has_same_loss(printed: Row, shown: Row) -> bool:
    shared_keys = [key for key in ("eval_loss", "loss") if key in printed and key in shown]
    return any(is_same_figure(printed[key], shown[key]) for key in shared_keys)


def _measures_final_model(values: Row, run: Run) -> bool:
    """Tell whether an evaluation is of this run's model. An untrained or a reloaded model has another step or epoch."""
    if not run.ended:
        return False
    if "step" in values:
        return bool(values["step"] == run.step)
    if "epoch" not in values:
        return True  # a prediction
    if run.epoch is None:
        return bool(0 < values["epoch"] <= (run.planned_epochs or 0))
    return bool(abs(values["epoch"] - run.epoch) <= SAME_EPOCH)
