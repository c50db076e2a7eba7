"""Rules about evaluations that are frozen, stuck, perfect or getting worse."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from generator.analysis.checkpoints import PERFECT_SCORES
from generator.analysis.facts import Facts
from generator.analysis.rules.base import (
    Rule,
    counted_evaluations,
    evaluation_loss_fell,
    has_evaluations,
    has_reward_curve,
    headline_chart,
    is_too_early,
    metric_gained,
    training_gain,
)
from generator.analysis.stats import robust
from generator.analysis.stats.robust import resolution
from generator.analysis.stats.trends import rose_for_good
from generator.model import words
from generator.model.metrics import Metric
from generator.model.report import Observation
from generator.model.scoring import Score, best_score, score_in_row
from generator.model.series import EMPTY, Floats, Series

# The rule about evaluations that don't see the weights being trained.


LEAST_FROZEN_EVALUATIONS = 3
FROZEN_SHARE = 0.5  # of the evaluations
FINE_ENOUGH = 0.001  # of the loss: a figure that is rounded more coarsely can repeat by chance
LEAST_TASK_METRICS = 2  # without a loss; one metric on a small set can stay put in a sound run
FROZEN_TRAINING_FALL = 0.1
END_SHARE = 0.1


@Rule(
    name="frozen-evaluation",
    level="warning",
    title="Evaluation never changes",
    description="Evaluations repeat the same figures while training loss falls.",
    order=100,
    needs=lambda facts: has_evaluations(facts) and bool(facts.loss.series) and not has_reward_curve(facts),
    silenced_by=("divergence", "no-updates", "stuck-metric", "perfect-score"),
    chart=headline_chart,
)
def frozen_evaluation(facts: Facts) -> Iterator[Observation]:
    metrics = [*facts.evaluation_losses, *facts.task_metrics]
    if not metrics:
        return
    evaluated = facts.trusted(metrics[0].key)
    if len(evaluated) < LEAST_FROZEN_EVALUATIONS or evaluated.value(-1) != evaluated.value(-2):
        return
    repeats = min(_closing_repeats(facts.trusted(metric.key)) for metric in metrics if facts.trusted(metric.key))
    if repeats < max(LEAST_FROZEN_EVALUATIONS, FROZEN_SHARE * len(evaluated)):
        return
    frozen = evaluated[-repeats:]
    is_throughout = repeats == len(evaluated)
    if not _would_show_a_change(facts, frozen, is_throughout):
        return

    training = facts.loss.series.between(frozen.step(0), frozen.step(-1)).values
    if len(training) < 2:
        return
    first = robust.mean(robust.head(training, END_SHARE))
    last = robust.mean(robust.tail(training, END_SHARE))
    if first - last <= FROZEN_TRAINING_FALL * abs(first):
        return
    if is_throughout or training_gain(facts, frozen.step(0)).is_certain:
        yield _describe_frozen(facts, metrics[0], frozen, f"from {words.brief(first)} to {words.brief(last)}")


def _closing_repeats(series: Series) -> int:
    """How many of the last values are the same."""
    return robust.trailing(series.values == series.value(-1))


def _would_show_a_change(facts: Facts, frozen: Series, is_throughout: bool) -> bool:
    """Whether the repeated figures are fine enough that other weights would have given others."""
    if not facts.evaluation_losses:
        return is_throughout and len(facts.task_metrics) >= LEAST_TASK_METRICS
    loss = frozen.value(0)
    if loss == 0:
        return is_throughout and facts.loss.end * FINE_ENOUGH >= resolution(facts.loss.series.values)
    # One figure may be round by chance, so the training losses help to show how the record rounds.
    unit = resolution(np.append(facts.loss.series.values, loss))
    return unit <= FINE_ENOUGH * abs(loss)


def _describe_frozen(facts: Facts, metric: Metric, frozen: Series, training_fall: str) -> Observation:
    timeline = facts.run.timeline
    is_throughout = len(frozen) == len(facts.trusted(metric.key))
    which = f"The last {len(frozen):,} evaluations"
    gist = f"evaluations gave the same figures from {timeline.place(frozen.step(0))} on"
    if is_throughout:
        which = f"All {len(frozen):,} evaluations"
        gist = "every evaluation gave the same figures"
    return Observation(
        step=frozen.step(0),
        end_step=frozen.step(-1),
        message=f"{which} ({timeline.span(frozen.step(0), frozen.step(-1))}) give the same figures, with "
        f"{metric.label} at {words.number(frozen.value(0))}, while training loss fell {training_fall}.",
        advice="The evaluation probably doesn't see the trained weights. Look for a copy of the model, an adapter that "
        "is switched off, cached predictions, or evaluation labels that are all masked.",
        gist=gist,
        local=not is_throughout,
        voids_score=is_throughout,
    )


# Rules about a task metric at either end of its range.


# Metrics whose range is known: from 0 to 1, or to 100 as a percentage. An error rate can go beyond that.
_SCORES = re.compile(
    r"\b(?:f1|f1score|fscore|accuracy|acc|exact|em|(?:sacre)?bleu\d?|rouge\w*|meteor|chrf|m?ap\d*|m?iou|dice|jaccard"
    r"|ndcg|mrr|auc|auroc|precision|recall|matthews|mcc|kappa|qwk)\b"
)
_ERROR_RATES = re.compile(r"\b(?:wer|cer)\b")

NEAR_ZERO = 0.001
NEAR_ALL_WRONG = 0.01  # of an error rate of 1, or 100
ALL_WRONG_IN_PERCENT = 100
HIGHEST_FRACTION = 3.0  # an error rate that was ever above this is taken for a percentage
LEAST_STUCK_EVALUATIONS = 2
LEAST_AFTER_COLLAPSE = 3  # for a metric that had been better
STUCK_SHARE = 0.5  # of the evaluations
SLOW_START_SHARE = 0.5  # of the plan: a metric can trail a falling loss this long, as with CTC
LOSS_LEARNED = 0.3  # a fall of the evaluation loss by this much should have moved the metric


def _is_named(metric: Metric, names: re.Pattern[str]) -> bool:
    return names.search(metric.key.lower().replace("_", " ")) is not None


def _is_score(metric: Metric) -> bool:
    return metric.direction == "max" and _is_named(metric, _SCORES) and "reward" not in metric.key


def _main_first(facts: Facts) -> list[Metric]:
    """The task metrics, beginning with the headline one if that is among them."""
    return sorted(facts.task_metrics, key=lambda metric: metric != facts.headline)


def _overall_metrics(facts: Facts) -> list[Metric]:
    """The task metrics that speak for the whole evaluation set, the main one first.

    A name with a word of its own may be a single class's, so it only counts as the headline or as the sole metric.
    """
    metrics = _main_first(facts)
    if len(metrics) == 1:
        return metrics
    return [metric for metric in metrics if not metric.is_detail or metric == facts.headline]


@Rule(
    name="stuck-metric",
    level="warning",
    title="The metric is stuck at its worst",
    description="The main task metric sat at its worst to the end.",
    order=80,
    needs=lambda facts: bool(facts.task_metrics),
    silenced_by=("divergence", "no-updates", "in-warmup"),
    chart=headline_chart,
)
def stuck_metric(facts: Facts) -> Iterator[Observation]:
    if _may_yet_start(facts):
        return
    for metric in _main_first(facts):
        stuck = _closing_worst(facts, metric)
        if stuck and _speaks_for_the_run(facts, metric):
            yield _describe_stuck(facts, metric, stuck)
            return


def _may_yet_start(facts: Facts) -> bool:
    """Whether the run is too young for its metric to have moved."""
    run = facts.run
    if is_too_early(run):
        return True
    if run.ended or not run.max_steps or run.step >= SLOW_START_SHARE * run.max_steps:
        return False
    return evaluation_loss_fell(facts, since=run.step // 2)


def _closing_worst(facts: Facts, metric: Metric) -> Series:
    """The last evaluations, if they are at the metric's worst and make up half of all or more."""
    series = facts.trusted(metric.key)
    if len(series) < LEAST_STUCK_EVALUATIONS:
        return EMPTY
    rows = robust.trailing(_is_at_worst(metric, series.values))
    if rows == len(series) or rows >= max(LEAST_AFTER_COLLAPSE, STUCK_SHARE * len(series)):
        return series[-rows:]
    return EMPTY


