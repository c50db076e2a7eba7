"""Sorts a table's rows by the columns that say which run, and which split of the data, a row is about."""

from collections.abc import Sequence

from generator.formats.columns import Row
from generator.formats.names import PHASES, phases_in, trainer_keys
from generator.formats.scrubbing import publishable
from generator.formats.tables.header import BOOKKEEPING, OPTIMISER_KEYS, RUN_COLUMNS
from generator.formats.vocabulary import EVALUATION_PREFIXES, check_key_count, is_measurement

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
