"""The list of readers, and the choice among them for a file."""

import fnmatch
import os
import re
from pathlib import Path

from generator.model.errors import UnreadableError
from generator.readers import card, console, events, json_tables, notebook, state
from generator.readers.base import HEAD_BYTES, Format, Record
from generator.readers.csv_tables import FORMAT
from generator.readers.files import check_not_lfs_pointer, check_size, empty_file, read_head, unreadable

# The most trusted first: where two records of a run are equally exact, the earlier format gives the value.
FORMATS: tuple[Format, ...] = (
    state.FORMAT,
    events.FORMAT,
    notebook.FORMAT,
    console.FORMAT,
    json_tables.FORMAT,
    FORMAT,
    card.FORMAT,
)
KINDS = tuple(dict.fromkeys(known.kind for known in FORMATS))

LOOKED_FOR = (
    f"a {state.STATE_FILE}, TensorBoard event files, a notebook's outputs, a console log, the Trainer's README.md, "
    "and a CSV or JSON Lines table of losses"
)

# No other program gives files these formats' names, so such a file is a record even if its content is wrong.
_KINDS_KNOWN_BY_NAME = ("events", "notebook")
_LOG_FORMATS = tuple(known for known in FORMATS if known.kind != "state")


def _any_log_name() -> re.Pattern[str]:
    patterns: list[str] = []
    for known in _LOG_FORMATS:
        patterns += known.file_patterns
    return re.compile("|".join(fnmatch.translate(pattern) for pattern in patterns), re.IGNORECASE)


_LOG_NAME = _any_log_name()


def has_log_name(file_name: str) -> bool:
    """Whether a file of this name is worth a look. A log is a file of any format but the state."""
    return _LOG_NAME.match(file_name) is not None


def formats_by_name(file_name: str, head: bytes) -> list[Format]:
    """The formats that a file which was found in a folder may have, going by its name and its first bytes."""
    formats = []
    for known in _LOG_FORMATS:
        if not known.may_be_named(file_name):
            continue
        if known.kind in _KINDS_KNOWN_BY_NAME or (head and known.recognises(file_name, head)):
            formats.append(known)
    return formats


def formats_by_content(file_name: str, head: bytes) -> list[Format]:
    """The formats that a file which the user named may have, the likeliest first. It may have any name."""
    formats = formats_by_name(file_name, head)
    if any(known.kind in _KINDS_KNOWN_BY_NAME for known in formats):
        return formats
    if state.FORMAT.recognises(file_name, head):
        return [state.FORMAT]
    for known in _LOG_FORMATS:
        if known not in formats and head and known.recognises(file_name, head):
            formats.append(known)
    return formats


def read_records(path: Path) -> list[Record]:
    """The file's records, by the first format that finds any. Raises UnreadableError if the file is damaged."""
    head = read_head(path, HEAD_BYTES)
    if not head:
        raise empty_file()
    check_not_lfs_pointer(head)
    errors = []
    for known in formats_by_content(path.name, head):
        try:
            records = _read_as(known, path)
        except UnreadableError as error:
            if known.may_be_named(path.name) or not console.FORMAT.may_be_named(path.name):
                errors.append(error)  # a log that only looks like a table is not a damaged table
            continue
        if records:
            return records
        if known.kind != "console" and known.may_be_named(path.name):
            break  # it is what its name says, and holds no run; but a `.log` can be a table, as Keras writes one
    if errors:
        raise errors[0]
    return []


def _read_as(known: Format, path: Path) -> list[Record]:
    try:
        check_size(os.path.getsize(path), known.max_bytes)
        return known.read(path)
    except OSError as error:
        raise unreadable(error) from None
