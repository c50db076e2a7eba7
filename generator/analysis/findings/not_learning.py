"""The rule about a run that learned nothing."""

from collections.abc import Iterator

import numpy as np

from generator.analysis.facts import Facts
from generator.analysis.findings import evidence, needs
from generator.analysis.findings.chance import evaluation_at_chance
from generator.analysis.findings.reinforcement.spread import pays_a_constant
from generator.analysis.findings.reinforcement.task import gained_since
from generator.analysis.findings.rule import Observation, rule
from generator.analysis.stats import robust
from generator.model import words
from generator.model.series import Series

LEAST_ROWS = 4

REAL_MOVE = 0.02  # of the level
REAL_MOVE_IF_NOISY = 0.03
COULD_HAVE_MOVED = 0.15  # a log too noisy to rule out a move of this much proves nothing
LIKELY_SIGMAS = 2
SURE_SIGMAS = 3

LOSS_END_SHARE = 0.1
EARLY_ROWS = 100
NOISY_END_SHARE = 1 / 3
HIDDEN_FALL = 0.04  # of the loss: the most that a noisy log may hide

# The most that a flat reward's noise may hide is the larger of these.
REAL_REWARD_GAIN = 0.1  # of the level
LOST_IN_NOISE = 0.25  # of the scatter of single rows


@rule(
    name="not-learning",
    level="warning",
    title="Nothing was learned",
    description="The loss, or the reward, never really moved, or evaluation stayed at chance.",
    needs=lambda facts: facts.has_enough_rows or evaluation_at_chance(facts) is not None,
    silenced_by=(
        "divergence",
        "no-updates",
        "in-warmup",
        "saturation",
        "loss-jump",
        "degradation",
        "stuck-metric",
        "no-reward-spread",
        "entropy-collapse",
    ),
)
def not_learning(facts: Facts) -> Iterator[Observation]:
    observation = next(_check_training(facts), None) or evaluation_at_chance(facts)
    if observation:
        yield observation


def _check_training(facts: Facts) -> Iterator[Observation]:
    series = evidence.training_series(facts)
    if not facts.has_enough_rows or len(series) < LEAST_ROWS:
        return
    if facts.run.is_reinforcement:
        yield from _check_reward(facts, series)
    else:
        yield from _check_loss(facts, series)


def _check_reward(facts: Facts, reward: Series) -> Iterator[Observation]:
    advice = "Check that the reward function tells completions apart, and try a higher temperature or learning rate."
    gist = "the reward never really improved"
    is_constant = pays_a_constant(facts.run)
    if is_constant:
        message = (
            f"There was no learning signal: in all {len(reward):,} logged rows every completion got the same reward, "
            f"{words.brief(reward.value(0))}."
        )
        advice = "Check that the reward function reads the completion. If it does, these prompts are too easy."
        gist = "every completion got the same reward, so there was nothing to learn from"
    elif not needs.is_too_early(facts.run) and _reward_is_flat(facts):
        ends = robust.ends(reward.values, NOISY_END_SHARE)
        first = words.brief(ends.first)
        last = words.brief(ends.last)
        message = f"The reward made no lasting gain: it was about {first} at the start and {last} at the end."
    else:
        return
    yield Observation(
        step=reward.step(0),
        end_step=reward.step(-1),
        message=message,
        advice=advice,
        gist=gist,
        local=False,
        voids_score=is_constant,
        shows_no_gain=True,
    )


def _check_loss(facts: Facts, loss: Series) -> Iterator[Observation]:
    if needs.is_too_early(facts.run) or evidence.evaluation_gained(facts):
        return
    advice = "Try another learning rate, tenfold up or down, and check the labels and that the weights are trainable."
    if not loss.values.any():
        message = f"Training loss is exactly 0 in all {len(loss):,} logged rows, so nothing shows any learning."
        advice = "Check that the labels are not masked, and that the loss is not too small to be logged."
    else:
        ends = _ends_of_flat_loss(facts) or _ends_of_noisy_flat_loss(facts)
        if ends is None:
            return
        first = words.number(ends.first)
        last = words.number(ends.last)
        message = f"Training loss never really fell: it was about {first} at the start and {last} at the end."
    yield Observation(
        step=loss.step(0),
        end_step=loss.step(-1),
        message=message,
        advice=advice,
        gist="the loss never really improved",
        local=False,
        shows_no_gain=True,
    )


def _reward_is_flat(facts: Facts) -> bool:
    """Whether the reward shows no gain, in a log that would have shown one. A noisier log is left to `plateau`."""
    if gained_since(facts.run, 0) or evidence.task_gained(facts):
        return False
    gain = evidence.training_gain(facts)
    if gain.size > max(gain.error, REAL_MOVE * gain.level):
        return False  # a hint of a gain, though no proof
    return gain.largest_likely <= max(REAL_REWARD_GAIN * gain.level, LOST_IN_NOISE * gain.scatter)


def _ends_of_noisy_flat_loss(facts: Facts) -> robust.Ends | None:
    """Where the training loss began and ended, if its ends are too noisy to tell but all its rows rule out a fall."""
    gain = evidence.training_gain(facts)
    if gain.is_measurable or gain.largest_likely > HIDDEN_FALL * gain.level:
        return None
    return robust.ends(facts.loss.series.values, NOISY_END_SHARE)


def _ends_of_flat_loss(facts: Facts) -> robust.Ends | None:
    """Where the training loss began and ended, if it shows no fall in a log that would have shown one."""
    values = facts.loss.series.values
    start = facts.loss.start
    early_scatter = SURE_SIGMAS * robust.noise(values[:EARLY_ROWS])
    lowest_level = robust.running_median(facts.loss.levels).min()
    if start - lowest_level > COULD_HAVE_MOVED * abs(start) + early_scatter:
        return None  # it was much lower at some time

    ends = robust.ends(values, LOSS_END_SHARE)
    level = abs(ends.first)
    doubt = LIKELY_SIGMAS * ends.error
    if doubt > COULD_HAVE_MOVED * level:
        return None
    if start - ends.last > max(REAL_MOVE * level, early_scatter):
        return None  # it fell at once

    # A loss that first rises and then returns to where it began has learned nothing, though its ends differ.
    rose_at_first = ends.first - start > LIKELY_SIGMAS * robust.noise(values)
    real_fall = np.clip(SURE_SIGMAS * ends.error, REAL_MOVE * level, REAL_MOVE_IF_NOISY * level)
    if rose_at_first and start - ends.last < REAL_MOVE * level:
        ends = ends._replace(first=start)
    elif ends.first - ends.last > real_fall:
        return None
    if ends.first - ends.last + doubt > COULD_HAVE_MOVED * level:
        return None
    return ends
