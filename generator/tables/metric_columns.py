"""The columns for metrics other than the score, and the notes beside them."""

from collections import Counter
from collections.abc import Sequence

from generator.model import words
from generator.model.board import Board
from generator.model.metrics import Metric, by_importance
from generator.model.report import Report
from generator.model.results import Result, are_measured_alike
from generator.tables.score_columns import averaged
from generator.tables.table import Cell, Column, Entry, Heading

# What a table says beside a result, where it would otherwise be taken for something that it is not.


MIXED = "not measured alike"


def shown_result(report: Report, key: str) -> Result | None:
    """The result in the run's cell under this key. None if the cell has an evaluation from training, or nothing."""
    if key in report.scoring.at_score:
        return None
    return report.results.chosen.get(key)


def is_measured_unalike(reports: Sequence[Report], key: str) -> bool:
    """Whether these runs' results under the key are known to have been measured under different conditions."""
    return not are_measured_alike(_shown_results(reports, key))


def _shown_results(reports: Sequence[Report], key: str) -> list[Result]:
    results = [shown_result(report, key) for report in reports]
    return [result for result in results if result]


def result_note(reports: Sequence[Report], key: str, *, with_conditions: bool) -> str:
    """The note for one run's result, or for the mean of several: its weights if they are not the final ones."""
    results = _shown_results(reports, key)
    if not results:
        return ""

    parts = []
    weights = {result.weights.name for result in results}
    if len(weights) > 1:
        parts.append("various weights")
    elif results[0].weights.kind != "final":
        parts.append(words.without_article(results[0].weights.name))

    if not are_measured_alike(results):
        parts.append(MIXED)
    elif with_conditions or results[0].is_limited:
        parts.append(results[0].conditions)
    return ", ".join(part for part in parts if part)


def results_key(reports: Sequence[Report], keys: Sequence[str]) -> list[str]:
    """The sentences below a table that has columns for these keys, if any of them holds results."""
    result_keys = [key for key in keys if any(shown_result(report, key) for report in reports)]
    if not result_keys:
        return []
    sentences = ["Test and benchmark columns are from the final weights, unless a cell names others."]
    unalike = [key for key in result_keys if is_measured_unalike(reports, key)]
    if unalike:
        sentences.append(f"The runs were not measured alike on {words.listing(unalike)}.")
    return sentences


# The columns for metrics other than the score: those at the scoring step, and results measured after training.


SHOWN_METRICS = 2
SHOWN_RESULTS = 2
MOST_METRICS = 12
COMMON_SHARE = 0.5  # of a board's runs must log a metric for it to get a column


def measured(report: Report, key: str) -> float | None:
    """The metric at the run's scoring step, or else as it was measured after training."""
    if key in report.scoring.at_score:
        return report.scoring.at_score[key]
    return report.results.values.get(key)


def measured_metrics(reports: Sequence[Report]) -> list[Metric]:
    """Every metric that one of these runs has a value for, by importance."""
    metrics = {}
    for report in reports:
        for key in [*report.scoring.at_score, *report.results.values]:
            metrics[key] = report.metrics[key]
    return by_importance(metrics.values())


def every_metric_column(reports: Sequence[Report]) -> list[Column[Entry]]:
    return [_metric_column(metric, reports, is_shown=True) for metric in measured_metrics(reports)]


def metric_columns(board: Board) -> list[Column[Entry]]:
    """The board's other metrics and then its results. The first few of each are shown."""
    candidates = [metric for metric in _common_metrics(board) if _adds_to_score(metric, board)]
    results = [metric for metric in candidates if _is_result(metric, board)]
    evaluated = [metric for metric in candidates if metric not in results]

    reports = board.reports
    columns = []
    for index, metric in enumerate(_main_ones_first(evaluated, board)):
        columns.append(_metric_column(metric, reports, is_shown=index < SHOWN_METRICS))
    leading_results = _one_for_each_data_set(results, reports)
    shown_results = leading_results[:SHOWN_RESULTS]
    for metric in list(dict.fromkeys(leading_results + results))[:MOST_METRICS]:
        columns.append(_metric_column(metric, reports, is_shown=metric in shown_results))
    return columns


def _one_for_each_data_set(results: Sequence[Metric], reports: Sequence[Report]) -> list[Metric]:
    """The main result of each test set or benchmark, those that most runs have first. Subtasks only if all are."""
    data_sets = {}
    run_counts: Counter[str] = Counter()
    for report in reports:
        run_counts.update(report.results.chosen.keys())
        data_sets.update({key: result.data_set for key, result in report.results.chosen.items()})

    overall_results = [metric for metric in results if not metric.is_detail]
    main_results: dict[str, Metric] = {}
    for metric in overall_results or results:
        main_results.setdefault(data_sets[metric.key], metric)
    return sorted(main_results.values(), key=lambda metric: run_counts[metric.key], reverse=True)


def _metric_column(metric: Metric, reports: Sequence[Report], *, is_shown: bool) -> Column[Entry]:
    label = words.capital(metric.label)
    heading = Heading(metric.key, label, "metric", metric.direction, is_optional=True, is_shown=is_shown, metric=metric)
    plain = averaged(heading, lambda report: measured(report, metric.key))
    if not any(shown_result(report, metric.key) for report in reports):
        return plain
    conditions_differ = is_measured_unalike(reports, metric.key)

    def cell_with_note(entry: Entry) -> Cell:
        cell = plain.cell(entry)
        notes = [cell.note, result_note(entry.reports, metric.key, with_conditions=conditions_differ)]
        return cell._replace(note=", ".join(note for note in notes if note))

    return Column(heading, cell_with_note)


def _is_result(metric: Metric, board: Board) -> bool:
    return not any(metric.key in report.scoring.at_score for report in board.reports)


def _main_ones_first(metrics: list[Metric], board: Board) -> list[Metric]:
    """The metrics worth a column: the main task metric, then the loss, then the rest."""
    overall_metrics = [metric for metric in metrics if not metric.is_detail]
    if overall_metrics:
        metrics = overall_metrics
    leading = metrics[: SHOWN_METRICS - 1]
    loss_shows_quality = board.best_run.training.paradigm != "reinforcement"
    if loss_shows_quality:
        losses = [metric for metric in metrics if metric.kind == "loss"]
        leading += losses[:1]
    without_repeats = list(dict.fromkeys(leading + metrics))
    return without_repeats[:MOST_METRICS]


def _common_metrics(board: Board) -> list[Metric]:
    """The metrics that most of the board's runs log, and every result: often only the finalists are tested."""
    reports = board.reports
    run_counts: Counter[str] = Counter()
    result_keys: set[str] = set()
    for report in reports:
        run_counts.update(report.scoring.at_score.keys())
        result_keys.update(report.results.values)
    enough_runs = COMMON_SHARE * len(reports)
    metrics = measured_metrics(reports)
    return [metric for metric in metrics if run_counts[metric.key] >= enough_runs or metric.key in result_keys]


def _adds_to_score(metric: Metric, board: Board) -> bool:
    """Whether the metric measures quality, and is not the score again under another name."""
    if not metric.is_quality or metric.key == board.metric.key:
        return False
    return any(measured(place.report, metric.key) != place.score for place in board.ranked)
