"""The metrics that matter most in a run, and the table of their evaluations."""

import numpy as np

from generator.analysis.facts import Facts
from generator.model.metrics import Metric, by_importance
from generator.model.scoring import Evaluations
from generator.model.series import Floats, Steps, union

MOST_COLUMNS = 8
COLUMNS_KEPT_FOR_LOSSES = 4
MOST_ROWS = 500


def tabulate_evaluations(facts: Facts) -> Evaluations | None:
    """The table of the main metrics at each evaluation; None if the run has no such metric."""
    metrics = _main_metrics(facts)
    if not metrics:
        return None
    columns = [facts.run.history.evaluation[metric.key] for metric in metrics]
    best_steps = tuple(_best_step(facts, metric) for metric in metrics)
    all_steps = union(*(series.steps for series in columns))
    steps = _shown_steps(facts, all_steps, best_steps)

    values = np.empty((len(steps), len(metrics)))
    measured = np.empty((len(steps), len(metrics)), dtype=bool)
    for column, series in enumerate(columns):
        nearest_rows = series.steps.searchsorted(steps).clip(max=len(series) - 1)
        values[:, column] = series.values[nearest_rows]
        measured[:, column] = series.steps[nearest_rows] == steps

    return Evaluations(
        metrics=tuple(metrics),
        steps=steps,
        epochs=_epochs_at(facts, steps),
        values=values,
        measured=measured,
        best_steps=best_steps,
        saved={
            step: facts.checkpoints.evidence(step) for step in steps.tolist() if facts.checkpoints.fate(step) == "saved"
        },
        total=len(all_steps),
    )


def _main_metrics(facts: Facts) -> list[Metric]:
    """The table's columns: the headline metric, the losses, then the task metrics."""
    task_metrics = _task_metrics(facts)
    room_for_losses = max(COLUMNS_KEPT_FOR_LOSSES, MOST_COLUMNS - len(task_metrics))
    metrics = [*facts.evaluation_losses[:room_for_losses], *task_metrics]
    if facts.headline and not facts.scored_on_training:
        metrics.insert(0, facts.headline)
    distinct_metrics = list(dict.fromkeys(metrics))
    return distinct_metrics[:MOST_COLUMNS]


def _task_metrics(facts: Facts) -> list[Metric]:
    """Every set's task metrics, the main one first. Those of single classes only count where there is room for all."""
    evaluated = [facts.metrics[key] for key in facts.run.history.evaluation]
    task_metrics = by_importance(metric for metric in evaluated if metric.kind == "task")
    if len(task_metrics) <= MOST_COLUMNS:
        return task_metrics
    overall_metrics = [metric for metric in task_metrics if not metric.is_detail]
    return overall_metrics or task_metrics


def _best_step(facts: Facts, metric: Metric) -> int | None:
    best = facts.best(metric)
    if best is None:
        return None
    return best.step


def _shown_steps(facts: Facts, steps: Steps, best_steps: tuple[int | None, ...]) -> Steps:
    """All of the steps or, of too many, an even sample with each metric's best and the checkpoint to use."""
    if len(steps) <= MOST_ROWS:
        return steps
    notable_steps = [step for step in best_steps if step is not None]
    if facts.checkpoint:
        notable_steps.append(facts.checkpoint.step)
    even_rows = np.linspace(0, len(steps) - 1, MOST_ROWS).astype(int)
    return union(steps[even_rows], np.array(notable_steps, dtype=np.int64))


def _epochs_at(facts: Facts, steps: Steps) -> Floats | None:
    """The epoch at each of these steps; None if the run does not count epochs."""
    epochs = facts.run.history.epochs
    if not epochs or not facts.run.counts_epochs:
        return None
    return np.interp(steps, epochs.steps, epochs.values)
