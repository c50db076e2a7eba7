"""Turn what a tracker stored about one run into records. W&B, MLflow and Trackio differ only in how they store it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from generator.model.history import BY_EPOCH, BY_STEP, BY_TRACKER_STEP, TICKS_PER_EPOCH, Timeline
from generator.model.metrics import describe
from generator.model.run import Run
from generator.model.series import Floats, Series, Steps
from generator.readers.base import Record, last_values, run_from_columns, run_from_results
from generator.readers.history import Column
from generator.readers.names import SUMMARY_KEYS, is_of_training, trainer_key, trainer_keys, with_plan
from generator.readers.rows import (
    EVALUATION_PREFIXES,
    MAX_STEP,
    MOVED_STEPS,
    WALL_TIME,
    check_key_count,
    is_measurement,
    own_counters,
)
from generator.readers.scrub import free_settings, holds_token, holds_trainer_arguments, public_run_name

TRAINER_STEP = "train/global_step"
LIGHTNING_STEP = "trainer/global_step"  # one less than the steps that are done
FAILED = "The tracker marks this run as failed or killed."
DAMAGED = "A part of the tracker's store is damaged. The values in that part are left out."

# A step that starts over more often than this counts the batches of each epoch, and not those of a new training.
MOST_TRAININGS = 10
MOST_LAUNCHES = 1_000
_PLANNED_EPOCHS = re.compile(r"(?i)(?:.*\.)?(?:(?:num|n|max|total|train|num_train)_)?epochs?")
_SHORT_ID_LENGTH = 8
_LARGEST_TIME = 1e11  # in seconds since 1970


class Logged(NamedTuple):
    """The values under one name, in the order logged. `order` rises, and compares across a run's names."""

    order: Floats
    steps: Steps
    values: Floats
    times: Floats  # in seconds since 1970; NaN where unknown

    def rows(self, chosen: slice | NDArray[np.bool_]) -> "Logged":
        return Logged(self.order[chosen], self.steps[chosen], self.values[chosen], self.times[chosen])


Metrics = dict[str, Logged]


@dataclass(frozen=True)
class TrackedRun:
    """One run as its tracker has it: under the user's names, and with nothing scrubbed yet."""

    reader: str
    id: str
    name: str | None
    project: str | None
    config: Mapping[str, Any]
    metrics: Metrics
    ended: bool | None = None  # what the tracker says of the process
    has_failed: bool = False  # it says that the process crashed or was killed
    start_time: float | None = None
    counts_calls: bool = False  # the steps may only number the calls that logged
    own_config: Mapping[str, Any] = field(default_factory=dict)  # the part that the user gave, if that is known
    summary: Mapping[str, float] = field(default_factory=dict)  # values that have no step
    readings: Metrics = field(default_factory=dict)  # of the machine; their steps mean nothing
    is_damaged: bool = False


def records_of(tracked: TrackedRun) -> list[Record]:
    """Return a record for each launch of the run, or none if the run measured nothing."""
    check_key_count(len(tracked.metrics) + len(tracked.summary))
    by_trainer = _is_by_trainer(tracked)
    names = [name for name in {**tracked.metrics, **tracked.summary} if not holds_token(name)]
    keys = {name: trainer_key(name) for name in names} if by_trainer else trainer_keys(names)
    metrics = {key: tracked.metrics[name] for name, key in keys.items() if name in tracked.metrics}
    metrics = {key: logged for key, logged in metrics.items() if len(logged.values) and key not in ("step", WALL_TIME)}
    summary = {name: value for name, value in tracked.summary.items() if name in keys and name not in tracked.metrics}
    settings = free_settings(tracked.own_config) | free_settings(tracked.config)

    if by_trainer and not _only_evaluated(metrics):
        *earlier, last = _launches(metrics, repeat_is_resume="loss" in metrics)
        runs = [*(_trainer_run(tracked, launch, {}) for launch in earlier), _trainer_run(tracked, last, summary)]
        runs = [with_plan(replace(run, settings=settings)) for run in runs]
    else:
        runs = [replace(run, settings=settings) for run in _loop_runs(tracked, metrics, keys, summary)]
    return _records(tracked, [run for run in runs if run.history.training or run.history.evaluation or run.results])


