"""Merge one run's records into a Run. The most exact record gives each value, and the furthest says how far it got."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from generator import readers
from generator.model import words
from generator.model.history import BY_EPOCH, EPOCH_ROUNDING, TICKS_PER_EPOCH, History, concatenate, map_series, overlay
from generator.model.main_metrics import PERCENT
from generator.model.metrics import describe
from generator.model.quoted_tables import Notice, is_about_own_scores
from generator.model.run import Run, Selection, TrainerNotes
from generator.model.series import EMPTY, Series, Steps
from generator.model.settings import Value
from generator.readers.base import Record
from generator.sources.agreement import (
    are_processes_of_one_run,
    compare,
    is_in_percent,
    is_last_phase,
    may_have_outliers,
    steps_as_epochs,
    sums_up,
)
from generator.sources.paths import natural_order
from generator.sources.resumes import with_resumes_joined, with_steps_moved

ESTIMATE_ERROR = 0.01  # the share by which a step that was worked out from epochs may be off

FIRST_PROCESS_ONLY = "Several processes logged this run, each its own figures. Those of the first are shown."

Fact = TypeVar("Fact")


def merge(group: Sequence[Record]) -> Run:
    """Return the run that these records are of."""
    run = group[0].run if len(group) == 1 else _merge_several(group)
    return replace(
        run,
        has_final_files=any(record.is_written_after_training for record in group),
        has_stale_loss=all(record.has_stale_loss for record in group),
    )


def _merge_several(group: Sequence[Record]) -> Run:
    group = [record for record in group if not any(is_last_phase(record, other) for other in group)]
    launches = with_resumes_joined(_first_processes(_without_summaries(group)))
    records = _on_one_timeline(sorted(launches, key=_inexactness))
    runs = [record.run for record in records]
    max_steps = _first_known(run.max_steps for run in sorted(runs, key=lambda run: -run.step))
    step, ended = _how_far(records, max_steps)
    furthest = [run for run in runs if run.step >= step]
    history = map_series(_history(records), lambda series: series.until(step))
    if not ended:
        history = replace(history, totals=None)
    all_settings: dict[str, Value] = {}
    for run in runs:
        all_settings |= {key: value for key, value in run.settings.items() if key not in all_settings}
    return replace(
        runs[0],
        history=history,
        step=step,
        ended=ended,
        seconds_on_bar=next(
            (r.run.seconds_on_bar for r in records if r.run.seconds_on_bar and r.run.step == step), None
        ),
        has_stopped_early=not max_steps and any(r.run.has_stopped_early and r.run.step == step for r in records),
        read_from=tuple(dict.fromkeys(record.reader for record in sorted(group, key=readers.trust))),
        trainer=_trainer_notes(runs, history),
        records_saves=any(run.records_saves for run in runs),
        records_latest_save=any(run.records_latest_save and _is_up_to_date(run, step, history) for run in runs),
        max_steps=max_steps,
        epoch=_first_known(run.epoch for run in furthest),
        planned_epochs=_first_known(run.planned_epochs for run in runs),
        flos=_first_known(run.flos for run in furthest),
        tokens=_first_known(run.tokens for run in furthest),
        settings=all_settings,
        selected_on=_first_known(run.selected_on for run in runs),
        notices=_notices(records, step),
        filed_results=next((run.filed_results for run in runs if run.filed_results), ()),
    )


def _without_summaries(records: Sequence[Record]) -> list[Record]:
    """Drop a row that only repeats the end of a log with estimated steps. Being exact, it would displace that log."""
    logs = [record for record in records if not record.knows_steps and len(record.densest_series) > 1]
    return [record for record in records if record.is_cumulative or not any(sums_up(record, log) for log in logs)]


def _first_processes(records: Sequence[Record]) -> list[Record]:
    """Keep only the first process's record, where each process of a distributed training wrote one."""
    in_order = sorted(records, key=lambda record: natural_order(record.files[0]))
    kept: dict[Record, Record] = {}
    for record in in_order:
        first = next((other for other in kept if are_processes_of_one_run(other, record)), None)
        if first is None:
            kept[record] = record
        elif compare(first, record).conflict:
            kept[first] = first.with_notice(FIRST_PROCESS_ONLY)
    return [kept[record] for record in records if record in kept]


