"""Read TensorBoard event files: one record for each launch."""

import re
from dataclasses import replace

import numpy as np

from generator.model import settings
from generator.model.metrics import describe
from generator.model.run import Run
from generator.readers.base import (
    FLOAT32,
    FileGroup,
    Record,
    last_values,
    run_from_columns,
    run_from_results,
    run_from_rows,
)
from generator.readers.files import json_object
from generator.readers.history import Column
from generator.readers.names import SUMMARY_KEYS, TRAINER_PREFIXES, phases_in, trainer_key, trainer_keys, with_plan
from generator.readers.rows import (
    CLOSING_KEYS,
    EVALUATION_PREFIXES,
    WALL_TIME,
    OwnCounters,
    Row,
    is_measurement,
    own_counters,
)
from generator.readers.scrub import pick, published_arguments
from generator.readers.tfevents import EventFile, Scalars, read_scalars

MAX_BYTES = 2_000_000_000
ARGUMENTS_TAG = "args/text_summary"
MODEL_CONFIG_TAG = "model_config/text_summary"

_VERSION_MARK = b"brain.Event"
_FIRST_EVENT_BYTES = 64
_KERAS_EPOCH = "epoch_"
_KERAS_SPLITS = {"train": "", "validation": "val_"}  # each folder, with the prefix that its names get
# A script with a writer for each split logs the same tags to both. `test` is as often the name of a trial run.
_EVALUATION_FOLDER = re.compile(r"(?i)(?:eval(?:uation)?|val(?:id(?:ation)?)?)(?:[_-](?:summar(?:y|ies)|logs?))?")
_PLACEHOLDER_TAG = "hp_metric"  # Lightning logs -1 under it
# The Trainer rounds its timings, and an evaluation set's size is worked out from those digits. Float32 blurs them.
_TIMING_DECIMALS = {"_runtime": 4, "_per_second": 3}
DAMAGED = "An event file is damaged. The values in its damaged parts are left out."


def recognises(file_name: str, head: bytes) -> bool:
    return "tfevents" in file_name or _VERSION_MARK in head[:_FIRST_EVENT_BYTES]


def read(files: FileGroup) -> list[Record]:
    file = read_scalars(files.main)
    by_trainer = _is_by_trainer(file)
    tags, folder_name = file.scalars.tags, files.main.parent.name
    if len(tags) == 1 and files.main.parent.parent.as_posix().endswith(f"/{tags[0]}"):
        folder_name = f"{tags[0].replace('/', '_')}_{folder_name}"  # tensorboardX nests them: `Loss/val`
    by_keras = _is_by_keras(tags, folder_name)
    keys = _keras_keys(tags, folder_name) if by_keras else _keys_by_tag(tags, by_trainer, folder_name)
    records: list[Record] = []
    for launch in _launches(file.scalars, keys):
        start_time = float(launch.wall_times[0])
        if not records and file.start_time:
            start_time = file.start_time
        record = _keras_record(launch, keys) if by_keras else _record(launch, keys, file, by_trainer)
        if record is not None:
            records.append(replace(record, start_time=start_time))
    if file.last_damage is None or not records:
        return records
    steps_after_damage = file.scalars.steps[file.last_damage :]
    may_have_lost_its_end = bool((steps_after_damage == file.scalars.steps[-1]).all())
    if may_have_lost_its_end and not records[-1].run.ended:
        records[-1] = replace(records[-1], run=replace(records[-1].run, ended=None))
    return [replace(record.with_notice(DAMAGED), is_damaged=True) for record in records]


def _keys_by_tag(tags: list[str], by_trainer: bool, folder_name: str) -> dict[str, str]:
    """Return the Trainer's key for each tag that is worth reading."""
    if by_trainer:
        return {tag: trainer_key(tag) for tag in tags}
    if _is_from_add_scalars(tags, folder_name):
        return {tags[0]: trainer_keys([folder_name])[folder_name]}

    real_tags = [tag for tag in tags if tag != _PLACEHOLDER_TAG]
    keys = {tag: key for tag, key in trainer_keys(real_tags).items() if key != "step"}
    if _EVALUATION_FOLDER.fullmatch(folder_name) and not any(map(phases_in, tags)):
        return {tag: f"eval_{key}" if describe(key).is_quality else key for tag, key in keys.items()}
    return keys


def _is_from_add_scalars(tags: list[str], folder_name: str) -> bool:
    """Tell whether only the folder names the split: `add_scalars("Loss", {"val": …})` puts `Loss` in `Loss_val`."""
    if len(tags) != 1:
        return False
    return folder_name.startswith(tags[0].replace("/", "_") + "_")


def _is_by_keras(tags: list[str], folder_name: str) -> bool:
    """Tell whether Keras's callback wrote the file. It has a folder for each split, and counts epochs from 0."""
    return folder_name in _KERAS_SPLITS and f"{_KERAS_EPOCH}loss" in tags


def _keras_keys(tags: list[str], folder_name: str) -> dict[str, str]:
    """Return the key for each tag that is logged by epoch. The others repeat those figures by batch."""
    prefix = _KERAS_SPLITS[folder_name]
    names = {tag: prefix + tag.removeprefix(_KERAS_EPOCH) for tag in tags if tag.startswith(_KERAS_EPOCH)}
    keys = trainer_keys(names.values())
    return {tag: keys[name] for tag, name in names.items() if name in keys}


