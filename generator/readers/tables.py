"""Turn a table into a record for each launch in it, whichever file format held the table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from generator.model.errors import UnreadableError
from generator.model.history import BY_EPOCH, BY_STEP, BY_TRACKER_STEP, TICKS_PER_EPOCH
from generator.model.metrics import describe
from generator.model.run import Run
from generator.model.series import Floats, Steps
from generator.readers.base import EXACT, Record, Rounding, run_from_columns, run_from_history
from generator.readers.history import Column, history_from_tables
from generator.readers.rows import (
    EVALUATION_PREFIXES,
    MAX_STEP,
    WALL_TIME,
    Mask,
    OwnCounters,
    Table,
    is_closing_row,
    own_counters,
    spread_over_epochs,
)
from generator.readers.sheet import NO_CELLS, Cells, Indexes, Sheet, cells_of
from generator.readers.table_columns import (
    BATCH_COUNTERS,
    PLANNED_STEPS,
    column_keys,
    count_repeats,
    has_direction,
    is_data_set,
    is_log,
    measured_keys,
    sheets_by_run,
    widened,
    with_splits_in_keys,
)

TRACKER_STEP = "_step"  # Weights & Biases raises it with each call of `log`, unless it is given a step
END_OF_EPOCH = -1  # the step that Sentence Transformers' evaluators write after an epoch

_CLASS_COLUMNS = ("class", "class_id", "class_idx", "class_name")

_COUNTED_FROM_ZERO = "The table counts epochs from 0. Here they are counted from 1, so each is one higher."
LOG_CALLS = "This table's steps may count the calls that logged, not training steps, so they name no checkpoint."
_STEPS_WITHIN_EPOCHS = "The table's steps start over in each epoch, so its rows are spread evenly over their epochs."


def log_sheet(sheet: Sheet) -> tuple[Sheet, dict[str, str]] | None:
    """Return a table under its headings, and the key for each heading. Return None if the table is no training log."""
    sheet = widened(_without_totals(sheet))
    keys = column_keys(sheet.keys)
    names = [word for heading, key in keys.items() if key == "name" for word in sheet.words.get(heading, ())]
    if not is_log(keys.values()) or is_data_set(keys, names) or _is_by_class(sheet, keys):
        return None
    return sheet, keys


def _is_by_class(sheet: Sheet, keys: Mapping[str, str]) -> bool:
    """Tell whether each row has the scores of one class. The best of them would pass for the model's."""
    columns = [name for name, key in keys.items() if key in _CLASS_COLUMNS]
    has_classes = any(len(sheet.words.get(name, ())) > 1 or len(np.unique(sheet.column(name))) > 1 for name in columns)
    return has_classes and "loss" not in keys.values()


def records_of(
    sheet: Sheet,
    *,
    row_word: str = "line",
    has_stale_loss: bool = False,
    may_count_log_calls: bool = False,
    is_surely_a_log: bool = False,
    notices: tuple[str, ...] = (),
) -> list[Record]:
    """Return the records in a table with the Trainer's keys, or none if its rows turn out to be no log.

    An error names a row by `row_word` and its number in `sheet.lines`.
    """
    if _counts_steps_within_epochs(sheet):
        sheet, own_notices = _by_epoch(sheet)
        notices += own_notices
        is_surely_a_log = True
    axis = "step" if _has_place(sheet, "step").any() else "epoch"
    is_placed = _has_place(sheet, axis)
    if not is_placed.any():
        return []
    _check_cells(sheet, axis, row_word)
    sheet = with_splits_in_keys(sheet)
    stepless_keys: set[str] = set()
    if axis == "step" and not is_placed.all():
        sheet, stepless_keys = _with_steps_for_rows_by_epoch(sheet)
    sheet = sheet.where(_has_place(sheet, axis))

    runs = [(label, _oldest_first(run, axis)) for label, run in sheets_by_run(sheet, axis)]
    starts = [_launch_starts(run, axis) for _, run in runs]
    if sum(map(len, starts)) > max(MOST_SHORT_LAUNCHES, len(sheet) / FEWEST_MEAN_PLACES):
        return []
    launches = [
        (label, launch)
        for (label, run), run_starts in zip(runs, starts, strict=True)
        for launch in run.cut(run_starts.tolist())
        if measured_keys(launch)
    ]
    if not is_surely_a_log and not _is_a_log([launch for _, launch in launches], axis):
        return []

    records = []
    for label, launch in launches:
        run, counters = _run(launch, axis, stepless_keys)
        run = run.with_notices(*notices, *counters.notices)
        if may_count_log_calls and axis == "step":
            run = replace(run, timeline=BY_TRACKER_STEP, notices=(*run.notices, LOG_CALLS))
        is_exact = not counters.moved and not run.timeline.is_trackers
        records.append(
            Record(run, label, rounding=_rounding(launch), has_exact_steps=is_exact, has_stale_loss=has_stale_loss)
        )
    return records


