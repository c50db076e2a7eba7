"""Read a project's own comparison of models: a table with a row, or a column, of final scores for each model.

A row gives results to the run that it is surely about, and is a run itself where it surely has no log. Otherwise the
table is quoted, so that no board names a leader as if the other models didn't exist.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from generator.readers.base import HEAD_BYTES, FileGroup, Record
from generator.readers.comparisons.grids import MOST_ROWS, Grid, comparison_of, is_counter
from generator.readers.comparisons.json_grids import json_grid, lone_inner_comparison, metric_in_title
from generator.readers.comparisons.scores import Comparison
from generator.readers.files import csv_grid, decode, parse_json
from generator.readers.names import parse_name

MAX_BYTES = HEAD_BYTES - 1  # a search sees the whole of such a file
_BARE_VALUE = re.compile(r"(?i)score|value|result|0")
_REMARKS = re.compile(r"(?i)notes?|comments?|remarks?")  # a last column that short rows leave out
_NAME_OF_SWEEP = re.compile(r"(?i)result|sweep|search|trials|tuning|ablation|experiments|compar")


def recognises(file_name: str, head: bytes) -> bool:
    return comparison_in(head, file_name) is not None


def read(files: FileGroup) -> list[Record]:
    comparison = comparison_in(files.main.read_bytes(), files.main.name)
    return [replace(record, only_if_alone=True) for record in comparison.records("results")] if comparison else []


@lru_cache(maxsize=16)  # every run of a project asks for the same few files
def comparison_in(content: bytes, file_name: str = "") -> Comparison | None:
    """Return the comparison that a CSV, JSON or text file holds, or None for any other file."""
    if len(content) > MAX_BYTES:
        return None
    text = decode(content).strip()
    with suppress(ValueError):
        if text.startswith(("{", "[")):
            parsed = _parsed(text)
            return _in_grid(json_grid(parsed, file_name), file_name) or lone_inner_comparison(parsed)
    if file_name.endswith(".txt"):
        from generator.readers.comparisons.texts import comparison_in_text  # its patterns are slow to compile

        if comparison := comparison_in_text(decode(content)):
            return comparison
    with suppress(ValueError):
        headings, *lines = csv_grid(text, MOST_ROWS + 2) or [[]]
        if len(headings) == 2 and _BARE_VALUE.fullmatch(headings[1]):
            headings = [headings[0], metric_in_title(file_name)]
        if headings and _REMARKS.fullmatch(headings[-1]):
            lines = [[*line, ""][: max(len(line), len(headings))] for line in lines]
        return _in_grid([headings, *lines], file_name)
    return None


def _parsed(text: str) -> Any:
    """Return the JSON, or the objects of a script that appended a line for each model."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) > 1 and all(line.startswith("{") for line in lines):
        return list(map(parse_json, lines))
    return parse_json(text)


def _in_grid(grid: Grid, file_name: str) -> Comparison | None:
    """Compare the table's models. In a file that is named like a sweep's, settings may stand for their names."""
    comparison = comparison_of(grid)
    if comparison or not grid or not _NAME_OF_SWEEP.search(file_name) or any(map(is_counter, grid[0])):
        return comparison
    if any(parse_name(heading).key == "loss" for heading in grid[0]) and "result" in file_name.lower():
        return None  # it may be a history with no counter
    from generator.readers.notebook_scores import comparison_in_grid  # its patterns are slow to compile

    comparison = comparison_in_grid(grid)
    has_repeats = comparison and any("(run " in row.name for row in comparison.rows)  # as a scheduled rate does
    return None if has_repeats else comparison
