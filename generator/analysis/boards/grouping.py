"""Make the boards, from the config or else from `comparable.py`, and give each its metric and title."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import PurePath

from generator.analysis.boards import places, signs
from generator.analysis.boards.comparable import ComparableRuns, find_comparable
from generator.analysis.boards.labels import compares_methods, shared_start, short_names
from generator.analysis.boards.members import BoardMembers, group_by, is_scored_on_test, measure_of, objective
from generator.analysis.headline_metric import resolve
from generator.config.schema import Config
from generator.model import slugs, words
from generator.model.errors import ReportError, suggestion
from generator.model.metrics import Metric
from generator.model.report import Report
from generator.readers.names import telling_words
from generator.readers.scrub import public_run_name

MOST_PARTS_OF_A_STORE = 3
_RANDOM_NUMBER = re.compile(r"\d{9,}")  # as MLflow names an experiment's folder
USUAL_SHARE = 0.8  # of a board's runs
LONGEST_HOME = 60  # of a longer path, a title gives only the last part


def group_into_boards(reports: Sequence[Report], config: Config) -> list[BoardMembers]:
    """Return the members of each board that has a run to rank: configured boards first, then the rest by size."""
    boards = _configured_boards(reports, config)

    unassigned = [report for report in reports if report.identity.board is None]
    if config.rank_by:
        boards += _rank_by_boards(unassigned, config.rank_by)
    else:
        boards += _inferred_boards(unassigned)
    return [members for members in boards if members.ranked]


def commonest_metric(reports: Iterable[Report]) -> Metric | None:
    """Return the headline metric that most of the runs have. If any run has a score, only scored runs count."""
    headlines = []
    scored_headlines = []
    for report in reports:
        if report.scoring.headline is None:
            continue
        headlines.append(report.scoring.headline)
        if report.scoring.score is not None:
            scored_headlines.append(report.scoring.headline)

    candidates = scored_headlines or headlines
    counts = Counter(measure_of(metric) for metric in candidates)
    return max(candidates, key=lambda metric: counts[measure_of(metric)], default=None)


def _configured_boards(reports: Sequence[Report], config: Config) -> list[BoardMembers]:
    """Return each board that the config assigns runs to. Those under `boards` come first, in the config's order."""
    members_by_board = group_by(lambda report: report.identity.board, reports)
    names = [name for name in config.boards if name in members_by_board]
    names += [name for name in members_by_board if isinstance(name, str) and name not in config.boards]

    boards = []
    for name in names:
        members = members_by_board[name]
        wanted = config.boards[name].metric if name in config.boards else None
        metric = _ranking_metric(members, wanted, config.place(f"boards.{name}.metric"))
        if metric is None:
            continue
        basis = "The config puts these runs together."
        boards.append(BoardMembers(key=name, origin="board", title=name, basis=basis, metric=metric, reports=members))
    return boards


def _rank_by_boards(reports: Sequence[Report], wanted: str) -> list[BoardMembers]:
    """Return one board of all the runs, or none while no run has logged the metric."""
    metric = _ranking_metric(reports, wanted, "rank_by")
    if metric is None:
        return []
    members = BoardMembers(
        key=slugs.slug(metric.key),
        origin="rank_by",
        title=f"Runs by {metric.label}",
        basis="`rank_by` puts these runs together, whether or not their scores are comparable.",
        metric=metric,
        reports=reports,
    )
    return [members]


def _ranking_metric(reports: Sequence[Report], wanted: str | None, config_key: str) -> Metric | None:
    """Return the metric that `wanted` names, or else the commonest. Raise an error if no run will ever log it."""
    if wanted is None:
        return commonest_metric(reports)

    metric = commonest_metric(report for report in reports if _is_scored_on(report, wanted))
    if metric is not None:
        return metric
    if all(_awaits_first_score(report) for report in reports):
        return None
    if any(resolve(wanted, report.results.values) for report in reports):
        return None  # its runs diverged, or its direction is unknown, which their pages say
    remedy = _metric_remedy(wanted, reports)
    raise ReportError(f"{config_key}: no run logs `{wanted}` as a measure of quality, or has it as a result; {remedy}")


def _is_scored_on(report: Report, wanted: str) -> bool:
    headline = report.scoring.headline
    return headline is not None and resolve(wanted, [headline.key]) is not None


def _awaits_first_score(report: Report) -> bool:
    return report.scoring.score is None and report.progress.status == "unfinished"


def _metric_remedy(wanted: str, reports: Sequence[Report]) -> str:
    """Suggest what to rank on in place of a metric that no run logs."""
    quality_metrics = {}
    for report in reports:
        for key, metric in report.metrics.items():
            if metric.is_quality:
                quality_metrics[key] = metric
    if not quality_metrics:
        return "they logged nothing to rank on"
    by_filter = [f"`{key}`" for key in quality_metrics if key.startswith(f"{wanted},")]
    if by_filter:
        return f"it has several filters, so choose among {words.listing(by_filter)}"
    return suggestion(wanted, quality_metrics)


# Inferred boards, for the runs that the config puts on none.


