"""Read CSV and TSV logs, as programs, people and spreadsheets write them."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from generator.model.errors import UnreadableError
from generator.readers.base import FileGroup, Record
from generator.readers.files import decode, read_bytes
from generator.readers.rows import MAX_KEYS, WALL_TIME, Row
from generator.readers.table_columns import (
    ROW_NUMBER,
    Line,
    column_keys,
    decimal_mark,
    is_data_set,
    is_log,
    is_progress_table,
    read_cell,
    tidy,
)
from generator.readers.tables import TRACKER_STEP, records_of

# The CSV that Weights & Biases exports from a chart. It has a column for each run and metric, as `RUN - METRIC`.


_SEPARATOR = " - "
_BOUNDS = ("__MIN", "__MAX")  # each column is followed by two more with these endings


def keys_by_run(names: list[str]) -> dict[str, dict[str, str]]:
    """For each run in such an export, the keys of its columns and of the x axis. Empty for any other table."""
    axis, *others = names
    all_names = set(others)
    columns_by_run: dict[str, dict[str, str]] = {}
    for name in others:
        run_name, _, metric = name.rpartition(_SEPARATOR)
        if run_name and all(name + ending in all_names for ending in _BOUNDS):
            columns_by_run.setdefault(run_name, {axis: axis})[metric] = name

    keys = {}
    for run_name, columns in columns_by_run.items():
        keys[run_name] = {columns[metric]: key for metric, key in column_keys(columns).items()}
    return keys


# CSV, with any of the usual separators, and perhaps a title above its header.


MAX_BYTES = 100_000_000
LINES_ABOVE_HEADER = 20
MOST_CHARTED_RUNS = 200

_SEPARATORS = ",;\t|"
_DOWNLOAD_HEADER = ["wall time", "step", "value"]  # of one scalar, from TensorBoard's page
_DOWNLOAD_TAG = "-tag-"


@dataclass(frozen=True)
class _Header:
    lines_above: int
    separator: str
    names: list[str]

    @property
    def is_download(self) -> bool:
        return [name.lower() for name in self.names] == _DOWNLOAD_HEADER


def recognises(file_name: str, head: bytes) -> bool:
    text = decode(head)
    return not text.lstrip().startswith(("{", "[")) and _find_header(text) is not None


def read(files: FileGroup) -> list[Record]:
    text = decode(files.main.read_bytes())
    header = _find_header(text)
    if header is None:
        return []
    if header.is_download:
        return records_of(_downloaded_rows(files.main))
    charted_runs = keys_by_run(header.names)
    if charted_runs:
        has_optimiser_steps = any(keys.get(header.names[0]) != "step" for keys in charted_runs.values())
        counts_log_calls = header.names[0].lower() in ("step", TRACKER_STEP) and not has_optimiser_steps
        return records_of(_charted_rows(text, header), may_count_log_calls=counts_log_calls)
    keys = column_keys(header.names)
    rows = _rows(text, header, keys)
    if is_data_set(keys, rows):
        return []
    return records_of(
        rows, has_stale_loss=is_progress_table(header.names), may_count_log_calls=keys.get(TRACKER_STEP) == "step"
    )


def _find_header(text: str) -> _Header | None:
    """The first line that names a step or an epoch, and a measure of quality."""
    stream = io.StringIO(text, newline=None)
    for lines_above in range(LINES_ABOVE_HEADER):
        line = stream.readline()
        for separator in _SEPARATORS:
            if not 0 < line.count(separator) <= MAX_KEYS:
                continue
            names = [tidy(name).strip('"') for name in line.split(separator)]
            header = _Header(lines_above, separator, names)
            if header.is_download or is_log(column_keys(names).values()):
                return header
    return None


def _rows(text: str, header: _Header, keys: dict[str, str]) -> list[Row]:
    lines = _lines(text, header, keys)
    mark = decimal_mark(lines)
    rows: list[Row] = []
    for line in lines:
        row: Row = {key: read_cell(key, cell, mark) for key, cell in line.cells.items()}
        row[ROW_NUMBER] = line.number
        rows.append(row)
    return rows


def _lines(text: str, header: _Header, keys: dict[str, str]) -> list[Line]:
    """The lines below the header."""
    stream = io.StringIO(text, newline=None)
    for _ in range(header.lines_above + 1):
        stream.readline()
    reader = csv.reader(stream, delimiter=header.separator, skipinitialspace=True)
    places = {keys[name]: header.names.index(name) for name in keys}
    lines = []
    is_short = False
    first_number = header.lines_above + 2
    number = first_number
    counter_place = places.get("step", places.get("epoch", 0))
    try:
        for values in reader:
            if first_number + reader.line_num > number + 1 and _holds_rows(values, header.separator, counter_place):
                raise UnreadableError(f"line {number} opens a quote that takes in the rows below; close or remove it")
            if any(value.strip() for value in values[len(header.names) :]):
                raise UnreadableError(
                    f"line {number} has more cells than the header; put numbers with a comma in quotes, or use points"
                )
            is_short = len(values) < len(header.names)
            by_key = {key: tidy(values[place]) for key, place in places.items() if place < len(values)}
            lines.append(Line(number, by_key))
            number = first_number + reader.line_num
    except csv.Error as error:
        raise UnreadableError(f"line {number} is not valid CSV ({error}); check its quotes") from None
    if is_short and not text.endswith(("\n", "\r")):
        lines.pop()  # it is still being written
    return lines


def _holds_rows(values: list[str], separator: str, counter_place: int) -> bool:
    """Whether a cell of several lines has swallowed rows of the table. A note may well have several lines."""
    for value in values:
        for line in value.splitlines()[1:]:
            parts = line.split(separator)
            if len(parts) > max(counter_place, 1) and tidy(parts[counter_place]).strip('"')[:1].isdigit():
                return True
    return False


def _charted_rows(text: str, header: _Header) -> list[Row]:
    """The rows of a chart's export, for one run after the other."""
    runs = keys_by_run(header.names)
    if len(runs) > MOST_CHARTED_RUNS:
        raise UnreadableError(f"it has columns for more than {MOST_CHARTED_RUNS} runs; export fewer at a time")
    rows = []
    for run_name, keys in runs.items():
        for row in _rows(text, header, keys):
            has_value = any(value is not None for key, value in row.items() if key not in ("step", "epoch", ROW_NUMBER))
            if has_value:
                rows.append({**row, "run": run_name})
    return rows


def _downloaded_rows(path: Path) -> list[Row]:
    """TensorBoard saves each scalar by itself, as `run-NAME-tag-TAG.csv`. The files of one run are read together."""
    run_name, has_tag, _ = path.stem.partition(_DOWNLOAD_TAG)
    files = [path]
    if has_tag:
        files = sorted(file for file in path.parent.iterdir() if file.name.startswith(run_name + _DOWNLOAD_TAG))
    tags = {file.stem.rpartition(_DOWNLOAD_TAG)[2]: file for file in files if file.suffix == path.suffix}
    keys = column_keys(tags)
    if not is_log(["step", *keys.values()]):
        raise UnreadableError("it has the values of one metric, but not its name; name the file so, as eval_loss.csv")

    rows = []
    for tag, key in keys.items():
        text = decode(read_bytes(tags[tag], MAX_BYTES))
        header = _find_header(text)
        if header is not None and header.is_download:
            rows += _rows(text, header, dict(zip(header.names, (WALL_TIME, "step", key), strict=True)))
    return rows