def _is_at_worst(metric: Metric, values: Floats) -> np.ndarray:
    """For each value, whether it is as bad as the metric gets; never, if its range is unknown."""
    if _is_score(metric):
        return np.abs(values) <= NEAR_ZERO
    if metric.direction != "min" or not _is_named(metric, _ERROR_RATES):
        return np.zeros(len(values), dtype=bool)
    if values.max() > HIGHEST_FRACTION:
        return values >= ALL_WRONG_IN_PERCENT * (1 - NEAR_ALL_WRONG)
    is_near_one = np.abs(values - 1) <= NEAR_ALL_WRONG
    if is_near_one.mean() < STUCK_SHARE:
        return is_near_one  # the values above 1 may be good percentages
    return values >= 1 - NEAR_ALL_WRONG


def _speaks_for_the_run(facts: Facts, stuck: Metric) -> bool:
    """Whether the other metrics agree that nothing works. A strict one, such as exact match, can stay at 0 alone."""
    if stuck == facts.headline:
        return True
    if stuck.is_detail:
        return _is_more_than_a_rare_class(facts, stuck)

    others = [metric for metric in _overall_metrics(facts) if metric != stuck]
    is_main_metric = stuck == facts.task_metrics[0]
    if is_main_metric:
        return not any(metric_gained(facts, metric) for metric in others)
    return all(_never_moved(facts, metric) for metric in others)


