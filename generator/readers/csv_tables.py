"""Read CSV and TSV logs, as programs, people and spreadsheets write them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from generator.model.errors import UnreadableError
from generator.readers.base import HEAD_BYTES, FileGroup, Record
from generator.readers.files import SEPARATORS, are_rows_of_numbers, check_size, csv_grid, decode, read_head
from generator.readers.names import PHASES, phases_in
from generator.readers.rows import EVALUATION_PREFIXES, MAX_KEYS, WALL_TIME
from generator.readers.sheet import Cells, Sheet, SheetBuilder, stacked
from generator.readers.table_columns import (
    NO_VALUE,
    RUN_COLUMNS,
    are_bare_splits,
    are_curves,
    are_metric_names,
    as_one_split,
    column_keys,
    columns_by_model,
    counter_notices,
    has_both_curves,
    has_direction,
    is_data_set,
    is_log,
    is_progress_table,
    long_columns,
    metrics_in_title,
    public_label,
    without_wrapping,
)
from generator.readers.tables import TRACKER_STEP, log_sheet, records_of

MAX_BYTES = 100_000_000
LINES_ABOVE_HEADER = 20
CELLS_AT_A_TIME = 100_000
LEAST_SHARE_OF_FALLS = 0.7  # in a training loss from epoch to epoch; from fold to fold it is about half
STRETCHES_OF_A_CURVE = 10  # a long curve is noisy from row to row, so rows are compared one such stretch apart

_OF_BATCHES = re.compile(r"(.+[_.-]|)(?:steps?|batch(?:es)?|iters?)([_.-].+|)")
_OF_ONE_CLASS = re.compile(r"(?i)(.*class[_-]?)\d{1,4}")
_OF_EPOCHS = ("epoch{}.csv", "epochs{}.csv", "history{}.csv", "history{}.json")
_DOWNLOAD_HEADER = ["wall time", "step", "value"]  # of one scalar, from TensorBoard's page
_EVALUATOR_HEADER = ["epoch", "steps"]  # how the tables of Sentence Transformers' evaluators begin
_NAME_OF_HISTORY = re.compile(r"(?i)hist|(?<![a-z])logs?(?![a-z])|curve|epoch")
_TAKEN_AS_EPOCHS = "The table has no step or epoch. Each row is taken to be one epoch's."


class _Header(NamedTuple):
    lines_above: int
    separator: str
    names: list[str]
    is_uncounted: bool = False  # it has a history's curves, and no step or epoch

    @property
    def is_download(self) -> bool:
        return [name.lower() for name in self.names] == _DOWNLOAD_HEADER


def recognises(file_name: str, head: bytes) -> bool:
    text = decode(head)
    return not text.lstrip().startswith(("{", "[")) and _find_header(text, file_name) is not None


def read(files: FileGroup) -> list[Record]:
    header = _read_header(files.main)
    if header is None:
        return []
    if header.is_download:
        return records_of(_downloaded_sheet(files.main))
    if charted_runs := _charted_runs(header.names):
        return _records_in_columns(files.main, header, charted_runs, is_trackers=True)
    if models := columns_by_model(header.names, files.main.stem):
        return _records_in_columns(files.main, header, models, is_trackers=False)

    sheet = _read_sheet(files.main, header, column_keys(header.names))
    if header.is_uncounted:
        sheet = sheet.where(sheet.has_number(sheet.numbers))  # an empty row is no epoch
        if not _has_row_for_each_epoch(sheet, header, files.main.stem):
            return []
        rows = np.arange(len(sheet), dtype=np.int32)
        sheet = sheet.with_numbers({"epoch": Cells(rows, rows.astype(np.float64) + 1)})
    found = log_sheet(sheet)
    if found is None:
        return []
    sheet, keys = found
    if "loss" not in keys.values() and _is_of_one_class(files.main):
        return []
    if "epoch" in keys.values() and _has_epochs_beside(files.main):
        keys = {name: f"{key}_step" if _is_training_measure(key) else key for name, key in keys.items()}
    records = records_of(
        sheet.renamed(_with_split_of_file(keys, files.main.stem, header)),
        has_stale_loss=is_progress_table(header.names),
        may_count_log_calls=keys.get(TRACKER_STEP) == "step",
        notices=counter_notices(keys),
    )
    if header.is_uncounted:
        records = [record.with_notice(_TAKEN_AS_EPOCHS) for record in records]
    if records and files.companions:
        from generator.readers.yaml_settings import with_yaml_settings  # YAML is slow to import

        return [replace(record, run=with_yaml_settings(record.run, files)) for record in records]
    return records


def _has_epochs_beside(path: Path) -> bool:
    """Tell whether the file is such as `cnn_steps.csv`, and the same run's `cnn_epochs.csv` has the epochs' means."""
    found = _OF_BATCHES.fullmatch(path.stem)
    return found is not None and any(path.with_name(found[1] + name.format(found[2])).is_file() for name in _OF_EPOCHS)


def _is_of_one_class(path: Path) -> bool:
    """Tell whether the file is such as `scores_class3.csv`, in a series with `scores_class1.csv` and `…class2.csv`."""
    found = _OF_ONE_CLASS.fullmatch(path.stem)
    return found is not None and all(path.with_stem(f"{found[1]}{number}").is_file() for number in (1, 2))


def _is_training_measure(key: str) -> bool:
    return has_direction(key) and not key.startswith(EVALUATION_PREFIXES) and not key.endswith("_step")


def _with_split_of_file(keys: dict[str, str], file_stem: str, header: _Header) -> dict[str, str]:
    """Return the keys as evaluations if the whole file is one, as `val_log.csv` or an evaluator's table is."""
    splits = phases_in(file_stem)
    if "" in splits:
        return keys
    if header.names[:2] == _EVALUATOR_HEADER and not any(key.endswith("loss") for key in keys.values()):
        return as_one_split(keys, "test_" if "test_" in splits else "eval_")
    first_word = re.split(r"[^a-z]", file_stem.lower())[0]
    return as_one_split(keys, "eval_") if PHASES.get(first_word) == "eval_" else keys


