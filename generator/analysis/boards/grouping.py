"""Decide which runs are ranked together, and on which metric."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from generator.analysis.boards.members import (
    Roster,
    comparable_sizes,
    evaluated,
    group_by,
    has_unknown_objective,
    headline_measure,
    is_fold,
    is_rankable,
    measure_of,
    objective,
    task_metric_keys,
)
from generator.analysis.headline import resolve
from generator.config.schema import Config
from generator.model import slugs, words
from generator.model.errors import ReportError, suggestion
from generator.model.metrics import Metric
from generator.model.report import Report

# Telling unrelated projects apart by the scale of their losses, where little else shows what they were scored on.


# Losses are on different scales if they differ by such a factor at the first evaluation, and also at their best.
FACTOR_WITHIN_A_FOLDER = 10
FACTOR_BETWEEN_FOLDERS = 4


@dataclass
class _Project:
    """Runs whose losses are on one scale, with the first and the best evaluation loss of each."""

    reports: list[Report]
    first_losses: list[float]
    best_losses: list[float]


def split_into_projects(alike: Sequence[Report]) -> list[list[Report]]:
    """These scored runs as one project or, if their likeness is weak, as one for each scale of loss."""
    if not has_weak_likeness(alike[0]):
        return [list(alike)]

    folder_projects = []
    for siblings in group_by(lambda report: report.identity.folder, alike).values():
        lone_runs = []
        for report in siblings:
            lone_run = _as_project(report)
            if lone_run is None:
                return [list(alike)]
            lone_runs.append(lone_run)
        folder_projects += _joined(lone_runs, FACTOR_WITHIN_A_FOLDER)

    given_order = {report.identity.id: index for index, report in enumerate(alike)}
    projects = _joined(folder_projects, FACTOR_BETWEEN_FOLDERS)
    return [sorted(project.reports, key=lambda report: given_order[report.identity.id]) for project in projects]


def has_weak_likeness(report: Report) -> bool:
    """Whether an unrelated run could easily look like this one.

    Many projects hold out a round number of examples and log only a loss.
    """
    metric = report.scoring.headline
    if metric is None or metric.kind != "loss":
        return False
    if has_unknown_objective(report):
        return True
    return _is_round(report.scoring.eval_samples or 0) and not task_metric_keys(report)


ROUND_MULTIPLE = 10


def _is_round(size: int) -> bool:
    is_power_of_two = size.bit_count() == 1
    return size % ROUND_MULTIPLE == 0 or is_power_of_two


def _as_project(report: Report) -> _Project | None:
    """The run as a project of its own. None unless its losses are positive, since only those have a ratio."""
    metric = report.scoring.headline
    score = report.scoring.score
    if metric is None or score is None or score.value <= 0:
        return None
    losses = evaluated(report, metric)
    if not losses:
        return None
    return _Project([report], [losses.value(0)], [score.value])


def _joined(projects: Sequence[_Project], factor: float) -> list[_Project]:
    """The projects from the lowest loss up, each joined to the one before unless it lies far above that."""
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


# The key, the title and the basis of a roster that the config doesn't name.


def inferred_roster(rivals: Sequence[Report], diverged: Sequence[Report]) -> Roster:
    """The roster of these runs, with a key and a title made from what they have in common."""
    first = rivals[0]
    metric = first.scoring.headline
    assert metric is not None, "a run with a score has a headline metric"

    if first.scoring.on_training:
        key = slugs.slug(metric.key)
        subject = f"runs by {metric.label}"
        basis = _basis_on_training(first)
    else:
        sizes = [report.scoring.eval_samples or 0 for report in rivals]
        examples = _examples(min(sizes), max(sizes))
        key = f"{slugs.slug(metric.key)}-{min(sizes)}"
        subject = f"{metric.label} on {examples}"
        basis = f"All were scored on {metric.label} over {examples}, which suggests the same data but can't prove it."
        if objective(first):
            subject += f" ({', '.join(objective(first))})"

    prefix = _common_folder(rivals)
    return Roster(
        key=key,
        origin="inferred",
        title=_title(subject, prefix),
        basis=basis,
        metric=metric,
        members=[*rivals, *diverged],
        prefix=prefix,
    )


def _examples(fewest: int, most: int) -> str:
    """`500 examples` or, for folds, `499–500 examples`."""
    if fewest == most:
        return words.count(most, "example")
    return f"{fewest:,}–{most:,} examples"


def _basis_on_training(report: Report) -> str:
    if report.training.paradigm == "reinforcement":
        return "These runs share a folder and log the same rewards."
    return "These runs share a folder."


def _title(subject: str, prefix: str) -> str:
    if prefix:
        return f"{prefix.removesuffix('/')}: {subject}"
    return words.capital(subject)


def _common_folder(reports: Sequence[Report]) -> str:
    """The folders that begin every run's name, with a closing slash: `glue/mrpc/`. Empty if there are none."""
    folders_of_runs = [report.identity.name.split("/")[:-1] for report in reports]
    prefix = ""
    for folders_at_depth in zip(*folders_of_runs, strict=False):
        if len(set(folders_at_depth)) > 1:
            break
        prefix += f"{folders_at_depth[0]}/"
    return prefix


# Which runs look like rivals, where the config doesn't say.


FEWEST_RIVALS = 2


def infer_rosters(reports: Sequence[Report]) -> Iterator[Roster]:
    """A roster for each set of runs that seem to have been scored in the same way."""
    sizes = comparable_sizes(reports)
    by_likeness = group_by(lambda report: _likeness(report, sizes[report.identity.id]), reports)
    for likeness, alike in by_likeness.items():
        if likeness is None:
            continue
        if alike[0].scoring.on_training:
            yield from _rosters_on_training(alike)
        else:
            yield from _rosters_by_task(alike)


