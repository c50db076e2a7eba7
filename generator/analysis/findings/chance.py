"""Evaluations that are no better than guessing, which the `not-learning` rule reports."""

import math

from generator.analysis.facts import Facts
from generator.analysis.facts.timing import evaluation_size
from generator.analysis.findings import evidence, needs
from generator.analysis.findings.rule import Observation
from generator.analysis.stats import robust
from generator.model import words
from generator.model.metrics import Metric, describe

LEAST_EVALUATIONS = 3
NEAR_GUESSING_LOSS = 0.02  # of the loss of an even guess among k classes, which is ln k
NEAR_GUESSING_LOSS_ALONE = 0.005  # where no accuracy confirms it
NEAR_GUESSING_AT_START = 0.05  # the same share, for the first training loss
LUCKY_SIGMAS = 3
LUCKY_LEAD = 0.05  # of the accuracy of guessing, where the evaluation's size is unknown
PERCENT = 100
PAIR = 2  # the classes of a reward model or of preference training: chosen and rejected

_ACCURACIES = (describe("accuracy").position, describe("rewards/accuracies").position)


def evaluation_at_chance(facts: Facts) -> Observation | None:
    """Describe the evaluations if even the best has the loss, and the accuracy, of an even guess."""
    if len(facts.evaluation_losses) != 1 or needs.is_too_early(facts.run) or evidence.task_gained(facts):
        return None
    metric = facts.evaluation_losses[0]
    losses = facts.trusted(metric.key)
    if len(losses) < LEAST_EVALUATIONS:
        return None
    lowest = float(losses.values.min())
    classes = _classes_guessed_among(facts, lowest)
    if classes is None:
        return None

    message = (
        f"{words.capital(metric.label)} was never below {words.number(lowest)}, and an even guess between "
        f"{classes:,} answers gives {words.number(math.log(classes))}."
    )
    accuracy = _accuracy(facts)
    best_accuracy = facts.best(accuracy) if accuracy else None
    if accuracy and best_accuracy:
        message += f" {words.capital(accuracy.label)} was {words.number(best_accuracy.value)} at best."
    advice = "Check that the labels match their examples, and try another learning rate."
    if facts.loss.is_long_enough and evidence.training_gain(facts).is_certain:
        message += " Training loss fell all the same."
        advice = "Check that the labels can be told from the inputs, and that both sets are labelled the same way."
    return Observation(
        step=losses.step(0),
        end_step=losses.step(-1),
        message=message,
        advice=advice,
        gist="evaluation stayed at chance",
        local=False,
        shows_no_gain=True,
    )


def _accuracy(facts: Facts) -> Metric | None:
    for metric in facts.task_metrics:
        if metric.position in _ACCURACIES and "acc" in metric.key and facts.trusted(metric.key):
            return metric
    return None


def _classes_guessed_among(facts: Facts, lowest_loss: float) -> int | None:
    """Return the number of classes at which guessing would give these evaluations; None if none would."""
    accuracy = _accuracy(facts)
    if accuracy is None:
        return PAIR if _guesses_between_two(facts, lowest_loss) else None

    shares = facts.trusted(accuracy.key).values
    if shares.max() > 1:
        shares = shares / PERCENT
    usual_share = robust.median(shares)
    if usual_share <= 0:
        return None
    classes = max(PAIR, round(1 / usual_share))
    if robust.change(lowest_loss, math.log(classes)) > NEAR_GUESSING_LOSS:
        return None
    chance = 1 / classes
    lucky_lead = LUCKY_LEAD * chance
    examples = evaluation_size(facts.run.history.eval_set(accuracy.key))
    if examples:
        lucky_lead = LUCKY_SIGMAS * math.sqrt(chance * (1 - chance) / examples)
    return classes if shares.max() <= chance + lucky_lead else None


def _guesses_between_two(facts: Facts, lowest_loss: float) -> bool:
    """Tell from the losses alone. Any loss may pass ln 2, so training must have begun there too."""
    if facts.task_metrics or not facts.loss.series or evidence.evaluation_loss_fell(facts):
        return False
    began_there = robust.change(facts.loss.series.value(0), math.log(PAIR)) <= NEAR_GUESSING_AT_START
    return began_there and robust.change(lowest_loss, math.log(PAIR)) <= NEAR_GUESSING_LOSS_ALONE
