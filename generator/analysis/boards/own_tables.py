"""Say so where a project's own table of scores has another leader than the board of the same models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse

from generator.model import words
from generator.model.board import Board
from generator.model.main_metrics import measure_name
from generator.model.quoted_tables import QuotedRow, QuotedTable, each_table_once
from generator.model.report import Report
from generator.readers.comparisons.matching import is_same_score, name_key

FEWEST_SHARED_MODELS = 2  # that show a table and a board to be one comparison


def with_own_leader(board: Board) -> Board:
    """Add the table's leader to an inferred board's lead, unless that names a better run off the board already."""
    if board.ground == "config" or board.better_elsewhere:
        return board
    tables = each_table_once(table for report in board.reports for table in report.origin.quoted_tables)
    sentence = next(filter(None, (_other_leader(table, board) for table in tables)), "")
    return replace(board, lead=f"{board.lead} {sentence}", better_elsewhere=sentence) if sentence else board


def _other_leader(table: QuotedTable, board: Board) -> str:
    is_on_other_metric = board.metric.kind == "task" and measure_name(table.key) != measure_name(board.metric.key)
    if table.is_gathered or is_on_other_metric:
        return ""
    leaders = [report for group in board.seed_groups if group.rank == 1 for report in group.reports]
    own = next((row for row in table.rows if _is_of_any(row, leaders)), None)
    if own is None:
        return ""
    rivals = [row for row in table.rows if row.data == own.data]
    on_board = [row for row in rivals if _is_of_any(row, board.reports)]
    first = rivals[0]
    if first.figure == own.figure or len(on_board) < FEWEST_SHARED_MODELS or (first in on_board and board.other_figure):
        return ""
    scores = f"{table.label} {first.figure}, against {own.figure} for {own.name}"
    return f"The project's own scores put {first.name} first: {scores}."


def _is_of_any(row: QuotedRow, reports: Sequence[Report]) -> bool:
    """Tell whether the row has the name of one of the runs, or one of their results."""
    names = {name_key(report.identity.name.rpartition("/")[2]) for report in reports} - {""}
    if name_key(row.name) in names:
        return True
    results = (value for report in reports for value in report.results.values.values())
    telling = filterfalse(words.is_coarse, results)  # two digits recur by chance
    return not words.is_coarse(row.score) and any(is_same_score(row.score, value) for value in telling)
