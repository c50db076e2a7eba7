"""Rows or columns in the Trainer's vocabulary -> Run. Every format builds its runs here.

Keys are the Trainer's: `loss`, `learning_rate`, `grad_norm`, `epoch`, `eval_loss`, `eval_accuracy`, and for several
evaluation sets `eval_clean_loss`. Any other key is a training series. Facts that the log itself can't give, such as
`settings`, `planned_epochs` or a known `ended`, are added afterwards with `dataclasses.replace`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.formats.columns import Row
from generator.formats.epochs import place_by_epoch
from generator.formats.eval_sets import with_untimed_sets
from generator.formats.history import Column, history_from_columns, read_history
from generator.formats.vocabulary import MAX_STEP, MAX_VALUE, WALL_TIME, is_closing_row
from generator.model.errors import UnreadableError
from generator.model.history import History
from generator.model.run import RecordKind, Run, TrainerNotes
from generator.model.timeline import BY_EPOCH, BY_STEP, TICKS_PER_EPOCH, Timeline

__all__ = ["WALL_TIME", "Column", "run_from_columns", "run_from_results", "run_from_rows"]


def run_from_rows(
    rows: Sequence[Row], kind: RecordKind, *, by_trainer: bool, step: int | None = None, max_steps: int | None = None
) -> Run:
    """The run that one launch's rows record. They are dicts like those of `log_history`, in the order logged.

    - A row has a `step`, an `epoch` or both, and may have a WALL_TIME in seconds since 1970. Values are numbers or
      numbers as text, and may be NaN; leave out a key that has no value. Training and evaluation may share a row.
    - If no row has a step, the run goes by epoch, and `step` and `max_steps` are ignored. Rows whose rounded epochs are
      the same are spread out, so that none is lost. With neither steps nor epochs, UnreadableError is raised.
    - A closing row (see `is_closing_row`) ends the training. Rows after it are results.
    - `by_trainer` says that the Hugging Face Trainer wrote the log, so that its habits may be assumed.
    - `step` is how far the run got, if that is known to be further than its last row, as from a progress bar.
    - `ended` is true with a closing row or at `max_steps`, false short of `max_steps`, and otherwise None.
    """
    rows = _with_summary_marked(rows)
    timeline = BY_STEP
    if rows and not any("step" in row or "global_step" in row for row in rows):
        if not any("epoch" in row for row in rows):
            raise UnreadableError("its rows have no step and no epoch; add a column named `step` or `epoch`")
        rows = place_by_epoch(rows)
        timeline = BY_EPOCH
        step = None
        max_steps = None
    history = read_history(rows, step)
    return _run(history, kind, by_trainer, step, max_steps, timeline)


def run_from_columns(
    columns: Mapping[str, Column],
    kind: RecordKind,
    *,
    by_trainer: bool,
    summary: Mapping[str, float] | None = None,
    results: Mapping[str, float] | None = None,
    step: int | None = None,
    max_steps: int | None = None,
) -> Run:
    """As `run_from_rows`, but quicker, for a log with steps that is already sorted by key.

    `columns` holds what was logged during training, and may include `epoch` and WALL_TIME. `summary` is the closing
    row (`train_runtime`, `train_loss`, `train_steps_per_second`, `total_flos`), and `results` what was measured later.
    """
    history = history_from_columns(columns, summary, results or {})
    run = _run(history, kind, by_trainer, step, max_steps, BY_STEP)
    flos = (summary or {}).get("total_flos", 0)
    if 0 < flos < MAX_VALUE:
        return replace(run, flos=flos)
    return run


def run_from_results(results: Mapping[str, float], kind: RecordKind, *, step: int = 0) -> Run:
    """The run of a record that `only_evaluated`. `step` is the one that the results were logged at, or 0 if unknown."""
    history = history_from_columns({}, None, results)
    return Run(history=history, step=step, ended=None, read_from=(kind,))


def _with_summary_marked(rows: Sequence[Row]) -> list[Row]:
    """A state's closing row is known by its `total_flos`, which the Trainer leaves out when it prints that row."""
    marked = list(rows)
    closing = [index for index, row in enumerate(rows) if is_closing_row(row)]
    if len(closing) == 1:
        marked[closing[0]] = {"total_flos": 0, **rows[closing[0]]}
    return marked


def _run(
    history: History, kind: RecordKind, by_trainer: bool, step: int | None, max_steps: int | None, timeline: Timeline
) -> Run:
    step = min(max(step or 0, history.last_step), MAX_STEP)
    if max_steps is not None and not 0 < max_steps <= MAX_STEP:
        max_steps = None
    trainer = None
    if by_trainer:
        trainer = TrainerNotes()
    return Run(
        history=with_untimed_sets(history),
        step=step,
        ended=_has_ended(history, step, max_steps),
        read_from=(kind,),
        trainer=trainer,
        timeline=timeline,
        max_steps=max_steps,
        epoch=_last_epoch(history, step, timeline),
        tokens=history.token_count,
    )


def _has_ended(history: History, step: int, max_steps: int | None) -> bool | None:
    if history.totals is not None:
        return True
    if max_steps is None:
        return None
    return step >= max_steps


def _last_epoch(history: History, step: int, timeline: Timeline) -> float | None:
    if not timeline.has_steps:
        return step / TICKS_PER_EPOCH or None
    if not history.epochs or history.epochs.value(-1) <= 0:
        return None
    return history.epochs.value(-1)