# The header


def _read_header(path: Path) -> _Header | None:
    with _open(path) as file:
        lines = [file.readline() for _ in range(LINES_ABOVE_HEADER)]
        header = _find_header("".join(lines) + file.read(HEAD_BYTES), path.name)
    if header is None or len(header.names) <= MAX_KEYS:
        return header
    if is_data_set(column_keys(header.names[:MAX_KEYS])):
        return None
    raise UnreadableError(f"it has more than {MAX_KEYS:,} columns; keep only the step and the metrics")


def _find_header(text: str, file_name: str) -> _Header | None:
    """Find the first line that names a step or an epoch, and a measure of quality or a column of such names.

    A line that names only a history's curves will do too, if several rows follow.
    """
    stream = io.StringIO(text, newline=None)
    for lines_above in range(LINES_ABOVE_HEADER):
        line = stream.readline()
        if not re.search(r"(?i)step|epoch|iter|loss|(?<![a-z])[eé]p(?:oca|oque)?(?![a-z])|эпоха", line):
            continue
        line = line.removeprefix("#")  # as NumPy's `savetxt` writes a header
        separators = [separator for separator in SEPARATORS if separator in line]
        if not separators and not lines_above and _has_numbers_below(line, text):
            line, separators = " ".join(line.split()), [" "]
        for separator in separators:
            names = [_tidy(name).strip('"') for name in line.split(separator, MAX_KEYS)]
            if are_bare_splits(names) and len(metrics := metrics_in_title(file_name)) == 1:
                names = [f"{name}_{min(metrics)}" if name.lower() in PHASES else name for name in names]
            header = _Header(lines_above, separator, names)
            keys = column_keys(names)
            if header.is_download or is_log(keys.values()) or columns_by_model(names, Path(file_name).stem):
                return header
            if has_both_curves(keys) and not long_columns(keys):
                rows = [line.split(separator) for line in stream if line.strip()]
                labels = _labels(names, rows)
                is_history = len(rows) > 1 and are_curves({name: keys[name] for name in keys if name not in labels})
                return header._replace(is_uncounted=True) if is_history else None
            if columns := long_columns(keys):
                place = names.index(columns[0])
                cells = {cell for line in stream for cell in line.split(separator)[place : place + 1]}
                return header if are_metric_names(_tidy(cell).strip('"') for cell in cells) else None
    return None