def has_known_score(keys: Iterable[str]) -> bool:
    """Tell whether any key is a known measure of quality, as a count of rows or of trials is not."""
    return any(describe(key).direction is not None for key in keys)


def is_best_value(key: str) -> bool:
    """Tell whether a value repeats the best point of a curve, and so says nothing of the final weights."""
    return "best" in key.lower()


def _records(tracked: TrackedRun, runs: list[Run]) -> list[Record]:
    """Wrap the launches. One that starts from the beginning again is another training, so it gets another id."""
    records: list[Record] = []
    name = public_run_name(tracked.name)
    label = name or public_run_name(tracked.id[:_SHORT_ID_LENGTH])
    trainings = 1
    for run in runs:
        times = run.history.wall_times
        machine = _machine_series(tracked.readings, times, is_only_launch=len(runs) == 1)
        record = Record(
            replace(run, history=replace(run.history, machine=machine)),
            project=tracked.project,
            has_exact_steps=not run.timeline.is_trackers and MOVED_STEPS not in run.notices,
            start_time=times.value(0) if times and (records or not tracked.start_time) else tracked.start_time,
        )
        if tracked.has_failed:
            record = record.with_notice(FAILED)
        if tracked.is_damaged:  # the damage may have taken the end
            damaged_run = replace(record.run, ended=run.ended or None)
            record = replace(record, run=damaged_run, is_damaged=True).with_notice(DAMAGED)
        if records and record.densest_series and record.start(records[-1].interval) == 0:
            trainings += 1
        number = f" ({trainings})" if trainings > 1 else ""
        records.append(
            replace(record, tracker_id=tracked.id + number, label=label + number, name=name and name + number)
        )
    return records


def _launches(metrics: Metrics, *, repeat_is_resume: bool = False) -> list[Metrics]:
    """Cut the metrics wherever the main curve steps back."""
    curve = _main_curve(metrics)
    if curve is None:
        return [metrics]
    gaps = np.diff(curve.steps)
    last_rows = np.flatnonzero(gaps <= 0 if repeat_is_resume else gaps < 0)[:MOST_LAUNCHES]
    if not len(last_rows):
        return [metrics]
    # A new launch may log other keys before it logs the curve, and then those step back first.
    steps_back = np.sort(np.concatenate([each.order[1:][np.diff(each.steps) < 0] for each in metrics.values()]))
    next_step_back = np.append(steps_back, np.inf)[steps_back.searchsorted(curve.order[last_rows], "right")]
    starts = np.minimum(next_step_back, curve.order[last_rows + 1]).tolist()
    return [_between(metrics, start, end) for start, end in pairwise([-np.inf, *starts, np.inf])]


def _between(metrics: Metrics, start: float, end: float) -> Metrics:
    parts = {key: logged.rows((logged.order >= start) & (logged.order < end)) for key, logged in metrics.items()}
    return {key: logged for key, logged in parts.items() if len(logged.values)}


def _main_curve(metrics: Metrics) -> Logged | None:
    """Return the training loss, or else the measurement with the most values."""
    measured = [logged for key, logged in metrics.items() if is_measurement(key)]
    return metrics.get("loss") or max(measured, key=lambda logged: len(logged.values), default=None)


