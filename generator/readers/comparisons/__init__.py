"""Read a project's own comparison of models: a table with a row, or a column, of final scores for each model.

A row gives results to the run that it is surely about, and is a run itself where it surely has no log. Otherwise the
table is quoted, so that no board names a leader as if the other models didn't exist.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from generator.readers.base import HEAD_BYTES, FileGroup, Record
from generator.readers.comparisons.grids import MOST_ROWS, comparison_of
from generator.readers.comparisons.json_grids import json_grid, lone_inner_comparison, metric_in_title
from generator.readers.comparisons.scores import Comparison
from generator.readers.files import csv_grid, decode, parse_json

MAX_BYTES = HEAD_BYTES - 1  # a search sees the whole of such a file
_BARE_VALUE = re.compile(r"(?i)score|value|result|0")


def recognises(file_name: str, head: bytes) -> bool:
    return comparison_in(head, file_name) is not None


def read(files: FileGroup) -> list[Record]:
    comparison = comparison_in(files.main.read_bytes(), files.main.name)
    return [replace(record, only_if_alone=True) for record in comparison.records("results")] if comparison else []


@lru_cache(maxsize=16)  # every run of a project asks for the same few files
def comparison_in(content: bytes, file_name: str = "") -> Comparison | None:
    """Return the comparison that a CSV or JSON file holds, or None for any other file."""
    if len(content) > MAX_BYTES:
        return None
    text = decode(content).strip()
    with suppress(ValueError):
        if text.startswith(("{", "[")):
            parsed = parse_json(text)
            return comparison_of(json_grid(parsed, file_name)) or lone_inner_comparison(parsed)
        headings, *lines = csv_grid(text, MOST_ROWS + 2) or [[]]
        if len(headings) == 2 and _BARE_VALUE.fullmatch(headings[1]):
            headings = [headings[0], metric_in_title(file_name)]
        return comparison_of([headings, *lines])
    return None