def _is_more_than_a_rare_class(facts: Facts, stuck: Metric) -> bool:
    """Whether all metrics of its kind, such as every class's F1, are stuck too, and no other ever moved."""
    for metric in facts.task_metrics:
        if metric == stuck:
            continue
        is_of_its_kind = metric.position == stuck.position
        if is_of_its_kind and not _closing_worst(facts, metric):
            return False
        if not _never_moved(facts, metric):
            return False
    return True


def _never_moved(facts: Facts, metric: Metric) -> bool:
    """Whether the metric had one value throughout, or was always at its worst."""
    values = facts.trusted(metric.key).values
    return len(np.unique(values)) <= 1 or bool(_is_at_worst(metric, values).all())


def _describe_stuck(facts: Facts, metric: Metric, stuck: Series) -> Observation:
    timeline = facts.run.timeline
    was_always_stuck = len(stuck) == len(facts.trusted(metric.key))
    which = f"the last {len(stuck):,} evaluations"
    when = f"from {timeline.place(stuck.step(0))} on"
    if was_always_stuck:
        which = f"each of the {len(stuck):,} evaluations"
        when = "throughout"
    value = words.number(robust.median(stuck.values))
    if stuck.values.min() < stuck.values.max():
        value = f"about {value}"
    span = timeline.span(stuck.step(0), stuck.step(-1))
    return Observation(
        step=stuck.step(0),
        end_step=stuck.step(-1),
        message=f"{words.capital(metric.label)} is {value}, no better than giving no answer, in {which} ({span}).",
        advice=_stuck_advice(facts, metric),
        gist=f"{metric.label} was stuck at {value} {when}",
        local=not was_always_stuck,
        voids_score=was_always_stuck,
    )


def _stuck_advice(facts: Facts, metric: Metric) -> str:
    outputs = "The model may predict one class only, or nothing at all: check the labels and their balance"
    if metric.direction == "min":
        outputs = "The model may emit only blanks: check the vocabulary, the pad token and the labels"
    advice = f"Look at some predictions. {outputs}, and try a lower learning rate."
    for loss in facts.evaluation_losses:
        losses = facts.trusted(loss.key)
        if losses and losses.value(-1) < (1 - LOSS_LEARNED) * losses.value(0):
            return f"{advice} Since the evaluation loss fell, suspect the decoding or the metric's code first."
    return advice


@Rule(
    name="perfect-score",
    level="note",
    title="The score is perfect",
    description="A score of exactly 1, which may mean a leak.",
    order=90,
    needs=lambda facts: bool(facts.task_metrics),
    silenced_by=("divergence",),
    chart=headline_chart,
    caveat_order=10,
)
def perfect_score(facts: Facts) -> Iterator[Observation]:
    metrics = _overall_metrics(facts)
    if not metrics or not _is_score(metrics[0]):
        return
    metric = metrics[0]
    best = facts.best(metric)
    if best is None or best.value not in PERFECT_SCORES:
        return

    series = facts.trusted(metric.key)
    perfect = series[series.values == best.value]
    place = facts.run.timeline.place(best.step)
    when = f"at {place}"
    if len(perfect) > 1:
        when = f"in {len(perfect):,} of {len(series):,} evaluations, first at {place}"
    yield Observation(
        step=best.step,
        end_step=perfect.step(-1),
        message=f"{words.capital(metric.label)} is exactly {best.value:.0f} {when}.",
        advice="Check for a leak: evaluation examples that are also in the training set, or the label in the input. "
        "If there is none, the set is too small or too easy to tell models apart.",
        gist=f"{metric.label} was perfect at {place}, so check for a leak",
    )


# The rule about learning the training set instead of the task.


LARGEST_PERCENTAGE = 10  # times the lowest loss; from near zero, a percentage says nothing
OVERFITTING_TRAINING_FALL = 0.03
TRAINING_FALL_SIGMAS = 2
TRAINING_STRETCHES = 40  # the training loss at a step is the mean over one such part of the log
REAL_TASK_GAIN = 0.02


@dataclass(frozen=True)
class _Overfit:
    """An evaluation loss went from `lowest` to `last`, while the training loss fell."""

    metric: Metric
    lowest: Score
    last: Score
    training_then: float
    training_at_end: float


def _has_both_losses(facts: Facts) -> bool:
    if len(facts.loss.series) < 2:
        return False
    return any(len(facts.run.history.evaluation[metric.key]) >= 2 for metric in facts.evaluation_losses)


