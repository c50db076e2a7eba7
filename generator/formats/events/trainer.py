"""What the Trainer's own event files tell beyond their scalars: its keys, its settings and its plan."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from generator.formats.arguments import published_arguments
from generator.formats.columns import positive_number
from generator.formats.events.scalars import EventFile, Scalars
from generator.formats.scrubbing import pick
from generator.formats.vocabulary import CLOSING_KEYS, MAX_STEP
from generator.model import settings
from generator.model.run import Run

ARGUMENTS_TAG = "args/text_summary"
MODEL_CONFIG_TAG = "model_config/text_summary"

ROUNDED_EPOCH_ERROR = 0.00501  # before version 4.40 the epoch has two decimals
FLOAT32_ERROR = 2e-7  # of the value
EPOCH_SHORTFALL = 0.02  # of the plan: under gradient accumulation a full run can end a little short of its last epoch

_PREFIXES = {"train/": "", "eval/": "eval_", "test/": "test_"}


def is_by_trainer(file: EventFile) -> bool:
    """The Trainer logs the epoch with every row, and puts every key under one of three prefixes."""
    tags = file.scalars.tags
    if not all(tag.startswith(tuple(_PREFIXES)) for tag in tags):
        return ARGUMENTS_TAG in file.texts and "train/epoch" in tags
    has_timings = any(tag.endswith("_per_second") for tag in tags)
    return ARGUMENTS_TAG in file.texts or has_timings or {"train/epoch", "train/learning_rate"} <= set(tags)


def trainer_key(tag: str) -> str:
    """The key that the Trainer logged under this tag."""
    for tag_prefix, key_prefix in _PREFIXES.items():
        if tag.startswith(tag_prefix):
            return key_prefix + tag.removeprefix(tag_prefix)
    return tag


def end_of_training(launch: Scalars) -> int:
    """Count the scalars before the closing row, which is known by its `total_flos`. All count if there is no such row.

    The closing row begins with `train_runtime`, but any other row may have that key too.
    """
    marks = launch.places_of("train/total_flos")
    if not len(marks) or launch.steps[marks[-1]] < launch.steps.max():
        return len(launch)
    start = int(marks[-1])
    while start > 0 and trainer_key(launch.tag_at(start - 1)) in CLOSING_KEYS:
        start -= 1
        if launch.tag_at(start) == "train/train_runtime":
            break
    return start


def with_arguments(run: Run, texts: dict[str, bytes]) -> Run:
    """The run with the settings and the plan from the texts that `train()` writes as it begins."""
    known = published_arguments(_json_object(texts.get(ARGUMENTS_TAG)))
    known |= pick(_json_object(texts.get(MODEL_CONFIG_TAG)), settings.MODEL)
    planned_epochs = positive_number(known.get("num_train_epochs"))
    max_steps = _planned_steps(run, positive_number(known.get("max_steps")), planned_epochs)
    reached_plan = max_steps is not None and run.step >= max_steps
    ended = reached_plan or run.history.totals is not None  # the closing row is always written here
    return replace(run, settings=known, max_steps=max_steps, planned_epochs=planned_epochs, ended=ended)


def _json_object(text: bytes | None) -> dict[str, Any]:
    try:
        content = json.loads(text or b"{}")
    except (ValueError, RecursionError):
        return {}
    if not isinstance(content, dict):
        return {}
    return content


def _planned_steps(run: Run, stated_steps: float | None, planned_epochs: float | None) -> int | None:
    """The stated plan. Where epochs set it, the steps that those take, if the log shows that exactly."""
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
    """The one whole number of steps an epoch that fits every logged epoch."""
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
