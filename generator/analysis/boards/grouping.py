"""Decide which runs are ranked together, and on which metric."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from generator.analysis.boards.members import (
    BoardMembers,
    evaluation_curve,
    group_by,
    has_unknown_objective,
    headline_measure,
    is_rankable,
    measure_of,
    objective,
    task_metric_keys,
)
from generator.analysis.boards.seeds import is_fold, name_key
from generator.analysis.headline import resolve
from generator.config.schema import Config
from generator.model import slugs, words
from generator.model.errors import ReportError, suggestion
from generator.model.metrics import Metric
from generator.model.report import Report

FEWEST_RUNS = 2  # on an inferred board


def group_into_boards(reports: Sequence[Report], config: Config) -> list[BoardMembers]:
    """Return the members of each board that has a run to rank: configured boards first, then the rest by size."""
    boards = _configured_boards(reports, config)

    unassigned = [report for report in reports if report.identity.board is None]
    if config.rank_by:
        boards += _rank_by_boards(unassigned, config.rank_by)
    else:
        boards += sorted(_inferred_boards(unassigned), key=lambda members: len(members.ranked), reverse=True)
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
    return headline is not None and resolve(wanted, {headline.key: None}) is not None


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


def _inferred_boards(reports: Sequence[Report]) -> Iterator[BoardMembers]:
    """Yield a board for each set of runs that seem to have been scored in the same way."""
    sizes = comparable_sizes(reports)
    by_key = group_by(lambda report: _comparison_key(report, sizes[report.identity.id]), reports)
    for key, alike in by_key.items():
        if key is None:
            continue
        if alike[0].scoring.on_training:
            yield from _boards_on_training(alike)
        else:
            yield from _boards_by_task(alike)


def _comparison_key(report: Report, size: int | None) -> Hashable | None:
    """Return a key that is equal for runs that may share a board, or None if the run's data is unknown."""
    if report.scoring.on_training:
        return headline_measure(report), report.identity.folder, report.training.reward_names
    if not size:
        return None
    # The paradigm counts: a DPO loss is not a language model's.
    return headline_measure(report), size, report.training.paradigm, objective(report), is_fold(report)


def _boards_on_training(alike: Sequence[Report]) -> Iterator[BoardMembers]:
    """Yield the board of runs that are scored on a training series, such as a reward, if there are enough."""
    comparable = [report for report in alike if is_rankable(report)]
    diverged = [report for report in alike if report.has_diverged]
    if len(comparable) >= FEWEST_RUNS:
        yield _titled_board(comparable, diverged)


def _boards_by_task(alike: Sequence[Report]) -> Iterator[BoardMembers]:
    """Yield a board for each shared task metric, the commonest first, and then one for runs that log none.

    Two evaluation sets of equal size are different sets if one is scored by WER and the other by F1.
    """
    remaining = [report for report in alike if is_rankable(report)]
    diverged = [report for report in alike if report.has_diverged]
    while len(remaining) >= FEWEST_RUNS:
        task_key = _commonest_task_key(remaining)
        comparable = [report for report in remaining if task_key is None or task_key in task_metric_keys(report)]
        remaining = [
            report for report in remaining if task_key is not None and task_key not in task_metric_keys(report)
        ]
        if len(comparable) < FEWEST_RUNS:
            continue
        yield from _boards_by_project(
            comparable, [report for report in diverged if _was_evaluated_with(report, task_key)]
        )
        diverged = [report for report in diverged if not _was_evaluated_with(report, task_key)]


def _boards_by_project(comparable: Sequence[Report], diverged: Sequence[Report]) -> Iterator[BoardMembers]:
    """Yield a board for each project among the runs. If there are several, a diverged run goes with its folder."""
    projects = _split_into_projects(comparable)
    if len(projects) == 1:
        yield _titled_board(comparable, diverged)
        return
    diverged_by_folder = group_by(lambda report: report.identity.folder, diverged)
    for project in projects:
        if len(project) < FEWEST_RUNS:
            continue
        project_diverged = []
        for report in project:
            project_diverged += diverged_by_folder.pop(report.identity.folder, [])
        yield _titled_board(project, project_diverged)


def _commonest_task_key(reports: Sequence[Report]) -> str | None:
    counts: Counter[str] = Counter()
    for report in reports:
        counts.update(sorted(task_metric_keys(report)))
    return max(counts, key=lambda key: counts[key], default=None)


def _was_evaluated_with(report: Report, task_key: str | None) -> bool:
    """Return whether any of the run's evaluations has this metric. A diverged run may have no scoring step."""
    if report.evaluations is None:
        return False
    return task_key is None or any(metric.key == task_key for metric in report.evaluations.metrics)


def comparable_sizes(reports: Sequence[Report]) -> dict[str, int | None]:
    """Map each run's id to its evaluation size. Folds differ a little in size, so each counts as the smallest."""
    sizes = {report.identity.id: report.scoring.eval_samples for report in reports}
    folds = [report for report in reports if report.scoring.eval_samples and is_fold(report)]
    for data_set in _sizes_of_data_sets(folds):
        its_folds = [report.identity.id for report in folds if report.scoring.eval_samples in data_set]
        sizes.update(dict.fromkeys(its_folds, min(data_set)))
    return sizes


def _sizes_of_data_sets(folds: Sequence[Report]) -> list[set[int]]:
    """Return the fold sizes of each data set. Cross-validations with a size in common use one data set."""
    data_sets: list[set[int]] = []
    for cross_validation in group_by(name_key, folds).values():
        sizes = {report.scoring.eval_samples or 0 for report in cross_validation}
        overlapping = [data_set for data_set in data_sets if data_set & sizes]
        data_sets = [data_set for data_set in data_sets if not data_set & sizes]
        data_sets.append(sizes.union(*overlapping))
    return data_sets