def _keras_record(launch: Scalars, keys: dict[str, str]) -> Record | None:
    rows: dict[int, Row] = {}
    for tag, key in keys.items():
        for place in launch.places_of(tag).tolist():
            epoch = int(launch.steps[place]) + 1
            row = rows.setdefault(epoch, {"epoch": epoch, WALL_TIME: float(launch.wall_times[place])})
            row[key] = float(launch.values[place])
    if not rows:
        return None
    return Record(run_from_rows([rows[epoch] for epoch in sorted(rows)], "events", by_trainer=False), rounding=FLOAT32)


def _launches(scalars: Scalars, keys: dict[str, str]) -> list[Scalars]:
    """Cut the scalars wherever the training loss starts over or steps back."""
    if not len(scalars):
        return []
    loss_tags = [tag for tag, key in keys.items() if key == "loss"]
    if not loss_tags:
        return [scalars]
    loss_places = scalars.places_of(loss_tags[0])
    loss_steps = scalars.steps[loss_places]
    starts = [0]
    for row in np.flatnonzero(loss_steps[1:] < loss_steps[:-1]).tolist():
        # The new launch may log other tags before its first loss.
        between = scalars.steps[loss_places[row] : loss_places[row + 1] + 1]
        starts.append(int(loss_places[row] + np.argmax(between < loss_steps[row])))
    ends = [*starts[1:], len(scalars)]
    return [scalars[start:end] for start, end in zip(starts, ends, strict=True)]


def _record(launch: Scalars, keys: dict[str, str], file: EventFile, by_trainer: bool) -> Record | None:
    end = len(launch)
    counters = OwnCounters()
    if by_trainer:
        end = _end_of_training(launch)
    else:
        launch, keys, counters = _on_one_counter(launch, keys)
    training = launch[:end]
    columns = _columns(training, keys)
    later_values = last_values(_columns(launch[end:], keys))
    last_step = int(launch.steps.max())

    if _only_evaluated(columns, later_values, file):
        return Record(
            run_from_results(last_values(columns), "events", step=last_step), rounding=FLOAT32, only_evaluated=True
        )
    if not later_values and not any(is_measurement(key) for key in columns):
        return None
    run = _run(columns, later_values, training, last_step, by_trainer)
    if by_trainer:
        run = _with_arguments(run, file.texts)
    return Record(replace(run, notices=counters.notices), rounding=FLOAT32, has_exact_steps=not counters.moved)


def _on_one_counter(launch: Scalars, keys: dict[str, str]) -> tuple[Scalars, dict[str, str], OwnCounters]:
    """Move the tags that have a counter of their own to the training's steps, and drop those that can't be moved."""
    places = {key: launch.places_of(tag) for tag, key in keys.items()}
    counters = own_counters({key: (order, launch.steps[order]) for key, order in places.items()})
    steps = launch.steps.copy()
    for key, moved_steps in counters.moved.items():
        steps[places[key]] = moved_steps
    kept_keys = {tag: key for tag, key in keys.items() if key not in counters.left_out}
    return replace(launch, steps=steps), kept_keys, counters


def _run(
    columns: dict[str, Column], later_values: dict[str, float], training: Scalars, last_step: int, by_trainer: bool
) -> Run:
    summary = later_values or None
    results = dict(later_values)
    for key, column in list(columns.items()):
        if by_trainer and key in SUMMARY_KEYS and key != "train_runtime":
            del columns[key]  # from an earlier launch's closing row
        elif key.startswith("test_") and len(column.steps) == 1 and not by_trainer:
            results[key] = float(columns.pop(key).values[0])
    columns[WALL_TIME] = Column(training.steps, training.wall_times)
    return run_from_columns(columns, "events", by_trainer=by_trainer, summary=summary, results=results, step=last_step)


def _only_evaluated(columns: dict[str, Column], later_values: dict[str, float], file: EventFile) -> bool:
    """Tell whether `evaluate()` wrote the file after training. Such a file has one step, and no arguments."""
    measured = [key for key in columns if is_measurement(key)]
    if later_values or file.texts or not measured:
        return False
    if not all(key.startswith(EVALUATION_PREFIXES) for key in measured):
        return False
    steps = np.concatenate([columns[key].steps for key in measured])
    return bool(steps.min() == steps.max())


def _columns(scalars: Scalars, keys: dict[str, str]) -> dict[str, Column]:
    columns = {}
    for tag, key in keys.items():
        places = scalars.places_of(tag)
        if len(places):
            columns[key] = Column(scalars.steps[places], _as_logged(key, scalars.values[places]))
    return columns


def _as_logged(key: str, values: np.ndarray) -> np.ndarray:
    for ending, decimals in _TIMING_DECIMALS.items():
        if key.endswith(ending):
            return values.round(decimals)
    return values


# What the Trainer's own event files hold besides scalars


def _is_by_trainer(file: EventFile) -> bool:
    """Tell whether the Trainer wrote the file. It logs an epoch in each row, and prefixes each tag."""
    tags = file.scalars.tags
    if not all(tag.startswith(tuple(TRAINER_PREFIXES)) for tag in tags):
        return ARGUMENTS_TAG in file.texts and "train/epoch" in tags
    has_timings = any(tag.endswith("_per_second") for tag in tags)
    return ARGUMENTS_TAG in file.texts or has_timings or {"train/epoch", "train/learning_rate"} <= set(tags)


def _end_of_training(launch: Scalars) -> int:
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


def _with_arguments(run: Run, texts: dict[str, bytes]) -> Run:
    """Return the run with the settings and the plan from the texts that `train()` writes as it begins."""
    known = published_arguments(json_object(texts.get(ARGUMENTS_TAG)) or {})
    known |= pick(json_object(texts.get(MODEL_CONFIG_TAG)) or {}, settings.MODEL)
    return with_plan(replace(run, settings=known))
