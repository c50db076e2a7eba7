"""Turn a table's rows into records, whichever file format held them."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from generator.model.errors import UnreadableError
from generator.model.history import BY_TRACKER_STEP
from generator.model.metrics import describe
from generator.model.run import Run
from generator.readers.base import EXACT, Record, Rounding, run_from_rows
from generator.readers.names import PHASES, phases_in, trainer_keys
from generator.readers.rows import (
    EVALUATION_PREFIXES,
    MAX_STEP,
    WALL_TIME,
    OwnCounters,
    Row,
    check_key_count,
    is_measurement,
    own_counters,
)
from generator.readers.scrub import publishable
from generator.readers.table_columns import (
    BOOKKEEPING,
    OPTIMISER_KEYS,
    PLANNED_STEPS,
    ROW_NUMBER,
    RUN_COLUMNS,
    read_value,
)

# Sorts a table's rows by the columns that say which run, and which split of the data, a row is about.


LONGEST_LABEL = 60

# A sweep's table may tell its runs apart by these alone.
_SETTING_COLUMNS = (
    "method",
    "variant",
    "config",
    "optimizer",
    "learning_rate",
    "batch_size",
    "weight_decay",
    "dropout",
)
_TOTAL_WORDS = ("total", "sum", "mean", "average")
_SPLIT_COLUMNS = ("split", "phase", "mode", "set", "subset")
_SAME_IN_EVERY_SPLIT = frozenset({*OPTIMISER_KEYS, *_SETTING_COLUMNS})


def measured_keys(row: Row) -> list[str]:
    return [
        key for key, value in row.items() if isinstance(value, float) and is_measurement(key) and key not in BOOKKEEPING
    ]


def with_splits_in_keys(rows: list[Row]) -> list[Row]:
    """Rename the values of rows that are each for one split: `loss` in a row for `val` becomes `eval_loss`."""
    column = _split_column(rows)
    if column is None:
        return rows
    new_keys: dict[tuple[str, str], str] = {}
    for row in rows:
        split = str(row.pop(column, None) or "train").lower()
        if PHASES.get(split) == "":
            continue
        for key in measured_keys(row):
            if key in _SAME_IN_EVERY_SPLIT or key.startswith(EVALUATION_PREFIXES):
                continue
            if (split, key) not in new_keys:
                (new_keys[split, key],) = trainer_keys([f"{split}_{key}"]).values()
                check_key_count(len(new_keys))
            if row.get(new_keys[split, key]) is None:
                row[new_keys[split, key]] = row.pop(key)
    return rows


def _split_column(rows: list[Row]) -> str | None:
    """Find the column that names splits. Under an unusual heading, it must hold nothing but plain names of splits."""
    texts_by_key: dict[str, set[str]] = {}
    for row in rows:
        for key, value in row.items():
            if isinstance(value, str) and value:
                texts_by_key.setdefault(key, set()).add(value.lower())
    for key, texts in texts_by_key.items():
        if key in _SPLIT_COLUMNS and any(phases_in(text) - {""} for text in texts):
            return key
        if len(texts) > 1 and texts <= PHASES.keys():
            return key
    return None


def rows_by_run(rows: list[Row], axis: str) -> list[tuple[str, list[Row]]]:
    """Return each run's label and rows, and take the columns that name runs out of the rows."""
    keys: set[str] = set().union(*rows)
    name_columns = [key for key in RUN_COLUMNS if key in keys]
    setting_columns = [key for key in _SETTING_COLUMNS if key in keys]
    columns = _identifying_columns(rows, axis, name_columns, setting_columns)
    runs = {names: run_rows for names, run_rows in _grouped(rows, columns).items() if not _is_total(names, run_rows)}
    for row in rows:
        for key in name_columns:
            row.pop(key, None)
    return [(_label(columns, names), run_rows) for names, run_rows in runs.items()]


def _is_total(names: Sequence[str], rows: list[Row]) -> bool:
    """Whether this is a spreadsheet's row of totals, whose word stands where the runs' names do."""
    return len(rows) == 1 and any(name.lower() in _TOTAL_WORDS for name in names)


def _identifying_columns(rows: list[Row], axis: str, name_columns: list[str], setting_columns: list[str]) -> list[str]:
    """Take the first column that names runs, and each further one that parts rows which would overwrite each other."""
    columns = name_columns[:1]
    candidates = name_columns[1:] + setting_columns
    if not candidates or not count_repeats(rows, axis):
        return columns
    repeats = sum(count_repeats(run_rows, axis) for run_rows in _grouped(rows, columns).values())
    for column in candidates:
        if not repeats:
            break
        runs = _grouped(rows, [*columns, column]).values()
        if column in setting_columns and len({run_rows[0][axis] for run_rows in runs}) > 1:
            continue  # the setting changes within a run, as a scheduled learning rate does
        remaining_repeats = sum(count_repeats(run_rows, axis) for run_rows in runs)
        if remaining_repeats < repeats:
            columns.append(column)
            repeats = remaining_repeats
    return columns


