"""Read a training's table of epochs that its owner pasted into a Markdown file, such as `Results/LoRA.md`.

People also type excerpts and comparisons, so a table counts only if it has every epoch and a training loss.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from string import digits

from generator.readers.base import FileGroup, Record
from generator.readers.files import decode
from generator.readers.names import models_in, phases_in, telling_words
from generator.readers.scrub import publishable

MAX_BYTES = 1_000_000
FEWEST_EPOCHS = 2
LONGEST_NAME = 56

_HEADER = re.compile(r"(?im)^ *+\|[ \t*]*+epoch[ \t*]*+\|(?=.*train(?:ing)?[ _]loss)")
_HEADING = re.compile(r"(#{1,6}) ++(.*)")
_NUMBER = re.compile(r"\d++(?:\.\d++)?(?:e-?\d++)? ?%?")
_ABOUT_THE_TABLE = re.compile(
    r"(?i)\b(?:results?(?: (?:from|of|for)(?: the)?)?|observations?|(?:per|over|by)[ -]epochs?|progress|metrics"
    r"|history|logs?|curves?)\b|\(\d++ epochs\)|^[\d.]++ |[*`]"
)


def recognises(file_name: str, head: bytes) -> bool:
    name = file_name.lower()
    return name.endswith(".md") and "readme" not in name and any(_logs_in(decode(head)))


def read(files: FileGroup) -> list[Record]:
    from generator.readers.loops import loop_records  # its patterns are slow to compile

    return [
        replace(record, name=name)
        for name, log in _logs_in(decode(files.main.read_bytes()))
        for record in loop_records(log.encode(), "table")
    ]


def _logs_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name of each table that is one training's, and its rows as a loop would print them."""
    lines = [line.strip() for line in text.splitlines()] if _HEADER.search(text) else []
    headings: dict[int, str] = {}  # those that are open, by level
    for index, line in enumerate(lines):
        if heading := _HEADING.match(line):
            level = len(heading[1])
            headings = {outer: words for outer, words in headings.items() if outer < level} | {level: heading[2]}
        elif _HEADER.match(line) and not (index and lines[index - 1].startswith("|")):
            body = takewhile(lambda row: row.startswith("|"), lines[index + 2 :])  # after the rule
            if log := _as_log(_cells(line), [_cells(row) for row in body]):
                yield _name([words for level, words in headings.items() if level > 1]), log


def _cells(line: str) -> list[str]:
    return [cell.strip().strip("*`") for cell in line.strip("|").split("|")]


def _as_log(columns: list[str], rows: list[list[str]]) -> str:
    """Return the rows as lines, or nothing unless they are all the epochs from the first."""
    epochs = [row[0].partition("/")[0].removesuffix(".0") for row in rows]
    is_whole = any(epochs == [str(first + count) for count in range(len(rows))] for first in (0, 1))
    if len(rows) < FEWEST_EPOCHS or not is_whole or any(len(row) != len(columns) for row in rows):
        return ""
    if any(map(models_in, columns)) or len(set(columns)) < len(columns):
        return ""  # it sets several trainings side by side
    if columns[1:3] == ["Training Loss", "Validation Loss"]:  # the Trainer's further columns are of validation too
        columns = [column if phases_in(column) or column == columns[1] else f"Val {column}" for column in columns]
    lines = []
    for epoch, row in zip(epochs, rows, strict=True):
        figures = (
            f"{column}: {cell}" for column, cell in zip(columns[1:], row[1:], strict=True) if _NUMBER.fullmatch(cell)
        )
        lines.append(" | ".join([f"Epoch {epoch}", *figures]) + "\n")
    return "".join(lines)


def _name(headings: list[str]) -> str:
    """Return the nearest heading, after any outer ones that it takes to say what was trained."""
    parts: list[str] = []
    for heading in reversed(headings):
        words = " ".join(_ABOUT_THE_TABLE.sub("", heading).split()).strip(" :-—")
        is_sibling = bool(parts) and words.rstrip(digits) == parts[0].rstrip(digits)  # `Training 1` above `Training 2`
        if words.lower() not in ("", "training") and not is_sibling:
            parts.insert(0, words)
        if any(word.isalpha() for word in telling_words(words)):
            break
    name = ": ".join(parts)
    return name if len(name) <= LONGEST_NAME and publishable(name) == name else ""
