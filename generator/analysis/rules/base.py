"""What a rule is, how one is declared, and the checks that several rules share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from generator.analysis.facts import Facts
from generator.analysis.stats import robust
from generator.analysis.stats.trends import Gain, measure_gain
from generator.model.metrics import Metric
from generator.model.report import Finding, Level
from generator.model.run import Run
from generator.model.series import Series

# What a rule is, and how one is declared.


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What a rule saw in a run. The fields are a `Finding`'s; `level` is only given where it isn't the rule's own."""

    step: int
    end_step: int
    message: str
    advice: str
    gist: str
    local: bool = True
    level: Level | None = None
    voids_score: bool = False
    shows_no_gain: bool = False
    steers_weights: bool = False
    sound_until: int | None = None


Check = Callable[[Facts], Iterable[Observation]]


@dataclass(frozen=True)
class Rule:
    """One thing to look for in a run.

    `needs` tells whether the run logged enough for the rule; only then is it named as checked. `silenced_by` names the
    earlier rules whose findings would already explain this one's, so that one cause gives one finding.
    """

    name: str
    level: Level
    title: str
    description: str
    needs: Callable[[Facts], bool]
    silenced_by: tuple[str, ...]
    check: Check

    def apply(self, facts: Facts) -> list[Finding]:
        """This rule's findings in a run."""
        return [self._finding(observation) for observation in self.check(facts)]

    def _finding(self, observation: Observation) -> Finding:
        return Finding(
            rule=self.name,
            level=observation.level or self.level,
            step=observation.step,
            end_step=observation.end_step,
            message=observation.message,
            advice=observation.advice,
            gist=observation.gist,
            local=observation.local,
            voids_score=observation.voids_score,
            shows_no_gain=observation.shows_no_gain,
            steers_weights=observation.steers_weights,
            sound_until=observation.sound_until,
        )


def rule(
    *,
    name: str,
    level: Level,
    title: str,
    description: str,
    needs: Callable[[Facts], bool],
    silenced_by: tuple[str, ...],
) -> Callable[[Check], Rule]:
    """A decorator that turns a check into a `Rule`, so that all about a rule stands above its code."""

    def declare(check: Check) -> Rule:
        return Rule(name, level, title, description, needs, silenced_by, check)

    return declare


def by_trainer(facts: Facts, *, trainer: str, otherwise: str) -> str:
    """The words that fit the run: the Trainer's arguments and habits mean nothing to a reader with another loop."""
    if facts.run.trainer is None:
        return otherwise
    return trainer


# What a run must have logged for a rule to apply. These are the needs that several rules share.


TOO_EARLY_SHARE = 0.1  # of the planned steps


def has_loss_curve(facts: Facts) -> bool:
    """Whether there is a training loss to read. That of reinforcement learning says nothing about quality."""
    return facts.loss.is_long_enough and not facts.run.is_reinforcement


def has_reward_curve(facts: Facts) -> bool:
    """Whether this is reinforcement learning."""
    return facts.run.is_reinforcement


def has_training_rows(facts: Facts) -> bool:
    """Whether anything was logged during training."""
    return bool(facts.run.history.training)


def has_evaluations(facts: Facts) -> bool:
    """Whether an evaluation ran, even if it measured nothing."""
    history = facts.run.history
    return bool(history.eval_sets or history.evaluation)


def has_score(facts: Facts) -> bool:
    """Whether the run has a score of any kind."""
    return facts.score is not None


def has_evaluated_score(facts: Facts) -> bool:
    """Whether the run has a score that an evaluation gave."""
    return facts.score is not None and not facts.scored_on_training


def is_too_early(run: Run) -> bool:
    """Whether the run has only just begun, so that a lack of progress says nothing yet."""
    if run.ended or not run.max_steps:
        return False
    return run.step < TOO_EARLY_SHARE * run.max_steps


# Signs of progress, which several rules look for.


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
