"""The rule about best weights that are not at hand."""

from collections.abc import Iterator
from dataclasses import dataclass

from generator.analysis.facts import Facts
from generator.analysis.findings import needs
from generator.analysis.findings.rule import Observation, by_trainer, rule
from generator.analysis.stats import robust
from generator.analysis.stats.gain import scatter
from generator.model import words
from generator.model.finding import Level
from generator.model.metrics import Direction, Metric
from generator.model.scoring import Score

LITTLE_LOST = 0.02  # of the score
LUCKY_SIGMAS = 3
LEAST_EVALUATIONS_FOR_NOISE = 3

_HOW_TO_KEEP = {
    "elsewhere": "For that score, fetch its checkpoint from where the run was trained.",
    "overwritten": "Give each run an `output_dir` of its own.",
    "deleted": "Set `metric_for_best_model` with `load_best_model_at_end`, so that the best checkpoint is kept.",
}
_BEST: dict[Direction | None, str] = {"min": "lowest", "max": "highest"}


@dataclass(frozen=True)
class _OtherWeights:
    """Weights that the Trainer offers in place of the best. They have no `value` if they may not exist."""

    sentence: str
    value: float | None = None


@rule(
    name="best-not-saved",
    level="warning",
    title="The best weights are missing",
    description="The best evaluation's weights are missing, or the Trainer kept other weights.",
    needs=lambda facts: needs.evaluated_score(facts) and facts.checkpoints.are_known,
    silenced_by=("divergence", "not-learning"),
)
def best_not_saved(facts: Facts) -> Iterator[Observation]:
    metric = facts.headline
    score = facts.score
    checkpoint = facts.checkpoint
    if metric is None or score is None:
        return
    if checkpoint and _print_alike(checkpoint.value, score.value):
        return
    other_weights = _other_weights(facts, metric)
    level: Level = "note"
    if _share_lost(facts, metric, score, other_weights) > _harmless_share(facts, metric, score):
        level = "warning"

    timeline = facts.run.timeline
    gist = f"{metric.label} was {_BEST[metric.direction]} at {timeline.place(score.step)} ({words.number(score.value)})"
    gist += facts.checkpoints.why_missing(score.step)
    sentences = [f"{words.capital(gist)}."]
    if checkpoint and checkpoint.value is not None:
        figure, _ = words.apart(checkpoint.value, score.value)
        which = "at hand" if checkpoint.evidence == "observed" else "likely to be left"
        sentences.append(f"The best weights {which}, from {timeline.place(checkpoint.step)}, score {figure}.")
    elif facts.unmeasured_checkpoint:
        sentences.append("None of the weights at hand were evaluated.")
    if other_weights:
        sentences.append(other_weights.sentence)
    save_more = by_trainer(
        facts,
        trainer="Next time save at every evaluation, with `load_best_model_at_end` and `save_total_limit`.",
        otherwise="Next time save at every evaluation, and keep the best weights.",
    )
    yield Observation(
        level=level,
        step=score.step,
        end_step=score.step,
        message=" ".join(sentences),
        advice=_HOW_TO_KEEP.get(facts.checkpoints.fate(score.step), save_more),
        gist=gist,
    )


def _print_alike(value: float | None, best_value: float) -> bool:
    """Whether a reader would see no difference between the two."""
    return value is not None and words.number(value) == words.number(best_value)


def _harmless_share(facts: Facts, metric: Metric, score: Score) -> float:
    """The share of the score whose loss is only a note. Completions are sampled, so a best reward is partly luck."""
    values = facts.trusted(metric.key).values
    if not facts.run.is_reinforcement or len(values) < LEAST_EVALUATIONS_FOR_NOISE:
        return LITTLE_LOST
    lucky_lead = LUCKY_SIGMAS * scatter(values)
    return max(LITTLE_LOST, robust.change(score.value + lucky_lead, score.value))


def _share_lost(facts: Facts, metric: Metric, score: Score, other_weights: _OtherWeights | None) -> float:
    """How much of the score is lost with the worst of the weights that a reader might take."""
    values = []
    if facts.checkpoint and facts.checkpoint.value is not None:
        values.append(facts.checkpoint.value)
    if other_weights and other_weights.value is not None:
        values.append(other_weights.value)
    if not values:
        values.append(facts.trusted(metric.key).value(-1))
    return max(robust.change(value, score.value) for value in values)


def _other_weights(facts: Facts, metric: Metric) -> _OtherWeights | None:
    """What the state, or the model that the Trainer ended with, offers in place of the best."""
    choice = facts.choice
    if choice is None or choice.key != metric.key or choice.direction not in (None, metric.direction):
        return None
    run = facts.run
    series = facts.trusted(metric.key)
    named_step = run.selection.checkpoint
    recommended_step = None
    if facts.checkpoint:
        recommended_step = facts.checkpoint.step

    if named_step is None:
        value = series.at(run.step)
        if not _had_nothing_to_load(facts) or recommended_step == run.step or not value:
            return None
        sentence = f"The Trainer had no best checkpoint to load, so its final model scores {words.number(value)}."
        return _OtherWeights(sentence, value)

    fate = facts.checkpoints.fate(named_step)
    names = f"The state names checkpoint-{named_step}"
    if fate == "never":
        return _OtherWeights(f"{names}, but that step is off the save schedule, so it may not exist.")
    value = series.at(named_step)
    if fate == "saved" and named_step != recommended_step and value:
        return _OtherWeights(f"{names} as best, which scores {words.number(value)}.", value)
    return None


def _had_nothing_to_load(facts: Facts) -> bool:
    """Whether the Trainer ended with its last weights, for want of a best checkpoint."""
    return facts.checkpoints.best_checkpoint is None and facts.final_step == facts.run.step
