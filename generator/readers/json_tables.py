"""Read logs whose rows are JSON objects: one to a line, or all in one list."""

import re
from typing import Any

from pydantic_core import from_json

from generator.model.errors import UnreadableError
from generator.readers.base import FileGroup, Record
from generator.readers.files import decode, read_json
from generator.readers.rows import Row, as_number, check_key_count
from generator.readers.table_columns import PLANNED_STEPS, ROW_NUMBER, RUN_COLUMNS, column_keys, is_data_set, is_log
from generator.readers.tables import TRACKER_STEP, records_of

MAX_BYTES = 150_000_000
MOST_NAMES_LOOKED_AT = 300

_LINE_END = re.compile(r"\r\n?|\n")
_NAME = re.compile(r'"([^"\\\n]{1,200})"\s*:')
_SWIFT_PROGRESS = "global_step/max_steps"  # "100/438"
_FACTORY_PLAN = "total_steps"


def recognises(file_name: str, head: bytes) -> bool:
    """Whether the first objects have the names of a log."""
    text = decode(head).lstrip()
    first_lines = _LINE_END.split(text, maxsplit=2)[:2]  # above the rows there may be a comment, which is an error
    is_lines = any(line.startswith("{") and line.rstrip().endswith("}") for line in first_lines)
    is_list = text.startswith("[") and text[1:].lstrip().startswith("{")
    if not is_lines and not is_list:
        return False
    names = list(dict.fromkeys(_NAME.findall(text)))[:MOST_NAMES_LOOKED_AT]
    if _SWIFT_PROGRESS in names:
        names.append("step")
    return is_log(column_keys(names).values())


def read(files: FileGroup) -> list[Record]:
    text = decode(files.main.read_bytes())
    if text.lstrip().startswith("["):
        row_word = "row"
        values = dict(enumerate(read_json(files.main, MAX_BYTES), 1))
    else:
        row_word = "line"
        values = _values_by_line(text)
    # ms-swift's last line repeats the whole history, beside paths.
    objects = {number: row for number, row in values.items() if isinstance(row, dict) and "log_history" not in row}

    names: dict[str, Any] = {}
    for row in objects.values():
        names.update(_with_progress(row))
        check_key_count(len(names))
    keys = column_keys(names)
    rows = [{**_under_keys(row, keys), ROW_NUMBER: number} for number, row in objects.items()]
    if is_data_set(keys, rows):
        return []
    return records_of(rows, row_word=row_word, may_count_log_calls=keys.get(TRACKER_STEP) == "step")


def _values_by_line(text: str) -> dict[int, Any]:
    lines = _LINE_END.split(text)
    objects = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            objects[number] = from_json(line)
        except ValueError:
            is_being_written = number == len(lines)
            if not is_being_written:
                raise UnreadableError(f"line {number} is not valid JSON; repair or remove that line") from None
    return objects


def _with_progress(row: Row) -> Row:
    """The row with the step and the plan that LLaMA-Factory and ms-swift each give in their own way."""
    if _FACTORY_PLAN in row:
        row[PLANNED_STEPS] = row.pop(_FACTORY_PLAN)
    if _SWIFT_PROGRESS in row:
        step, _, planned_steps = str(row.pop(_SWIFT_PROGRESS)).partition("/")
        row["global_step"] = step
        row[PLANNED_STEPS] = planned_steps
    return row


def _under_keys(row: Row, keys: dict[str, str]) -> Row:
    """The row under the Trainer's keys, with numbers in quotes as numbers."""
    renamed: Row = {}
    for name, value in row.items():
        key = keys.get(name)
        if key is None:
            continue
        number = as_number(value)
        if key in RUN_COLUMNS and value is not None:
            renamed[key] = str(value)
        elif number is None:
            renamed[key] = value
        else:
            renamed[key] = number
    return renamed
