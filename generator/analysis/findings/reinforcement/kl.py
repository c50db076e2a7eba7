"""The rule about a policy that ran away from its reference model.

It reads `kl`, which is a mean over tokens, so one bar fits every run. A sound run's KL starts at 0 and may grow a
hundredfold, which is why a ratio alone says nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from generator.analysis.facts import Facts
from generator.analysis.findings import needs
from generator.analysis.findings.reinforcement.task import LEAST_ROWS, total_reward
from generator.analysis.findings.rule import Observation, by_trainer, rule
from generator.analysis.stats import robust
from generator.analysis.stats.gain import error_of_difference, scatter
from generator.model import words
from generator.model.run import Run
from generator.model.series import Series

EXPLODED = 5.0  # nats a token: the reference model finds the usual token some 150 times less likely
LASTING_RATIO = 10  # times the level before
SPIKE_RATIO = 100  # times the median
CLOSING_SHARE = 0.1
LEAST_CLOSING_ROWS = 3
ONSET_RATIO = 3  # the blow-up is dated to where the KL left this multiple of its level before

LONE_SHARE = 0.1  # of the rows: more spikes than this and than `LONE_ROWS` are an unstable run
LONE_ROWS = 3
HARM_SHARE = 0.1  # of the log, either side of a spike
LEAST_HARM_ROWS = 3
HARM_SIGMAS = 4.0


@rule(
    name="kl-blowup",
    level="warning",
    title="The KL term exploded",
    description="The model moved very far from its reference model, for good or in spikes.",
    needs=lambda facts: needs.reinforcement(facts) and len(facts.run.history.series("kl").finite) >= LEAST_ROWS,
    silenced_by=(),
)
def kl_blowup(facts: Facts) -> Iterator[Observation]:
    """Divergence doesn't silence this rule, which names its cause."""
    kl = facts.run.history.series("kl").finite
    if kl.values.max() < EXPLODED:
        return
    onset_row = _onset_of_lasting_blowup(kl)
    if onset_row is not None:
        yield _describe_lasting(facts, kl, onset_row)
        return
    spikes = kl[kl.values >= max(EXPLODED, SPIKE_RATIO * robust.median(kl.values))]
    if spikes and facts.divergence is None:
        yield _describe_spikes(facts, kl, spikes)


def _closing_level(kl: Series) -> float:
    return robust.median(robust.tail(kl.values, CLOSING_SHARE, LEAST_CLOSING_ROWS))


def _onset_of_lasting_blowup(kl: Series) -> int | None:
    """The row at which the KL took off, if it ends exploded."""
    closing_level = _closing_level(kl)
    if closing_level < EXPLODED:
        return None
    levels = robust.running_median(kl.values)
    calm_rows = robust.leading(levels < EXPLODED)
    if calm_rows == 0:
        return None  # high from the start: another scale, or a reference model that was never close
    calm_level = robust.median(levels[:calm_rows])
    if closing_level < LASTING_RATIO * calm_level:
        return None
    climbing_rows = robust.trailing(levels[:calm_rows] > ONSET_RATIO * calm_level)
    return max(1, calm_rows - climbing_rows)


def _reward_fall(run: Run, step: int) -> tuple[float, float] | None:
    """The reward before and after a step, if it clearly fell there."""
    reward = total_reward(run)
    rows = max(LEAST_HARM_ROWS, round(HARM_SHARE * len(reward)))
    before = reward.before(step).values[-rows:]
    after = reward.after(step).values[:rows]
    if min(len(before), len(after)) < LEAST_HARM_ROWS:
        return None
    error = error_of_difference(scatter(reward.values), before, after)
    if robust.mean(before) - robust.mean(after) <= HARM_SIGMAS * error:
        return None
    return robust.mean(before), robust.mean(after)


def _remedy(facts: Facts) -> str:
    coefficient = by_trainer(facts, trainer="`beta`", otherwise="the KL coefficient")
    return f"Lower the learning rate, raise {coefficient}, or clip gradients harder."


def _describe_lasting(facts: Facts, kl: Series, onset_row: int) -> Observation:
    place = facts.run.timeline.place(kl.step(onset_row))
    level_before = robust.median(kl.values[:onset_row])
    return Observation(
        step=kl.step(onset_row),
        end_step=kl.step(-1),
        message=f"The KL term was about {words.rough(level_before)} before {place}, and grew to about "
        f"{words.rough(_closing_level(kl))} by the end.",
        advice=_remedy(facts),
        gist=f"the KL term exploded from {place}",
        steers_weights=True,
        sound_until=kl.step(onset_row - 1),
    )


def _describe_spikes(facts: Facts, kl: Series, spikes: Series) -> Observation:
    tallest = int(np.argmax(spikes.values))
    step = spikes.step(tallest)
    place = facts.run.timeline.place(step)
    message = (
        f"The KL term spiked in {len(spikes):,} of {len(kl):,} logged rows, to {words.rough(spikes.value(tallest))} at "
        f"{place} against a median of {words.rough(robust.median(kl.values))}."
    )
    observation = Observation(
        level="note",
        step=step,
        end_step=step,
        message=message,
        advice="One very unlikely token can do this to the estimate. Keep gradient clipping on, and act only if the "
        "spikes grow more frequent or the reward falls.",
        gist=f"the KL term spiked at {place}",
    )
    if len(spikes) > max(LONE_ROWS, LONE_SHARE * len(kl)):
        return replace(observation, level="warning", advice=_remedy(facts))
    fall = _reward_fall(facts.run, step)
    if fall is None:
        return observation
    before, after = words.apart(*fall)
    return replace(
        observation,
        level="warning",
        message=f"{message} The reward then fell from {before} to {after}.",
        advice=f"Compare weights from before {place} with the last. {_remedy(facts)}",
    )
