"""Join each resume to the launch that it resumed, and each later evaluation to the launch that it measured."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from generator.model import settings
from generator.model.history import TICKS_PER_EPOCH, map_series, overlay
from generator.model.series import Series, Steps
from generator.readers.base import Record, tells_of_resume
from generator.readers.names import name_other_models
from generator.sources.agreement import compare, is_same_tracker_run, overlap_in_time
from generator.sources.fingerprints import LARGEST_GAP_INTERVALS

_PLAN = ("max_steps", "num_train_epochs")  # a resume may lengthen the plan
_POSITION = re.compile(r" \((?:cell|run|stage) \d[^()]*+\)$")  # it only tells apart the runs of one name
_STAGE = re.compile(r" \(stage \d++\)$")
SAME_SETTING = 1e-3  # the relative difference that printing a hyperparameter can make
SAME_LEARNING_RATE = 0.02


def join_resumes(launches_by_file: Iterable[Sequence[Record]]) -> list[Record]:
    """Return one record for each launch and its resumes, in the order in which they last ran.

    Files go by the time at which they begin. Those that don't say keep their order, but resumes come last.
    """
    files = [launches for launches in launches_by_file if launches]
    files.sort(key=lambda launches: (launches[0].start_time or 0, launches[0].start()))
    records: list[Record] = []
    for launch in chain.from_iterable(files):
        if launch.only_evaluated:
            _add_results(records, launch)
        elif launch.densest_series:
            _add_launch(records, launch)
        elif launch.run.results:
            records.append(launch)
    return records


def with_resumes_joined(records: Sequence[Record]) -> list[Record]:
    """Join the resumes among one run's records, which may come from different sources."""
    states = [record for record in records if record.is_cumulative]
    return states + join_resumes([record] for record in records if not record.is_cumulative)


def may_resume(earlier: Record, later: Record) -> bool:
    """Tell whether `later` starts where `earlier` had already been, with the same hyperparameters."""
    if later.run.timeline != earlier.run.timeline:
        return False
    if (is_same_run := is_same_tracker_run(earlier, later)) is not None:
        return is_same_run
    start = later.start(earlier.interval)
    largest_gap = LARGEST_GAP_INTERVALS * (earlier.interval or later.interval or 0)
    if start == 0 or not earlier.start() < start <= earlier.run.step + largest_gap:
        return False
    if later.start() == 0 and not _may_go_on_with_one_row(earlier, later):
        return False
    if not have_same_settings(earlier, later) or _is_other_model(earlier, later, start):
        return False
    return _have_same_schedule(earlier, later) or _restarts_in_same_folder(earlier, later)


def at_pace_of(earlier: Record, later: Record) -> Record:
    """Estimate steps for a resume that goes by epoch, from the steps that an epoch took in the earlier launch."""
    epochs = earlier.run.history.epochs
    if later.run.timeline.has_steps or not earlier.run.timeline.has_steps or not epochs or epochs.value(-1) <= 0:
        return later
    steps_per_tick = epochs.step(-1) / epochs.value(-1) / TICKS_PER_EPOCH

    run = with_steps_moved(later, lambda ticks: np.rint(ticks * steps_per_tick).astype(np.int64)).run
    return replace(later, run=replace(run, timeline=earlier.run.timeline), has_exact_steps=False, start_step=None)


def with_steps_moved(record: Record, move: Callable[[Steps], Steps]) -> Record:
    """Return the record with `move` applied to all of its steps. Of rows that land on one step, the first stays."""

    def moved(series: Series) -> Series:
        steps, first_rows = np.unique(move(series.steps), return_index=True)
        return Series(steps, series.values[first_rows])

    run = record.run
    last_step = int(move(np.array([run.step], np.int64))[0])
    return replace(record, run=replace(run, history=map_series(run.history, moved), step=last_step))


def have_same_settings(first: Record, second: Record) -> bool:
    """Tell whether the two agree on every hyperparameter that shapes the result, and that both record."""
    for key in settings.TRAINING:
        ours = first.run.settings.get(key)
        theirs = second.run.settings.get(key)
        if key in _PLAN or ours is None or theirs is None:
            continue
        if isinstance(ours, str) or isinstance(theirs, str):
            if first.reader == second.reader and ours != theirs:  # other readers spell names differently
                return False
        elif not math.isclose(ours, theirs, rel_tol=SAME_SETTING):
            return False
    return True


def _is_other_model(earlier: Record, later: Record, start: int) -> bool:
    """Tell whether the names show two models. A second phase may have its own name, but redoes no finished steps."""
    if earlier.reader == "table" and earlier.files[-1] == later.files[0] and earlier.label != later.label:
        return True  # a column names them
    if _is_stage_after_test(earlier, later):
        return True
    redoes_finished_steps = bool(earlier.run.ended) and start < earlier.run.step
    first, second = (record.name.partition(" (")[0] for record in (earlier, later))  # without `(cell 3)`
    return name_other_models(first, second) or (redoes_finished_steps and "" != first != second != "")


def _is_stage_after_test(earlier: Record, later: Record) -> bool:
    """Tell whether a tested model was trained on, under another name or to be tested anew. Its owner compares them."""
    first, second = (_POSITION.sub("", record.name) for record in (earlier, later))
    is_tested_anew = later.stage is not None and _is_tested(later)
    return _is_tested(earlier) and (is_tested_anew or "" != first != second != "") and not tells_of_resume(second)


def _is_tested(record: Record) -> bool:
    return any(key.startswith("test_") for key in record.run.history.after_training)


