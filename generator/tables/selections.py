"""Which columns each table has, and the key that explains them."""

from collections.abc import Sequence

from generator.analysis.boards.members import score_of
from generator.model import words
from generator.model.board import LAST_VALUE, Board, RankedRun, SeedGroup, Standings
from generator.model.report import Report
from generator.tables import run_columns as runs
from generator.tables.metric_columns import main_test_column, metric_columns, results_key, second_metric_columns
from generator.tables.run_columns import RANK_SO_FAR_KEY, TIE_SIGN, difference, hyperparameter_columns, verdict
from generator.tables.score_columns import (
    OWN_LAST,
    OWN_SCORE,
    SCORE_OR_TRAINING_LOSS,
    TRAINING_LOSS,
    against_baseline,
    best_saved,
    board_score,
    last_value,
    time_taken,
    whole_time,
)
from generator.tables.table import Cell, Column, Entry, Heading, Table, reports_of

RESCALED = "Percentages are shown as fractions."
ROOMY_COLUMNS = 5  # with more optional columns on show, the time starts hidden

OTHER_RUNS_ON_PAGE = (
    runs.FULL_NAME,
    OWN_SCORE,
    runs.CURVE,
    OWN_LAST,
    runs.STATUS,
    runs.WORST_FINDING,
    runs.WHY_UNRANKED,
)

OTHER_RUNS_IN_BRIEF = (runs.FULL_NAME, OWN_SCORE, runs.STATUS, runs.WORST_FINDING, runs.WHY_UNRANKED)


def other_runs_in_terminal(standings: Standings) -> list[Column[Entry]]:
    """Return the columns of the unranked runs. Where no run has a score, the training loss is the figure to show."""
    has_scores = any(report.scoring.score for report in standings.reports)
    return [
        runs.FULL_NAME.labelled("run"),
        SCORE_OR_TRAINING_LOSS.labelled("score") if has_scores else TRAINING_LOSS.labelled("last training loss"),
        runs.STATUS.labelled("status"),
        runs.WORST_FINDING.labelled("finding"),
        runs.WHY_UNRANKED.labelled("why it has no rank"),
    ]


def other_runs_title(standings: Standings) -> str:
    if standings.boards:
        return "Other runs"
    return "Runs"


def board_naming(board: Board) -> list[Column[Entry]]:
    """Return the columns that identify a row: its rank and its name."""
    if board.has_seeds:
        return [runs.GROUP_RANK, runs.NAME_ON_BOARD.labelled("Setting or run")]
    return [runs.GROUP_RANK, runs.NAME_ON_BOARD]


def board_on_page(board: Board) -> list[Column[Entry]]:
    """Return the board's columns, without those that would say of every run that nothing is known."""
    reports = (*board.reports, *board.diverged)
    columns = [*board_naming(board), board_score(board)]
    if any(report.outline.key for report in board.reports):
        columns.append(runs.CURVE)
    columns += _optional_columns(board)
    if any(report.progress.status != "unknown" for report in reports):
        columns.append(runs.STATUS)
    if any(report.diagnosis.checked for report in reports):
        columns.append(runs.WORST_FINDING)
    return columns


def board_figures(board: Board) -> list[Column[Entry]]:
    """Return the score and every optional column."""
    return [board_score(board), *_optional_columns(board), best_saved(board)]


def board_figures_in_print(board: Board) -> list[Column[Entry]]:
    """Return the few columns that fit across a sheet of paper."""
    columns = [board_score(board)]
    if board.baseline:
        columns.append(against_baseline(board, board.baseline))
    columns += _main_hyperparameters(board)
    columns += [column for column in metric_columns(board) if column.heading.is_shown]
    return columns


def _main_hyperparameters(board: Board) -> list[Column[Entry]]:
    """Return the first few hyperparameters that vary, or none if every row is already named by them."""
    if all(_is_named_by_hyperparameters(group, board) for group in board.seed_groups):
        return []
    return [column for column in hyperparameter_columns(board) if column.heading.is_shown]


def _is_named_by_hyperparameters(group: SeedGroup, board: Board) -> bool:
    settings = group.best_run.settings
    if not all(key in settings for key in board.varied):
        return False
    return group.name == words.named_settings(settings, board.varied)


