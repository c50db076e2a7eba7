"""Which metric or result scores a run, and which direction is better."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from generator.analysis.curves import has_policy_loss, opening_step
from generator.analysis.trainer_selection import Choice
from generator.config.schema import MetricConfig
from generator.model.history import History
from generator.model.main_metrics import canonical_name, main_task_metrics, split_qualifier
from generator.model.metrics import Metric, by_importance, describe, label_for
from generator.model.results import AFTER_TRAINING, TEST_SPLITS, UNSTATED, Result, TestedWeights
from generator.model.run import Run


def resolve(name: str, keys: Collection[str]) -> str | None:
    """Return the key that a user means by this name. Like the Trainer, they may leave out `eval_`.

    Any spelling of a well-known metric will do, so that `accuracy` also finds `eval_acc`.
    """
    with_prefix = f"eval_{name}"
    for spelling in (name, with_prefix, name.removeprefix("train_")):
        if spelling in keys:
            return spelling
    for key in keys:
        if key.lower() in (name.lower(), with_prefix.lower()):
            return key
    for spelling in (with_prefix, name):
        for key in keys:
            if canonical_name(key) == canonical_name(spelling):
                return key
    return None


def known_metrics(run: Run) -> dict[str, Metric]:
    """Return what its name tells of every logged key, and of every result."""
    history = run.history
    keys = (*history.training, *history.evaluation)
    metrics = {key: describe(key, history.prefixes.get(key, "eval")) for key in keys}
    for key, metric in _result_metrics(run).items():
        metrics.setdefault(key, metric)
    return metrics


def with_config(metrics: Mapping[str, Metric], configured: Mapping[str, MetricConfig]) -> dict[str, Metric]:
    """Return the metrics, with the labels and directions that the config gives them."""
    metrics = dict(metrics)
    for name, config in configured.items():
        key = resolve(name, metrics)
        if key:
            metrics[key] = _as_configured(metrics[key], config)
    return metrics


def _as_configured(metric: Metric, config: MetricConfig) -> Metric:
    """Apply the config's label and direction. A metric that is given a direction becomes a measure of quality."""
    if config.label:
        metric = metric._replace(label=config.label)
    if config.direction:
        metric = metric._replace(direction=config.direction)
    if config.direction and metric.kind == "diagnostic":
        metric = metric._replace(kind="task")
    return metric


def with_trainer_direction(metrics: dict[str, Metric], choice: Choice | None) -> dict[str, Metric]:
    """Return the metrics, with the Trainer's direction for the one that it selected on, if nothing better is known.

    A word that we don't know can turn a known name around, so such a name yields to a credible choice.
    """
    if choice is None or choice.suspect:
        return metrics
    selected = metrics[choice.key]
    name_may_mislead = selected.kind == "task" and selected.is_detail
    if selected.direction is None or (name_may_mislead and choice.credible):
        return metrics | {choice.key: selected._replace(direction=choice.direction)}
    return metrics


def find_headline(
    run: Run, metrics: Mapping[str, Metric], wanted: Sequence[str | None], choice: Choice | None, diverged: bool
) -> Metric | None:
    """Choose the metric that scores the run: the user's, the Trainer's, the reward, or the best that it evaluated."""
    wanted_key = _wanted_key(run.history, metrics, wanted)
    if wanted_key:
        return metrics[wanted_key]

    candidates = _evaluated_candidates(run, metrics)
    candidates.sort(key=lambda metric: metric.key != run.selected_on or metric.kind == "loss")
    if choice and not is_meaningless_loss(run, metrics[choice.key]):
        selected = metrics[choice.key]
        if selected.kind != "loss":
            return selected
        candidates.insert(0, selected)
    elif run.reward_key:
        return metrics["eval_reward" if "eval_reward" in run.history.evaluation else run.reward_key]

    usable = [metric for metric in candidates if _is_usable(run, metric, diverged)]
    return next(iter(usable or candidates), None)


