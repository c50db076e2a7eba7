"""The `model-index` result for a card: only what the Hub accepts and the run's files show."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from generator.analysis.verdict import measured_at
from generator.model import words
from generator.model.report import Report
from generator.model.results import TEST_SPLITS
from generator.model.run import Dataset, Identity

SOURCE_NAME = "Trainer Report"
# A console log keeps four digits of a figure, and a README four decimals.
RELATIVE_ROUNDING = 5e-4
ABSOLUTE_ROUNDING = 5e-5
_DATASET_TYPE = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)
_DATASET_KEYS = ("type", "name", "config", "split")

Result = dict[str, Any]


class NoResultError(Exception):
    """The card can have no result. The message says why."""


def metric_entries(report: Report, step: int) -> list[dict[str, Any]]:
    """Return a result's `metrics`. A result has one dataset, so only the first metric's evaluation set is used."""
    measured = measured_at(report, step)
    if not measured:
        return []
    history = report.log.run.history
    first_metric, _ = measured[0]
    eval_set = history.eval_set(first_metric.key)
    prefix = "eval"
    if eval_set:
        prefix = eval_set.prefix
    place = report.progress.timeline.place(step).replace(",", "")

    entries = []
    for metric, value in measured:
        if history.eval_set(metric.key) is not eval_set:
            continue
        label = words.capital(" ".join(metric.label.split()))
        entries.append({"type": metric.key.removeprefix(f"{prefix}_"), "name": f"{label} ({place})", "value": value})
    return entries


def trainer_result(report: Report, step: int, results: Sequence[Any]) -> Any:
    """Return the result in a Trainer's card that the Trainer wrote for this run, or None.

    The Trainer names no source, and quotes its last evaluation. So its result is known by its figures.
    """
    run = report.log.run
    evaluated = run.history.evaluation
    last = {key: series.value(-1) for key, series in evaluated.items() if series}
    at_step = {key: value for key, series in evaluated.items() if (value := series.at(step)) is not None}
    matching = []
    for result in results:
        if not isinstance(result, dict) or "source" in result:
            continue
        evaluations = [last, at_step]
        # An evaluation after training may have used the test set, under the same names.
        if not any(split in str(_part(result, "dataset").get("split")) for split in TEST_SPLITS):
            evaluations.append(run.final_results)
        if any(_quotes(result, evaluation) for evaluation in evaluations):
            matching.append(result)
    is_unambiguous = matching and all(result == matching[0] for result in matching)
    return matching[0] if is_unambiguous else None


def _quotes(result: Result, evaluation: Mapping[str, float]) -> bool:
    """Tell whether the result has figures, and each of them is the evaluation's."""
    metrics = result.get("metrics")
    if not isinstance(metrics, list) or not metrics:
        return False
    for metric in metrics:
        if not isinstance(metric, dict) or not isinstance(metric.get("value"), int | float):
            return False
        logged = evaluation.get(f"eval_{metric.get('type')}", math.nan)
        if not math.isclose(metric["value"], logged, rel_tol=RELATIVE_ROUNDING, abs_tol=ABSOLUTE_ROUNDING):
            return False
    return True


def make_result(
    run: Identity, card: Mapping[str, Any], by_trainer: Any, metrics: list[dict[str, Any]], url: str | None
) -> Result:
    """Make the result, for the dataset that the config names, or else the Trainer's own result for this run.

    The `card`'s `datasets` are what the model was trained on, and its other results may be of any benchmark.
    """
    if not metrics:
        raise NoResultError("these weights have no evaluation from training to report")
    task = run.task or _as_text(_part(by_trainer, "task").get("type")) or _as_text(card.get("pipeline_tag"))
    dataset = _dataset_fields(asdict(run.dataset or Dataset())) or _dataset_fields(_part(by_trainer, "dataset"))
    _check_acceptable(task, dataset)

    result: Result = {
        "task": {"type": task},
        "dataset": {"type": dataset["type"], "name": dataset["type"], **dataset},  # the Hub requires a name
        "metrics": metrics,
    }
    if url:
        result["source"] = {"name": SOURCE_NAME, "url": url}
    return result


def _check_acceptable(task: str | None, dataset: Mapping[str, str]) -> None:
    missing = []
    if not task:
        missing.append("`task`")
    if "type" not in dataset:
        missing.append("`dataset.type`")
    if missing:
        remedy = "give this run's entry in the config `task: NAME` and `dataset: {type: owner/name}`"
        raise NoResultError(f"nothing gives the {words.listing(missing)} of this run's evaluation; {remedy}")
    if not _DATASET_TYPE.fullmatch(dataset["type"]):
        raise NoResultError(f"the Hub rejects the dataset type `{dataset['type']}`; give an id such as owner/name")


def _part(result: Any, key: str) -> Mapping[str, Any]:
    """Return the mapping under `key`. A result that someone else wrote may have any shape."""
    if isinstance(result, dict) and isinstance(result.get(key), dict):
        return dict(result[key])
    return {}


def _as_text(value: Any) -> str | None:
    """Return a scalar as text. YAML reads a name such as `2024` as a number, which the Hub rejects."""
    if isinstance(value, str | int | float):
        return str(value) or None
    return None


def _dataset_fields(given: Mapping[str, Any]) -> dict[str, str]:
    fields = {}
    for key in _DATASET_KEYS:
        text = _as_text(given.get(key))
        if text:
            fields[key] = text
    return fields