def _has_place(sheet: Sheet, axis: str) -> Mask:
    places = sheet.column(axis)
    return (places >= 0) & (places <= MAX_STEP / (TICKS_PER_EPOCH if axis == "epoch" else 1))


def _last_marked(is_marked: Mask) -> Indexes:
    """Return the last marked row up to each row, or -1."""
    return np.maximum.accumulate(np.where(is_marked, np.arange(len(is_marked), dtype=np.int32), -1))


# Mistyped cells, and rows that are no points of a curve

_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|mean|average|avg):?")
# What people put in place of a step.
_SUMMARY_LABEL = re.compile(r"(?i)\b(?:mean|average|avg|median|std|min|max|total|sum|best|last|final|test|baseline)\b")
_DIGIT = re.compile(r"\d")


def _without_totals(sheet: Sheet) -> Sheet:
    """Drop a spreadsheet's row of totals. Its word is in one row alone, in any column."""
    is_kept = np.ones(len(sheet), dtype=bool)
    for key, cells in sheet.texts.items():
        for code, word in enumerate(sheet.words[key]):
            if _TOTAL.fullmatch(word) and len(rows := cells.rows[cells.values == code]) == 1:
                is_kept[rows] = False
    return sheet.where(is_kept)


def _check_cells(sheet: Sheet, axis: str, row_word: str) -> None:
    """Raise UnreadableError at a mistyped number, which would otherwise vanish from a curve unseen."""
    is_placed = _has_place(sheet, axis)
    measures = [key for key in sheet.numbers if has_direction(key)]
    problems = []
    for key in sheet.texts:
        # Except for a loss, a word such as `skipped` may stand in for a number.
        if key == "loss" or (key in measures and key.endswith("loss")):
            is_typo = _has_text(sheet, key)
        elif key in measures:
            is_typo = _has_text(sheet, key, _DIGIT)
        else:
            continue
        problems.append((is_typo & is_placed, f"the cell under `{key}` is not a number; correct or empty it"))
    if not is_placed.all():
        is_lost = _has_lost_its_place(sheet, axis) & sheet.has_number(measures)
        problems.append((is_lost, f"its {axis} is missing or not a number; correct it, or remove the {row_word}"))

    found = [(int(is_wrong.argmax()), problem) for is_wrong, problem in problems if is_wrong.any()]
    if found:
        row, problem = min(found)
        raise UnreadableError(f"{row_word} {sheet.lines[row]}: {problem}")


def _has_text(sheet: Sheet, key: str, pattern: re.Pattern[str] | None = None) -> Mask:
    """Mark the rows that have a text under this key, or else one in which the pattern is found."""
    fits = [pattern is None or pattern.search(word) is not None for word in sheet.words.get(key, ())]
    has_text: Mask = np.array([*fits, False])[sheet.word_codes(key)]
    return has_text