def _columns(metrics: Metrics) -> dict[str, Column]:
    """Return the metrics' columns, and one of wall times."""
    columns = {key: Column(logged.steps, logged.values) for key, logged in metrics.items()}
    timed = [logged for key, logged in metrics.items() if key.startswith(EVALUATION_PREFIXES)]
    if (curve := _main_curve(metrics)) is not None:
        steps = np.concatenate([logged.steps for logged in (curve, *timed)])
        times = np.concatenate([logged.times for logged in (curve, *timed)])
        known = np.flatnonzero((times > 0) & (times < _LARGEST_TIME))
        known = known[times[known].argsort(kind="stable")]
        columns[WALL_TIME] = Column(steps[known], times[known])
    return columns


# Runs of the Hugging Face Trainer


def _is_by_trainer(tracked: TrackedRun) -> bool:
    if {TRAINER_STEP, "train/epoch"} <= tracked.metrics.keys():
        has_own_keys = any(name.endswith("_per_second") for name in tracked.metrics)
        return has_own_keys or "train/learning_rate" in tracked.metrics or holds_trainer_arguments(tracked.config)
    return "total_flos" in tracked.metrics or ("epoch" in tracked.metrics and holds_trainer_arguments(tracked.config))


def _only_evaluated(metrics: Metrics) -> bool:
    """Tell whether the run holds one evaluation and nothing else, as `evaluate()` in a script of its own leaves."""
    measured = {key: logged for key, logged in metrics.items() if is_measurement(key)}
    if "total_flos" in metrics or len(metrics["epoch"].values if "epoch" in metrics else ()) > 1:
        return False
    return all(key.startswith(EVALUATION_PREFIXES) and len(logged.values) == 1 for key, logged in measured.items())


def _trainer_run(tracked: TrackedRun, launch: Metrics, summary: Mapping[str, float]) -> Run:
    last_step = max((int(logged.steps.max()) for logged in launch.values()), default=0)
    end = _closing_row(launch, last_step, has_rows=TRAINER_STEP in tracked.metrics)
    curves = {key: logged for key, logged in launch.items() if key not in (*SUMMARY_KEYS, "global_step")}
    totals = None
    results = {}
    if end is not None:
        end = np.nextafter(end, np.inf)  # the closing row's epoch is part of the training
        totals = {**summary, **last_values(launch)}
        results = {**summary, **last_values(_between(curves, end, np.inf))}
        curves = _between(curves, -np.inf, end)
    return run_from_columns(
        _columns(curves), tracked.reader, by_trainer=True, summary=totals, results=results, step=last_step
    )


def _closing_row(launch: Metrics, last_step: int, *, has_rows: bool) -> float | None:
    """Return where the row that ends the training stands in the order of logging, if there is one.

    The row is known by `total_flos`. W&B and Trackio don't get the totals in it, and are left with a row of counters.
    """
    closing = launch.get("total_flos")
    if closing is None and has_rows and "epoch" in launch:
        others = [logged.order for key, logged in launch.items() if is_measurement(key) or key.startswith("eval_")]
        closing = launch["epoch"].rows(~np.isin(launch["epoch"].order, np.concatenate([[], *others])))
    if closing is None or not len(closing.steps) or closing.steps[-1] < last_step:
        return None
    return float(closing.order[-1])


# Runs of any other loop


def _loop_runs(tracked: TrackedRun, metrics: Metrics, keys: dict[str, str], summary: Mapping[str, float]) -> list[Run]:
    curves, scores = _without_final_scores(metrics, tracked.ended)
    names = {key: name for name, key in keys.items()}
    values = last_values(scores) | {keys[name]: value for name, value in summary.items()}
    # In a curve, a key with no prefix is of training. Among results, such a key would pass for a test.
    results = {_result_key(key, names[key]): value for key, value in values.items()}
    main = _main_curve(curves)
    if main is None:
        if not tracked.ended and not has_known_score(results):
            return []  # it has only noted a fact or two, such as the size of its model
        ended = False if tracked.has_failed else tracked.ended or None  # a script may just never close its run
        return [replace(run_from_results(results, tracked.reader), ended=ended)]

    results = {key: value for key, value in results.items() if not is_best_value(key)}
    curves, timeline = _on_timeline(curves, main, tracked)
    runs = []
    launches = _launches(curves)
    for launch in launches:
        is_last = launch is launches[-1]
        counters = own_counters({key: (logged.order, logged.steps) for key, logged in launch.items()})
        placed = {key: logged._replace(steps=counters.moved.get(key, logged.steps)) for key, logged in launch.items()}
        columns = _columns({key: logged for key, logged in placed.items() if key not in counters.left_out})
        own_results = results if is_last else None
        run = run_from_columns(columns, tracked.reader, by_trainer=False, results=own_results, timeline=timeline)
        runs.append(replace(run, ended=tracked.ended if is_last else None, notices=counters.notices))
    return runs


