"""Warn where a board's order may mislead."""

from collections.abc import Iterator, Sequence

from generator.analysis.boards.comparable import comparable_sizes
from generator.analysis.boards.members import (
    BoardMembers,
    describe_objective,
    has_unknown_objective,
    headline_measure,
    is_scored_on_test,
    objective,
    task_metric_keys,
    task_metric_names,
)
from generator.analysis.boards.seeds import is_fold
from generator.analysis.boards.signs import (
    by_epoch_length,
    differing_data_settings,
    kinds_of_task_metrics,
    other_subject,
    parallel_subjects,
)
from generator.analysis.stats import robust
from generator.model import words
from generator.model.board import RankedRun, SeedGroup
from generator.model.main_metrics import may_mix_scales
from generator.model.metrics import by_importance
from generator.model.report import Report
from generator.model.results import HELD_OUT_SPLITS, are_measured_alike, describe_conditions, split_of

CONTRADICTING_SHARE = 0.05  # the leader by loss is this much worse than the best run on the task metric
MOST_SIZES_LISTED = 6


def board_warnings(members: BoardMembers, ranked: Sequence[RankedRun]) -> Iterator[str]:
    """Yield a sentence or two for each reason to distrust the board's order."""
    best_first = [run.report for run in ranked]
    if members.origin != "inferred":
        yield from _comparability_warnings(members)
    else:
        yield from _tolerated_differences(members, best_first)
    tested = [members.short_name(report) for report in members.ranked if is_scored_on_test(report)]
    validated = [members.short_name(report) for report in members.ranked if _is_scored_on_validation(report)]
    if tested and validated:
        are_fewer_tested = len(tested) <= len(validated)
        names, own, usual = (tested, "test", "validation") if are_fewer_tested else (validated, "validation", "test")
        yield (
            f"For {words.listing(names)}, the {members.metric.label} was logged as a {own} score, and for the rest as "
            f"a {usual} score. The order holds only if both names mean the same data."
        )
    unnamed = [
        members.short_name(report)
        for report in members.ranked
        if (result := report.scoring.result) and split_of(result.key) not in HELD_OUT_SPLITS
    ]
    if 0 < len(unnamed) < len(members.ranked):
        yield (
            f"For {words.listing(unnamed)}, the record doesn't say what data the {members.metric.label} was measured "
            "on. The order holds only if it is the others' data."
        )
    yield from _result_warnings(members)
    if members.metric.key == "loss":
        yield (
            "Training loss is unsafe to rank by: gradient accumulation can scale it, it depends on each run's data, "
            "and it rewards memorising."
        )
    if any(has_unknown_objective(report) for report in members.ranked):
        yield (
            f"The {members.metric.label} of preference training depends on the method and on `beta`, which was not "
            "read for all of these runs. If they differ, rank on `eval_rewards/accuracies`."
        )
    has_folds = any(is_fold(report) for report in members.ranked)
    has_results = any(report.scoring.result for report in members.ranked)
    if members.metric.kind == "loss" and not has_folds and not has_results:
        yield from _contradiction_warnings(members, best_first)


def fold_warnings(seed_groups: Sequence[SeedGroup]) -> Iterator[str]:
    """Warn of the rows that lack some of the others' folds, since a fold may be easy or hard."""
    folded = [group for group in seed_groups if is_fold(group.best_run)]
    most = max((len(group.ranked) for group in folded), default=0)
    if partial := [group.name for group in folded if len(group.ranked) < most]:
        yield f"Fewer than the others' {most} folds were scored for {words.listing(partial)}, so the data differs."


def _is_scored_on_validation(report: Report) -> bool:
    measure = headline_measure(report)
    return measure is not None and measure[0].startswith("eval_")


