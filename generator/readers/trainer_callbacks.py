"""Read back what the Trainer's callbacks give TensorBoard and other trackers: renamed keys, and a plan in epochs."""

import math
from dataclasses import replace

import numpy as np

from generator.model.run import Run
from generator.readers.rows import MAX_STEP, positive_number

# The prefix of a tracker's name -> the prefix of the key that the Trainer logged.
TRAINER_PREFIXES = {"train/": "", "eval/": "eval_", "test/": "test_"}

ROUNDED_EPOCH_ERROR = 0.00501  # before version 4.40 the epoch has two decimals
FLOAT32_ERROR = 2e-7  # of the value
EPOCH_SHORTFALL = 0.02  # of the plan: under gradient accumulation a full run can end a little short of its last epoch


def trainer_key(name: str) -> str:
    """Return the key that the Trainer logged, given its name in a tracker."""
    for name_prefix, key_prefix in TRAINER_PREFIXES.items():
        if name.startswith(name_prefix):
            return key_prefix + name.removeprefix(name_prefix)
    return name


def with_plan(run: Run) -> Run:
    """Return the run with the plan that its settings state, and with whether it ended."""
    planned_epochs = positive_number(run.settings.get("num_train_epochs"))
    max_steps = _planned_steps(run, positive_number(run.settings.get("max_steps")), planned_epochs)
    reached_plan = max_steps is not None and run.step >= max_steps
    ended = reached_plan or run.history.totals is not None  # a tracker always gets the closing row
    return replace(run, max_steps=max_steps, planned_epochs=planned_epochs, ended=ended)


def _planned_steps(run: Run, stated_steps: float | None, planned_epochs: float | None) -> int | None:
    """Return the stated steps, or else the steps that the planned epochs take, if the log shows that exactly."""
    if stated_steps:
        return math.ceil(stated_steps)
    if not planned_epochs or not run.epoch:
        return None
    steps_per_epoch = _steps_per_epoch(run)
    if steps_per_epoch:
        return min(math.ceil(planned_epochs * steps_per_epoch), MAX_STEP)
    if run.history.totals is not None and run.epoch >= planned_epochs * (1 - EPOCH_SHORTFALL):
        return run.step
    return None


def _steps_per_epoch(run: Run) -> int | None:
    """Return the one whole number of steps an epoch that fits every logged epoch."""
    epochs = run.history.epochs.after(0)
    if not epochs:
        return None
    error = FLOAT32_ERROR * np.abs(epochs.values)
    is_rounded = (np.abs(epochs.values - epochs.values.round(2)) <= error).all()
    if is_rounded:
        error = error + ROUNDED_EPOCH_ERROR
    is_telling = epochs.values > 2 * error + 1 / MAX_STEP
    if not is_telling.any():
        return None
    fewest = float((epochs.steps[is_telling] / (epochs.values + error)[is_telling]).max())
    most = (epochs.steps[is_telling] / (epochs.values - error)[is_telling]).min()
    if math.ceil(fewest) != math.floor(most):
        return None
    return math.ceil(fewest)
