"""The recommendation for a run that is scored on its evaluations."""

from generator.analysis.facts import Facts
from generator.analysis.facts.checkpoints import FINAL_WEIGHTS
from generator.model import words
from generator.model.metrics import Metric
from generator.model.scoring import Checkpoint, Score


def recommend_evaluated(facts: Facts, metric: Metric, score: Score) -> str:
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


def _weights_in_words(facts: Facts, checkpoint: Checkpoint) -> str:
    """The weights' name and, where a reader would take them for the last step's, where they are from."""
    if checkpoint.name == FINAL_WEIGHTS and checkpoint.step != facts.run.step:
        return f"{FINAL_WEIGHTS}, which the Trainer reloaded from {facts.run.timeline.place(checkpoint.step)}"
    return checkpoint.name


def _without_known_saves(facts: Facts, metric: Metric, score: Score) -> str:
    """The recommendation where the run's records don't tell what was saved."""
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
    """The recommendation where none of the weights that exist were evaluated."""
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
    """Whether the best evaluation is also the last, and these weights are later, so that they may well be better."""
    last_evaluated_step = facts.run.history.series(metric.key).step(-1)
    return score.step == last_evaluated_step and weights.step > score.step


def _remedy_for_lost_best(facts: Facts, checkpoint: Checkpoint, score: Score) -> str:
    task_metric = _task_metric_that_held(facts, checkpoint, score)
    may_be_at_hand = facts.checkpoints.fate(score.step) in ("unknown", "elsewhere")
    if task_metric and not may_be_at_hand:
        return f"Take them only if {task_metric.label} is what matters: on that they are no worse."
    return _how_to_get_best_weights(facts, score)


def _task_metric_that_held(facts: Facts, checkpoint: Checkpoint, score: Score) -> Metric | None:
    """The main task metric, if it is at least as good at the checkpoint as at the best step."""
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
    """The action, in a sentence, for a run whose best step's weights are not at hand."""
    place = facts.run.timeline.place(score.step)
    fate = facts.checkpoints.fate(score.step)
    if fate == "elsewhere":
        return f"Fetch the checkpoint of {place} from where the run was trained."
    if fate == "unknown":
        return f"Take the weights of {place} if you kept them, or else train again and save there."
    saves_at_all = facts.run.settings.get("save_strategy") != "no"
    if facts.status == "unfinished" and saves_at_all and not _has_saved_since(facts, score.step):
        return "If it is still running, let it reach its next save."
    if facts.status == "unfinished" and not saves_at_all:
        return "It saves no checkpoints: if it is still running, let it finish, and else train again with saving on."
    return f"Train again, and save at {place}."


def _has_saved_since(facts: Facts, step: int) -> bool:
    return any(saved_step > step for saved_step in facts.checkpoints.saved_around(step))