def _evaluated_candidates(run: Run, metrics: Mapping[str, Metric]) -> list[Metric]:
    """Return the evaluated metrics that could score the run, the fittest first.

    Validation data comes before test data. Training data comes last, since a score on it rewards overfitting.
    """
    history = run.history
    set_prefixes = [eval_set.prefix for eval_set in history.eval_sets]
    keys_by_prefix: dict[str, list[str]] = {prefix: [] for prefix in ("eval", *set_prefixes)}
    for key in history.evaluation:
        prefix = history.prefixes[key]
        named_split = _NAMED_SPLIT.match(key) if prefix == "eval" else None
        keys_by_prefix.setdefault(named_split[0] if named_split else prefix, []).append(key)

    candidates = []
    for kind in _KINDS_OF_DATA:
        sets = {prefix: keys for prefix, keys in keys_by_prefix.items() if _kind_of_data(prefix) == kind}
        for prefix, keys in sets.items():
            in_set = [metrics[key] for key in keys]
            main = main_task_metrics(in_set, prefix) or _qualified_task_metrics(run, in_set, prefix)
            candidates += _working_first(history, main)
        for name in _LIKELIHOODS:
            candidates += [metrics[f"{prefix}_{name}"] for prefix, keys in sets.items() if f"{prefix}_{name}" in keys]
    return [metric for metric in candidates if not is_meaningless_loss(run, metric)]


# The history knows an evaluation set by its loss or its timings. A set that logs neither still has its split's name.
_NAMED_SPLIT = re.compile(r"eval_(?:val(?:id(?:ation)?)?|dev)(?=_)")
_KINDS_OF_DATA = ("validation", "test", "training")
# These order weights alike, and stand in for a task metric.
_LIKELIHOODS = ("loss", "perplexity", "ppl", "nll", "log_loss", "logloss", "mlogloss")


_PERPLEXITY = re.compile(r"(?:\w+_)?(?:perplexity|ppl)")  # on data that has no split, or a name of its own


# With these words, a metric is of single tokens, of a side task or of a laxer test, and the loss says more.
_NOT_THE_TASK = re.compile(
    r"token|mask|mlm|reward|aux|train|top|best|disc|teacher|domain|class|\d"
    r"|\b(?:max|min|base(?:line)?|naive|random|chance|majority|batch|step|background|bg|fake)\b"
)


def _qualified_task_metrics(run: Run, metrics: Sequence[Metric], prefix: str) -> list[Metric]:
    """Return the main task metrics that have words of their own: `eval_price_mae`, `eval_rmse_unscaled`.

    Several of one kind may be of single classes, so none of those counts. The Trainer puts a data set's name there.
    """
    is_language_model = any(metric.key.endswith(("perplexity", "ppl")) for metric in metrics)
    if run.trainer or is_language_model or run.paradigm != "supervised":
        return []
    by_kind: dict[str, list[Metric]] = defaultdict(list)
    for metric in metrics:
        kind, qualifier = split_qualifier(metric.key.removeprefix(f"{prefix}_")) or ("", "")
        if kind and metric.direction == describe(kind).direction and not _NOT_THE_TASK.search(qualifier):
            by_kind[kind].append(metric)
    sole = [describe(kind) for kind, found in by_kind.items() if len(found) == 1]
    return [by_kind[metric.key][0] for metric in main_task_metrics(sole, prefix)]


def _kind_of_data(prefix: str) -> str | None:
    """Tell what an evaluation set holds, going by its prefix. One such as `mmlu` is a benchmark on the side."""
    words = prefix.lower().split("_")
    if words[0] not in ("eval", *TEST_SPLITS):
        return None
    if "train" in words:
        return "training"
    if any(split in words for split in TEST_SPLITS):
        return "test"
    return "validation"


CLEAR_GAIN = 0.2  # of the first value


def _working_first(history: History, metrics: list[Metric]) -> list[Metric]:
    """Put metrics that never left their worst last, if another clearly gained. BLEU can stay at 0 while ROUGE rises."""
    curves = {metric: history.evaluation[metric.key].finite.values for metric in metrics}

    def gained(metric: Metric) -> bool:
        values = curves[metric]
        return len(values) > 1 and metric.merit(values[-1] - values[0]) > CLEAR_GAIN * abs(values[0])

    def is_stuck(metric: Metric) -> bool:
        worst_values = (0,) if metric.direction == "max" else (1, 100)
        return bool(np.isin(curves[metric], worst_values).all())

    if any(map(gained, metrics)):
        return sorted(metrics, key=is_stuck)
    return metrics


LEAST_FINITE_SHARE = 0.5  # of the evaluations


def _is_usable(run: Run, metric: Metric, diverged: bool) -> bool:
    """Tell whether the metric was measured on trained weights and, unless the run diverged, is mostly finite."""
    series = run.history.evaluation[metric.key]
    if not series.finite.after(opening_step(run, series)):
        return False
    return diverged or len(series.finite) >= LEAST_FINITE_SHARE * len(series)