def _optional_columns(board: Board) -> list[Column[Entry]]:
    """Return the columns that a reader may show or hide, without those that would say nothing on this board."""
    columns = []
    if not all(report.scoring.result for report in board.reports):
        columns.append(last_value(board))
    if any(_saved_other_than_best(run) for run in board.ranked):
        columns.append(best_saved(board))
    if board.baseline:
        columns.append(against_baseline(board, board.baseline))
    if board.notable_ranks_so_far:
        columns.append(runs.rank_at_same_step(board))
    columns += hyperparameter_columns(board)
    columns += metric_columns(board)
    if any(whole_time(run.report) for run in board.ranked):
        shown_columns = [column for column in columns if column.heading.is_shown]
        columns.append(time_taken(is_shown=len(shown_columns) <= ROOMY_COLUMNS))
    return columns


def _saved_other_than_best(run: RankedRun) -> bool:
    checkpoint = run.report.scoring.best_saved
    return checkpoint is not None and checkpoint.value != score_of(run.report)


def seed_groups_in_terminal(board: Board) -> list[Column[Entry]]:
    return [runs.GROUP_RANK, runs.NAME_ON_BOARD.labelled("group"), *_figures_in_terminal(board)]


def _figures_in_terminal(board: Board) -> list[Column[Entry]]:
    """Return the score and, if the runs were tested, the main test result."""
    columns = [board_score(board).labelled(board.metric.label)]
    test_column = main_test_column(board)
    if test_column:
        columns.append(test_column)
    return columns


def board_in_terminal(board: Board) -> list[Column[Entry]]:
    score, *tested = _figures_in_terminal(board)
    others = {column.heading.key: column for column in (*second_metric_columns(board), *tested)}
    last = [last_value(board).labelled("last")] if board.other_figure == LAST_VALUE else []
    columns = [runs.RUN_RANK, runs.NAME_ON_BOARD.labelled("run"), score, *last, *others.values()]
    columns += _main_hyperparameters(board)
    columns += [runs.WEIGHTS_TO_USE.labelled("use"), runs.STATUS.labelled("status")]
    if board.notable_ranks_so_far:
        columns.append(runs.rank_at_same_step(board).labelled("rank so far"))
    return [*columns, runs.WORST_FINDING.labelled("finding")]


def comparison(standings: Standings) -> list[Column[Entry]]:
    """Return the columns that compare each run with its baseline."""
    return [runs.FULL_NAME, OWN_SCORE, difference(standings), verdict(standings), runs.STATUS]


LEADERS_IN_TERMINAL: list[Column[Board]] = [
    Column(Heading("board", "board", "text"), lambda board: Cell(board.title)),
    Column(Heading("first", "first", "text"), lambda board: Cell(board.leader_text)),
    Column(Heading("score", "score", "text"), lambda board: Cell(board.best_score_text)),
]


def comparison_in_terminal(standings: Standings) -> list[Column[Entry]]:
    return [column.labelled(column.heading.label.lower()) for column in comparison(standings)]


# The sentences below a table that explain its figures and marks.


def key_of(table: Table, entries: Sequence[Entry]) -> list[str]:
    """Return a sentence for each notation that the table uses."""
    cells = [cell for row in table.rows for cell in row]
    reports = reports_of(entries)

    sentences = _about_rows(entries)
    if any(heading.key == RANK_SO_FAR_KEY for heading in table.headings):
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
    """Return the sentences about rows of several runs, and about dead runs."""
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
    """Explain the arrows, for a table outside a page. A page explains each arrow in place."""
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


def ranked_by(label: str) -> str:
    return f"Ranked by {label}."


def how_scored(board: Board) -> str:
    """Say where the board's figures come from."""
    if board.is_rescaled:
        return f"{_where_scores_come_from(board)} {RESCALED}"
    return _where_scores_come_from(board)


def _where_scores_come_from(board: Board) -> str:
    leader = board.best_run
    result_count = sum(report.scoring.result is not None for report in board.reports)
    if 0 < result_count < len(board.ranked):
        return "A score is the run’s best evaluation or, where it logged none, its result after training."
    if result_count and not any(report.scoring.at_score for report in board.reports):
        return "A score is the run’s final result."
    if result_count:
        return "A score was measured after training, and the validation metrics are those of the same weights."
    if leader.scoring.on_training:
        return "A score is the mean of the log’s last tenth, as are the other metrics."
    unit = leader.progress.timeline.unit
    return f"A score is the run’s best evaluation, and the other metrics are from that same {unit}."


def _shows_ties(entries: Sequence[Entry]) -> bool:
    """Return whether any rank in the table has the tie sign: a group's, or a run's if seeds can be opened."""
    groups = [entry.group for entry in entries if entry.group]
    if any(group.tied_with_leader for group in groups):
        return True

    can_show_single_runs = any(entry.is_seed for entry in entries)
    if not can_show_single_runs:
        return False
    return any(entry.ranked_run.tied_with_leader for entry in entries if entry.ranked_run)