def _has_numbers_below(first_line: str, text: str) -> bool:
    """Tell whether the next lines have a number under each word of the first."""
    rows = text.splitlines()[1:3]
    return are_rows_of_numbers(rows) and len(rows[0].split()) == len(first_line.split())


def _labels(names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the columns that repeat one text in every row, such as the model's name."""
    columns = zip(*(row for row in rows if len(row) == len(names)), strict=True)
    cells = {name: set(map(str.strip, column)) for name, column in zip(names, columns, strict=False)}
    return [name for name, texts in cells.items() if len(texts) == 1 and max(texts).strip('"')[:1].isalpha()]


def missing_counter(path: Path) -> str | None:
    """Return the cause and the remedy, if the file is a table of metrics that only lacks a step or an epoch."""
    if path.suffix not in (".csv", ".tsv"):
        return None
    with suppress(UnreadableError):
        headings, *rows = csv_grid(decode(read_head(path, HEAD_BYTES)), LINES_ABOVE_HEADER) or [[]]
        keys = column_keys(headings)
        if len(rows) > 1 and "loss" in keys.values() and not is_log(keys.values()):
            return "it has no step or epoch, so its rows may be of models, folds or batches; add a column `epoch`"
    return None


def _has_row_for_each_epoch(sheet: Sheet, header: _Header, file_stem: str) -> bool:
    """Tell an uncounted history from a row for each model, batch or fold.

    Its rows have no names and are evaluated, and its file is named as a history or its training loss mostly falls.
    """
    keys = column_keys(header.names)
    curves = sheet.renamed(keys)
    evaluated = curves.has_number(key for key in curves.numbers if key.startswith(EVALUATION_PREFIXES))
    has_names = "" in sheet.texts or any(
        len(sheet.words[name]) > 1 for name in sheet.texts if keys.get(name) in RUN_COLUMNS
    )
    if len(sheet) < 2 or has_names or not evaluated[:-1].all():
        return False
    losses = curves.column("loss")
    distance = max(len(losses) // STRETCHES_OF_A_CURVE, 1)
    changes = losses[distance:] - losses[:-distance]
    return bool(_NAME_OF_HISTORY.search(file_stem) or (changes < 0).mean() >= LEAST_SHARE_OF_FALLS)


def _open(path: Path) -> io.TextIOWrapper:
    return path.open(encoding=json.detect_encoding(read_head(path, 4)), errors="replace")


# The rows


def _read_sheet(path: Path, header: _Header, keys: Mapping[str, str]) -> Sheet:
    """Read the rows under their headings. `keys` shows which columns hold steps and which runs' names."""
    places = {name: place for place, name in reversed(list(enumerate(header.names)))}
    places = dict(sorted(places.items(), key=lambda item: item[1]))
    counters = [places[name] for axis in ("step", "epoch") for name, key in keys.items() if key == axis]
    counter_place = next(iter(counters), 0)
    measured = [places[name] for name, key in keys.items() if key != "step" and key not in RUN_COLUMNS]
    mark = _decimal_mark(_rows(path, header, counter_place), measured)

    builder = SheetBuilder()
    rows = _rows(path, header, counter_place)
    while batch := list(islice(rows, CELLS_AT_A_TIME // len(header.names))):
        first_row = len(builder.lines)
        builder.lines.extend(line for line, _ in batch)
        columns = list(zip(*(cells for _, cells in batch), strict=True))
        for name, place in places.items():
            _add_column(builder, name, keys.get(name, ""), first_row, columns[place], mark)
    return builder.sheet()


def _rows(path: Path, header: _Header, counter_place: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row below the header. Each row has as many cells as the header."""
    width = len(header.names)
    with _open(path) as file:
        last_line = ""

        def lines() -> Iterator[str]:
            nonlocal last_line
            for line in islice(file, header.lines_above + 1, None):
                last_line = line
                yield line

        reader = csv.reader(lines(), delimiter=header.separator, skipinitialspace=True)
        first_number = number = header.lines_above + 2
        try:
            for cells in reader:
                next_number = first_number + reader.line_num
                if next_number > number + 1 and _holds_rows(cells, header.separator, counter_place):
                    raise UnreadableError(
                        f"line {number} opens a quote that takes in the rows below; close or remove it"
                    )
                if len(cells) == width:
                    yield number, cells
                elif any(cell.strip() for cell in cells[width:]):
                    has_points = any(re.fullmatch(r"-?\d+\.\d+", cell) for cell in cells)
                    remedy = "put numbers with a comma in quotes, or use points"
                    if has_points:
                        remedy = "give the header a name for every column, and put any text with a comma in quotes"
                    raise UnreadableError(f"line {number} has more cells than the header; {remedy}")
                elif cells and (len(cells) > width or last_line.endswith("\n")):  # else it is still being written
                    yield number, cells[:width] + [""] * (width - len(cells))
                number = next_number
        except csv.Error as error:
            raise UnreadableError(f"line {number} is not valid CSV ({error}); check its quotes") from None


def _holds_rows(cells: list[str], separator: str, counter_place: int) -> bool:
    """Tell whether a cell of several lines has swallowed rows of the table. A note may well have several lines."""
    for cell in cells:
        for line in cell.splitlines()[1:]:
            parts = line.split(separator)
            if len(parts) > max(counter_place, 1) and _tidy(parts[counter_place]).strip('"')[:1].isdigit():
                return True
    return False


# The cells, as people and spreadsheets write them

# Hard spaces, the minus sign, and the full-width forms of East Asian keyboards.
_AS_ASCII = str.maketrans("\xa0\u202f−", "  -") | {ord(mark) + 0xFEE0: ord(mark) for mark in "0123456789.,%+-"}
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[,.' ])\d{3}(?:(?P=mark)\d{3})*")  # 1,234 or 12.345.678
_WITH_COMMA = re.compile(r"[-+]?[\d.]*,\d+(?:[eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?[\d,]*\.\d+(?:[eE][-+]?\d+)?")


def _decimal_mark(rows: Iterator[tuple[int, list[str]]], places: list[int]) -> str:
    """Return `.` or `,`. A number such as `1,234` fits both, so some other cell must settle it."""
    doubtful = None
    for line, cells in rows:
        for place in places:
            if "," not in cells[place] and "." not in cells[place] and cells[place].isascii():
                continue
            number = _tidy(cells[place]).removesuffix("%").strip()
            if _GROUPED.fullmatch(number):
                if "," in number and doubtful is None:
                    doubtful = f"line {line}: `{number}`"
            elif _WITH_COMMA.fullmatch(number):
                return ","
            elif _WITH_POINT.fullmatch(number):
                return "."
    if doubtful:
        raise UnreadableError(f"{doubtful} may have a decimal comma or a thousands separator; use decimal points")
    return "."


def _add_column(builder: SheetBuilder, name: str, key: str, first_row: int, cells: Sequence[str], mark: str) -> None:
    """Add a stretch of one column: all at once if it holds only plain numbers, and else cell by cell."""
    rows = np.arange(first_row, first_row + len(cells))
    if "" in cells:
        builder.add_blank(name)
        rows = rows[np.fromiter(map(bool, cells), dtype=bool)]
        cells = list(compress(cells, cells))
    if key not in RUN_COLUMNS and (mark == "." or key == "step"):
        try:
            builder.add_numbers(name, rows, np.fromiter(map(int if key == "step" else float, cells), np.float64))
        except (ValueError, OverflowError):
            pass
        else:
            return
    values = {cell: _read_cell(key, _tidy(cell), mark) for cell in set(cells)}
    for row, cell in zip(rows.tolist(), cells, strict=True):
        builder.add(name, row, values[cell])


def _tidy(cell: str) -> str:
    """Return the cell as a number is typed in ASCII, without what spreadsheets put around one."""
    return cell.translate(_AS_ASCII).strip().lstrip("'")


def _read_cell(key: str, cell: str, mark: str) -> float | str | None:
    """Return the cell's number, None if it has no value, or else its text. A run's name stays text."""
    if key in RUN_COLUMNS:
        return cell or None
    if cell.lower() in NO_VALUE:
        return None
    cell = without_wrapping(key, cell)
    number = cell.removesuffix("%").replace(" ", "")
    if key == "step":  # steps are whole, so any mark before three digits groups thousands
        grouped = _GROUPED.fullmatch(cell)
        number = cell.replace(grouped["mark"], "") if grouped else number.replace(",", ".")
    elif mark == ",":
        if "," in number or _GROUPED.fullmatch(number):
            number = number.replace(".", "").replace(",", ".")
    elif _GROUPED.fullmatch(number.partition(".")[0]):
        number = number.replace(",", "")
    try:
        return float(number)
    except ValueError:
        return cell


# A chart exported from Weights & Biases, which has a column `RUN - METRIC` for each line

MOST_CHARTED_RUNS = 200
_BOUNDS = ("__MIN", "__MAX")  # each column is followed by two more with these endings


def _charted_runs(names: list[str]) -> dict[str, dict[str, str]]:
    """Return the keys of each run's columns and of the x axis, or nothing for any other table."""
    axis, *others = names
    all_names = set(others)
    columns_by_run: dict[str, dict[str, str]] = {}
    for name in others:
        run_name, _, metric = name.rpartition(" - ")
        if run_name and all(name + ending in all_names for ending in _BOUNDS):
            columns_by_run.setdefault(run_name, {axis: axis})[metric] = name
    return {
        run_name: {columns[metric]: key for metric, key in column_keys(columns).items()}
        for run_name, columns in columns_by_run.items()
    }


def _records_in_columns(
    path: Path, header: _Header, runs: dict[str, dict[str, str]], *, is_trackers: bool
) -> list[Record]:
    """Return the records of runs that each have columns of their own."""
    if len(runs) > MOST_CHARTED_RUNS:
        raise UnreadableError(f"it has columns for more than {MOST_CHARTED_RUNS} runs; export fewer at a time")
    axis = header.names[0]
    counts_log_calls = (
        is_trackers
        and axis.lower() in ("step", TRACKER_STEP)
        and all(keys.get(axis) == "step" for keys in runs.values())
    )
    chart = _read_sheet(path, header, {name: key for keys in runs.values() for name, key in keys.items()})
    records = []
    for run_name, keys in runs.items():
        sheet = chart.renamed(keys)
        sheet = sheet.where(sheet.has_number(key for key in keys.values() if key not in ("step", "epoch")))
        for record in records_of(sheet, may_count_log_calls=counts_log_calls, is_surely_a_log=is_trackers):
            records.append(replace(record, label=public_label(run_name)))
    return records


# Scalars downloaded from TensorBoard, each in a file `run-NAME-tag-TAG.csv`

_DOWNLOAD_TAG = "-tag-"


def _downloaded_sheet(path: Path) -> Sheet:
    """Read this file together with the others of its run."""
    run_name, has_tag, _ = path.stem.partition(_DOWNLOAD_TAG)
    files = [path]
    if has_tag:
        files = sorted(file for file in path.parent.iterdir() if file.name.startswith(run_name + _DOWNLOAD_TAG))
    tags = {file.stem.rpartition(_DOWNLOAD_TAG)[2]: file for file in files if file.suffix == path.suffix}
    keys = column_keys(tags)
    if not is_log(["step", *keys.values()]):
        raise UnreadableError("it has the values of one metric, but not its name; name the file so, as eval_loss.csv")

    sheets = []
    for tag, key in keys.items():
        check_size(tags[tag].stat().st_size, MAX_BYTES)
        header = _read_header(tags[tag])
        if header is not None and header.is_download:
            file_keys = dict(zip(header.names, (WALL_TIME, "step", key), strict=True))
            sheets.append(_read_sheet(tags[tag], header, file_keys).renamed(file_keys))
    if len(sheets) == 1:
        return sheets[0]
    return stacked(sheets)