def _inexactness(record: Record) -> tuple[bool, bool, bool, float, int]:
    """Return a key that sorts the most exact record first."""
    digits = min(record.rounding.digits or math.inf, record.rounding.decimals or math.inf)
    return (
        not record.run.timeline.has_steps,
        not record.knows_steps,
        record.has_stale_loss,
        -digits,
        readers.trust(record),
    )


def _on_one_timeline(records: list[Record]) -> list[Record]:
    """Move the records that go by epoch, or have estimated steps, onto the steps of the more exact records."""
    by_epoch = [record for record in records if not record.run.timeline.has_steps]
    if by_epoch:
        records = [_counted_like(by_epoch[0], record) for record in records]
        records = [_counted_from_one(record, by_epoch) for record in records]
    guides = [record for record in records if record.knows_steps] or records[:1]
    moved = [_on_steps_of(guides, record) for record in records[len(guides) :]]
    return guides + [record for record in moved if record is not None]


def _counted_like(by_epoch: Record, record: Record) -> Record:
    """Return the record by epoch, if its steps turn out to be the other record's epochs."""
    if not record.run.timeline.has_steps or record.run.trainer:
        return record
    pairs = compare(record, by_epoch).steps or steps_as_epochs(record, by_epoch)
    offsets = {tick / TICKS_PER_EPOCH - step for step, tick in pairs.items()}
    if len(pairs) < 2 or offsets not in ({0}, {1}):
        return record
    return _with_steps(record, TICKS_PER_EPOCH, int(offsets.pop()) * TICKS_PER_EPOCH)


def _counted_from_one(record: Record, by_epoch: Sequence[Record]) -> Record:
    """Move a log of evaluations one epoch on, if it counts from 0 and so ends an epoch before the training log."""
    series = record.densest_series
    if record.run.timeline.has_steps or record.run.history.training or not series or series.step(0) > 0:
        return record
    if any(other.run.step == record.run.step + TICKS_PER_EPOCH for other in by_epoch):
        return _with_steps(record, 1, TICKS_PER_EPOCH)
    return record


def _with_steps(record: Record, factor: int, offset: int) -> Record:
    """Return the record by epoch, with each position multiplied by `factor` and then moved by `offset`."""
    record = with_steps_moved(record, lambda steps: steps * factor + offset)
    run = replace(record.run, epoch=record.run.step / TICKS_PER_EPOCH, timeline=BY_EPOCH, max_steps=None)
    return replace(record, run=run)


def _on_steps_of(guides: Sequence[Record], record: Record) -> Record | None:
    """Return the record on the guides' steps; None if nothing shows how its positions map to theirs."""
    guide = guides[0]
    known_steps: dict[int, int] = {}
    for other in reversed(guides):
        known_steps |= compare(record, other).steps
    known_steps.pop(0, None)
    if not known_steps and record.run.timeline == guide.run.timeline:
        return record
    known_steps = known_steps or _steps_by_epoch(record, guide)
    if not known_steps:
        return None

    known_steps = {0: 0, **_continued_at_interval(record, guide, known_steps), **known_steps}
    old_steps = np.array(sorted(known_steps))
    new_steps = np.maximum.accumulate([known_steps[step] for step in old_steps.tolist()])

    def moved(steps: Steps) -> Steps:
        within = np.interp(steps, old_steps, new_steps)
        beyond = steps * (new_steps[-1] / old_steps[-1])
        return np.where(steps <= old_steps[-1], within, beyond).round().astype(np.int64)

    max_steps = record.run.max_steps
    if max_steps and not record.run.timeline.has_steps:  # its plan is in epochs too
        max_steps = int(moved(np.array([max_steps]))[0])
    record = with_steps_moved(record, moved)
    run = replace(record.run, timeline=guide.run.timeline, max_steps=max_steps)
    return replace(record, run=run, has_exact_steps=False)


