"""The columns that say how each run fares against its baseline."""

from collections.abc import Callable

from generator.model import words
from generator.model.board import Standings
from generator.model.comparison import Comparison
from generator.tables.entries import Entry
from generator.tables.table import EMPTY, Cell, Column, Heading


def baseline_id(standings: Standings) -> Column[Entry]:
    return _column(Heading("baseline_id", "Baseline", "text"), _baseline_id, standings)


def difference(standings: Standings) -> Column[Entry]:
    """The score minus the baseline's."""
    return _column(Heading("baseline_difference", "Difference"), _difference, standings)


def verdict(standings: Standings) -> Column[Entry]:
    """`better`, `worse`, `same` or `incomparable`. People get its label, and a baseline's own row says so."""
    baseline_ids = {report.identity.id for report in standings.baselines}
    compared = _column(Heading("baseline_verdict", "Verdict", "text"), _verdict, standings)

    def cell(entry: Entry) -> Cell:
        if not entry.seeds and entry.report.identity.id in baseline_ids:
            return Cell("baseline", is_quiet=True)
        return compared.cell(entry)

    return Column(compared.heading, cell)


def _column(heading: Heading, cell_of: Callable[[Comparison], Cell], standings: Standings) -> Column[Entry]:
    """A column that is empty for whatever was not compared. Only single runs are."""

    def cell(entry: Entry) -> Cell:
        comparison = standings.comparisons.get(entry.report.identity.id)
        if entry.seeds or comparison is None:
            return EMPTY
        return cell_of(comparison)

    return Column(heading, cell)


def _baseline_id(comparison: Comparison) -> Cell:
    return Cell(comparison.baseline_id, value=comparison.baseline_id)


def _difference(comparison: Comparison) -> Cell:
    if comparison.difference is None:
        return EMPTY
    return Cell(words.signed(comparison.difference), value=comparison.difference, order=comparison.difference)


def _verdict(comparison: Comparison) -> Cell:
    return Cell(comparison.label, value=comparison.verdict, order=comparison.verdict)