def _has_lost_its_place(sheet: Sheet, axis: str) -> Mask:
    """Mark the rows that have no step or epoch and were meant to have one, as a total or a footer was not."""
    is_footer = np.arange(len(sheet)) > np.flatnonzero(_has_place(sheet, axis))[-1]
    is_mistyped = _has_text(sheet, axis) & ~_has_text(sheet, axis, _SUMMARY_LABEL)
    is_mistyped &= ~is_footer | _has_text(sheet, axis, _DIGIT)
    is_missing = sheet.has_number(["loss"]) & ~sheet.has_number([axis]) & ~_has_place(sheet, "epoch") & ~is_footer
    for cells in sheet.texts.values():
        is_missing[cells.rows] = False
    is_lost: Mask = is_mistyped | is_missing
    return is_lost


# Steps and epochs


def _counts_steps_within_epochs(sheet: Sheet) -> bool:
    """Tell whether the steps start over whenever the epoch rises, or mark the ends of epochs."""
    if "step" not in sheet.numbers or "epoch" not in sheet.numbers:
        return False
    steps, epochs = sheet.column("step"), sheet.column("epoch")
    if ((steps == END_OF_EPOCH) & (epochs >= 0)).any():
        return True
    # The fullest column shows it best: in a table of several splits, each may count its own steps.
    rows = max((sheet.numbers[key].rows for key in measured_keys(sheet)), key=len, default=NO_CELLS.rows)
    begins_epoch = np.flatnonzero(epochs[rows[1:]] == epochs[rows[:-1]] + 1)
    later_steps, earlier_steps = steps[rows[begins_epoch + 1]], steps[rows[begins_epoch]]
    return bool(len(begins_epoch) and (later_steps <= earlier_steps).all() and (earlier_steps > 0).all())


def _by_epoch(sheet: Sheet) -> tuple[Sheet, tuple[str, ...]]:
    """Drop steps that count within an epoch. Return the sheet, and what its page must say about that."""
    steps, epochs = sheet.column("step"), sheet.column("epoch")
    notices = []
    if (epochs == 0).any():
        sheet = sheet.with_numbers({"epoch": cells_of(np.where(epochs >= 0, epochs + 1, epochs))})
        notices.append(_COUNTED_FROM_ZERO)
    if len(np.unique(steps)) > 1:
        notices.append(_STEPS_WITHIN_EPOCHS)
    return sheet.without("step"), tuple(notices)


def _with_steps_for_rows_by_epoch(sheet: Sheet) -> tuple[Sheet, set[str]]:
    """Give a row that has only an epoch the step of the row before it. Also return the keys that were placed so.

    A key that has steps of its own elsewhere is dropped from such a row: it is likely the epoch's mean.
    """
    steps, epochs = sheet.column("step"), sheet.column("epoch")
    has_step = _has_place(sheet, "step")
    previous = _last_marked(has_step)
    gets_step = (previous >= 0) & np.isnan(steps) & ~_has_text(sheet, "step") & _has_place(sheet, "epoch")
    with np.errstate(invalid="ignore"):
        gets_step &= ~(np.abs(epochs[previous] - epochs) > 1)

    changed = {"step": cells_of(np.where(gets_step, steps[previous], steps))}
    placed_keys = set()
    for key in measured_keys(sheet):
        cells = sheet.numbers[key]
        if has_step[cells.rows].any():
            changed[key] = cells.where(~gets_step[cells.rows])
        elif gets_step[cells.rows].any():
            placed_keys.add(key)
    return sheet.with_numbers(changed), placed_keys


def _counts_epochs_from_zero(launch: Sheet) -> bool:
    """Tell whether epoch 0 is the first epoch of training, and not the untrained model: it has a loss, or steps."""
    epochs = launch.numbers.get("epoch", NO_CELLS).values
    if not (epochs == 0).any() or (epochs != epochs.round()).any():
        return False
    is_zero = launch.column("epoch") == 0
    if "step" in launch.numbers:
        return bool((launch.column("step")[is_zero] > 0).any())
    losses = [key for key in launch.numbers if describe(key).kind == "loss" and not key.startswith(EVALUATION_PREFIXES)]
    return bool(launch.has_number(losses)[is_zero].any())


