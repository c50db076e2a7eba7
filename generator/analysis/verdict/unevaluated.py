"""The recommendation for a run that no evaluation scores."""

from collections.abc import Sequence

from generator.analysis.facts import Facts
from generator.analysis.facts.logged import has_policy_loss
from generator.analysis.facts.picking import averaged_rows
from generator.model import words
from generator.model.metrics import Metric, is_known_name
from generator.model.scoring import Checkpoint, Score
from generator.model.series import EMPTY


def recommend_by_training(facts: Facts, metric: Metric, score: Score) -> str:
    """For a run that is scored on a training series, such as a reward: its closing level, and the weights to take."""
    level = describe_closing_level(metric, score, averaged_rows(facts.trusted(metric.key)), bool(facts.divergence))
    checkpoint = facts.checkpoint
    latest = facts.unmeasured_checkpoint
    if checkpoint is None or latest is None:
        return f"{level} {_take_latest(facts)}"
    if checkpoint.step < latest.step and checkpoint.value is not None:
        value = words.number(checkpoint.value)
        return f"{level} Take {checkpoint.name}{checkpoint.proviso}, where it was clearly better: {value}."
    if facts.divergence or facts.sound_until is not None:
        return f"{level} {_take_latest(facts)}"
    return f"{level} Take {checkpoint.name}{checkpoint.proviso}, since no earlier save was clearly better."


def describe_closing_level(metric: Metric, score: Score, rows: int, diverged: bool) -> str:
    """The score of a training series, which is the mean of so many `rows`, in a sentence."""
    label = words.capital(metric.label)
    value = words.number(score.value)
    end = "of the log"
    if diverged:
        end = "before that"
    if rows == 1:
        return f"{label} was {value} in the last row {end}."
    return f"{label} averaged {value} over the last tenth {end}."


def recommend_without_score(facts: Facts) -> str:
    """Why the run has no score, and what to do all the same."""
    metric = facts.headline
    if metric and metric.direction is None:
        return (
            f"It has no score, because it is not known whether {metric.label} should be high or low. "
            "Give its direction in the config, to learn which weights to take."
        )
    if facts.run.step == 0 and not facts.divergence:
        return f"{_why_no_score(facts)} There are no trained weights to take, so train first."
    result = facts.main_result
    if result and not facts.divergence and not _was_evaluated_during_training(facts):
        if not result.weights.are_known or facts.is_deleted(result.weights):
            return f"{_why_no_score(facts)} That was measured on {result.weights.name}. {_take_latest(facts)}"
        return f"{_why_no_score(facts)} Take {result.weights.name}, which gave that result."
    return f"{_why_no_score(facts)} {_take_latest(facts)}"


def _was_evaluated_during_training(facts: Facts) -> bool:
    history = facts.run.history
    return bool(facts.headline or history.eval_sets or history.evaluation)


def _why_no_score(facts: Facts) -> str:
    history = facts.run.history
    if facts.divergence and _was_evaluated_during_training(facts):
        return "It has no sound evaluation from before that, and so no score."
    if facts.unplaced_keys and not _was_evaluated_during_training(facts):
        return f"It has no score, because {_not_understood(facts.unplaced_keys)} as an evaluation."
    if facts.divergence:
        return "It logged no evaluation during training, so it has no score."
    if facts.headline is None and has_policy_loss(facts.run) and not facts.task_metrics:
        return "It has no score: its loss hovers about zero, as a policy's does, and says nothing of progress."
    unknown_keys = [key for key in history.evaluation if not is_known_name(key)]
    if facts.headline is None and unknown_keys:
        return f"It has no score, because it selects on no metric, and {_not_understood(unknown_keys)}."
    if facts.headline is None and history.evaluation:
        return "It has no score, because it logs no evaluation loss and selects on no metric."
    if facts.headline and _has_only_opening_evaluation(facts, facts.headline):
        return _describe_opening_evaluation(facts, facts.headline)
    if _was_evaluated_during_training(facts):
        return "No evaluation during training gave a usable value, so it has no score."

    if facts.main_result:
        label = facts.metrics[facts.main_result.key].label
        value = words.number(facts.main_result.value)
        return f"It was evaluated only after training ({label} {value}), so it has no score."
    if facts.loss.series:
        last_loss = words.number(facts.loss.series.value(-1))
        return f"It logged no evaluation, so it has no score; the last training loss is {last_loss}."
    return "It logged no evaluation, so it has no score."


def _not_understood(keys: Sequence[str]) -> str:
    verb = "was" if len(keys) == 1 else "were"
    return f"{words.listing([f'“{key}”' for key in keys])} {verb} not understood"


def _has_only_opening_evaluation(facts: Facts, metric: Metric) -> bool:
    series = facts.run.history.evaluation.get(metric.key, EMPTY)
    return bool(series.finite) and series.step(-1) <= facts.opening_step(metric.key)


def _describe_opening_evaluation(facts: Facts, metric: Metric) -> str:
    series = facts.run.history.evaluation[metric.key].finite
    place = facts.run.timeline.place(series.step(-1))
    yet = "" if facts.run.ended else " yet"
    baseline = f"{metric.label} {words.number(series.value(-1))}"
    return f"Its only evaluation is the baseline at {place} ({baseline}), so it has no score{yet}."


def _take_latest(facts: Facts) -> str:
    """The action where nothing speaks for earlier weights: take the most trained ones that are sound."""
    latest = facts.advised
    if facts.divergence and latest:
        return _take(latest, "the last saved before that")
    if facts.divergence and not facts.checkpoints.are_known:
        return "Take weights from before that if you kept any, or else fix the cause and train again."
    if facts.divergence:
        return "No weights from before that are known to be left, so fix the cause and train again."
    if facts.sound_until is not None:
        return _take_unharmed(latest, facts.run.timeline.place(facts.sound_until))
    if latest:
        return _take(latest, "which had the most training")
    return "Take the last weights that you saved, as the most trained, and evaluate before you ship."


def _take_unharmed(latest: Checkpoint | None, place: str) -> str:
    if latest is None:
        return f"Take weights from {place} or earlier if you kept any, or else fix the cause and train again."
    return _take(latest, f"the last saved by {place}")


def _take(weights: Checkpoint, reason: str) -> str:
    return f"Take {weights.name}, {reason}{weights.proviso}, and evaluate before you ship."
