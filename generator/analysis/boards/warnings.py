"""Reasons to distrust a board's order, and reasons why a run has no rank."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from generator.analysis.boards.grouping import has_weak_likeness
from generator.analysis.boards.members import (
    Roster,
    comparable_sizes,
    describe_objective,
    group_by,
    has_unknown_objective,
    headline_measure,
    is_fold,
    is_rankable,
    objective,
    task_metric_keys,
)
from generator.analysis.stats import robust
from generator.config.schema import Config
from generator.model import words
from generator.model.board import RankedRun
from generator.model.metrics import Metric, by_importance
from generator.model.report import Report
from generator.model.results import are_measured_alike, describe_conditions

# Reasons to distrust a board's order.


CONTRADICTING_SHARE = 0.05  # the leader by loss is this much worse than the best run on the task metric
MOST_SIZES_LISTED = 6


@dataclass(frozen=True)
class Contradiction:
    """The run with the lowest loss is clearly not the best on the task metric."""

    task_metric: Metric
    lowest_loss: Report
    best_on_task: Report
    is_worst_on_task: bool


def warnings(roster: Roster, places: Sequence[RankedRun]) -> Iterator[str]:
    """A sentence or two for each reason to distrust the order of these places."""
    if roster.origin != "inferred":
        yield from _comparability_warnings(roster)
    yield from _result_warnings(roster)
    if roster.metric.key == "loss":
        yield (
            "Training loss is unsafe to rank by: gradient accumulation can scale it, it depends on each run's data, "
            "and it rewards memorising."
        )
    if any(has_unknown_objective(report) for report in roster.ranked):
        yield (
            f"The {roster.metric.label} of preference training depends on the method and on `beta`, which not all of "
            "these runs record. If they differ, rank on `eval_rewards/accuracies`."
        )
    has_folds = any(is_fold(report) for report in roster.ranked)
    has_results = any(report.scoring.result for report in roster.ranked)
    if roster.metric.kind == "loss" and not has_folds and not has_results:
        contradiction = _find_contradiction([place.report for place in places])
        if contradiction is not None:
            yield _contradiction_warning(contradiction, roster)


def _result_warnings(roster: Roster) -> Iterator[str]:
    """What to distrust in a board that is ranked on results from after training."""
    results = []
    doubtful_names = []
    for report in roster.ranked:
        result = report.scoring.result
        if result is None:
            continue
        results.append(result)
        if result.weights.kind == "doubtful":
            doubtful_names.append(roster.short_name(report))

    sizes = {result.examples for result in results if result.examples}
    if len(sizes) <= 1 and not are_measured_alike(results):  # different sizes have a warning of their own
        yield f"These runs were measured in different ways ({describe_conditions(results)}): they are not comparable."
    elif results and all(result.is_limited for result in results):
        yield "These results cover only a part of the task's examples, since the harness was given `--limit`."
    if doubtful_names:
        yield (
            f"For {words.listing(doubtful_names)}, the result names a model that is not in the run's folder. "
            "Check that it comes from that run."
        )


def _comparability_warnings(roster: Roster) -> Iterator[str]:
    """The ways in which runs that the config put together were scored differently."""
    sizes = sorted({size for size in comparable_sizes(roster.ranked).values() if size})
    if len(sizes) > 1:
        listed = words.listing([f"{size:,}" for size in sizes], MOST_SIZES_LISTED)
        yield f"These runs were evaluated on different data ({listed} examples): their scores are not comparable."
    elif _tasks_differ(roster.ranked):
        yield "These runs log different metrics, so their tasks may differ and their scores not be comparable."
    examples_by_objective = {objective(report): report for report in roster.ranked}
    if len(examples_by_objective) > 1:
        listed = words.listing([f"({describe_objective(report)})" for report in examples_by_objective.values()])
        yield f"These runs define their {roster.metric.label} differently, so no order by it holds: {listed}."
    if _rewards_differ(roster):
        yield "These runs log different rewards, so their totals are not comparable."


def _tasks_differ(reports: Sequence[Report]) -> bool:
    """Whether the runs trained in different ways, or log task metrics without having one in common."""
    if any(report.scoring.result for report in reports):
        return False  # they took one test, however they were trained
    paradigms = {report.training.paradigm for report in reports}
    if len(paradigms) > 1:
        return True
    logs_task_metrics = any(task_metric_keys(report) for report in reports)
    return logs_task_metrics and not _shared_task_keys(reports)


def _rewards_differ(roster: Roster) -> bool:
    """Whether the board ranks on a total reward whose parts differ between its runs."""
    ranks_on_reward = roster.ranked[0].scoring.on_training and roster.metric.key != "loss"
    if not ranks_on_reward:
        return False
    sets_of_rewards = {report.training.reward_names for report in roster.ranked}
    return len(sets_of_rewards) > 1


def _shared_task_keys(reports: Sequence[Report]) -> set[str]:
    shared = task_metric_keys(reports[0])
    for report in reports[1:]:
        shared &= task_metric_keys(report)
    return shared


def _main_shared_task_metric(reports: Sequence[Report]) -> Metric | None:
    """The most important task metric that all the runs have, and whose direction is known."""
    shared_metrics = [reports[0].metrics[key] for key in sorted(_shared_task_keys(reports))]
    for metric in by_importance(shared_metrics):
        if metric.direction is not None:
            return metric
    return None


def _find_contradiction(by_loss: Sequence[Report]) -> Contradiction | None:
    """How the main task metric contradicts the order of these runs, if it does."""
    task_metric = _main_shared_task_metric(by_loss)
    if task_metric is None:
        return None

    key = task_metric.key
    by_task = sorted(by_loss, key=lambda report: task_metric.merit(report.scoring.at_score[key]), reverse=True)
    lowest_loss = by_loss[0]
    best_on_task = by_task[0]
    shortfall = robust.change(lowest_loss.scoring.at_score[key], best_on_task.scoring.at_score[key])
    if shortfall > CONTRADICTING_SHARE:
        return Contradiction(task_metric, lowest_loss, best_on_task, is_worst_on_task=by_task[-1] is lowest_loss)
    return None


def _contradiction_warning(contradiction: Contradiction, roster: Roster) -> str:
    task_metric = contradiction.task_metric
    leader_name = roster.short_name(contradiction.lowest_loss)
    leader_value = words.number(contradiction.lowest_loss.scoring.at_score[task_metric.key])
    best_name = roster.short_name(contradiction.best_on_task)
    best_value = words.number(contradiction.best_on_task.scoring.at_score[task_metric.key])
    standing = "a worse"
    if contradiction.is_worst_on_task:
        standing = "the worst"
    return (
        f"The order by {roster.metric.label} contradicts {task_metric.label}: {leader_name} has the lowest loss but "
        f"{standing} {task_metric.label} ({leader_value}, against {best_value} for {best_name}). "
        f"If the runs use different loss functions, rank on `{task_metric.key}`."
    )


# Why a run has no rank, in a few words.


SIMILAR_SIZE_FACTOR = 2  # evaluation sets within this factor of each other may be versions of one set


def reasons_for_no_rank(reports: Sequence[Report], rosters: Sequence[Roster], config: Config) -> dict[str, str]:
    """The reason for each run that has a place on none of the rosters, by its id."""
    ranked_ids: set[str] = set()
    for roster in rosters:
        ranked_ids.update(report.identity.id for report in roster.ranked)
    unassigned = [report for report in reports if report.identity.board is None and is_rankable(report)]
    lookalikes = group_by(_metric_and_size, unassigned)

    reasons = {}
    for report in reports:
        if report.identity.id not in ranked_ids:
            peers = lookalikes.get(_metric_and_size(report), [])
            reasons[report.identity.id] = _why_unranked(report, peers, rosters, config)
    return reasons


def _metric_and_size(report: Report) -> Hashable:
    return headline_measure(report), report.scoring.eval_samples


def _why_unranked(report: Report, peers: Sequence[Report], rosters: Sequence[Roster], config: Config) -> str:
    """The run's reason. Its `peers` are scored on the same metric, over as many examples."""
    metric = report.scoring.headline
    if report.has_diverged:
        return "diverged"
    if report.identity.board is False:
        return "left unranked by the config"
    for roster in rosters:
        if _is_assigned_to(report, roster) and _lacks_result(report, roster):
            return f"has no {roster.metric.label} result, which its board ranks on"
    if metric is not None and metric.direction is None:
        return f"not known whether {metric.label} should be high or low"
    if metric is None or report.scoring.score is None:
        return _why_unscored(report)
    if report.identity.board or config.rank_by:
        return _why_off_its_board(report, rosters)
    return _why_without_rivals(report, metric, peers, rosters)