def is_meaningless_loss(run: Run, metric: Metric) -> bool:
    """Tell whether this is a loss of reinforcement learning, which says nothing about quality."""
    return metric.kind == "loss" and (run.is_reinforcement or has_policy_loss(run))


def _wanted_key(history: History, metrics: Mapping[str, Metric], wanted: Sequence[str | None]) -> str | None:
    """Return the key of the first wanted name that the run logs as a series, other than a timing or a count."""
    names = [name for name in wanted if name]
    if not names:
        return None
    keys = [key for key, metric in metrics.items() if not metric.is_count_or_timing and history.series(key)]
    for name in names:
        key = resolve(name, keys)
        if key:
            return key
    return None


# Results: what was measured after training.


def wanted_result_key(run: Run, metrics: Mapping[str, Metric], wanted: Sequence[str | None]) -> str | None:
    """Return the key of the result that the user would score the run on; None if they prefer a series that it logs."""
    result_keys = {result.key for result in run.results if not metrics[result.key].is_count_or_timing}
    keys = sorted(key for key in result_keys if not run.history.series(key))
    for name in wanted:
        if not name:
            continue
        if name in keys:
            return name
        if _wanted_key(run.history, metrics, [name]):
            return None
        key = resolve(name, keys)
        if key:
            return key
    return None


def usual_result_key(run: Run, metrics: Mapping[str, Metric]) -> str | None:
    """Return the key of the result that scores a run whose log gives no score.

    A main task metric comes first, then a benchmark, a loss and a perplexity. Validation data comes before test data.
    """
    results = [result for result in run.results if result.weights.are_of_this_training]
    own = {result.key: metrics[result.key] for result in results if result.benchmark is None}
    splits = ("eval", *TEST_SPLITS)
    candidates = []
    for split in splits:
        candidates += main_task_metrics((own[key] for key in own if key.startswith(f"{split}_")), split)
    candidates += main_task_metrics(own.values(), prefix="")  # on data that has no name
    candidates += by_importance(metrics[result.key] for result in results if result.benchmark)
    candidates += [own[key] for split in splits for name in _LIKELIHOODS if (key := f"{split}_{name}") in own]
    candidates += [own[key] for key in own if _PERPLEXITY.fullmatch(key) and not _NOT_THE_TASK.search(key)]
    usable = (metric for metric in candidates if metric.direction and not is_meaningless_loss(run, metric))
    return next((metric.key for metric in usable), None)


def _result_metrics(run: Run) -> dict[str, Metric]:
    """Return what is known of each result's key."""
    metrics = {}
    for result in run.results:
        metric = _describe_result(result)
        if f"eval_{result.key}" in run.history.evaluation:
            metric = metric._replace(label=metric.label + AFTER_TRAINING)  # or two columns would have one name
        metrics[result.key] = metric
    return metrics


def _describe_result(result: Result) -> Metric:
    """Describe a result. A benchmark's task name is ignored, or `time_qa` would be taken for a timing."""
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
    """Sort the run's results by importance, give final weights their step, and drop counts and timings.

    A loop's own output or table doesn't show which weights it tested, and many load a checkpoint first. Where the
    Trainer's output shows that it went back to earlier weights, they go by their step.
    """
    is_only_printed = {"console", "notebook"}.issuperset(run.read_from)
    is_of_own_loop = {"console", "notebook", "table", "results"}.issuperset(run.read_from) and not run.trainer
    results = []
    for result in run.results:
        if metrics[result.key].is_count_or_timing:
            continue
        if result.weights.kind == "final" and is_of_own_loop and run.step:
            result = replace(result, weights=UNSTATED)
        elif result.weights.kind == "final" and is_only_printed and final_step not in (None, run.step):
            reloaded = TestedWeights("checkpoint", f"the weights of step {final_step:,}", final_step)
            result = replace(result, weights=reloaded)
        elif result.weights.kind == "final" or run.timeline.is_trackers:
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
    return {key: max(reversed(candidates), key=fitness) for key, candidates in results_by_key.items()}


def best_result(results: Sequence[Result], metric: Metric) -> Result:
    """Return one metric's best result, among those measured in the same way as the one that a table shows."""
    usual = choose_results(results, wanted_step=None)[metric.key]
    alike = [result for result in results if result.method == usual.method]
    return max([usual, *alike], key=lambda result: metric.merit(result.value))