def count_repeats(rows: list[Row], axis: str) -> int:
    """Count the values whose key was already logged at the same step or epoch."""
    logged = [(row[axis], key) for row in rows for key in measured_keys(row)]
    return len(logged) - len(set(logged))


def _grouped(rows: list[Row], columns: Sequence[str]) -> dict[tuple[str, ...], list[Row]]:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(_as_name(row.get(column)) for column in columns), []).append(row)
    return groups


def _as_name(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value)


def _label(columns: Sequence[str], names: Sequence[str]) -> str:
    """Join a run's names, as in `bert seed 2`. A number gets its heading, unless it is the run's only name."""
    parts = []
    for column, name in zip(columns, names, strict=True):
        public_name = str(publishable(name) or "")
        if public_name[:1].isdigit() and (len(columns) > 1 or column in _SETTING_COLUMNS):
            parts.append(column)
        parts.append(public_name)
    return " ".join(filter(None, parts))[:LONGEST_LABEL]


# A table's rows, under the Trainer's keys -> a record for each launch in it.


TRACKER_STEP = "_step"  # Weights & Biases raises it with each call of `log`, unless it is given a step

# A table of results has a row for each run, and looks like many launches of a row or two.
FEWEST_MEAN_PLACES = 3
# A table of predictions has many rows for each step.
MOST_ROWS_PER_PLACE = 8
MOST_DECIMALS = 9  # with more, the values were not rounded

_TRAINER_MARKS = ("train_runtime", "eval_runtime", PLANNED_STEPS)
_TRAINER_ROW = {"loss", "learning_rate", "epoch", "step"}
_COUNTED_FROM_ZERO = "The table counts epochs from 0. Here they are counted from 1, so each is one higher."
LOG_CALLS = "This table's steps may count the calls that logged, not training steps, so they name no checkpoint."
# What people put in place of a step, in a row that is no point of a curve.
_SUMMARY_LABEL = re.compile(r"(?i)\b(?:mean|average|avg|median|std|min|max|total|sum|best|last|final|test|baseline)\b")
_DIGIT = re.compile(r"\d")


def records_of(
    rows: list[Row], *, row_word: str = "line", has_stale_loss: bool = False, may_count_log_calls: bool = False
) -> list[Record]:
    """A cell with no value is None. There are no records if the table turns out to be no log.

    An error names a row by `row_word` and the row's ROW_NUMBER.
    """
    axis = "epoch"
    if any(_is_place(row.get("step")) for row in rows):
        axis = "step"
    _check_cells(rows, axis, row_word)
    rows = with_splits_in_keys(rows)
    stepless_keys = set()
    if axis == "step":
        stepless_keys = _give_steps_to_rows_by_epoch(rows)
    rows = [row for row in rows if _is_place(row.get(axis))]
    for row in rows:
        del row[ROW_NUMBER]

    labelled_launches = []
    for label, run_rows in rows_by_run(rows, axis):
        labelled_launches += [(label, launch) for launch in _launches(run_rows, axis)]
    if not _is_a_log([launch for _, launch in labelled_launches], axis):
        return []

    records = []
    for label, launch in labelled_launches:
        counters = OwnCounters()
        if axis == "step" and not _is_by_trainer(launch):
            launch, counters = _on_one_counter(launch, stepless_keys)
        run = _run(launch, axis)
        run = replace(run, notices=(*run.notices, *counters.notices))
        if may_count_log_calls and axis == "step":
            run = replace(run, timeline=BY_TRACKER_STEP, notices=(*run.notices, LOG_CALLS))
        is_exact = not counters.moved and not run.timeline.is_trackers
        records.append(Record(run, label, _rounding(launch), has_exact_steps=is_exact, has_stale_loss=has_stale_loss))
    return records


