"""A table as CSV, with its values at full precision."""

import csv
import io
from collections.abc import Sequence

from generator.model.settings import Value
from generator.model.words import without_controls
from generator.tables.table import Cell, Heading, Table

_DETAIL_NAMES = ("sd", "low", "high", "metric", "note")
_FORMULA_OPENINGS = ("=", "+", "-", "@")


def render(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([inert(heading.label) for heading in table.headings])
    for row in table.rows:
        writer.writerow([inert(cell.value) for cell in row])
    return text.getvalue()


def inert(value: Value | None) -> Value | None:
    """Remove control characters, and put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    text = without_controls(value)
    if text.lstrip().startswith(_FORMULA_OPENINGS):
        return f"'{text}"
    return text


def spread_out(heading: Heading, cells: Sequence[Cell]) -> dict[str, list[Value | None]]:
    """Split a column into columns of bare values, by label: its own, and one for each detail, such as `sd`."""
    columns: dict[str, list[Value | None]] = {heading.label: [cell.value for cell in cells]}
    details = [_details(cell) for cell in cells]
    for name in _DETAIL_NAMES:
        values = [cell_details.get(name) for cell_details in details]
        if any(value is not None for value in values):
            columns[f"{heading.label} {name}"] = values
    return columns


def _details(cell: Cell) -> dict[str, Value]:
    """Return what the cell shows beside its value, under the names in `_DETAIL_NAMES`."""
    details: dict[str, Value] = {}
    if cell.spread is not None:
        details["sd"] = cell.spread
    if cell.interval:
        details["low"] = cell.interval.low
        details["high"] = cell.interval.high
    if cell.metric:
        details["metric"] = cell.metric.key
    if cell.note:
        details["note"] = cell.note
    return details
