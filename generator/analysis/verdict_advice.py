"""Write the middle of a verdict: which weights to take, and why. Every run that trained gets an action."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from generator.analysis.checkpoints import FINAL_WEIGHTS, averaged_rows
from generator.analysis.curves import has_only_results, has_policy_loss, loss_key_beside
from generator.analysis.facts import Facts
from generator.analysis.rules.base import VerdictKind, has_evaluations
from generator.model import words
from generator.model.metrics import Metric, is_known_name
from generator.model.report import Diagnosis, Finding
from generator.model.results import Result
from generator.model.scoring import Checkpoint, Score
from generator.model.series import EMPTY

MOST_FIGURES = 2


class Recommendation(NamedTuple):
    """The advice on weights. Its `kind`, and the finding that it `states`, keep the caveat from repeating it."""

    text: str
    kind: VerdictKind | None = None
    states: Finding | None = None


def recommend(facts: Facts, diagnosis: Diagnosis) -> Recommendation:
    """Say what to do with the run."""
    if has_only_results(facts.run):
        return Recommendation(_state_results(facts))

    voiding = diagnosis.voided_by
    if voiding:
        text = f"This is no result: {voiding.gist}. Fix that and train again."
        return Recommendation(text, states=voiding)

    lack_of_gain = diagnosis.lack_of_gain
    if lack_of_gain:
        nothing = "Nothing in the log" if facts.run.results or facts.run.unread_scores else "Nothing"
        text = f"{nothing} shows that training helped: {lack_of_gain.gist}. {_compare_with_initial_model(facts)}"
        return Recommendation(text, "no-gain", states=lack_of_gain)

    if facts.scoring_result:
        return Recommendation(_recommend_tested(facts, facts.scoring_result), "tested")

    metric = facts.headline
    score = facts.best_weights
    if metric is None or score is None:
        return Recommendation(_recommend_without_score(facts))
    if facts.scored_on_training:
        return Recommendation(_recommend_by_training(facts, metric, score))

    text = _recommend_evaluated(facts, metric, score) + _explain_tie(facts, metric)
    if facts.checkpoint is None or facts.checkpoint != facts.advised:
        return Recommendation(text, "lost-best")
    return Recommendation(text)


def _compare_with_initial_model(facts: Facts) -> str:
    """Return the action for a run that may have learned nothing. It names the weights to try, and what they scored."""
    checkpoint = facts.advised
    weights = "its weights"
    if checkpoint:
        weights = checkpoint.name
    metric = facts.metrics[facts.scoring_result.key] if facts.scoring_result else facts.headline
    if checkpoint and checkpoint.value is not None and metric:
        weights += f" ({metric.label} {words.number(checkpoint.value)})"
    if checkpoint and checkpoint.proviso:
        weights += f"{checkpoint.proviso},"
    return f"Compare {weights} with the initial model before you ship."


# A run that is scored on its evaluations.


def _recommend_evaluated(facts: Facts, metric: Metric, score: Score) -> str:
    if not facts.checkpoints.are_known:
        return _without_known_saves(facts, metric, score)
    checkpoint = facts.checkpoint
    if checkpoint is None or checkpoint.value is None:
        return _without_evaluated_weights(facts, metric, score)
    if checkpoint != facts.advised:
        saved_figure, best_figure = words.apart(checkpoint.value, score.value)
        left = "left"
        if facts.checkpoints.fate(score.step) == "unknown":
            left = "known to be left"
        if checkpoint.evidence == "inferred":
            left = "likely to be left"
        weights = f"The best weights {left} ({checkpoint.name})"
        if checkpoint.name == FINAL_WEIGHTS:
            weights = f"The final weights are the best {left}, and"
        return (
            f"{weights} are far worse than those of {facts.run.timeline.place(score.step)}: "
            f"{metric.label} {saved_figure} against {best_figure}. {_remedy_for_lost_best(facts, checkpoint, score)}"
        )

    result = (
        f"{_weights_in_words(facts, checkpoint)}{checkpoint.proviso}: {metric.label} {words.number(checkpoint.value)}"
    )
    if facts.divergence:
        return f"The best weights from before that are {result}."
    if facts.status == "unfinished":
        return f"The best so far is {result}."
    return f"Use {result}."


def _explain_tie(facts: Facts, metric: Metric) -> str:
    """Return a sentence, with its space, if the advised weights tie with earlier ones and have the lower loss."""
    score = facts.score
    advised = facts.advised
    if score is None or advised is None or advised.value != score.value:
        return ""
    losses = facts.run.history.series(loss_key_beside(facts.run.history, metric.key))
    first_loss = losses.at(score.step)
    advised_loss = losses.at(advised.step)
    if facts.run.is_reinforcement or first_loss is None or advised_loss is None or not first_loss > advised_loss:
        return ""
    return f" {words.capital(facts.run.timeline.place(score.step))} scored the same, with a higher loss."


def _weights_in_words(facts: Facts, checkpoint: Checkpoint) -> str:
    """Return the weights' name. Final weights that the Trainer reloaded also get the step that they are from."""
    if checkpoint.name == FINAL_WEIGHTS and checkpoint.step != facts.run.step:
        return f"{FINAL_WEIGHTS}, which the Trainer reloaded from {facts.run.timeline.place(checkpoint.step)}"
    return checkpoint.name


