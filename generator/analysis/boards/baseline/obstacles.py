"""Why a run can't be compared with its baseline."""

from generator.analysis.boards.names import fold_of
from generator.analysis.boards.objective import describe_objective, objective
from generator.model import words
from generator.model.report import Report
from generator.model.results import EARLIER_LAUNCH, are_measured_alike, describe_conditions
from generator.model.rewards import parse_reward_key


def why_incomparable(report: Report, baseline: Report) -> str | None:
    """The reason as a clause, or None if the two scores measure the same thing."""
    if report.has_diverged:
        return "it diverged"
    if report.is_dead:
        return "it is a dead run, so its score is no result"
    if report.scoring.result and report.scoring.result.weights == EARLIER_LAUNCH:
        return "its result is from an earlier launch"
    if report.scoring.result and report.scoring.result.weights.kind == "doubtful":
        return "its result names a model that is not in its folder"
    if report.scoring.score is None:
        return "it has no score"
    if baseline.has_diverged:
        return "the baseline diverged"
    if baseline.scoring.score is None:
        return "the baseline has no score"
    return _difference_in_metric(report, baseline) or _difference_in_data(report, baseline)


def _difference_in_metric(report: Report, baseline: Report) -> str | None:
    metric = report.scoring.headline
    baseline_metric = baseline.scoring.headline
    assert metric is not None, "a run with a score has a headline metric"
    assert baseline_metric is not None, "a run with a score has a headline metric"

    if metric.key != baseline_metric.key and baseline.scoring.result and not report.scoring.result:
        return f"it has no `{baseline_metric.key}` result"
    if metric.key != baseline_metric.key and report.scoring.result and not baseline.scoring.result:
        return f"the baseline has no `{metric.key}` result"
    if metric.key != baseline_metric.key:
        return f"it is scored on `{metric.key}`, the baseline on `{baseline_metric.key}`"
    if metric.direction != baseline_metric.direction:
        return f"it and the baseline disagree on whether {metric.label} should be high or low"
    if metric.kind == "loss" and report.training.paradigm != baseline.training.paradigm:
        return f"its loss is from {report.training.paradigm} training, the baseline's from {baseline.training.paradigm}"
    if objective(report) != objective(baseline):
        return (
            f"its {metric.label} is defined by {describe_objective(report)}, "
            f"the baseline's by {describe_objective(baseline)}"
        )
    is_total_reward = report.training.paradigm == "reinforcement" and _is_total_reward(metric.key)
    if is_total_reward and report.training.reward_names != baseline.training.reward_names:
        return "it logs other rewards than the baseline"
    return None


def _is_total_reward(key: str) -> bool:
    """Tells a sum of rewards from one reward function's mean, which no other function affects."""
    return "reward" in key and parse_reward_key(key.removeprefix("eval_")) is None


def _difference_in_data(report: Report, baseline: Report) -> str | None:
    size = report.scoring.eval_samples
    baseline_size = baseline.scoring.eval_samples
    if size and baseline_size and size != baseline_size:
        return f"it was evaluated on {words.count(size, 'example')}, the baseline on {baseline_size:,}"
    result = report.scoring.result
    baseline_result = baseline.scoring.result
    if result and baseline_result and not are_measured_alike([result, baseline_result]):
        return f"it was measured in another way than the baseline ({describe_conditions([result, baseline_result])})"
    if fold_of(report) != fold_of(baseline):
        return "it was not evaluated on the same fold as the baseline"
    return None
