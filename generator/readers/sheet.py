"""Hold a table as columns of numbers, so that memory follows the cells that are filled."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from generator.model.series import Floats
from generator.readers.rows import Mask, check_key_count

Indexes = NDArray[Any]
Value = TypeVar("Value")

# A column with more different texts holds prose or times. The further ones all become OTHER_TEXT.
MAX_TEXTS = 20_000
OTHER_TEXT = "…"


class Cells(NamedTuple):
    """A column's filled cells: their rows in rising order, and their values."""

    rows: Indexes
    values: Floats

    def where(self, is_kept: Mask) -> "Cells":
        return Cells(self.rows[is_kept], self.values[is_kept])

    def joined(self, other: "Cells") -> "Cells":
        """Return the cells of both columns. Where both fill a row, this column's value is kept."""
        rows, firsts = np.unique(np.concatenate((self.rows, other.rows)), return_index=True)
        return Cells(rows, np.concatenate((self.values, other.values))[firsts])


NO_CELLS = Cells(np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table. A column may have cells in both `numbers` and `texts`, and is left out of either if it has none."""

    lines: Indexes  # where each row stands in its file, for messages
    numbers: Mapping[str, Cells]
    texts: Mapping[str, Cells] = field(default_factory=dict)  # their values are positions in `words`
    words: Mapping[str, list[str]] = field(default_factory=dict)
    blank_keys: frozenset[str] = frozenset()  # the columns that have empty cells, as opposed to missing ones

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([*self.numbers, *self.texts, *sorted(self.blank_keys)]))

    def column(self, key: str) -> Floats:
        """Return the column's number for every row, or NaN where it has none."""
        return self._spread(self.numbers.get(key, NO_CELLS), np.nan)

    def word_codes(self, key: str) -> Indexes:
        """Return the position in `words[key]` of every row's text, or -1 where it has none."""
        return self._spread(self.texts.get(key, NO_CELLS), -1).astype(np.int32)

    def has_number(self, keys: Iterable[str]) -> Mask:
        """Mark the rows that have a number under any of the keys."""
        is_filled = np.zeros(len(self), dtype=bool)
        for key in keys:
            is_filled[self.numbers.get(key, NO_CELLS).rows] = True
        return is_filled

    def with_numbers(self, columns: Mapping[str, Cells]) -> Self:
        """Return the sheet with these columns added or replaced. One with no cells is removed."""
        return replace(self, numbers=_filled({**self.numbers, **columns}))

    def renamed(self, keys: Mapping[str, str]) -> "Sheet":
        """Return only the columns that `keys` lists, under their new keys."""

        def rename(columns: Mapping[str, Value]) -> dict[str, Value]:
            return {key: columns[name] for name, key in keys.items() if name in columns}

        blank_keys = frozenset(key for name, key in keys.items() if name in self.blank_keys)
        return Sheet(self.lines, rename(self.numbers), rename(self.texts), rename(self.words), blank_keys)

    def without(self, *unwanted: str) -> "Sheet":
        return self.renamed({key: key for key in self.keys if key not in unwanted})

    def where(self, is_kept: Mask) -> Self:
        """Return the rows that are marked."""
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def take(self, rows: Indexes) -> Self:
        """Return these rows, in this order."""
        all_rows = np.arange(len(rows), dtype=np.int32)
        new_rows = np.full(len(self), -1, dtype=np.int32)
        new_rows[rows] = all_rows

        def take_cells(cells: Cells) -> Cells:
            if len(cells.rows) == len(self):
                return Cells(all_rows, cells.values[rows])
            moved = new_rows[cells.rows]
            order = moved.argsort(kind="stable")[np.count_nonzero(moved < 0) :]
            return Cells(moved[order], cells.values[order])

        return replace(
            self,
            lines=self.lines[rows],
            numbers=_filled({key: take_cells(cells) for key, cells in self.numbers.items()}),
            texts=_filled({key: take_cells(cells) for key, cells in self.texts.items()}),
        )

    def cut(self, starts: Iterable[int]) -> list[Self]:
        """Return the stretches of rows that begin at these rows. The first start must be 0."""
        return [self._stretch(start, end) for start, end in pairwise([*starts, len(self)])]

    def grouped(self, groups: Indexes) -> list[Self]:
        """Return the rows of each group. `groups` has each row's group, numbered from 0 without gaps."""
        if not groups.any():
            return [self]
        ends = np.bincount(groups).cumsum()
        return self.take(groups.argsort(kind="stable")).cut([0, *ends[:-1].tolist()])

    def _stretch(self, start: int, end: int) -> Self:
        def stretch_of(cells: Cells) -> Cells:
            if len(cells.rows) == len(self):
                return Cells(cells.rows[: end - start], cells.values[start:end])
            first, last = cells.rows.searchsorted(np.array([start, end], dtype=cells.rows.dtype))
            return Cells(cells.rows[first:last] - start, cells.values[first:last])

        return replace(
            self,
            lines=self.lines[start:end],
            numbers=_filled({key: stretch_of(cells) for key, cells in self.numbers.items()}),
            texts=_filled({key: stretch_of(cells) for key, cells in self.texts.items()}),
        )

    def _spread(self, cells: Cells, missing: float) -> Floats:
        if len(cells.rows) == len(self):
            return cells.values
        values = np.full(len(self), missing, dtype=np.float64)
        values[cells.rows] = cells.values
        return values


def _filled(columns: Mapping[str, Cells]) -> dict[str, Cells]:
    return {key: cells for key, cells in columns.items() if len(cells.rows)}


def cells_of(values: Floats) -> Cells:
    """Return the cells of a column in which NaN stands for no value."""
    rows = np.flatnonzero(~np.isnan(values)).astype(np.int32)
    return Cells(rows, values if len(rows) == len(values) else values[rows])


def stacked(sheets: list[Sheet]) -> Sheet:
    """Return the numbers of the sheets, one sheet below the other."""
    pieces: dict[str, list[Cells]] = {}
    row_count = 0
    for sheet in sheets:
        for key, cells in sheet.numbers.items():
            pieces.setdefault(key, []).append(Cells(cells.rows + row_count, cells.values))
        row_count += len(sheet)
    numbers = {key: Cells(*map(np.concatenate, zip(*cells, strict=True))) for key, cells in pieces.items()}
    return Sheet(np.concatenate([sheet.lines for sheet in sheets]), numbers)


class _GrowingCells:
    """A column that is being read. Its rows are not stored until one is skipped, as most columns skip none."""

    def __init__(self) -> None:
        self._unbroken_count = 0
        self._later_rows = array("i")
        self._values = array("d")

    def append(self, row: int, value: float) -> None:
        if row == len(self._values):
            self._unbroken_count += 1
        else:
            self._later_rows.append(row)
        self._values.append(value)

    def extend(self, rows: Indexes, values: Floats) -> None:
        if rows[-1] == len(self._values) + len(values) - 1:
            self._unbroken_count += len(values)
        else:
            self._later_rows.frombytes(rows.astype(np.int32).tobytes())
        self._values.frombytes(values.tobytes())

    def cells(self, all_rows: Indexes) -> Cells:
        rows = all_rows[: self._unbroken_count]
        if self._later_rows:
            rows = np.concatenate((rows, np.frombuffer(self._later_rows, dtype=np.int32)))
        return Cells(rows, np.frombuffer(self._values))


class SheetBuilder:
    """Collects a table's cells. Each column's must come in the order of their rows."""

    def __init__(self) -> None:
        self.lines = array("i")
        self._numbers: dict[str, _GrowingCells] = {}
        self._texts: dict[str, _GrowingCells] = {}
        self._codes: dict[str, dict[str, int]] = {}
        self._blank_keys: set[str] = set()

    def add(self, key: str, row: int, value: float | str | None) -> None:
        """Add one cell. None is an empty cell."""
        if value is None:
            self.add_blank(key)
        elif isinstance(value, str):
            codes = self._codes.setdefault(key, {})
            if len(codes) >= MAX_TEXTS and value not in codes:
                value = OTHER_TEXT
            _column(self._texts, key).append(row, codes.setdefault(value, len(codes)))
        else:
            _column(self._numbers, key).append(row, value)

    def add_blank(self, key: str) -> None:
        self._blank_keys.add(key)
        check_key_count(len(self._blank_keys))

    def add_numbers(self, key: str, rows: Indexes, values: Floats) -> None:
        if len(rows):
            _column(self._numbers, key).extend(rows, values)

    def sheet(self) -> Sheet:
        all_rows = np.arange(len(self.lines), dtype=np.int32)
        return Sheet(
            lines=np.frombuffer(self.lines, dtype=np.int32),
            numbers={key: column.cells(all_rows) for key, column in self._numbers.items()},
            texts={key: column.cells(all_rows) for key, column in self._texts.items()},
            words={key: list(codes) for key, codes in self._codes.items()},
            blank_keys=frozenset(self._blank_keys),
        )


def _column(columns: dict[str, _GrowingCells], key: str) -> _GrowingCells:
    if key not in columns:
        check_key_count(len(columns) + 1)
        columns[key] = _GrowingCells()
    return columns[key]
