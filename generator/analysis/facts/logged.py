"""What several facts read from a run's log."""

from collections.abc import Mapping

import numpy as np

from generator.analysis.stats import robust
from generator.model.history import EvalSet, History
from generator.model.metrics import Metric
from generator.model.run import Run
from generator.model.series import Series, Steps, union


def evaluation_loss_series(run: Run) -> list[Series]:
    """Every loss that was logged at evaluations."""
    return [series for key, series in run.history.evaluation.items() if key.endswith("_loss")]


def loss_key_beside(history: History, key: str) -> str:
    """The key for the loss of the evaluation set that this key was measured on."""
    eval_set = history.eval_set(key)
    if eval_set is None:
        return "eval_loss"
    return f"{eval_set.prefix}_loss"


def evaluated_steps(history: History, eval_set: EvalSet) -> Steps:
    """The steps at which this set was evaluated: those of its timings or, where it has none, of its values."""
    if eval_set.runtime:
        return eval_set.runtime.steps
    steps = eval_set.runtime.steps
    for key in eval_set.keys:
        steps = union(steps, history.series(key).steps)
    return steps


LEAST_STEPS_AFTER_OPENING = 10  # with a shorter wait for the next evaluation, step 1 is simply the first of a series


def opening_step(run: Run, evaluations: Series) -> int:
    """Return the last step whose evaluation is of the untrained model. Some loops take that at step 1, and not at 0."""
    if not run.timeline.has_steps or not evaluations.between(1, 1):
        return 0
    later = evaluations.after(1)
    next_step = later.step(0) if later else max(run.step, run.max_steps or 0)
    return 1 if next_step >= LEAST_STEPS_AFTER_OPENING else 0


ABOUT_ZERO = 0.05
OPENING_SHARE = 0.25  # of the log
LEAST_POLICY_ROWS = 3


def has_policy_loss(run: Run) -> bool:
    """Tell whether a run with no reward in its log has a loss like a policy's, which says nothing of progress.

    Such a loss lies about zero from the start. It takes both signs, or else opens at exactly 0 and drifts with its KL
    term.
    """
    losses = run.history.series("loss").finite.values
    if run.is_reinforcement or len(losses) < LEAST_POLICY_ROWS or not losses.any():
        return False
    opening = robust.head(losses, OPENING_SHARE)
    if max(abs(robust.median(opening)), abs(robust.median(losses))) > ABOUT_ZERO:
        return False
    if losses.min() < 0 < losses.max():
        return bool(np.count_nonzero(np.diff(losses < 0)) > 1)  # a loss that falls through zero crosses it once
    return bool(losses[0] == 0 and losses.max() <= ABOUT_ZERO)


def unplaced_keys(run: Run, metrics: Mapping[str, Metric]) -> tuple[str, ...]:
    """Return the logged keys that were not understood as evaluations, though they may be."""
    history = run.history
    keys = [key for key in history.training if _may_be_evaluation(run, metrics[key])]
    keys += [key for key in history.unplotted_keys if key.startswith("eval")]
    return tuple(keys)


def _may_be_evaluation(run: Run, metric: Metric) -> bool:
    """Tell whether a series has its own steps or, outside the Trainer, a name that is not known in full."""
    if not metric.is_quality or metric.key in ("loss", run.reward_key) or "train" in metric.key.lower():
        return False
    training = run.history.series(run.training_key)
    if len(run.history.training[metric.key]) < len(training) or not training:
        return True
    return run.trainer is None and metric.kind == "task" and metric.is_detail