def _result_key(key: str, name: str) -> str:
    return f"train_{key}" if is_of_training(name) and not is_of_training(key) else key


def _without_final_scores(metrics: Metrics, ended: bool | None) -> tuple[Metrics, Metrics]:
    """Return the curves, and apart from them what was only measured once training was over."""
    repeated = {key: logged for key, logged in metrics.items() if _is_curve(logged) and is_measurement(key)}
    if not repeated:
        has_just_begun = "loss" in metrics and (not ended or metrics["loss"].steps[0] > 0)
        return (metrics, {}) if has_just_begun else ({}, metrics)
    last_step = max(logged.steps.max() for logged in repeated.values())
    # A value that MLflow got with no step stands at step 0, and doesn't count as the end of its curve.
    end = max(logged.order[(logged.steps > 0) | (logged.steps.max() <= 0)][-1] for logged in repeated.values())
    curves = {}
    scores = {}
    for key, logged in metrics.items():
        is_single = len(logged.values) == 1 and is_measurement(key)
        is_last_evaluation = key.startswith("eval_") and logged.steps[0] >= last_step > 0
        is_test = key.startswith("test_") and logged.order[0] >= end
        is_afterwards = logged.order[0] > end and not is_last_evaluation and key != "loss"
        if is_single and (is_test or is_afterwards):
            scores[key] = logged
        elif key in repeated and logged.steps[-1] == 0 < logged.steps[-2] and ended:
            curves[key], scores[key] = logged.rows(slice(-1)), logged  # logged once more, with no step
        else:
            curves[key] = logged
    return curves, scores


def _is_curve(logged: Logged) -> bool:
    """Tell whether there are several points. A final score may be logged twice, with the same step and value."""
    return bool((logged.steps != logged.steps[0]).any() or (logged.values[1:] != logged.values[0]).any())


def _on_timeline(curves: Metrics, main: Logged, tracked: TrackedRun) -> tuple[Metrics, Timeline]:
    """Work out what the steps count. Return the curves at the steps, or the epochs, that they are to be shown at."""
    counts_calls = tracked.counts_calls
    if _has_useless_steps(main, curves.get("epoch")):
        curves = {key: _counted(logged, main) for key, logged in curves.items()}
        main = _counted(main, main)
        counts_calls = True

    is_consecutive = main.steps[0] <= 1 and bool((np.diff(main.steps) == 1).all())
    is_densest = all(len(logged.steps) <= len(main.steps) + 1 for logged in curves.values())
    epochs = curves.get("epoch")
    if is_densest and (counts_calls or is_consecutive):
        if epochs is not None and _dates_each_value(epochs, main):
            return _by_epoch(curves, main, epochs), BY_EPOCH
        plans = [value for key, value in free_settings(tracked.config).items() if _PLANNED_EPOCHS.fullmatch(key)]
        if is_consecutive and len(main.steps) in plans:
            return _by_epoch(curves, main, main._replace(values=main.steps.astype(np.float64))), BY_EPOCH
    may_count_anything = is_consecutive and main.steps[0] == 0
    return curves, BY_TRACKER_STEP if counts_calls or may_count_anything else BY_STEP