def _steps_by_epoch(record: Record, guide: Record) -> dict[int, int]:
    """Map each position of a record that goes by epoch to the guide's last step in that epoch."""
    epochs = guide.run.history.epochs
    if record.run.timeline.has_steps or not epochs:
        return {}
    positions = record.densest_series.steps
    rows = epochs.values.searchsorted(positions / TICKS_PER_EPOCH + EPOCH_ROUNDING, side="right") - 1
    return dict(zip(positions[rows >= 0].tolist(), epochs.steps[rows[rows >= 0]].tolist(), strict=True))


def _continued_at_interval(record: Record, guide: Record, known_steps: dict[int, int]) -> dict[int, int]:
    """Return steps for the losses after the guide's last. A constant logging interval is surer than rounded epochs."""
    guide_loss = guide.run.history.series("loss")
    intervals = set(np.diff(guide_loss.after(1).steps).tolist())  # step 1 may be logged besides
    if len(intervals) != 1 or record.has_stale_loss or guide.has_stale_loss:
        return {}
    interval = intervals.pop()
    steps = {}
    last_step = None
    for old_step in record.run.history.series("loss").steps.tolist():
        if old_step in known_steps:
            last_step = known_steps[old_step]
        elif last_step is not None:
            last_step += interval
            steps[old_step] = last_step
    return steps


def _how_far(records: Sequence[Record], max_steps: int | None) -> tuple[int, bool | None]:
    """Return the run's last step, and whether its training is over."""
    step = _last_step(records, max_steps)
    furthest = [record for record in records if record.run.step >= step]
    if len(furthest) == 1 and furthest[0].is_written_after_training:
        # It has a row for each evaluation. So if no further evaluation was due, the run went on to the end of its plan.
        if max_steps is not None and 0 < max_steps - step < (furthest[0].interval or 0):
            return max_steps, True
        return furthest[0].run.step, True
    return step, _has_ended(records, step, max_steps)


def _last_step(records: Sequence[Record], max_steps: int | None) -> int:
    """Return the furthest step. An estimate counts only where it goes clearly beyond what is known exactly."""
    exact = [record for record in records if record.knows_steps] or records
    step = max(record.run.step for record in exact)
    if any(record.run.ended and record.run.step == step for record in exact):
        return step
    estimate = max(record.run.step for record in records)
    if estimate <= step * (1 + ESTIMATE_ERROR):
        return step
    if max_steps is not None and estimate >= max_steps * (1 - ESTIMATE_ERROR):
        return max_steps
    return estimate


def _has_ended(records: Sequence[Record], step: int, max_steps: int | None) -> bool | None:
    """Tell whether training is over at this step; None if neither a plan nor a record shows that."""
    for record in records:
        unlogged_steps = (record.interval or 1) - 1  # a run can end between two rows
        if record.run.ended and record.run.step + unlogged_steps >= step:
            return True
    if max_steps is not None and step >= max_steps:
        return True
    if any(record.is_damaged and record.run.ended is None and record.run.step >= step for record in records):
        return None  # the damage may have taken the end
    if max_steps is not None:
        return False
    if any(record.run.ended is False for record in records):
        return False
    return None


def _history(records: list[Record]) -> History:
    best = records[0]
    history = best.run.history
    for record in records[1:]:
        addition = record.run.history
        if best.is_cumulative and history.last_step > 0:
            addition = _after_state(record, best.run)
        elif not record.knows_steps:
            addition = _after_rows_of(history, addition)
        history = overlay(history, _on_scale_of(history, addition, record.run.history))
    loss = _loss(records)
    if not loss:
        return history
    return replace(history, training={**history.training, "loss": loss})


def _on_scale_of(known: History, addition: History, whole: History) -> History:
    """Return the rows that `whole` adds, as percentages or as fractions, whichever the known rows are."""

    def scaled(key: str, series: Series) -> Series:
        if is_in_percent(key, whole.series(key), known.series(key)):
            return Series(series.steps, series.values / PERCENT)
        if is_in_percent(key, known.series(key), whole.series(key)):
            return Series(series.steps, series.values * PERCENT)
        return series

    return _with_each_series(addition, scaled)


