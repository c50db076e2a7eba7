"""A run's results, with their steps and their metrics, and which of them stands for each key."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.model.metric_labels import label_for
from generator.model.metrics import Metric, by_importance, describe
from generator.model.results import TEST_SPLITS, Result
from generator.model.run import Run


def result_metrics(run: Run) -> dict[str, Metric]:
    """What is known of each result's key."""
    metrics = {}
    for result in run.results:
        metric = _describe_result(result)
        if f"eval_{result.key}" in run.history.evaluation:
            metric = replace(metric, label=f"{metric.label} after training")  # or two columns would have one name
        metrics[result.key] = metric
    return metrics


def _describe_result(result: Result) -> Metric:
    """A benchmark is described by its metric alone: the task `time_qa` is no timing, and `mmlu_anatomy` no detail."""
    benchmark = result.benchmark
    if benchmark is None and result.data_set in TEST_SPLITS:
        return describe(result.key, result.data_set)
    if benchmark is None:
        return describe(result.key)

    by_name = describe(benchmark.metric)
    label = f"{benchmark.task} {label_for(benchmark.metric, is_loss=False)}"
    if benchmark.filter:
        label += f" ({benchmark.filter})"
    direction = benchmark.direction or by_name.direction
    return Metric(result.key, label, "task", direction, benchmark.is_subtask, by_name.position)


def place_results(run: Run, metrics: Mapping[str, Metric], final_step: int | None) -> tuple[Result, ...]:
    """The run's results, the most important first, with the step of the final weights. Counts and timings are none."""
    results = []
    for result in run.results:
        if metrics[result.key].is_count_or_timing:
            continue
        if result.weights.kind == "final":
            result = replace(result, weights=replace(result.weights, step=final_step))
        results.append(result)

    ordered_metrics = by_importance(metrics[key] for key in dict.fromkeys(result.key for result in results))
    positions = {metric.key: position for position, metric in enumerate(ordered_metrics)}
    return tuple(sorted(results, key=lambda result: positions[result.key]))


def choose_results(results: Sequence[Result], wanted_step: int | None) -> dict[str, Result]:
    """Choose one result for each key: among those measured like other runs', that of the wanted step's weights.

    Failing that, it is the result of the final weights, or else of the latest.
    """

    def fitness(result: Result) -> tuple[int, ...]:
        weights = result.weights
        is_wanted = wanted_step is not None and weights.step == wanted_step
        soundness = (weights.kind != "doubtful", not result.is_limited, result.preference)
        return *soundness, is_wanted, weights.kind == "final", weights.step or 0

    results_by_key = defaultdict(list)
    for result in results:
        results_by_key[result.key].append(result)
    # Of equals, the last one counts: it comes from the latest file.
    return {key: max(reversed(rivals), key=fitness) for key, rivals in results_by_key.items()}


def best_result(results: Sequence[Result], metric: Metric) -> Result:
    """The best of these results of one metric. It is among those measured like the one that a table would show."""
    usual = choose_results(results, wanted_step=None)[metric.key]
    alike = [result for result in results if result.method == usual.method]
    return max([usual, *alike], key=lambda result: metric.merit(result.value))
