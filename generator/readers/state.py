"""Read the Trainer's trainer_state.json."""

import math
import re
from pathlib import Path
from typing import Any

from generator.model.errors import UnreadableError
from generator.model.run import Run, Selection, TrainerNotes
from generator.model.settings import STATE_BATCH_SIZE, Settings
from generator.readers.base import FileGroup, Record
from generator.readers.files import decode, read_json
from generator.readers.history import read_history
from generator.readers.rows import MAX_VALUE, as_number, believable_number, positive_number
from generator.readers.scrub import trial_settings

STATE_FILE = "trainer_state.json"
MAX_BYTES = 1_000_000_000

_REMEDY = "use the file as the Trainer wrote it"
_SECOND_JSON_LINE = re.compile(r"\}\r?\n\{")
_CHECKPOINT_PATH = re.compile(r"checkpoint-(\d{1,15})[/\\]*$")


def recognises(file_name: str, head: bytes) -> bool:
    """Look for the state's key. The last line of ms-swift's JSON Lines has that key too, but is no state."""
    text = decode(head)
    return '"log_history"' in text and not _SECOND_JSON_LINE.search(text)


def read(files: FileGroup) -> list[Record]:
    return [Record(read_state(files.main), start_step=0, is_cumulative=True)]


def read_state(path: Path) -> Run:
    """Return the run that the state records. Its history covers every launch so far."""
    return run_from_state(read_json(path, MAX_BYTES))


def run_from_state(state: Any) -> Run:
    """Return the run of a state that is already parsed, or was never saved."""
    rows = _rows(state)
    saved_step = _step(state, "global_step")
    max_steps = _step(state, "max_steps")
    history = read_history(rows, saved_step)
    step = max(saved_step or 0, history.last_step)
    reached_plan = max_steps is not None and step >= max_steps
    return Run(
        history=history,
        step=step,
        ended=reached_plan or _was_told_to_stop(state) or history.totals is not None,
        read_from=("state",),
        records_saves=True,
        records_latest_save=True,
        max_steps=max_steps,
        epoch=positive_number(state.get("epoch")),
        planned_epochs=positive_number(state.get("num_train_epochs")),  # sys.maxsize when the data has no length
        flos=positive_number(state.get("total_flos"), MAX_VALUE),
        tokens=_count(state.get("num_input_tokens_seen")) or history.token_count,
        trainer=TrainerNotes(
            eval_steps=_count(state.get("eval_steps")),
            save_steps=_count(state.get("save_steps")),
            selection=_selection(state),
        ),
        settings=_settings(state),
    )


def _settings(state: dict[str, Any]) -> Settings:
    """Return what a hyperparameter search tried, and the batch size of one process."""
    settings = trial_settings(state.get("trial_params"))
    batch_size = _count(state.get(STATE_BATCH_SIZE))
    if batch_size is not None:
        settings[STATE_BATCH_SIZE] = batch_size
    return settings


def _rows(state: Any) -> list[Any]:
    if not isinstance(state, dict) or "log_history" not in state:
        raise UnreadableError(f"JSON of another kind, with no `log_history`; point at a {STATE_FILE}")
    rows = state["log_history"]
    if rows is None:
        return []
    if not isinstance(rows, list):
        raise UnreadableError(f"`log_history` is not a list of rows; {_REMEDY}")
    return rows


def _selection(state: dict[str, Any]) -> Selection:
    best_value = believable_number(state.get("best_metric"))
    best_checkpoint = None
    match = _CHECKPOINT_PATH.search(str(state.get("best_model_checkpoint")))
    if match:
        best_checkpoint = int(match[1])
    return Selection(value=best_value, step=_count(state.get("best_global_step")), checkpoint=best_checkpoint)


def _was_told_to_stop(state: dict[str, Any]) -> bool:
    """Tell whether a callback, such as early stopping, ended the training."""
    value: Any = state
    for key in ("stateful_callbacks", "TrainerControl", "args", "should_training_stop"):
        if not isinstance(value, dict):
            return False
        value = value.get(key)
    return value is True


def _step(state: dict[str, Any], key: str) -> int | None:
    if state.get(key) is None:
        return None
    number = as_number(state[key])
    if number is None or math.isnan(number):
        raise UnreadableError(f"`{key}` is not a number; {_REMEDY}")
    return _count(number)


def _count(value: Any) -> int | None:
    """Return the value as a whole number, if it is at least 1."""
    number = positive_number(value)
    if number is None or number < 1:
        return None
    return int(number)
