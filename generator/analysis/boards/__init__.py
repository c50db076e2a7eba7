"""Turn reports into boards: which runs are compared, in what order, and how certain that order is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.analysis.boards.baseline import choose_baselines, compare_with_baselines
from generator.analysis.boards.grouping import group_into_boards
from generator.analysis.boards.hyperparameters import moving_together, varied_hyperparameters, with_differences
from generator.analysis.boards.identities import (
    one_run_for_each_trial,
    rows_of_trainings,
    with_distinct_names,
    with_parents,
    without_exact_repeats,
    without_summaries,
)
from generator.analysis.boards.labels import name_clues, row_names
from generator.analysis.boards.lead_sentences import lead_sentences, other_leader
from generator.analysis.boards.members import BoardMembers
from generator.analysis.boards.own_tables import with_own_leader
from generator.analysis.boards.ranking import rank_runs, rank_seed_groups, rank_unfinished_runs
from generator.analysis.boards.seeds import form_seed_groups, sets_of_repeats
from generator.analysis.boards.unranked import (
    reasons_for_no_rank,
    reasons_for_separate_boards,
    with_better_scores_elsewhere,
)
from generator.analysis.boards.warnings import board_warnings, fold_warnings
from generator.analysis.rules import examine_board
from generator.config.schema import BoardConfig, Config
from generator.model import slugs, words
from generator.model.board import Board, Standings
from generator.model.report import Report
from generator.model.run import Skipped


def form_standings(
    reports: Sequence[Report],
    skipped: Sequence[Skipped],
    config: Config,
    baseline: str | None = None,
    tolerance: float | None = None,
) -> Standings:
    """Rank the runs on boards, say why the other runs have no rank, and compare runs with their baselines.

    `baseline` is the id of a run to compare all others with, in place of each board's configured baseline. `tolerance`
    is how far a score may be from its baseline's, in the metric's units, and still count as the same.
    """
    pinned_ids = _pinned_ids(config, baseline)
    reports = without_summaries(one_run_for_each_trial(reports, pinned_ids), pinned_ids)
    reports = with_parents(with_distinct_names(without_exact_repeats(reports, pinned_ids)))
    reports, memberships = with_differences(reports, group_into_boards(reports, config), config)
    baselines = choose_baselines(reports, config, baseline)

    boards = []
    taken_ids: set[str] = set()
    for members, apart in zip(memberships, reasons_for_separate_boards(memberships), strict=True):
        board_id = slugs.claim(members.key if slugs.is_safe(members.key) else slugs.slug(members.key), taken_ids)
        board = replace(_form_board(board_id, members, baselines, config), apart=apart)
        if board.ground == "assumed" and members.eval_samples and baseline in board.seed_group_by_run_id:
            board = replace(board, ground="matched")  # the user named the baseline, so equal sizes are no coincidence
        if board.ground != "assumed":
            board = replace(board, findings=examine_board(board))
        boards.append(board)

    rows = rows_of_trainings(reports, memberships)
    return Standings(
        reports=tuple(reports),
        boards=tuple(map(with_own_leader, with_better_scores_elsewhere(boards, reports))),
        unranked=reasons_for_no_rank(reports, memberships, rows, config),
        skipped=tuple(skipped),
        comparisons=compare_with_baselines(reports, baselines, boards, tolerance),
        ranked_by_a_row=frozenset(rows),
    )


def _pinned_ids(config: Config, baseline: str | None) -> set[str]:
    """Return the ids by which the user refers to runs."""
    ids = [baseline]
    ids += [entry.id for entry in config.runs]
    ids += [board.baseline for board in config.boards.values()]
    return {run_id for run_id in ids if run_id}


def _form_board(board_id: str, members: BoardMembers, baselines: Mapping[str, Report], config: Config) -> Board:
    """Rank the members and group their seeds. The board has no findings yet."""
    board_config = BoardConfig()
    if members.origin == "board":  # an inferred board's key may match a configured board's by chance
        board_config = config.boards.get(members.key, board_config)
    reports = [*members.ranked, *members.diverged]
    varied = varied_hyperparameters(reports)
    columns = moving_together(reports, varied)
    clues = name_clues(reports)
    repeat_sets = sets_of_repeats(reports)
    names = row_names(repeat_sets, columns, clues, members)
    ranked = rank_runs(members, repeat_sets)
    seed_groups = rank_seed_groups(form_seed_groups(repeat_sets, ranked, names), members.metric)
    other = other_leader(seed_groups, members.metric)
    return Board(
        id=board_id,
        title=board_config.title or members.title,
        description=board_config.description,
        metric=members.metric,
        ranked=ranked,
        seed_groups=seed_groups,
        diverged=tuple(members.diverged),
        varied=varied,
        columns=columns,
        name_clues=clues,
        baseline=next((run for run in ranked if baselines.get(run.report.identity.id) is run.report), None),
        lead=lead_sentences(seed_groups, members.metric, other),
        basis=_basis(members),
        prefix=members.prefix,
        short_names=members.short_names,
        other_figure=other.key if other else None,
        warnings=(*board_warnings(members, ranked), *fold_warnings(seed_groups)),
        ground=members.ground,
        ranks_so_far=rank_unfinished_runs(members),
    )


def _basis(members: BoardMembers) -> str:
    """Say why the runs are together. An inferred board's basis already gives the evaluation size."""
    if members.origin == "inferred" or not members.eval_samples:
        return members.basis
    return f"{members.basis} All were evaluated on {words.count(members.eval_samples, 'example')}."