def _with_each_series(history: History, change: Callable[[str, Series], Series]) -> History:
    training = {key: change(key, series) for key, series in history.training.items()}
    evaluation = {key: change(key, series) for key, series in history.evaluation.items()}
    return replace(history, training=training, evaluation=evaluation)


def _after_state(record: Record, state: Run) -> History:
    """Return what a record adds to a state, which holds all that was logged before it was saved, except the time."""
    history = record.run.history
    first_new_step = state.step + 1
    if record.knows_steps and _may_precede_evaluation(state):
        first_new_step = state.step
    return replace(map_series(history, lambda series: series.since(first_new_step)), wall_times=history.wall_times)


def _may_precede_evaluation(state: Run) -> bool:
    """Tell whether the state's step may have been evaluated later. A save by step precedes an evaluation by epoch."""
    if state.history.totals is not None:
        return False
    return all(series.at(state.step) is None for series in state.history.evaluation.values())


def _after_rows_of(known: History, history: History) -> History:
    """Return what a history with estimated steps adds. A row that is a step off would otherwise appear twice."""

    def new_rows(key: str, series: Series) -> Series:
        if not known.series(key):
            return series
        return series.after(known.series(key).step(-1))

    return _with_each_series(history, new_rows)


def _loss(records: list[Record]) -> Series:
    """Return the training loss. Each record adds only what is outside the better ones' rows; stale losses come last."""
    loss = EMPTY
    complete_until = 0  # a state, or a log that was closed, lacks no loss up to its last step
    for record in sorted(records, key=lambda record: record.has_stale_loss):
        other = record.run.history.training.get("loss", EMPTY)
        if not other:
            continue
        if loss:
            first_new_step = max(loss.step(-1), complete_until) + 1
            loss = concatenate([other.before(loss.step(0)), loss, other.since(first_new_step)])
        else:
            loss = other
        if record.is_cumulative or record.run.ended:
            complete_until = max(complete_until, record.run.step)
    return loss


def _notices(records: list[Record], step: int) -> tuple[Notice, ...]:
    """Return the notices of the most exact record, and those that hold for the rows that others add after its last."""
    best = records[0]
    notices = list(best.run.notices)
    notices += [notice for record in records for notice in record.run.notices if is_about_own_scores(notice)]
    for record in records[1:]:
        if record.is_damaged or (record.knows_steps and record.run.step > best.run.step):
            notices += record.run.notices
        if may_have_outliers(best, record) and (keys := compare(best, record).keys_with_outliers):
            labels = words.listing([describe(key).label for key in keys])
            notices.append(f"Its logs agree, but for a stray value of {labels}. The more exact log's is shown.")
    last_exact_step = max((record.run.step for record in records if record.knows_steps), default=step)
    if last_exact_step < step and not all(record.knows_steps for record in records):
        notices.append(f"The steps after {last_exact_step:,} are worked out from a log that doesn't give them.")
    return tuple(dict.fromkeys(notices))


def _trainer_notes(runs: list[Run], history: History) -> TrainerNotes | None:
    """Return the notes of the first run that has any; `runs` has the most exact first.

    Its choice of the best step holds only if no later evaluation beat it.
    """
    for run in runs:
        if run.trainer is None:
            continue
        if _was_outdone(run, history):
            return replace(run.trainer, selection=Selection())
        return run.trainer
    return None


def _was_outdone(run: Run, history: History) -> bool:
    """Tell whether the history has an evaluation after the run's last one that beats what the run took for best."""
    for key, series in run.history.evaluation.items():
        known = series.finite.values
        later = history.series(key).after(series.step(-1)).finite.values if len(known) else known
        if len(later) == 0:
            continue
        if run.selection.value == known.min() and later.min() < known.min():
            return True
        if run.selection.value == known.max() and later.max() > known.max():
            return True
    return False


def _is_up_to_date(run: Run, step: int, history: History) -> bool:
    """Tell whether the run reaches this step, and lacks none of the history's evaluations."""
    evaluations = history.evaluation.items()
    return run.step >= step and all(len(run.history.series(key)) >= len(series) for key, series in evaluations)


def _first_known(facts: Iterable[Fact | None]) -> Fact | None:
    return next((fact for fact in facts if fact is not None), None)
