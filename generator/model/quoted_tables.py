"""A project's own table of scores, which the report quotes where its rows can't be runs."""

from collections.abc import Iterable
from typing import NamedTuple

OWN_COMPARISON = "The project's own scores"  # how a notice begins that is about them
FEWEST_TELLING_FIGURES = 3  # with fewer, two tables are one only if their names agree too


class QuotedRow(NamedTuple):
    name: str
    score: float
    data: str = ""  # rows are comparable only if this is equal

    @property
    def figure(self) -> str:
        return f"{self.score:.4g}"


class QuotedTable(NamedTuple):
    """The scores on one metric, the best first. `label` names that metric, and `sentences` quote the whole table."""

    place: str
    key: str
    label: str
    rows: tuple[QuotedRow, ...]
    sentences: str
    is_gathered: bool = False  # from a file for each row, so the owner may never have set the rows side by side

    def __str__(self) -> str:
        return self.sentences


Notice = str | QuotedTable


def tables_among(notices: Iterable[Notice]) -> tuple[QuotedTable, ...]:
    return tuple(notice for notice in notices if isinstance(notice, QuotedTable))


def is_about_own_scores(notice: Notice) -> bool:
    return str(notice).startswith(OWN_COMPARISON)


def each_table_once(tables: Iterable[QuotedTable]) -> list[QuotedTable]:
    """Drop the tables that repeat another's figures, as a notebook may a file's, or some or all of its rows."""
    kept: dict[tuple[object, ...], QuotedTable] = {}
    labels: dict[tuple[str, frozenset[str]], str] = {}  # by a table's place, and the names of its rows
    for table in tables:
        names = frozenset(row.name for row in table.rows)
        if labels.setdefault((table.place, names), table.label) == table.label:
            figures = tuple(row.figure for row in table.rows)
            kept.setdefault(figures if len(figures) >= FEWEST_TELLING_FIGURES else (*figures, names), table)
    rows = {table: {(row.name.lower(), row.figure) for row in table.rows} for table in kept.values()}
    return [table for table, own in rows.items() if not any(own < others for others in rows.values())]