def _epoch_ticks(launch: Sheet) -> Steps:
    """Return each row's place in a launch that has only epochs. Rows that repeat a key within an epoch are spread."""
    ticks: Steps = (launch.column("epoch") * TICKS_PER_EPOCH).round().astype(np.int64)
    if not count_repeats(launch, "epoch"):
        return ticks
    earlier_rows = np.full(len(launch), -1, dtype=np.int32)
    for key in measured_keys(launch):
        rows = launch.numbers[key].rows
        earlier_rows[rows[1:]] = np.maximum(earlier_rows[rows[1:]], rows[:-1])
    new_epochs = np.flatnonzero(ticks[1:] != ticks[:-1])
    earlier_rows[new_epochs + 1] = new_epochs
    begins_moment = np.zeros(len(launch), dtype=bool)
    begins_moment[_stretch_starts(earlier_rows)] = True
    return spread_over_epochs(ticks, begins_moment)


def _stretch_starts(clashing_rows: Indexes) -> Indexes:
    """Cut the rows into stretches, so that no row shares one with the earlier row that it clashes with (-1 if none)."""

    def starts() -> Iterator[int]:
        start = 0
        yield start
        for row in np.flatnonzero(clashing_rows >= 0):
            if clashing_rows[row] >= start:
                start = int(row)
                yield start

    return np.fromiter(starts(), dtype=np.int32)


# Launches, and whether they look like a log

# A table of results has a row for each run, and looks like many launches of a row or two.
FEWEST_MEAN_PLACES = 3
MOST_SHORT_LAUNCHES = 1_000
# A table of predictions has many values for each step.
MOST_VALUES_PER_PLACE = 8

_TRAINER_MARKS = ("train_runtime", "eval_runtime", PLANNED_STEPS)
_TRAINER_ROW = {"loss", "learning_rate", "epoch", "step"}


def _oldest_first(run: Sheet, axis: str) -> Sheet:
    places = run.column(axis)
    if places[0] > places[-1] and (places[:-1] >= places[1:]).all():
        return run.take(np.arange(len(run))[::-1])
    return run


def _launch_starts(run: Sheet, axis: str) -> Indexes:
    """Return the rows at which launches begin: the first, and any that logs a key again at an earlier place."""
    places = run.column(axis)
    clashing_rows = np.full(len(run), -1, dtype=np.int32)
    if (places[1:] < places[:-1]).any():
        for key in measured_keys(run):
            rows = run.numbers[key].rows
            drops = np.flatnonzero(np.diff(places[rows]) < 0)
            clashing_rows[rows[drops + 1]] = np.maximum(clashing_rows[rows[drops + 1]], rows[drops])
    return _stretch_starts(clashing_rows)


def _is_a_log(launches: list[Sheet], axis: str) -> bool:
    if any(map(_is_by_trainer, launches)):
        return True
    if not launches or any(_is_by_example(launch, axis) for launch in launches):
        return False
    place_count = sum(1 + np.count_nonzero(np.diff(np.sort(launch.column(axis)))) for launch in launches)
    value_count = sum(max(len(launch.numbers[key].rows) for key in measured_keys(launch)) for launch in launches)
    counts_batches = any(key in launches[0].numbers for key in BATCH_COUNTERS)
    if value_count > MOST_VALUES_PER_PLACE * place_count and not counts_batches:
        return False
    if len(launches) == 1:
        return bool(place_count > 1)
    return bool(place_count >= FEWEST_MEAN_PLACES * len(launches))


def _is_by_example(launch: Sheet, axis: str) -> bool:
    """Tell whether there are several values at a step, and no loss: then each is likelier a trial than a batch."""
    if any(describe(key).kind == "loss" or key.startswith(EVALUATION_PREFIXES) for key in launch.keys):
        return False
    return axis == "step" and count_repeats(launch, axis) >= len(launch) / 2