@Rule(
    name="overfitting",
    level="warning",
    title="The model overfit",
    description="Evaluation loss rose for good while training loss fell.",
    order=210,
    needs=_has_both_losses,
    silenced_by=("divergence", "not-learning", "loss-jump", "degradation"),
)
def overfitting(facts: Facts) -> Iterator[Observation]:
    """Of several evaluation sets, the one with the most serious case is told, and the others are counted."""
    observations = []
    for metric in facts.evaluation_losses:
        overfit = _find_overfit(facts, metric)
        if overfit:
            observations.append(_describe_overfitting(facts, overfit))
    if not observations:
        return

    observations.sort(key=lambda observation: observation.level == "note")
    told, *others = observations
    if others:
        also = f"The loss rose on {words.count(len(others), 'other evaluation set')} too."
        told = replace(told, message=f"{told.message} {also}")
    yield told


def _find_overfit(facts: Facts, metric: Metric) -> _Overfit | None:
    """The overfit on one evaluation set, if there is one."""
    series = counted_evaluations(facts, metric)
    if not rose_for_good(series.values):
        return None
    lowest = best_score(series, "min")

    training = facts.loss.series
    rows = max(1, len(training) // TRAINING_STRETCHES)
    next_row = max(1, len(training.until(lowest.step)))
    training_then = robust.mean(training.values[max(0, next_row - rows) : next_row + rows - 1])
    training_at_end = robust.mean(training.values[-rows:])
    real_fall = OVERFITTING_TRAINING_FALL * abs(training_then)
    if facts.loss.is_long_enough:
        late_noise = robust.noise(training.values[next_row // 2 :])
        real_fall = max(real_fall, TRAINING_FALL_SIGMAS * late_noise / math.sqrt(rows))
    if training_then - training_at_end <= real_fall:
        return None
    return _Overfit(metric, lowest, score_in_row(series, -1), training_then, training_at_end)


def _task_still_improving(facts: Facts, overfit: _Overfit) -> tuple[Metric, Score] | None:
    """The main task metric on the same data, and its best, if it went on improving after the loss had turned."""
    if facts.headline and facts.headline.kind == "task":
        task = facts.headline
    elif facts.task_metrics:
        task = facts.task_metrics[0]
    else:
        return None
    history = facts.run.history
    if history.eval_set(task.key) is not history.eval_set(overfit.metric.key):
        return None
    best = facts.best(task)
    if best is None or best.step <= overfit.lowest.step:
        return None
    if task is facts.headline:
        return task, best
    at_turn = facts.trusted(task.key).at(overfit.lowest.step)
    if at_turn and robust.change(best.value, at_turn) > REAL_TASK_GAIN:
        return task, best
    return None


def _percentage(overfit: _Overfit) -> str:
    """The rise as ` (+12%)`; empty if the lowest loss is negative or too near zero for that."""
    lowest = overfit.lowest.value
    rise = overfit.last.value - lowest
    if rise > LARGEST_PERCENTAGE * lowest:
        return ""
    return f" (+{words.percent(rise / lowest)})"


def _describe_overfitting(facts: Facts, overfit: _Overfit) -> Observation:
    timeline = facts.run.timeline
    label = overfit.metric.label
    lowest = overfit.lowest
    last = overfit.last
    turn = timeline.place(lowest.step)
    message = (
        f"{words.capital(label)} rose from {words.number(lowest.value)} at {turn} to {words.number(last.value)} at "
        f"{timeline.place(last.step)}{_percentage(overfit)}, while training loss "
        f"fell from {words.brief(overfit.training_then)} to {words.brief(overfit.training_at_end)}."
    )
    gist = f"it overfit after {turn}"
    if len(facts.evaluation_losses) > 1:
        gist = f"{label} kept rising after {turn}"
    advice = "Next time stop earlier, regularise more, or add data."
    is_initial_best = lowest.step <= facts.opening_step(overfit.metric.key)
    if is_initial_best:
        advice = "No checkpoint beats the initial model on this set. Check that it matches the training data."
    observation = Observation(step=lowest.step, end_step=last.step, message=message, advice=advice, gist=gist)

    still_improving = _task_still_improving(facts, overfit)
    if still_improving is None:
        return replace(observation, steers_weights=not is_initial_best)
    task, best = still_improving
    if task is facts.headline:
        observation = replace(observation, level="note")
    return replace(
        observation,
        message=f"{message} {words.capital(task.label)} still improved, to {words.number(best.value)} at "
        f"{timeline.place(best.step)}.",
        advice=f"If only {task.label} matters, select on it. If the model's probabilities do, stop earlier.",
        gist=f"{label} rose after {turn}, though {task.label} still improved",
    )