def _without_known_saves(facts: Facts, metric: Metric, score: Score) -> str:
    """Return the recommendation where the run's records don't tell what was saved."""
    place = facts.run.timeline.place(score.step)
    weights = f"the weights of {place}"
    result = f"{metric.label} {words.number(score.value)}"
    if facts.divergence:
        return f"From before that, take {weights}, if you kept them: {result}."
    if facts.status == "unfinished":
        return f"The best weights so far are those of {place}, if you kept them: {result}."
    if not facts.run.owns_folder:
        return f"Use {weights}, if you kept a copy: {result}. Another run shares its folder."
    if score.step == facts.run.step:
        return f"Use {weights}, the last: {result}."
    if score.step == facts.final_step:
        return f"Use {FINAL_WEIGHTS}, which the Trainer reloaded from {place}: {result}."
    return f"Use {weights}, if you kept them: {result}."


def _without_evaluated_weights(facts: Facts, metric: Metric, score: Score) -> str:
    """Return the recommendation where none of the weights that exist were evaluated."""
    place = facts.run.timeline.place(score.step)
    value = words.number(score.value)
    nearest = facts.unmeasured_checkpoint
    if nearest != facts.advised:
        nearest = None
    if nearest and _trained_on_from_last_evaluation(facts, metric, score, nearest):
        return (
            f"The latest evaluation, at {place}, gave {metric.label} {value}, and none was better. "
            f"Take the weights that came after it ({nearest.name}{nearest.proviso}), and evaluate them first."
        )

    best = f"The best {metric.label} was {value} at {place}{facts.checkpoints.why_missing(score.step)}"
    if nearest is None:
        return f"{best}. No usable weights are known to be left. {_how_to_get_best_weights(facts, score)}"
    take = "Take"
    if facts.checkpoints.fate(score.step) == "elsewhere":
        take = "Fetch it, or else take"
    return f"{best}. {take} the nearest weights ({nearest.name}{nearest.proviso}), and evaluate them first."


def _trained_on_from_last_evaluation(facts: Facts, metric: Metric, score: Score, weights: Checkpoint) -> bool:
    """Tell whether the best evaluation is the last one and these weights are later, so they may well be better."""
    last_evaluated_step = facts.run.history.series(metric.key).step(-1)
    return score.step == last_evaluated_step and weights.step > score.step


def _remedy_for_lost_best(facts: Facts, checkpoint: Checkpoint, score: Score) -> str:
    task_metric = _task_metric_that_held(facts, checkpoint, score)
    may_be_at_hand = facts.checkpoints.fate(score.step) in ("unknown", "elsewhere")
    if task_metric and not may_be_at_hand:
        return f"Take them only if {task_metric.label} is what matters: on that they are no worse."
    return _how_to_get_best_weights(facts, score)