def _lacks_result(report: Report, roster: Roster) -> bool:
    return roster.ranked[0].scoring.result is not None and roster.metric.key not in report.metrics


def _why_unscored(report: Report) -> str:
    if report.evaluations is None:
        if report.results.values:
            return "evaluated only after training"
        return "no evaluation results"
    if report.scoring.headline is None:
        return "no evaluation loss, and no metric chosen"
    return "no usable evaluation"


def _why_off_its_board(report: Report, rosters: Sequence[Roster]) -> str:
    """The reason for a scored run that the config puts on a board."""
    for roster in rosters:
        if _is_assigned_to(report, roster):
            return f"doesn't log {roster.metric.label}, which its board ranks on"
    return "its board has no score"


def _is_assigned_to(report: Report, roster: Roster) -> bool:
    if report.identity.board:
        return roster.origin == "board" and roster.key == report.identity.board
    return roster.origin == "rank_by"


def _why_without_rivals(report: Report, metric: Metric, peers: Sequence[Report], rosters: Sequence[Roster]) -> str:
    """The reason for a scored run that is like no other: how it differs from the nearest board."""
    size = report.scoring.eval_samples
    if report.scoring.on_training:
        return "no other run in its folder has the same rewards"
    if size is None:
        return "its evaluation set's size can't be told"

    examples = words.count(size, "example")
    difference = _hidden_difference(report, metric, peers)
    if difference is not None:
        return f"evaluated on {examples} like others, but {difference}"

    on_same_metric = [roster for roster in rosters if roster.metric.key == metric.key and roster.eval_samples]
    if any(roster.eval_samples == size for roster in on_same_metric):
        return f"evaluated on {examples} like others, but logs other metrics"

    related = _related_roster(report, on_same_metric)
    if related is not None:
        return f"evaluated on {examples}, the others on {related.eval_samples:,}"
    return f"no run to compare with ({metric.label} on {examples})"


