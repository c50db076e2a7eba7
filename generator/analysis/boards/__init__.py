"""Reports -> Boards: who is compared with whom, in what order, and how sure that order is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.analysis.boards.baseline import choose_baselines, compare_with_baselines
from generator.analysis.boards.grouping import form_rosters
from generator.analysis.boards.members import Roster
from generator.analysis.boards.ranking import lead_sentences, place_runs, place_unfinished_runs, rank_seed_groups
from generator.analysis.boards.seeds import form_seed_groups, one_run_for_each_trial, sets_of_repeats, varied_settings
from generator.analysis.boards.warnings import reasons_for_no_rank, warnings
from generator.analysis.rules import examine_board
from generator.config.schema import BoardConfig, Config
from generator.model import slugs, words
from generator.model.board import Board, RankedRun, Standings
from generator.model.report import Report
from generator.model.run import Skipped


def form_standings(
    reports: Sequence[Report],
    skipped: Sequence[Skipped],
    config: Config,
    baseline: str | None = None,
    tolerance: float | None = None,
) -> Standings:
    """The boards that these runs make up, why the other runs have no rank, and how runs fare against their baselines.

    `baseline` is the id of a run to compare all others with. Without it, each board's configured baseline serves.
    `tolerance` is how far a score may lie from its baseline's, in the metric's units, and count as the same.
    """
    reports = one_run_for_each_trial(reports, _pinned_ids(config, baseline))
    rosters = form_rosters(reports, config)
    baselines = choose_baselines(reports, config, baseline)

    boards = []
    taken_ids: set[str] = set()
    for roster in rosters:
        board_id = slugs.claim(_wanted_id(roster), taken_ids)
        board = _form_board(board_id, roster, baselines, config)
        boards.append(replace(board, findings=examine_board(board)))

    return Standings(
        reports=tuple(reports),
        boards=tuple(boards),
        unranked=reasons_for_no_rank(reports, rosters, config),
        skipped=tuple(skipped),
        comparisons=compare_with_baselines(reports, baselines, boards, tolerance),
    )


def _pinned_ids(config: Config, baseline: str | None) -> set[str]:
    """The ids by which the user refers to runs."""
    ids = [baseline]
    ids += [entry.id for entry in config.runs]
    ids += [board.baseline for board in config.boards.values()]
    return {run_id for run_id in ids if run_id}


def _wanted_id(roster: Roster) -> str:
    if slugs.is_safe(roster.key):
        return roster.key
    return slugs.slug(roster.key)


def _form_board(board_id: str, roster: Roster, baselines: Mapping[str, Report], config: Config) -> Board:
    """The roster's board, as yet without findings."""
    board_config = _board_config(roster, config)
    members = [*roster.ranked, *roster.diverged]
    varied = varied_settings(members)
    repeat_sets = sets_of_repeats(members)
    places = place_runs(roster.ranked, repeat_sets, roster.metric)
    seed_groups = rank_seed_groups(form_seed_groups(repeat_sets, places, varied, roster.prefix), roster.metric)
    return Board(
        id=board_id,
        title=board_config.title or roster.title,
        description=board_config.description,
        metric=roster.metric,
        ranked=places,
        seed_groups=seed_groups,
        diverged=tuple(roster.diverged),
        varied=varied,
        baseline=_baseline_place(places, baselines),
        lead=lead_sentences(seed_groups, roster.metric),
        basis=_basis(roster),
        prefix=roster.prefix,
        warnings=tuple(warnings(roster, places)),
        ranks_so_far=place_unfinished_runs(roster),
    )


def _board_config(roster: Roster, config: Config) -> BoardConfig:
    """What the config says about this board. An inferred board whose key happens to match is not meant."""
    if roster.origin == "board" and roster.key in config.boards:
        return config.boards[roster.key]
    return BoardConfig()


def _basis(roster: Roster) -> str:
    """Why the runs are together. An inferred roster's basis names the evaluation set's size already."""
    if roster.origin == "inferred" or not roster.eval_samples:
        return roster.basis
    return f"{roster.basis} All were evaluated on {words.count(roster.eval_samples, 'example')}."


def _baseline_place(places: Sequence[RankedRun], baselines: Mapping[str, Report]) -> RankedRun | None:
    """The place of the board's baseline. None if it has none, or if that run has no place here."""
    for place in places:
        if baselines.get(place.report.identity.id) is place.report:
            return place
    return None