def _task_metric_that_held(facts: Facts, checkpoint: Checkpoint, score: Score) -> Metric | None:
    """Return the main task metric, if it is at least as good at the checkpoint as at the best step."""
    if not facts.task_metrics or facts.task_metrics[0].direction is None:
        return None
    metric = facts.task_metrics[0]
    series = facts.trusted(metric.key)
    at_checkpoint = series.at(checkpoint.step)
    at_best_step = series.at(score.step)
    if at_checkpoint is None or at_best_step is None or metric.merit(at_checkpoint) < metric.merit(at_best_step):
        return None
    return metric


def _how_to_get_best_weights(facts: Facts, score: Score) -> str:
    """Return the action, in a sentence, for a run whose best step's weights are not at hand."""
    place = facts.run.timeline.place(score.step)
    fate = facts.checkpoints.fate(score.step)
    if fate == "elsewhere":
        return f"Fetch the checkpoint of {place} from where the run was trained."
    if fate == "unknown":
        return f"Take the weights of {place} if you kept them, or else train again and save there."
    saves_at_all = facts.run.settings.get("save_strategy") != "no"
    has_saved_since = any(step > score.step for step in facts.checkpoints.saved_around(score.step))
    if facts.status == "unfinished" and saves_at_all and not has_saved_since:
        return "If it is still running, let it reach its next save."
    if facts.status == "unfinished" and not saves_at_all:
        return "It saves no checkpoints: if it is still running, let it finish, and else train again with saving on."
    return f"Train again, and save at {place}."


# A run that is scored on a result measured after training.


def _state_results(facts: Facts) -> str:
    """Give the main figures of a run that recorded nothing else, the one that ranks it first."""
    results = [result for key, result in facts.chosen_results.items() if facts.metrics[key].is_quality]
    results.sort(key=lambda result: (result != facts.scoring_result, result.data_set == "train"))
    if not results:
        return "None of them is known to measure quality."
    figures = [f"{facts.metrics[result.key].label} {words.result(result.value)}" for result in results]
    return f"It has {words.listing(figures[:MOST_FIGURES])}."


def _recommend_tested(facts: Facts, result: Result) -> str:
    """Name only the weights that the result was measured on, whichever the log would pick."""
    weights = result.weights
    figure = f"{facts.metrics[result.key].label} {words.result(result.value)}"
    if not weights.are_known:
        return f"It has {figure}, measured on {weights.name}. The files don't tell which step that is."
    if facts.is_deleted(weights):
        return f"It has {figure}, measured on {weights.name}, which has since been deleted. Test the weights left."

    proviso = facts.advised.proviso if facts.advised else ""
    sentences = [f"Use {weights.name}{proviso}: {figure}, measured after training."]
    by_log = facts.checkpoint
    if facts.headline and by_log and weights.step is not None and by_log.step != weights.step:
        alternative = f"Going by {facts.headline.label}, it would be {by_log.name}"
        if not any(other.key == result.key and other.weights.step == by_log.step for other in facts.results):
            alternative += ", which has no such result"
        sentences.append(f"{alternative}.")
    return " ".join(sentences)


# A run that is scored on a training series, or has no score.


def _recommend_by_training(facts: Facts, metric: Metric, score: Score) -> str:
    """State the closing level of a training series, such as a reward, and name the weights to take."""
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
    """Return the score of a training series, which is the mean of so many `rows`, in a sentence."""
    label = words.capital(metric.label)
    value = words.number(score.value)
    end = "of the log"
    if diverged:
        end = "before that"
    if rows == 1:
        return f"{label} was {value} in the last row {end}."
    return f"{label} averaged {value} over the last tenth {end}."


def _recommend_without_score(facts: Facts) -> str:
    """Say why the run has no score, and what to do all the same."""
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
    return facts.headline is not None or has_evaluations(facts)