def _is_place(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= MAX_STEP


def _check_cells(rows: list[Row], axis: str, row_word: str) -> None:
    """Raise UnreadableError at a mistyped number, which would otherwise vanish from a curve unseen."""
    placed_rows = [row for row in rows if _is_place(row.get(axis))]
    if not placed_rows:
        return
    numeric_keys = {key for row in placed_rows for key, value in row.items() if isinstance(value, float)}
    measures = {key for key in numeric_keys if describe(key).direction is not None}
    last_placed = placed_rows[-1][ROW_NUMBER]
    for row in rows:
        if _is_place(row.get(axis)):
            wrong_keys = [
                key for key, value in row.items() if isinstance(value, str) and _is_typo(key, value, measures)
            ]
            if wrong_keys:
                problem = f"the cell under `{wrong_keys[0]}` is not a number; correct or empty it"
                raise UnreadableError(f"{row_word} {row[ROW_NUMBER]}: {problem}")
        elif measures.intersection(measured_keys(row)) and _has_lost_its_place(row, axis, last_placed):
            problem = f"its {axis} is missing or not a number; correct it, or remove the {row_word}"
            raise UnreadableError(f"{row_word} {row[ROW_NUMBER]}: {problem}")


def _is_typo(key: str, text: str, measures: set[str]) -> bool:
    """Whether this text stands where a number should. Except for a loss, a word such as `skipped` may stand there."""
    if key.endswith("loss"):
        return read_value(text, ".") is not None
    return key in measures and _DIGIT.search(text) is not None


def _has_lost_its_place(row: Row, axis: str, last_placed: int) -> bool:
    """Whether a row with figures and no place was meant to have one, as a total or a footer was not."""
    is_footer = row[ROW_NUMBER] > last_placed
    place = row.get(axis)
    if isinstance(place, str):
        return not _SUMMARY_LABEL.search(place) and (not is_footer or _DIGIT.search(place) is not None)
    is_on_a_curve = row.get("loss") is not None and not any(isinstance(value, str) for value in row.values())
    return place is None and is_on_a_curve and not is_footer and not _is_place(row.get("epoch"))


def _give_steps_to_rows_by_epoch(rows: list[Row]) -> set[str]:
    """Give a row that has only an epoch the step of the row before it. Return the keys that were placed so.

    A key that has steps of its own elsewhere is dropped from such a row: it is likely the epoch's mean.
    """
    if all(row.get("step") is not None for row in rows):
        return set()
    keys_with_steps = {key for row in rows if _is_place(row.get("step")) for key in measured_keys(row)}
    placed_keys: set[str] = set()
    previous: Row = {}
    for row in rows:
        if _is_place(row.get("step")):
            previous = row
        elif previous and row.get("step") is None and _is_place(row.get("epoch")):
            if _is_place(previous.get("epoch")) and abs(previous["epoch"] - row["epoch"]) > 1:
                continue
            for key in keys_with_steps.intersection(row):
                del row[key]
            row["step"] = previous["step"]
            placed_keys.update(measured_keys(row))
    return placed_keys


def _on_one_counter(rows: list[Row], stepless_keys: set[str]) -> tuple[list[Row], OwnCounters]:
    """Move the values that have a counter of their own into rows at the training's steps, or else drop them."""
    has_times = all(isinstance(row.get(WALL_TIME), float) for row in rows)
    if has_times:
        rows = sorted(rows, key=lambda row: row[WALL_TIME])
    numbers_by_key = defaultdict(list)
    for number, row in enumerate(rows):
        for key in measured_keys(row):
            numbers_by_key[key].append(number)
    steps = np.array([row["step"] for row in rows]).astype(np.int64)
    counters = own_counters({key: (np.array(numbers), steps[numbers]) for key, numbers in numbers_by_key.items()})

    moved_rows = []
    for key in (*counters.moved, *counters.left_out):
        values = [rows[number].pop(key) for number in numbers_by_key[key]]
        if key in counters.moved:
            moved_rows += [
                {"step": step, key: value} for step, value in zip(counters.moved[key].tolist(), values, strict=True)
            ]
        for number in numbers_by_key[key]:
            rows[number].pop(WALL_TIME, None)
            rows[number].pop("epoch", None)
    already_moved = {key: steps[numbers_by_key[key]] for key in stepless_keys if key in numbers_by_key}
    return rows + moved_rows, OwnCounters(already_moved | counters.moved, counters.left_out)


def _launches(rows: list[Row], axis: str) -> list[list[Row]]:
    """The rows, cut wherever a key is logged again at an earlier place. A launch with no measurement is left out."""
    places = [row[axis] for row in rows]
    if places[0] > places[-1] and all(earlier >= later for earlier, later in pairwise(places)):
        rows = rows[::-1]  # sorted with the newest first

    launches: list[list[Row]] = [[]]
    latest_places: dict[str, float] = {}
    for row in rows:
        place: float = row[axis]
        keys = measured_keys(row)
        if any(place < latest_places.get(key, 0) for key in keys):
            launches.append([])
            latest_places = {}
        launches[-1].append(row)
        latest_places.update(dict.fromkeys(keys, place))
    return [launch for launch in launches if any(measured_keys(row) for row in launch)]


def _is_a_log(launches: list[list[Row]], axis: str) -> bool:
    if not launches:
        return False
    if any(_is_by_trainer(launch) for launch in launches):
        return True
    place_count = sum(len({row[axis] for row in launch}) for launch in launches)
    row_count = sum(len(launch) for launch in launches)
    if row_count > MOST_ROWS_PER_PLACE * place_count:
        return False
    if any(_is_by_example(launch, axis) for launch in launches):
        return False
    if len(launches) == 1:
        return place_count > 1
    return place_count >= FEWEST_MEAN_PLACES * len(launches)


def _is_by_example(rows: list[Row], axis: str) -> bool:
    """Whether the rows have several values at a place, and no loss: then each is likelier a trial than a batch."""
    keys: set[str] = set().union(*rows)
    if any(describe(key).kind == "loss" or key.startswith(EVALUATION_PREFIXES) for key in keys):
        return False
    return axis == "step" and count_repeats(rows, axis) >= len(rows) / 2


def _is_by_trainer(rows: list[Row]) -> bool:
    keys: set[str] = set().union(*rows)
    has_timings = any(key.endswith("_samples_per_second") for key in keys)
    return has_timings or not keys.isdisjoint(_TRAINER_MARKS) or _has_fractional_epochs(rows, keys)


def _has_fractional_epochs(rows: list[Row], keys: set[str]) -> bool:
    """The Trainer's rows have these four keys. So may another loop's, but those count whole epochs."""
    if not _TRAINER_ROW.issubset(keys):
        return False
    return any(isinstance(row.get("epoch"), float) and row["epoch"] % 1 > 0 for row in rows)


def _run(rows: list[Row], axis: str) -> Run:
    by_trainer = _is_by_trainer(rows)
    if by_trainer:
        _restore_nans(rows)
    plans = [row.pop(PLANNED_STEPS, None) for row in rows]
    max_steps = None
    if _is_place(plans[-1]):
        max_steps = int(plans[-1] or 0)

    notices: tuple[str, ...] = ()
    if axis == "epoch" and _counts_epochs_from_zero(rows):
        rows = [{**row, "epoch": row["epoch"] + 1} for row in rows]
        notices = (_COUNTED_FROM_ZERO,)
    rows = [{key: value for key, value in row.items() if value is not None} for row in rows]
    last_step = None
    if axis == "step":
        last_step = max(int(row["step"]) for row in rows)
    run = run_from_rows(rows, "table", by_trainer=by_trainer, step=last_step, max_steps=max_steps)
    return replace(run, notices=notices)


def _restore_nans(rows: list[Row]) -> None:
    """pandas writes NaN as an empty cell. So where the Trainer must have logged a value, a gap was NaN."""
    logs_gradients = any(row.get("grad_norm") is not None for row in rows)
    for row in rows:
        for key in _expected_keys(row, logs_gradients=logs_gradients):
            if key in row and row[key] is None:
                row[key] = math.nan


def _expected_keys(row: Row, *, logs_gradients: bool) -> list[str]:
    """What the Trainer logs with this row's values: a loss with each learning rate, and with each runtime."""
    keys = []
    if row.get("learning_rate") is not None:
        keys.append("loss")
        if logs_gradients:
            keys.append("grad_norm")

    for key, value in row.items():
        is_evaluation_runtime = key.startswith("eval") and key.endswith("_runtime")
        if is_evaluation_runtime and value is not None:
            keys.append(key.removesuffix("_runtime") + "_loss")
    return keys


def _counts_epochs_from_zero(rows: list[Row]) -> bool:
    """A row for epoch 0 with a training loss is the first epoch's, and not the untrained model's."""
    if any(row["epoch"] % 1 for row in rows):
        return False
    return any(row["epoch"] == 0 and row.get("loss") is not None for row in rows)


def _rounding(rows: list[Row]) -> Rounding:
    """That of the more coarsely written loss."""
    most_decimals = []
    for key in ("loss", "eval_loss"):
        values = [row[key] for row in rows if isinstance(row.get(key), float) and math.isfinite(row[key])]
        if values:
            most_decimals.append(_decimals(values))
    decimals = min(most_decimals, default=MOST_DECIMALS)
    if decimals == MOST_DECIMALS:
        return EXACT
    return Rounding(decimals=decimals)


def _decimals(values: list[float]) -> int:
    """The fewest decimals that write all these values, up to MOST_DECIMALS."""
    for decimals in range(MOST_DECIMALS):
        if all(round(value, decimals) == value for value in values):
            return decimals
    return MOST_DECIMALS