def _is_by_trainer(launch: Sheet) -> bool:
    """Tell whether the Trainer wrote the rows. Other loops may have its four usual keys, but count whole epochs."""
    keys = set(launch.keys)
    if not keys.isdisjoint(_TRAINER_MARKS) or any(key.endswith("_samples_per_second") for key in keys):
        return True
    epochs = launch.numbers.get("epoch", NO_CELLS).values
    return keys >= _TRAINER_ROW and bool((epochs > np.floor(epochs)).any())


# One launch's run

ROWS_FOR_DIGITS = 50
MOST_DECIMALS = 9  # with more, the values were not rounded


def _run(launch: Sheet, axis: str, stepless_keys: set[str]) -> tuple[Run, OwnCounters]:
    by_trainer = _is_by_trainer(launch)
    notices: tuple[str, ...] = ()
    if (axis == "epoch" or not by_trainer) and _counts_epochs_from_zero(launch):
        launch = launch.with_numbers({"epoch": cells_of(launch.column("epoch") + 1)})
        notices = (_COUNTED_FROM_ZERO,)
    if axis == "epoch":
        launch = launch.without("step", PLANNED_STEPS)

    counters = OwnCounters()
    if by_trainer:
        run = _trainers_run(_with_nans_restored(launch), axis)
    else:
        run, counters = _other_loops_run(launch.without(*BATCH_COUNTERS), axis, stepless_keys)
    unplotted_keys = tuple(sorted(launch.texts.keys() - launch.numbers.keys() - {"step", "epoch", PLANNED_STEPS}))
    return replace(run, history=replace(run.history, unplotted_keys=unplotted_keys), notices=notices), counters


def _trainers_run(launch: Sheet, axis: str) -> Run:
    """Read the rows as a `log_history`, in which the keys that share a row show what the row is."""
    plan = launch.column(PLANNED_STEPS)[-1]
    max_steps = int(plan) if 0 < plan <= MAX_STEP else None
    launch = launch.without(PLANNED_STEPS)
    steps = launch.column("step") if axis == "step" else _epoch_ticks(launch).astype(np.float64)
    launch = launch.with_numbers({"step": cells_of(steps)})

    shapes = np.zeros(len(launch), dtype=np.int32)
    for key, cells in launch.numbers.items():
        if len(cells.rows) < len(launch):
            halves = 2 * shapes + launch.has_number([key])
            shapes = ((np.bincount(halves) > 0).cumsum(dtype=np.int32) - 1)[halves]
    by_position = replace(launch, lines=np.arange(len(launch)), texts={})
    tables = [
        Table(rows.lines, {key: cells.values for key, cells in rows.numbers.items()})
        for rows in sorted(by_position.grouped(shapes), key=lambda rows: int(rows.lines[0]))
    ]
    closing = [table for table in tables if is_closing_row(table.columns)]
    if len(closing) == 1 and len(closing[0].positions) == 1:
        closing[0].columns.setdefault("total_flos", np.zeros(1))  # by which a state's closing row is known

    last_step = int(steps.max())
    history = history_from_tables(tables, len(launch), last_step)
    timeline = BY_STEP if axis == "step" else BY_EPOCH
    return run_from_history(history, "table", by_trainer=True, step=last_step, max_steps=max_steps, timeline=timeline)


def _with_nans_restored(launch: Sheet) -> Sheet:
    """Put NaN into the empty cells where the Trainer must have logged a value, since pandas writes NaN as nothing."""
    logged_with = {"loss": "learning_rate"}
    if "grad_norm" in launch.numbers:
        logged_with["grad_norm"] = "learning_rate"
    for key in launch.numbers:
        if key.startswith("eval") and key.endswith("_runtime"):
            logged_with[key.removesuffix("_runtime") + "_loss"] = key

    restored = {}
    for key, other_key in logged_with.items():
        if key in launch.blank_keys:
            gaps = np.flatnonzero(launch.has_number([other_key]) & ~launch.has_number([key]))
            if len(gaps):
                restored[key] = launch.numbers.get(key, NO_CELLS).joined(Cells(gaps, np.full(len(gaps), np.nan)))
    return launch.with_numbers(restored)


