"""The rule about a model that got worse for good, though training didn't break."""

from collections.abc import Iterator
from dataclasses import dataclass

from generator.analysis.facts import Facts
from generator.analysis.facts.picking import merits
from generator.analysis.findings import evidence, needs
from generator.analysis.findings.rule import Observation, rule
from generator.analysis.stats import robust
from generator.analysis.stats.curve import MIN_ROWS
from generator.analysis.stats.decline import (
    HELD_SHARE,
    LEAST_HELD_ROWS,
    Decline,
    measure_decline,
    measure_decline_after,
)
from generator.analysis.stats.gain import lasting_scatter
from generator.analysis.stats.lasting_rise import rose_for_good
from generator.model import words
from generator.model.metrics import Metric
from generator.model.scoring import Score, score_in_row

LEAST_LOSS_ROWS = 2 * LEAST_HELD_ROWS  # so few will do, because an evaluation must agree
LOSS_RISE = 0.1  # of the lowest level
LOSS_RISE_SIGMAS = 3.5

# A reward needs no evaluation to agree, being measured on fresh completions, so it must show more by itself.
REWARD_FALL_OF_LEVEL = 0.25
REWARD_FALL_OF_GAIN = 0.5
REWARD_FALL_SIGMAS = 5.0
REWARD_HELD_SHARES = (HELD_SHARE, 0.25)  # of the log: a noisy reward shows its levels only over long stretches

STILL_RISING_RATE = 1.1  # the peak learning rate over that at the best level


@dataclass(frozen=True)
class _Worsening:
    """The training curve was at its best at `step`, and the `sentence` says what it did then."""

    step: int
    sentence: str


@dataclass(frozen=True)
class _WorsenedEvaluation:
    metric: Metric
    best: Score
    last: Score


def _has_enough_to_judge(facts: Facts) -> bool:
    if facts.run.is_reinforcement:
        return len(evidence.training_series(facts)) >= MIN_ROWS
    return len(facts.loss.series) >= LEAST_LOSS_ROWS and _evaluated_metric(facts) is not None


def _evaluated_metric(facts: Facts) -> Metric | None:
    """The evaluation that judges the model: its loss if there is one, or else its score."""
    if facts.evaluation_losses:
        return facts.evaluation_losses[0]
    if needs.evaluated_score(facts):
        return facts.headline
    return None


@rule(
    name="degradation",
    level="warning",
    title="The model got worse",
    description="Training and evaluation both got worse for good, short of divergence.",
    needs=_has_enough_to_judge,
    silenced_by=("divergence", "no-updates"),
)
def degradation(facts: Facts) -> Iterator[Observation]:
    evaluation = _worsened_evaluation(facts)
    if evaluation is None and _evaluated_metric(facts) is not None:
        return
    if facts.run.is_reinforcement:
        worsening = _reward_worsening(facts)
    else:
        worsening = _loss_worsening(facts, evaluation)
    if worsening:
        yield _describe(facts, worsening, evaluation)


def _worsened_evaluation(facts: Facts) -> _WorsenedEvaluation | None:
    """The evaluation that judges the model, if it got worse for good."""
    metric = _evaluated_metric(facts)
    if metric is None:
        return None
    series = evidence.counted_evaluations(facts, metric)
    as_losses = -merits(metric, series)
    if not rose_for_good(as_losses):
        return None
    best_row = as_losses.argmin()
    best = score_in_row(series, best_row)
    return _WorsenedEvaluation(metric, best, score_in_row(series, -1))


def _loss_worsening(facts: Facts, evaluation: _WorsenedEvaluation | None) -> _Worsening | None:
    """The lasting rise of the training loss: to its end or, failing that, over all rows after the best evaluation."""
    loss = facts.loss.series
    noise = robust.noise(loss.values)
    to_end = measure_decline(-loss.values, noise)
    if _is_real_rise(facts, to_end):
        step = loss.step(to_end.best_row)
        rise = f"from about {words.brief(-to_end.best)} to {words.brief(-to_end.end)}"
        return _Worsening(step, f"Training loss rose {rise} between {facts.run.timeline.place(step)} and the end.")

    # A sparse log blurs the best level, and a new epoch lowers the loss even of a model that got worse.
    if evaluation is None:
        return None
    rows_until_best = len(loss.until(evaluation.best.step))
    if rows_until_best == 0 or len(loss) - rows_until_best < LEAST_HELD_ROWS:
        return None
    after_best = measure_decline_after(-loss.values, rows_until_best - 1, noise)
    stayed_up = to_end.end < after_best.best
    if not stayed_up or not _is_real_rise(facts, after_best):
        return None
    step = loss.step(after_best.best_row)
    return _Worsening(
        step,
        f"Training loss was about {words.brief(-after_best.best)} at {facts.run.timeline.place(step)}, "
        f"and averaged {words.brief(-after_best.end)} after that.",
    )


def _is_real_rise(facts: Facts, decline: Decline) -> bool:
    """Whether this decline of the negated loss stands out from the noise, and would show on a chart."""
    if decline.sigmas < LOSS_RISE_SIGMAS or decline.size < LOSS_RISE * abs(decline.best):
        return False
    return -decline.end >= facts.loss.least_visible


def _reward_worsening(facts: Facts) -> _Worsening | None:
    reward = evidence.training_series(facts)
    noise = lasting_scatter(reward.values)
    declines = [measure_decline(reward.values, noise, share) for share in REWARD_HELD_SHARES]
    start = robust.mean(robust.head(reward.values, HELD_SHARE))
    real_falls = [decline for decline in declines if _is_real_fall(decline, start)]
    if not real_falls:
        return None
    decline = real_falls[0]
    step = reward.step(decline.best_row)
    fall = f"from about {words.brief(decline.best)} to {words.brief(decline.end)}"
    return _Worsening(step, f"The reward fell {fall} between {facts.run.timeline.place(step)} and the end.")


def _is_real_fall(decline: Decline, start: float) -> bool:
    """Whether a reward's fall stands out from the noise, and costs much of both its level and its gain."""
    least_fall = max(REWARD_FALL_OF_LEVEL * abs(decline.best), REWARD_FALL_OF_GAIN * (decline.best - start))
    return decline.sigmas >= REWARD_FALL_SIGMAS and decline.size >= least_fall


def _describe(facts: Facts, worsening: _Worsening, evaluation: _WorsenedEvaluation | None) -> Observation:
    timeline = facts.run.timeline
    message = worsening.sentence
    best_step = worsening.step
    if evaluation:
        best_step = evaluation.best.step
        best, last = words.apart(evaluation.best.value, evaluation.last.value)
        message += (
            f" {words.capital(evaluation.metric.label)} got worse too, from {best} at {timeline.place(best_step)} "
            f"to {last} at {timeline.place(evaluation.last.step)}."
        )
    return Observation(
        step=worsening.step,
        end_step=facts.run.step,
        message=message,
        advice=_advice(facts, best_step),
        gist=f"the model got worse for good after {timeline.place(best_step)}",
        steers_weights=True,
        sound_until=best_step,
    )


def _advice(facts: Facts, best_step: int) -> str:
    rates = facts.learning_rate
    rates_by_then = rates.until(best_step)
    if rates_by_then and rates.values.max() > STILL_RISING_RATE * rates_by_then.values.max():
        return (
            f"The learning rate is probably too high: it was {words.rough(rates_by_then.value(-1))} when the model "
            f"was best, and the warm-up went on to {words.rough(float(rates.values.max()))}. Lower the peak."
        )
    return "Try a lower learning rate, and check whether the data changes there."