def _by_epoch(curves: Metrics, main: Logged, epochs: Logged) -> Metrics:
    """Return the curves at the ticks of their epochs. A loop that counts from 0 logs epoch 0 once one epoch is done."""
    counts_from_zero = epochs.values[_nearest(epochs.steps, main.steps[:1])[0]] == 0 and not (epochs.values % 1).any()
    ticks = ((epochs.values + counts_from_zero) * TICKS_PER_EPOCH).round().astype(np.int64)
    ticks = np.concatenate(([0], ticks))  # for what was logged before the first epoch
    return {
        key: logged._replace(steps=ticks[epochs.steps.searchsorted(logged.steps, "right")])
        for key, logged in curves.items()
        if key != "epoch"
    }


def _has_useless_steps(main: Logged, epochs: Logged | None) -> bool:
    """Tell whether no step was given, or one that starts again with each epoch."""
    if len(main.steps) > 1 and main.steps.min() == main.steps.max():
        return True
    restarts = np.count_nonzero(main.steps[1:][np.diff(main.steps) < 0] <= main.steps[0])
    epochs_go_on = epochs is not None and len(epochs.values) > 1 and bool((np.diff(epochs.values) >= 0).all())
    return bool(restarts >= MOST_TRAININGS or (restarts and epochs_go_on))


def _counted(logged: Logged, main: Logged) -> Logged:
    """Return the values with, for a step, how many values the main curve had by then."""
    if len(logged.order) == len(main.order):
        return logged._replace(steps=np.arange(1, len(main.order) + 1))
    return logged._replace(steps=main.order.searchsorted(logged.order, "right"))


def _dates_each_value(epochs: Logged, main: Logged) -> bool:
    """Tell whether each value of the main curve was logged with an epoch of its own."""
    is_usable = (epochs.values >= 0) & (epochs.values < MAX_STEP / TICKS_PER_EPOCH - 1)
    if not is_usable.all() or (np.diff(epochs.steps) < 0).any() or not np.isin(main.steps, epochs.steps).all():
        return False
    own_epochs = epochs.values[_nearest(epochs.steps, main.steps)]
    return bool((np.diff(own_epochs) > 0).all() if len(own_epochs) > 1 else own_epochs[0] == 1)