def _other_loops_run(launch: Sheet, axis: str, stepless_keys: set[str]) -> tuple[Run, OwnCounters]:
    times = launch.column(WALL_TIME)
    if axis == "step" and not np.isnan(times).any() and (times[1:] < times[:-1]).any():
        launch = launch.take(times.argsort(kind="stable"))
    del times
    results = _final_test(launch)
    launch = launch.without(*results)
    steps = launch.column("step").astype(np.int64) if axis == "step" else _epoch_ticks(launch)

    def column_of(cells: Cells) -> Column:
        return Column(steps if len(cells.rows) == len(steps) else steps[cells.rows], cells.values)

    columns = {key: column_of(cells) for key, cells in launch.numbers.items() if key != "step"}
    counters = OwnCounters()
    if axis == "step":
        counters = own_counters({key: (launch.numbers[key].rows, columns[key].steps) for key in measured_keys(launch)})
    if counters.moved or counters.left_out:
        has_own_counter = launch.has_number([*counters.moved, *counters.left_out])
        for key in columns.keys() & {"epoch", WALL_TIME}:
            columns[key] = column_of(launch.numbers[key].where(~has_own_counter[launch.numbers[key].rows]))
        columns |= {key: Column(moved, columns[key].values) for key, moved in counters.moved.items()}
        columns = {key: column for key, column in columns.items() if key not in counters.left_out}
    already_moved = {key: columns[key].steps for key in stepless_keys if key in columns}

    timeline = BY_STEP if axis == "step" else BY_EPOCH
    run = run_from_columns(
        columns, "table", by_trainer=False, results=results, step=int(steps.max()), timeline=timeline
    )
    return run, OwnCounters(already_moved | counters.moved, counters.left_out)


def _final_test(launch: Sheet) -> Mapping[str, float]:
    """Return the test figures that were logged once, after everything else, as by Lightning's `test()`."""
    keys = measured_keys(launch)
    tests = [key for key in keys if key.startswith("test_") and len(launch.numbers[key].rows) == 1]
    last_row = max((launch.numbers[key].rows[-1] for key in keys if key not in tests), default=len(launch))
    return {key: float(launch.numbers[key].values[0]) for key in tests if launch.numbers[key].rows[0] >= last_row}


def _rounding(launch: Sheet) -> Rounding:
    """Return the rounding of the most coarsely written loss. A table with no total loss may have its parts."""
    keys = [key for key in ("loss", "eval_loss") if key in launch.numbers]
    keys = keys or [key for key in launch.numbers if key.endswith("_loss")]
    losses = [launch.numbers[key].values for key in keys]
    decimals = min(map(_decimals, losses), default=MOST_DECIMALS)
    if decimals == MOST_DECIMALS:
        return EXACT
    return Rounding(_significant_digits([column.values for column in launch.numbers.values()]), decimals)


def _significant_digits(columns: Sequence[Floats]) -> int:
    """Return the most digits that any figure has. A table written with `%.5g` gives its larger ones fewer decimals."""
    values = np.concatenate([column[-ROWS_FOR_DIGITS:] for column in columns])
    return max((len(Decimal(repr(value)).normalize().as_tuple().digits) for value in values.tolist()), default=1)


def _decimals(values: Floats) -> int:
    """Return the fewest decimals that write all these values, up to MOST_DECIMALS."""
    values = values[np.abs(values) < MAX_STEP]
    for decimals in range(MOST_DECIMALS):
        if len(values) and (values.round(decimals) == values).all():
            return decimals
    return MOST_DECIMALS