def _why_no_score(facts: Facts) -> str:
    history = facts.run.history
    if facts.divergence and _was_evaluated_during_training(facts):
        return "It has no sound evaluation from before that, and so no score."
    if facts.unplaced_keys and not _was_evaluated_during_training(facts):
        remedy = _how_to_rename(facts, facts.unplaced_keys)
        return f"It has no score, because {_not_understood(facts.unplaced_keys)} as an evaluation.{remedy}"
    may_have_score = any(score.may_be_own for score in facts.run.unread_scores[:1])
    if may_have_score and not _was_evaluated_during_training(facts) and not facts.main_result:
        return f"It has no score: {facts.run.unread_scores[0].text} could not be tied to it."
    if facts.divergence:
        return "It logged no evaluation during training, so it has no score."
    if facts.headline is None and has_policy_loss(facts.run) and not facts.task_metrics:
        return "It has no score: its loss hovers about zero, as a policy's does, and says nothing of progress."
    unknown_keys = [key for key in history.evaluation if not is_known_name(key)]
    if facts.headline is None and unknown_keys:
        remedy = _how_to_rename(facts, unknown_keys)
        return f"It has no score, because it selects on no metric, and {_not_understood(unknown_keys)}.{remedy}"
    if facts.headline is None and history.evaluation:
        return "It has no score, because it logs neither a main task metric nor an evaluation loss."
    if facts.headline and _has_only_opening_evaluation(facts, facts.headline):
        return _describe_opening_evaluation(facts, facts.headline)
    if _was_evaluated_during_training(facts):
        return "No evaluation during training gave a usable value, so it has no score."

    if facts.main_result:
        label = facts.metrics[facts.main_result.key].label
        value = words.result(facts.main_result.value)
        return f"It has no score, only a result from after training ({label} {value})."
    if facts.loss.series:
        last_loss = words.number(facts.loss.series.value(-1))
        return f"It logged no evaluation, so it has no score; the last training loss is {last_loss}."
    return "It logged no evaluation, so it has no score."


def _not_understood(keys: Sequence[str]) -> str:
    verb = "was" if len(keys) == 1 else "were"
    return f"{words.listing([f'“{key}”' for key in keys])} {verb} not understood"


def _how_to_rename(facts: Facts, keys: Sequence[str]) -> str:
    """Give the config line that would map the first of these keys. Renaming doesn't help a key without numbers."""
    key = next((key for key in keys if key in facts.metrics), None)
    if key is None:
        return ""
    in_yaml = key if re.fullmatch(r"\w[\w./-]*", key) else json.dumps(key, ensure_ascii=False)
    known_words = [word for word in re.findall(r"[a-z0-9]+", key.lower()) if is_known_name(f"eval_{word}")]
    metric = known_words[-1] if known_words and known_words[-1] != "acc" else "accuracy"
    return f" If it is a standard metric, map it in the config, as in `rename: {{{in_yaml}: eval_{metric}}}`."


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
    """Return the action where nothing speaks for earlier weights: take the most trained ones that are sound."""
    latest = facts.advised
    if facts.divergence and latest:
        return _take(latest, "the last saved before that")
    if facts.divergence and not facts.checkpoints.are_known:
        return "Take weights from before that if you kept any, or else fix the cause and train again."
    if facts.divergence:
        return "No weights from before that are known to be left, so fix the cause and train again."
    if facts.sound_until is not None:
        place = facts.run.timeline.place(facts.sound_until)
        if latest:
            return _take(latest, f"the last saved by {place}")
        return f"Take weights from {place} or earlier if you kept any, or else fix the cause and train again."
    if latest:
        return _take(latest, "which had the most training")
    return "Take the last weights that you saved, as the most trained, and evaluate before you ship."


def _take(weights: Checkpoint, reason: str) -> str:
    return f"Take {weights.name}, {reason}{weights.proviso}, and evaluate before you ship."