def _nearest(rising: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Return the place of the last entry that is at most each wanted value, or else the first place."""
    places: NDArray[np.intp] = (rising.searchsorted(wanted, "right") - 1).clip(0)
    return places


# Trackers that store a row for each call that logs: W&B and Trackio


def metrics_of_rows(columns: Mapping[str, Column], steps: Floats, times: Floats) -> tuple[Metrics, bool]:
    """Return the metrics at their true steps, and whether those steps may only count the calls that logged.

    Each column holds row numbers in place of steps. `steps` and `times` are the tracker's own, one for each row.
    """
    counter = _step_counter(columns)
    # A count begins at 0, or goes on from an earlier launch. Steps that begin at 1 were given.
    counts_calls = counter is None and len(steps) > 1 and steps[0] != 1 and (steps[1:] == steps[:-1] + 1).mean() > 0.5
    if counter is not None:
        steps = np.full(len(steps), np.nan)
        steps[columns[counter].steps] = columns[counter].values + (counter == LIGHTNING_STEP)
    has_step = (steps >= 0) & (steps <= MAX_STEP)
    row_steps = np.concatenate(([0], steps[has_step]))[has_step.cumsum()].astype(np.int64)  # or else the step before

    metrics = {}
    for name, column in columns.items():
        rows, values = column.steps, column.values
        if name == "epoch" and counter == LIGHTNING_STEP:
            values = values + 1  # counted from 0 too
        if name != LIGHTNING_STEP:
            metrics[name] = Logged(rows.astype(np.float64), row_steps[rows], values, times[rows])
    return metrics, bool(counts_calls)


def readings_of_rows(columns: Mapping[str, Column], times: Floats) -> Metrics:
    """Return the machine's readings. Each column holds row numbers in place of steps, and each row has a time."""
    readings = {}
    for name, column in columns.items():
        own_times = times.take(column.steps, mode="clip")
        readings[name] = Logged(own_times, column.steps, column.values, own_times)
    return readings


def _step_counter(columns: Mapping[str, Column]) -> str | None:
    """Return the name under which the loop logged its own step, if it did so with its main curve."""
    for name in (TRAINER_STEP, LIGHTNING_STEP):
        if name in columns:
            return name
    names = {key: name for name, key in trainer_keys(columns).items()}
    if "step" not in names:
        return None
    curve = columns[names["loss"]] if "loss" in names else max(columns.values(), key=lambda column: len(column.steps))
    return names["step"] if np.isin(curve.steps, columns[names["step"]].steps).all() else None


def joined_columns(pieces: Mapping[str, list[Column]], other_names: Iterable[str]) -> dict[str, Column]:
    """Join each name's pieces in the order of their rows, and leave out media. `other_names` held no numbers."""
    media = media_prefixes(other_names)
    columns = {}
    for name, parts in pieces.items():
        if not name.startswith(media):
            rows = np.concatenate([part.steps for part in parts])
            order = rows.argsort(kind="stable")
            columns[name] = Column(rows[order], np.concatenate([part.values for part in parts])[order])
    return columns


def media_prefixes(names: Iterable[str]) -> tuple[str, ...]:
    """Return how the names within images, tables and histograms begin. Each of those is an object with a `_type`."""
    return tuple(name.removesuffix("_type") for name in names if name.endswith("._type"))


# Readings of the machine


MOST_READINGS = 300  # in one series

# What a reading is called on the page -> its names in W&B, MLflow and Trackio. Other readings are left out: they say
# little about training, and their names can hold paths.
_READINGS = {
    "GPU {} utilisation (%)": r"gpu\.(\d+)\.gpu|system/gpu_(\d+)_utilization_percentage|gpu/(\d+)/utilization",
    "GPU {} memory (%)": r"gpu\.(\d+)\.memoryAllocated|system/gpu_(\d+)_memory_usage_percentage",
    "GPU {} memory (GiB)": r"gpu/(\d+)/allocated_memory",
    "GPU {} power (W)": r"gpu\.(\d+)\.powerWatts|system/gpu_(\d+)_power_usage_watts|gpu/(\d+)/power",
    "GPU {} temperature (°C)": r"gpu\.(\d+)\.temp|gpu/(\d+)/temp",
    "CPU utilisation (%)": r"cpu|system/cpu_utilization_percentage|cpu/utilization",
    "System memory (%)": r"memory|memory_percent|system/system_memory_usage_percentage|memory/percent",
    "Process memory (MB)": r"proc\.memory\.rssMB",
}


def _machine_series(readings: Metrics, wall_times: Series, *, is_only_launch: bool) -> dict[str, Series]:
    """Place each known reading at the first step that was logged after it, and average the readings down."""
    if not wall_times or not readings:
        return {}
    clock = np.maximum.accumulate(wall_times.values)
    stride = -(-len(clock) // MOST_READINGS)
    machine = {}
    for title, pattern in _READINGS.items():
        for name in sorted(filter(re.compile(pattern).fullmatch, readings)):
            times, values = readings[name].times, readings[name].values
            is_usable = (np.abs(values) < MAX_STEP) & (times <= clock[-1])
            if not is_only_launch:
                is_usable &= times >= clock[0]
            bins = clock.searchsorted(times[is_usable]) // stride
            counts = np.bincount(bins)
            filled = np.flatnonzero(counts)
            if len(filled):
                steps = wall_times.steps[((filled + 1) * stride - 1).clip(max=len(clock) - 1)]
                means = np.bincount(bins, values[is_usable])[filled] / counts[filled]
                machine[title.format(*re.findall(r"\d+", name))] = Series(steps, means)
    return machine
