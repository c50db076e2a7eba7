"""Signs of progress, which several rules look for."""

import numpy as np

from generator.analysis.facts import Facts
from generator.analysis.stats import robust
from generator.analysis.stats.gain import Gain, measure_gain
from generator.model.metrics import Metric
from generator.model.series import Series

REAL_FALL = 0.03  # of an evaluation loss
REAL_FALL_IF_STEADY = 0.015
STEADY_EVALUATIONS = 3
REAL_TASK_GAIN = 0.2


def training_series(facts: Facts) -> Series:
    """What shows how training went: the reward in reinforcement learning, and otherwise the loss."""
    return facts.training_curve.finite


def training_gain(facts: Facts, since: int = 0) -> Gain:
    """How much the reward rose, or the loss fell, from this step on."""
    values = training_series(facts).since(since).values
    if facts.run.is_reinforcement:
        return measure_gain(values)
    return measure_gain(-values)


def evaluation_loss_fell(facts: Facts, since: int = 0) -> bool:
    """Whether the loss really fell on any evaluation set, from this step on."""
    for metric in facts.evaluation_losses:
        values = facts.run.history.evaluation[metric.key].finite.since(since).values
        if len(values) < 2:
            continue
        real_fall = REAL_FALL
        if len(values) >= STEADY_EVALUATIONS and (np.diff(values) < 0).all():
            real_fall = REAL_FALL_IF_STEADY  # a fall at every evaluation is no noise
        if robust.change(float(values.min()), float(values[0])) > real_fall:
            return True
    return False


def evaluation_gained(facts: Facts) -> bool:
    """Whether an evaluation loss or the main task metric shows that the model learned."""
    return evaluation_loss_fell(facts) or task_gained(facts)


def task_gained(facts: Facts) -> bool:
    """Whether the main task metric ended clearly better than it began."""
    return bool(facts.task_metrics) and metric_gained(facts, facts.task_metrics[0])


def metric_gained(facts: Facts, metric: Metric) -> bool:
    """Whether an evaluation metric ended clearly better than it began."""
    series = facts.run.history.evaluation[metric.key].finite
    if len(series) < 2 or metric.direction is None:
        return False
    first = series.value(0)
    last = series.value(-1)
    return metric.merit(last) > metric.merit(first) and robust.change(last, first) > REAL_TASK_GAIN


def counted_evaluations(facts: Facts, metric: Metric) -> Series:
    """The evaluations that count. That of the untrained model is among them only if no later one beats it."""
    trained = facts.trusted(metric.key)
    logged = facts.run.history.evaluation[metric.key].finite
    untrained = logged.at(facts.opening_step(metric.key))
    best = facts.best(metric)
    if untrained is not None and best is not None and metric.merit(untrained) > metric.merit(best.value):
        return logged
    return trained