def _may_go_on_with_one_row(earlier: Record, later: Record) -> bool:
    """Tell whether a log of one row is a resume. It may as well be a new run that logs seldom."""
    if earlier.run.ended:
        return later.densest_series.step(0) > earlier.run.step
    plans = {earlier.run.max_steps, later.run.max_steps} - {None}
    return len(plans) < 2


def _have_same_schedule(earlier: Record, later: Record) -> bool:
    """Tell whether redone steps had the same learning rates. Many logs show their hyperparameters in no other way."""
    if earlier.run.max_steps != later.run.max_steps or not (earlier.knows_steps and later.knows_steps):
        return True
    before = earlier.run.history.series("learning_rate")
    after = later.run.history.series("learning_rate")
    _, rows_before, rows_after = np.intersect1d(before.steps, after.steps, return_indices=True)
    return bool(np.allclose(before.values[rows_before], after.values[rows_after], rtol=SAME_LEARNING_RATE, atol=0))


def _restarts_in_same_folder(earlier: Record, later: Record) -> bool:
    """Tell whether a later launch writes on in the folder of one that didn't end, as after a change of rate."""
    if earlier.run.ended or earlier.files[-1].parent != later.files[0].parent:
        return False
    return overlap_in_time(earlier, later) is False


def _add_launch(records: list[Record], launch: Record) -> None:
    resumable = []
    if launch.tracker_id:
        same_id = (record for record in records if record.tracker_id == launch.tracker_id)
        resumable = [record for record in same_id if record.reader == launch.reader and may_resume(record, launch)]
    elif launch.start() > 0 or launch.interval is None:
        resumable = [
            record
            for record in records
            if _are_written_alike(record, launch) and may_resume(record, at_pace_of(record, launch))
        ]
    if not resumable:
        records.append(launch)
        return
    latest_first = reversed(resumable)
    resumed = max(latest_first, key=lambda record: _likelihood(record, launch))
    records.remove(resumed)
    records.append(_resumed(resumed, at_pace_of(resumed, launch)))


def _are_written_alike(first: Record, second: Record) -> bool:
    """Tell whether the records are of one kind. A history that was printed after training resumes no launch."""
    return first.reader == second.reader and first.may_repeat == second.may_repeat


def _likelihood(earlier: Record, later: Record) -> tuple[bool, bool, bool, bool]:
    """Return a key that is greatest for the launch that was resumed."""
    redone = compare(later, earlier)
    return (
        bool(redone.values) and not redone.conflict,
        earlier.files[-1] == later.files[0],
        earlier.run.max_steps == later.run.max_steps,
        not earlier.run.ended,
    )


def _add_results(records: list[Record], evaluation: Record) -> None:
    """Give an evaluation's results to the launch just before it, unless the evaluation was made at another step."""
    same_reader = [record for record in records if record.reader == evaluation.reader]
    same_file = [record for record in same_reader if record.files[-1] == evaluation.files[0]]
    step = evaluation.run.step
    candidates = [record for record in same_file or same_reader if record.run.step == step]
    if same_file and (step == 0 or not same_file[-1].knows_steps):
        candidates = same_file
    if not candidates:
        return

    trained = candidates[-1]
    history = trained.run.history
    # A later evaluation under the same names may be of the next model, before its training.
    results = {**evaluation.run.history.after_training, **history.after_training}
    sizes = {**evaluation.run.history.result_sizes, **history.result_sizes}
    run = replace(trained.run, history=replace(history, after_training=results, result_sizes=sizes))
    records[records.index(trained)] = replace(trained, run=run)


def _resumed(earlier: Record, later: Record) -> Record:
    """Return the two as one record. The later launch's rows replace those that it redid."""
    if later.run.timeline.is_trackers and later.start() == 0:
        # A tracker that counts log calls starts again at 0 when resumed.
        later = with_steps_moved(later, lambda steps: steps + earlier.run.step + 1)
    first_redone_step = later.densest_series.step(0)
    if later.start_step and later.run.timeline.has_steps:
        first_redone_step = min(first_redone_step, later.start_step + 1)
    kept = map_series(earlier.run.history, lambda series: series.before(first_redone_step))
    history = overlay(kept, later.run.history)
    run = replace(
        later.run,
        history=replace(history, totals=later.run.history.totals, after_training=later.run.history.after_training),
        settings={**later.run.settings, **_without_plan(earlier.run.settings, later.run.settings)},
        max_steps=later.run.max_steps or earlier.run.max_steps,
        trainer=later.run.trainer or earlier.run.trainer,
        notices=tuple(dict.fromkeys((*earlier.run.notices, *later.run.notices))),
    )
    return replace(
        earlier,
        run=run,
        name=_name_of_both(earlier, later),
        has_exact_steps=earlier.has_exact_steps and later.has_exact_steps,
        start_step=earlier.start(),
        files=(*earlier.files, *later.files),
    )


def _name_of_both(earlier: Record, later: Record) -> str:
    """Name two joined stages, so that the second one's scores don't pass for the first's."""
    if later.stage is None:
        return earlier.name
    first, second = (_STAGE.sub("", record.name) for record in (earlier, later))
    has_own_name = first and second not in first and not tells_of_resume(second) and second != later.label
    return f"{first} + {second}" if has_own_name else first


def _without_plan(earlier: settings.Settings, later: settings.Settings) -> dict[str, settings.Value]:
    """Return the earlier launch's hyperparameters, less its plan if the later launch has its own."""
    has_own_plan = any(key in later for key in _PLAN)
    return {key: value for key, value in earlier.items() if not (has_own_plan and key in _PLAN)}