def _inferred_boards(reports: Sequence[Report]) -> list[BoardMembers]:
    """Return a board for each set of comparable runs, comparisons before searches. No two have the same title."""
    boards = [_titled_board(group) for group in find_comparable(reports)]
    if len(boards) == 1:
        return boards
    boards.sort(key=lambda members: (compares_methods(members), len(members.ranked)), reverse=True)
    task_signs = signs.task_signs([report for members in boards for report in members.ranked])
    task = partial(_task_or_data, task_signs=task_signs)
    store = partial(_store, boards=tuple(boards))
    for detail_of in (task, _variant, _test_set, store, _subject, _first_run, _first_id):
        titles = Counter(members.title for members in boards)
        detailed_titles = Counter((members.title, detail_of(members)) for members in boards)
        for index, members in enumerate(boards):
            detail = detail_of(members)
            if detail and titles[members.title] > detailed_titles[members.title, detail]:
                boards[index] = replace(members, title=members.title + words.aside(detail))
    return boards


def _titled_board(group: ComparableRuns) -> BoardMembers:
    """Return the runs' board, with a key and a title made from what they have in common."""
    first = group.scored[0]
    metric = commonest_metric(list(filterfalse(is_scored_on_test, group.scored)) or group.scored)
    assert metric is not None, "a run with a score has a headline metric"

    key = slugs.slug(metric.key)
    subject = f"runs by {metric.label}"
    sizes = [report.scoring.eval_samples or 0 for report in group.scored]
    if any(sizes):
        key += f"-{min(filter(None, sizes))}"
    if all(sizes):
        examples = _examples(min(sizes), max(sizes))
        subject = f"{metric.label} on {examples}"
        basis = f"All were scored on {metric.label} over {examples}, which suggests the same data but can't prove it."
    elif first.scoring.on_training:
        rewards = "rewards of the same names" if first.training.reward_names else "a reward"
        basis = f"These runs are kept together, and all log {rewards}."
    else:
        basis = f"These runs are kept together, and all were scored on {metric.label}."
    if objective(first):
        subject += f" ({', '.join(objective(first))})"

    prefix = _common_folder(group.scored)
    home = prefix.removesuffix("/") or _common_notebook(group.scored)
    if len(home) > LONGEST_HOME:
        home = home.rpartition("/")[2]
    reports = [*group.scored, *group.diverged]
    prefix = prefix or _usual_folder(group.scored)
    return BoardMembers(
        key=key,
        origin="inferred",
        title=f"{home}: {subject}" if home else words.capital(subject),
        basis=basis,
        metric=metric,
        reports=reports,
        prefix=prefix,
        short_names=short_names(reports, prefix),
        ground=group.ground,
    )


def _examples(fewest: int, most: int) -> str:
    """Return `500 examples` or, for folds, `499–500 examples`."""
    if fewest == most:
        return words.count(most, "example")
    return f"{fewest:,}–{most:,} examples"


def _common_folder(reports: Sequence[Report]) -> str:
    """Return the folders that begin every run's name, with a closing slash: `glue/mrpc/`. It may be empty."""
    folders = shared_start(report.identity.given_name.split("/")[:-1] for report in reports)
    return "".join(f"{folder}/" for folder in folders)


def _usual_folder(reports: Sequence[Report]) -> str:
    """Return the folder that begins nearly every run's name, so that one stray run doesn't lengthen them all."""
    names = [report.identity.name for report in reports]
    [(folder, count)] = Counter("".join(name.partition("/")[:2]) for name in names).most_common(1)
    stay_distinct = len({name.removeprefix(folder) for name in names}) == len(names)
    is_usual = folder.endswith("/") and count >= USUAL_SHARE * len(names)
    return folder if is_usual and stay_distinct and not places.names_a_method(folder) else ""


def _common_notebook(reports: Sequence[Report]) -> str:
    """Return the name of the notebook that holds all of the runs. It is empty if there is no such notebook."""
    path, *others = {PurePath(report.identity.place) for report in reports}
    return path.stem if path.suffix == ".ipynb" and not others else ""


# Details that tell apart boards with one title. Each is empty where a board has no such detail.


def _task_or_data(members: BoardMembers, task_signs: Sequence[signs.Sign]) -> str:
    details: list[str | None] = []
    for sign in task_signs:
        details += {sign.read(report) for report in members.ranked} - {None}
    return ", ".join(dict.fromkeys(filter(None, details)))


def _test_set(members: BoardMembers) -> str:
    size, *others = set(map(signs.TEST_SIZE.read, members.ranked))
    return f"tested on {size}" if size and not others else ""


def _variant(members: BoardMembers) -> str:
    return places.shared_variant(members.ranked)


def _store(members: BoardMembers, boards: Sequence[BoardMembers]) -> str:
    """Name a tracker's board by the end of its runs' folder, as in `src/mlruns/0`, below what all boards share."""
    if not all(report.identity.project for report in members.ranked):
        return ""
    own = _shared_place(members.ranked)
    shared = _shared_place(board.ranked[0] for board in boards)
    parts = filter(public_run_name, own[len(shared) :][-MOST_PARTS_OF_A_STORE:])
    return "/".join(part for part in parts if not _RANDOM_NUMBER.fullmatch(part))


def _shared_place(reports: Iterable[Report]) -> list[str]:
    return shared_start(PurePath(report.identity.place).parts for report in reports)


def _subject(members: BoardMembers) -> str:
    """Name the board by the words that all its runs' names have, below the folder that its title gives."""
    return " ".join(sorted(signs.shared_subject(members.ranked) - set(telling_words(members.title))))


def _first_run(members: BoardMembers) -> str:
    """Name the board by a run that doesn't change with the ranking."""
    first = min(members.ranked, key=lambda report: report.identity.id)
    return f"{members.short_name(first)} and {words.count(len(members.ranked) - 1, 'other')}"


def _first_id(members: BoardMembers) -> str:
    return min(report.identity.id for report in members.ranked)