def _hidden_difference(report: Report, metric: Metric, peers: Sequence[Report]) -> str | None:
    """What sets the run apart from a peer that has the same task and kind of training, if it has such a peer."""
    task_keys = task_metric_keys(report)
    for peer in peers:
        if peer is report or peer.training.paradigm != report.training.paradigm:
            continue
        if task_metric_keys(peer) != task_keys:
            continue
        if objective(peer) != objective(report):
            return f"its {metric.label} is defined differently ({describe_objective(report)})"
        if is_fold(peer) != is_fold(report):
            return "a cross-validation's fold is not ranked against a single run"
        if has_weak_likeness(report):
            return f"its {metric.label} is on another scale from the start"
    return None


def _related_roster(report: Report, rosters: Sequence[Roster]) -> Roster | None:
    """A roster that is plausibly the run's own experiment. Any other's size would tell a reader nothing."""
    task_keys = task_metric_keys(report)
    for roster in rosters:
        member = roster.ranked[0]
        if task_metric_keys(member) == task_keys and member.identity.folder == report.identity.folder:
            return roster
    for roster in rosters:
        member = roster.ranked[0]
        if task_metric_keys(member) & task_keys and _have_similar_sizes(report, member):
            return roster
    return None


def _have_similar_sizes(first: Report, second: Report) -> bool:
    sizes = [first.scoring.eval_samples or 0, second.scoring.eval_samples or 0]
    return max(sizes) < SIMILAR_SIZE_FACTOR * min(sizes)
