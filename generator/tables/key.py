"""The sentences below a table that explain its figures and marks."""

from collections.abc import Sequence

from generator.model.board import Board
from generator.model.report import Report
from generator.tables.entries import Entry, reports_of
from generator.tables.result_notes import results_key
from generator.tables.run_columns import INTERIM_KEY, TIE_SIGN
from generator.tables.table import Cell, Table


def key_of(table: Table, entries: Sequence[Entry]) -> list[str]:
    """A sentence for each notation that the table uses, and for no other."""
    cells: list[Cell] = []
    for row in table.rows:
        cells += row
    reports = reports_of(entries)

    sentences = _about_rows(entries)
    if any(heading.key == INTERIM_KEY for heading in table.headings):
        sentences.append("“Rank so far” places an unfinished run among the runs that were evaluated at the same step.")
    if any(cell.interval for cell in cells):
        sentences.append(_about_intervals(reports))

    metric_keys = [heading.key for heading in table.headings if heading.metric]
    sentences += results_key(reports, metric_keys)

    if _shows_ties(entries):
        sentences.append(
            f"The sign {TIE_SIGN} after a rank means no clear difference from the leader, at 95% confidence."
        )
    if any(cell.is_best for cell in cells):
        sentences.append("Bold marks a board’s best value in each column.")
    return sentences


def _about_rows(entries: Sequence[Entry]) -> list[str]:
    """The sentences about rows of several runs, and about dead runs."""
    groups = [entry.seeds for entry in entries if entry.seeds]

    sentences = []
    if groups:
        sentences.append("A row of several runs (n) shows their mean ± standard deviation.")
    if any(group.repeat_kind == "fold" for group in groups):
        sentences.append("Each fold is scored on other data, so folds are ranked only by their mean.")
    if any(report.is_dead and report.scoring.score for report in reports_of(entries)):
        sentences.append("A dead run’s figures are no result, and never count as the best. Its findings say why.")
    return sentences


def _about_intervals(reports: Sequence[Report]) -> str:
    if any(report.scoring.result for report in reports):
        return "The range with a single run’s score is its 95% interval, from its own standard error or size."
    return "The range with a single run’s score is its 95% Wilson interval."


def arrow_key(table: Table) -> list[str]:
    """What the arrows mean, for a table outside a page. A page explains them where they stand."""
    metrics = [heading.metric for heading in table.headings]
    for row in table.rows:
        metrics += [cell.metric for cell in row]
    directions = {metric.direction for metric in metrics if metric}

    sentences = []
    if "max" in directions:
        sentences.append("↑: higher is better.")
    if "min" in directions:
        sentences.append("↓: lower is better.")
    return sentences


def how_scored(board: Board) -> str:
    """Where the board's figures come from."""
    leader = board.best_run
    if any(report.scoring.result for report in board.reports):
        return "A score was measured after training, and the validation metrics are those of the same weights."
    if leader.scoring.on_training:
        return "A score is the mean of the log’s last tenth, as are the other metrics."
    unit = leader.progress.timeline.unit
    return f"A score is the run’s best evaluation, and the other metrics are from that same {unit}."


def _shows_ties(entries: Sequence[Entry]) -> bool:
    """Whether a rank in the table bears the sign for a tie: a seed group's, or a run's where seeds can be opened."""
    groups = [entry.group for entry in entries if entry.group]
    if any(group.tied_with_leader for group in groups):
        return True

    can_show_single_runs = any(entry.is_seed for entry in entries)
    if not can_show_single_runs:
        return False
    places = [entry.place for entry in entries if entry.place]
    return any(place.tied_with_leader for place in places)