def _titled_board(comparable: Sequence[Report], diverged: Sequence[Report]) -> BoardMembers:
    """Return a board of these runs, with a key and a title made from what they have in common."""
    first = comparable[0]
    metric = first.scoring.headline
    assert metric is not None, "a run with a score has a headline metric"

    if first.scoring.on_training:
        key = slugs.slug(metric.key)
        subject = f"runs by {metric.label}"
        basis = "These runs share a folder."
        if first.training.paradigm == "reinforcement":
            basis = "These runs share a folder and log the same rewards."
    else:
        sizes = [report.scoring.eval_samples or 0 for report in comparable]
        examples = _examples(min(sizes), max(sizes))
        key = f"{slugs.slug(metric.key)}-{min(sizes)}"
        subject = f"{metric.label} on {examples}"
        basis = f"All were scored on {metric.label} over {examples}, which suggests the same data but can't prove it."
        if objective(first):
            subject += f" ({', '.join(objective(first))})"

    prefix = _common_folder(comparable)
    return BoardMembers(
        key=key,
        origin="inferred",
        title=f"{prefix.removesuffix('/')}: {subject}" if prefix else words.capital(subject),
        basis=basis,
        metric=metric,
        reports=[*comparable, *diverged],
        prefix=prefix,
    )


def _examples(fewest: int, most: int) -> str:
    """Return `500 examples` or, for folds, `499–500 examples`."""
    if fewest == most:
        return words.count(most, "example")
    return f"{fewest:,}–{most:,} examples"


def _common_folder(reports: Sequence[Report]) -> str:
    """Return the folders that begin every run's name, with a closing slash: `glue/mrpc/`. It may be empty."""
    folders_of_runs = [report.identity.name.split("/")[:-1] for report in reports]
    prefix = ""
    for folders_at_depth in zip(*folders_of_runs, strict=False):
        if len(set(folders_at_depth)) > 1:
            break
        prefix += f"{folders_at_depth[0]}/"
    return prefix


# Separating unrelated projects by the scale of their losses, where little else shows what data they used.


# Losses are on different scales if they differ by such a factor at the first evaluation, and also at their best.
FACTOR_WITHIN_A_FOLDER = 10
FACTOR_BETWEEN_FOLDERS = 4
ROUND_MULTIPLE = 10  # an evaluation size is round if it is a multiple of this, or a power of two


@dataclass
class _Project:
    """A project is a set of runs whose losses are on one scale. It holds each run's first and best loss."""

    reports: list[Report]
    first_losses: list[float]
    best_losses: list[float]


def _split_into_projects(alike: Sequence[Report]) -> list[list[Report]]:
    """Split the runs by the scale of their losses if they could match by chance, and else keep them together."""
    if not could_match_by_chance(alike[0]):
        return [list(alike)]

    folder_projects = []
    for siblings in group_by(lambda report: report.identity.folder, alike).values():
        lone_runs = []
        for report in siblings:
            lone_run = _as_project(report)
            if lone_run is None:
                return [list(alike)]
            lone_runs.append(lone_run)
        folder_projects += _merge_by_scale(lone_runs, FACTOR_WITHIN_A_FOLDER)

    given_order = {report.identity.id: index for index, report in enumerate(alike)}
    projects = _merge_by_scale(folder_projects, FACTOR_BETWEEN_FOLDERS)
    return [sorted(project.reports, key=lambda report: given_order[report.identity.id]) for project in projects]


def could_match_by_chance(report: Report) -> bool:
    """Return whether an unrelated run could easily look comparable with this one.

    Many projects hold out a round number of examples and log only a loss.
    """
    metric = report.scoring.headline
    if metric is None or metric.kind != "loss":
        return False
    if has_unknown_objective(report):
        return True
    return _is_round(report.scoring.eval_samples or 0) and not task_metric_keys(report)


def _is_round(size: int) -> bool:
    is_power_of_two = size.bit_count() == 1
    return size % ROUND_MULTIPLE == 0 or is_power_of_two


def _as_project(report: Report) -> _Project | None:
    """Return the run as a project of its own, or None unless its loss is positive, as a ratio needs."""
    metric = report.scoring.headline
    score = report.scoring.score
    if metric is None or score is None or score.value <= 0:
        return None
    losses = evaluation_curve(report, metric)
    if not losses:
        return None
    return _Project([report], [losses.value(0)], [score.value])


def _merge_by_scale(projects: Sequence[_Project], factor: float) -> list[_Project]:
    """Merge the projects from the lowest loss up. A project stays apart if its losses are `factor` times higher."""
    joined: list[_Project] = []
    highest_first_loss = 0.0
    highest_best_loss = 0.0
    for project in sorted(projects, key=lambda project: min(project.best_losses)):
        starts_far_above = min(project.first_losses) >= factor * highest_first_loss
        stays_far_above = min(project.best_losses) >= factor * highest_best_loss
        if not joined or (starts_far_above and stays_far_above):
            joined.append(_Project([], [], []))
        joined[-1].reports += project.reports
        joined[-1].first_losses += project.first_losses
        joined[-1].best_losses += project.best_losses
        highest_first_loss = max(highest_first_loss, *project.first_losses)
        highest_best_loss = max(highest_best_loss, *project.best_losses)
    return joined