def _tolerated_differences(members: BoardMembers, best_first: Sequence[Report]) -> Iterator[str]:
    """Yield a warning for each sign of other data that was too weak to split an inferred board."""
    for key, by_value in differing_data_settings(members.ranked).items():
        values = [
            f"{words.setting(value, key)} for "
            + (members.short_name(runs[0]) if len(runs) == 1 else words.count(len(runs), "run"))
            for value, runs in by_value.items()
            if value is not None
        ]
        yield f"`{key}` is {words.listing(values)}. If that changes the data or the task, the order doesn't hold."
    if members.ground == "assumed" and (subjects := other_subject(best_first[0], best_first[1:])):
        yield (
            f"The leader's name has “{subjects[0]}”, and every other has “{subjects[1]}”. If that means other data or "
            f"labels, the best of the rest is {members.short_name(best_first[1])}."
        )
    elif members.ground == "assumed" and (best_by_word := parallel_subjects(best_first)):
        leaders = [f"{members.short_name(report)} for “{word}”" for word, report in best_by_word.items()]
        yield (
            "The same names recur with different words. If those mean other data or tasks, each has its own leader: "
            f"{words.listing(leaders)}."
        )
    by_length = by_epoch_length(members.ranked) if members.ground == "assumed" else {}
    if lengths := [f"{steps:,.0f} for {members.short_name(runs[0])}" for steps, runs in by_length.items() if steps]:
        yield (
            f"The steps in an epoch differ ({words.listing(lengths)}), which suggests other training data. If the "
            "held-out data differs too, the order doesn't hold."
        )
    kinds = list(map(kinds_of_task_metrics, members.ranked))
    if members.metric.kind == "loss" and any(kinds) and not all(kinds):
        lacking = [members.short_name(report) for report in members.ranked if not task_metric_keys(report)]
        yield (
            f"No task metric was logged for {words.listing(lacking)}, unlike for the rest. The order holds only if all "
            "have the same task and loss."
        )


def _result_warnings(members: BoardMembers) -> Iterator[str]:
    """Yield the warnings for a board that is ranked on results measured after training."""
    results = []
    doubtful_names = []
    for report in members.ranked:
        result = report.scoring.result
        if result is None:
            continue
        results.append(result)
        if result.weights.kind == "doubtful":
            doubtful_names.append(members.short_name(report))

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


def _comparability_warnings(members: BoardMembers) -> Iterator[str]:
    """Yield a warning for each way in which runs that the config put together were scored differently."""
    sizes = sorted({size for size in comparable_sizes(members.ranked).values() if size})
    if len(sizes) > 1:
        listed = words.listing([f"{size:,}" for size in sizes], MOST_SIZES_LISTED)
        yield f"These runs were evaluated on different data ({listed} examples): their scores are not comparable."
    elif _tasks_differ(members.ranked):
        yield "These runs log different metrics, so their tasks may differ and their scores not be comparable."
    examples_by_objective = {objective(report): report for report in members.ranked}
    if len(examples_by_objective) > 1:
        listed = words.listing([f"({describe_objective(report)})" for report in examples_by_objective.values()])
        yield f"These runs define their {members.metric.label} differently, so no order by it holds: {listed}."
    if _rewards_differ(members):
        yield "These runs log different rewards, so their totals are not comparable."


def _tasks_differ(reports: Sequence[Report]) -> bool:
    """Return whether the runs trained in different ways, or log task metrics but have none in common."""
    if any(report.scoring.result for report in reports):
        return False  # they took one test, however they were trained
    paradigms = {report.training.paradigm for report in reports}
    if len(paradigms) > 1:
        return True
    logs_task_metrics = any(task_metric_keys(report) for report in reports)
    return logs_task_metrics and not set.intersection(*map(task_metric_names, reports))


def _rewards_differ(members: BoardMembers) -> bool:
    """Return whether the board ranks on a total reward whose parts differ between its runs."""
    ranks_on_reward = members.ranked[0].scoring.on_training and members.metric.key != "loss"
    if not ranks_on_reward:
        return False
    sets_of_rewards = {report.training.reward_names for report in members.ranked}
    return len(sets_of_rewards) > 1


def _contradiction_warnings(members: BoardMembers, by_loss: Sequence[Report]) -> Iterator[str]:
    """Warn if the run with the lowest loss is clearly not the best on the main task metric that all runs log."""
    lowest_loss = by_loss[0]
    shared_keys = set.intersection(*map(task_metric_keys, by_loss))
    shared_metrics = by_importance(lowest_loss.metrics[key] for key in sorted(shared_keys))
    metric = next((metric for metric in shared_metrics if metric.direction is not None), None)
    if metric is None or may_mix_scales(metric, [report.scoring.at_score[metric.key] for report in by_loss]):
        return

    by_task = sorted(by_loss, key=lambda report: metric.merit(report.scoring.at_score[metric.key]), reverse=True)
    leader_value = lowest_loss.scoring.at_score[metric.key]
    best_value = by_task[0].scoring.at_score[metric.key]
    if robust.change(leader_value, best_value) > CONTRADICTING_SHARE:
        how_bad = "the worst" if by_task[-1] is lowest_loss else "a worse"
        yield (
            f"The order by {members.metric.label} contradicts {metric.label}: {members.short_name(lowest_loss)} has "
            f"the lowest loss but {how_bad} {metric.label} ({words.number(leader_value)}, against "
            f"{words.number(best_value)} for {members.short_name(by_task[0])}). "
            f"If the runs use different loss functions, rank on `{metric.key}`."
        )