def _likeness(report: Report, size: int | None) -> Hashable | None:
    """A key that is equal for runs that may share a board. None if nothing shows what the run was scored on."""
    if report.scoring.on_training:
        return headline_measure(report), report.identity.folder, report.training.reward_names
    if not size:
        return None
    # The paradigm counts: a DPO loss is not a language model's.
    return headline_measure(report), size, report.training.paradigm, objective(report), is_fold(report)


def _rosters_on_training(alike: Sequence[Report]) -> Iterator[Roster]:
    """The one roster of runs that are scored on a training series, such as a reward, if they are enough."""
    rivals = [report for report in alike if is_rankable(report)]
    diverged = [report for report in alike if report.has_diverged]
    if len(rivals) >= FEWEST_RIVALS:
        yield inferred_roster(rivals, diverged)


def _rosters_by_task(alike: Sequence[Report]) -> Iterator[Roster]:
    """Rosters of runs that share a task metric, the commonest first. Runs that log none come last, together.

    Evaluation sets of one size are not the same set if one is scored by WER and the other by F1.
    """
    waiting = [report for report in alike if is_rankable(report)]
    diverged = [report for report in alike if report.has_diverged]
    while len(waiting) >= FEWEST_RIVALS:
        task_key = _commonest_task_key(waiting)
        rivals = [report for report in waiting if _is_scored_with(report, task_key)]
        waiting = [report for report in waiting if not _is_scored_with(report, task_key)]
        if len(rivals) < FEWEST_RIVALS:
            continue
        yield from _rosters_by_project(rivals, [report for report in diverged if _was_evaluated_with(report, task_key)])
        diverged = [report for report in diverged if not _was_evaluated_with(report, task_key)]


def _rosters_by_project(rivals: Sequence[Report], diverged: Sequence[Report]) -> Iterator[Roster]:
    """A roster for each project among these runs. If there are several, a diverged run goes with its folder."""
    projects = split_into_projects(rivals)
    if len(projects) == 1:
        yield inferred_roster(rivals, diverged)
        return
    diverged_by_folder = group_by(lambda report: report.identity.folder, diverged)
    for project in projects:
        if len(project) < FEWEST_RIVALS:
            continue
        project_diverged = []
        for report in project:
            project_diverged += diverged_by_folder.pop(report.identity.folder, [])
        yield inferred_roster(project, project_diverged)


def _commonest_task_key(reports: Sequence[Report]) -> str | None:
    counts: Counter[str] = Counter()
    for report in reports:
        counts.update(sorted(task_metric_keys(report)))
    return max(counts, key=lambda key: counts[key], default=None)


def _is_scored_with(report: Report, task_key: str | None) -> bool:
    if task_key is None:
        return True
    return task_key in task_metric_keys(report)


def _was_evaluated_with(report: Report, task_key: str | None) -> bool:
    """Whether any of the run's evaluations has this metric. A diverged run may have no scoring step to look at."""
    if report.evaluations is None:
        return False
    if task_key is None:
        return True
    return any(metric.key == task_key for metric in report.evaluations.metrics)


# Which runs are ranked together, and on which metric.


def form_rosters(reports: Sequence[Report], config: Config) -> list[Roster]:
    """A roster for each board that has a run to rank: the configured boards first, then the others by size."""
    rosters = _configured_rosters(reports, config)

    unassigned = [report for report in reports if report.identity.board is None]
    if config.rank_by:
        rosters += _rank_by_rosters(unassigned, config.rank_by)
    else:
        rosters += sorted(infer_rosters(unassigned), key=lambda roster: len(roster.ranked), reverse=True)
    return [roster for roster in rosters if roster.ranked]


def commonest_metric(reports: Iterable[Report]) -> Metric | None:
    """The headline metric that most of the runs have. If any run has a score, only such runs count."""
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


def _configured_rosters(reports: Sequence[Report], config: Config) -> list[Roster]:
    """A roster for each `board` that runs are assigned to. Those under `boards` come first, in the config's order."""
    members_by_board = group_by(lambda report: report.identity.board, reports)
    names = [name for name in config.boards if name in members_by_board]
    names += [name for name in members_by_board if isinstance(name, str) and name not in config.boards]

    rosters = []
    for name in names:
        members = members_by_board[name]
        wanted = None
        if name in config.boards:
            wanted = config.boards[name].metric
        metric = _ranking_metric(members, wanted, config.place(f"boards.{name}.metric"))
        if metric is None:
            continue
        basis = "The config puts these runs together."
        rosters.append(Roster(key=name, origin="board", title=name, basis=basis, metric=metric, members=members))
    return rosters


def _rank_by_rosters(reports: Sequence[Report], wanted: str) -> list[Roster]:
    """One roster of all the runs, or none while no run has logged the metric."""
    metric = _ranking_metric(reports, wanted, "rank_by")
    if metric is None:
        return []
    roster = Roster(
        key=slugs.slug(metric.key),
        origin="rank_by",
        title=f"Runs by {metric.label}",
        basis="`rank_by` puts these runs together, whether or not their scores are comparable.",
        metric=metric,
        members=reports,
    )
    return [roster]


def _ranking_metric(reports: Sequence[Report], wanted: str | None, config_key: str) -> Metric | None:
    """The metric that `wanted` names, or without it the commonest. It is an error if no run will ever log it."""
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
    if headline is None:
        return False
    return resolve(wanted, {headline.key: None}) is not None


def _awaits_first_score(report: Report) -> bool:
    return report.scoring.score is None and report.progress.status == "unfinished"


def _metric_remedy(wanted: str, reports: Sequence[Report]) -> str:
    """What to rank on in place of a metric that no run logs."""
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
