"""The rule about another metric that would choose other weights."""

from collections.abc import Iterator

from generator.analysis.facts import Facts
from generator.analysis.facts.headline import is_meaningless_loss
from generator.analysis.findings import needs
from generator.analysis.findings.rule import Observation, by_trainer, rule
from generator.analysis.stats import robust
from generator.model import words
from generator.model.metrics import BETTER_SIDE, Metric
from generator.model.scoring import Score

WORTH_TELLING = 0.01  # of the task metric


@rule(
    name="metrics-disagree",
    level="note",
    title="The metrics disagree",
    description="The main task metric is best at another step than the one to use.",
    needs=needs.evaluated_score,
    silenced_by=("divergence", "not-learning", "degradation", "kl-blowup"),
)
def metrics_disagree(facts: Facts) -> Iterator[Observation]:
    headline = facts.headline
    chosen = facts.checkpoint if facts.checkpoint and facts.checkpoint == facts.advised else facts.score
    if headline is None or chosen is None:
        return
    misled_choice = _choice_by_meaningless_loss(facts, headline, chosen.step)
    if misled_choice:
        yield misled_choice
        return
    metric = _rival_metric(facts, headline)
    if metric is None:
        return
    best = _best_at_hand(facts, metric)
    chosen_value = facts.trusted(metric.key).at(chosen.step)
    if best is None or chosen_value is None or robust.change(best.value, chosen_value) < WORTH_TELLING:
        return
    if facts.score and facts.trusted(metric.key).at(facts.score.step) == best.value:
        return  # the metrics agree, and `best-not-saved` tells the rest

    timeline = facts.run.timeline
    place = timeline.place(best.step)
    best_figure, chosen_figure = words.apart(best.value, chosen_value)
    why_missing = facts.checkpoints.why_missing(best.step)
    remedy = by_trainer(facts, trainer="select on it with `metric_for_best_model`", otherwise="select on it")
    if facts.checkpoints.fate(best.step) == "saved":
        rival = facts.checkpoints.at(best.step)
        remedy = f"use {rival.name}{rival.proviso}"
    yield Observation(
        step=best.step,
        end_step=best.step,
        message=f"{words.capital(metric.label)} was best at {place} ({best_figure}){why_missing}. "
        f"At {timeline.place(chosen.step)}, the choice by {headline.label}, it was {chosen_figure}.",
        advice=f"If {metric.label} is what matters, {remedy}.",
        gist=f"{metric.label} was {BETTER_SIDE[metric.direction]} at {place} ({best_figure} against {chosen_figure})"
        f"{why_missing}",
    )


def _best_at_hand(facts: Facts, metric: Metric) -> Score | None:
    """Return the metric's best evaluation: of equals, the first whose weights exist."""
    best = facts.best(metric)
    if best is None:
        return None
    series = facts.trusted(metric.key)
    for step in series.steps[series.values == best.value].tolist():
        if facts.checkpoints.fate(step) == "saved":
            return Score(best.value, step)
    return best


def _choice_by_meaningless_loss(facts: Facts, headline: Metric, chosen_step: int) -> Observation | None:
    """What to say if the Trainer took other weights for best, going by a loss of reinforcement learning."""
    choice = facts.choice
    if choice is None or choice.step is None or not is_meaningless_loss(facts.run, facts.metrics[choice.key]):
        return None
    series = facts.trusted(headline.key)
    kept_value = series.at(choice.step)
    chosen_value = series.at(chosen_step)
    if kept_value is None or chosen_value is None or headline.merit(kept_value) >= headline.merit(chosen_value):
        return None

    timeline = facts.run.timeline
    took = f"the Trainer took {timeline.place(choice.step)} for the best by its loss"
    kept_figure, chosen_figure = words.apart(kept_value, chosen_value)
    return Observation(
        step=choice.step,
        end_step=choice.step,
        message=f"{words.capital(took)}, which says nothing about quality in reinforcement learning. There "
        f"{headline.label} was {kept_figure}, against {chosen_figure} at {timeline.place(chosen_step)}.",
        advice=f"Set `metric_for_best_model` to `{headline.key}`, with `greater_is_better`.",
        gist=f"{took}, though {headline.label} was worse there",
    )


def _rival_metric(facts: Facts, headline: Metric) -> Metric | None:
    """The main task metric besides the headline one, unless it is a mere detail beside that, such as a class's F1."""
    others = [metric for metric in facts.task_metrics if metric != headline and metric.direction]
    if not others:
        return None
    if others[0].is_detail and not headline.is_detail:
        return None
    return others[0]
