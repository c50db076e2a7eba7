"""What a reader is, and how it builds its records.

A reader looks at one group of files. Joining records, resumes and run names are the business of `sources`.

Records use the Trainer's keys: `loss`, `learning_rate`, `grad_norm`, `epoch`, `eval_loss`, `eval_accuracy`, and for
several evaluation sets `eval_clean_loss`. Any other key is a training series. A reader adds the facts that the rows
can't give, such as `settings` or a known `ended`, with `dataclasses.replace`.
"""

import fnmatch
import glob
import importlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import numpy as np

from generator.model.errors import UnreadableError
from generator.model.history import BY_EPOCH, BY_STEP, TICKS_PER_EPOCH, History, Timeline
from generator.model.main_metrics import HALF_A_DIGIT
from generator.model.quoted_tables import Notice
from generator.model.run import Run, Stage, TrainerNotes
from generator.model.series import EMPTY, Floats, Series
from generator.readers.history import Column, history_from_columns, history_from_tables, with_untimed_sets
from generator.readers.rows import MAX_STEP, MAX_VALUE, Mask, Row, epoch_ticks, is_closing_row, tabulate_in_batches

HEAD_BYTES = 65_536

RELATIVE_SLACK = 1e-6  # a float32 on its way
ABSOLUTE_SLACK = 1e-8
MOST_EXTRA_DECIMALS = 4  # that one metric is printed with, beyond those of another in the same log

# A log whose first row comes later than this many logging intervals did not start from the beginning.
LATE_START_INTERVALS = 1.5


class Rounding(NamedTuple):
    """How coarsely a record keeps its values: to so many significant digits, or so many decimals, or both.

    Two records are merged if their values agree within their roundings, and the finer one gives each value.
    """

    digits: int | None = None
    decimals: int | None = None

    def tolerance(self, values: Floats) -> Floats:
        """Return how far each value may be from the true one."""
        sizes = np.where(np.isfinite(values), np.abs(values), 0.0)
        last_digit: Floats | float = 0.0
        if self.digits is not None:
            last_digit = 10 ** (np.floor(np.log10(np.maximum(sizes, ABSOLUTE_SLACK))) - self.digits + 1)
        if self.decimals is not None:
            last_digit = np.maximum(last_digit, 10.0**-self.decimals)
        allowed: Floats = HALF_A_DIGIT * last_digit + RELATIVE_SLACK * sizes + ABSOLUTE_SLACK
        return allowed

    def are_among(self, values: Floats, others: Floats) -> Mask:
        """Mark each value that may be one of the others, rounded. The others are sorted."""
        allowed = self.tolerance(values)
        return others.searchsorted(values + allowed) > others.searchsorted(values - allowed)

    def own_tolerance(self, values: Floats) -> Floats:
        """Return the tolerance of the record's own values. One that shows more decimals than the coarsest is finer."""
        allowed = self.tolerance(values)
        if self.decimals is None:
            return allowed
        for decimals in range(self.decimals + MOST_EXTRA_DECIMALS, self.decimals - 1, -1):
            fits = np.isclose(values.round(decimals), values, rtol=1e-12, atol=0)
            allowed = np.where(fits, Rounding(self.digits, decimals).tolerance(values), allowed)
        return allowed


EXACT = Rounding()
FLOAT32 = Rounding(digits=7)


@dataclass(frozen=True, eq=False)
class Record:
    """What one group of files says about one launch of a run. A file with several launches gives a record for each.

    A reader starts another record wherever the log starts over or steps back. It doesn't join a resume to the launch
    that was resumed: `sources` does that, wherever the two are.
    """

    # What the files don't give stays None. Settings must have been made safe to publish (see `scrub`).
    run: Run

    # A few publishable words that tell this record from the others in its file, such as `cell 12`. It becomes a part
    # of the run's name and id if the file holds several runs. Records with no label, or the same, are numbered.
    label: str = ""

    rounding: Rounding = EXACT

    # The name that its owner gave the run, as in a tracker, or a heading above it. It must be safe to publish. It
    # replaces the label in the run's name, but never in its id.
    name: str = ""

    # A tracker's id for the run. Records of one reader with the same id are one run, and with different ids never are.
    tracker_id: str | None = None

    # The tracker's project or experiment, as it was stored.
    project: str | None = None

    # The data that a notebook's code loads or a script's arguments name, as in `Identity`.
    data_source: str | None = None

    # Set for a notebook's `fit` of a model that it may fit again.
    stage: Stage | None = None

    # False if the steps were estimated, as from epochs, so that they can be a little off.
    has_exact_steps: bool = True

    # True if `loss` was not logged at the steps where it stands. A notebook's or a card's table repeats the last
    # logged loss beside each evaluation. Any other record of the run then gives the better curve.
    has_stale_loss: bool = False

    # True if it holds every row up to its last step, from all launches, as the Trainer's state does.
    is_cumulative: bool = False

    # True if it is only written when training is over, along with the final weights, as the Trainer's README is.
    is_written_after_training: bool = False

    # True if the rows may be a `log_history` that was printed afterwards. Launches in one file are otherwise never the
    # same run, however alike they are.
    may_repeat: bool = False

    # The steps already done when the launch began: 0 from the beginning, more for a resume. None if the file doesn't
    # say, and then the first logged step decides.
    start_step: int | None = None

    # When the launch began, in seconds since 1970.
    start_time: float | None = None

    # True if the launch trained nothing, as with `evaluate()` after training. Build its run with `run_from_results`.
    # It gives results to the run that it follows, and is no run by itself.
    only_evaluated: bool = False

    # True for final scores that are a run only if no other run is in or around their folder. Otherwise they are that
    # run's results.
    only_if_alone: bool = False
    cell: int | None = None  # the number of the notebook cell that trained it

    # True if a part of the file could not be read. The run's notices say so.
    is_damaged: bool = False

    # The main file of each launch that it covers. Readers leave this empty.
    files: tuple[Path, ...] = ()

    @property
    def reader(self) -> str:
        """The name of the reader that gave it."""
        return self.run.read_from[0]

    @property
    def knows_steps(self) -> bool:
        """Whether its rows stand at the true steps, and not at estimates or at epochs."""
        return self.has_exact_steps and self.run.timeline.has_steps

    @cached_property
    def densest_series(self) -> Series:
        """The series with the most rows, which shows best where the log starts and how often it was written."""
        history = self.run.history
        return max((*history.training.values(), *history.evaluation.values()), key=len, default=EMPTY)

    @property
    def interval(self) -> int | None:
        """The steps between two rows, if there are two."""
        series = self.densest_series
        if len(series) < 2:
            return None
        return series.step(-1) - series.step(-2)

    @property
    def includes_a_resume(self) -> bool:
        return len(self.files) > 1 or self.start() > 0

    def with_notice(self, notice: Notice) -> "Record":
        return replace(self, run=self.run.with_notices(notice))

    def start(self, usual_interval: int | None = None) -> int:
        """Return the steps that were done before its first launch began: 0 unless that launch was a resume.

        A log with a single row has no interval to judge by, so the interval of the launch before may be given.
        """
        if self.start_step == 0:
            return 0
        if self.start_step is not None and self.run.timeline.has_steps:
            return self.start_step
        series = self.densest_series
        interval = usual_interval
        if len(series) > 1:
            interval = max(series.step(1) - series.step(0), self.interval or 0)
        if not series or interval is None or series.step(0) <= LATE_START_INTERVALS * interval:
            return 0
        return series.step(0) - interval


class FileGroup(NamedTuple):
    """The file by which a record was found, and the files that its reader's `companions` match."""

    main: Path
    companions: tuple[Path, ...] = ()


class ReaderModule(Protocol):
    """What a reader's module defines."""

    # A larger group of files is refused before `read` is called.
    MAX_BYTES: int

    def recognises(self, file_name: str, head: bytes) -> bool:
        """Tell from a file's name and its first HEAD_BYTES, which may end in mid-character, whether it may be ours.

        It must be quick, must not raise, and should turn down other people's data files. A file that the user names is
        offered to every reader, whatever its name. Empty files and Git LFS pointers are never offered.
        """

    def read(self, files: FileGroup) -> list[Record]:
        """Return the records in the order in which they were written, or none if the files hold no run.

        Files that are still being written give the rows that are complete. Damage raises UnreadableError, with cause
        and remedy but no path. An OSError may pass: the caller explains it.
        """


class Reader(NamedTuple):
    """One kind of record: what it is called, and which files hold it. Patterns for names are in lower case."""

    name: str  # as `read_from` in summary.json has it
    label: str  # as a sentence has it
    module_name: str  # within this package; it is imported once a file needs it
    patterns: tuple[str, ...] = ()  # the names of its main files
    # More such names. These files are written into a run's own folder, so that folder names the run.
    run_folder_patterns: tuple[str, ...] = ()
    # Glob patterns, relative to the main file's folder, for the other files of a group. `{name}` is the main file's.
    companions: tuple[str, ...] = ()
    owns_its_names: bool = False  # no other program uses these names, so a file with other content is damaged
    names_a_model: bool = False  # a file counts only if its name also has a well-known model's
    takes_any_text: bool = False  # its names and content are so general that a file may well be another reader's

    @property
    def module(self) -> ReaderModule:
        return cast(ReaderModule, importlib.import_module(f"generator.readers.{self.module_name}"))

    def may_be_named(self, file_name: str) -> bool:
        """Tell whether a file with this name is worth a look."""
        return has_name(file_name, (*self.patterns, *self.run_folder_patterns))

    def companion_patterns(self, main_name: str) -> list[str]:
        return [pattern.format(name=glob.escape(main_name)) for pattern in self.companions]

    def file_group(self, main: Path) -> FileGroup:
        """Return the main file with the companions that it has on disk."""
        companions = []
        for pattern in self.companion_patterns(main.name):
            companions += [
                main.parent / name for name in sorted(glob.glob(pattern, root_dir=main.parent, recursive=True))
            ]
        return FileGroup(main, tuple(filter(os.path.isfile, companions)))


def has_name(file_name: str, patterns: tuple[str, ...]) -> bool:
    """Tell whether the name, in any letter case, matches one of the patterns."""
    return bool(patterns) and _any_of(patterns).match(file_name) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)), re.IGNORECASE)


def run_from_rows(
    rows: Iterable[Row], kind: str, *, by_trainer: bool, step: int | None = None, max_steps: int | None = None
) -> Run:
    """Return the run that one launch's rows record. They are dicts like those of `log_history`, in the order logged.

    - `rows` is gone through several times, so it may make each row anew but must not be an iterator.
    - A row has a `step`, an `epoch` or both, and may have a WALL_TIME in seconds since 1970. Values are numbers or
      numbers as text, and may be NaN; leave out a key that has no value. Training and evaluation may share a row.
    - If no row has a step, the run goes by epoch, and `step` and `max_steps` are ignored. Rows whose rounded epochs are
      the same are spread out, so that none is lost. With neither steps nor epochs, UnreadableError is raised.
    - A closing row (see `is_closing_row`) ends the training. Rows after it are results.
    - `by_trainer` says that the Hugging Face Trainer wrote the log, so that its habits may be assumed.
    - `step` is how far the run got, if that is known to be further than its last row, as from a progress bar.
    - `ended` is true with a closing row or at `max_steps`, false short of `max_steps`, and otherwise None.
    """
    prepared = _with_summary_marked(rows)
    timeline = BY_STEP
    if rows and not any("step" in row or "global_step" in row for row in rows):
        if not any("epoch" in row for row in rows):
            raise UnreadableError("its rows have no step and no epoch; add a column named `step` or `epoch`")
        ticks = epoch_ticks(_with_summary_marked(rows))
        prepared = ({**row, "step": int(tick)} for row, tick in zip(prepared, ticks, strict=True))
        timeline = BY_EPOCH
        step = None
        max_steps = None
    tables, other_keys, row_count = tabulate_in_batches(prepared)
    history = history_from_tables(tables, row_count, step, other_keys)
    return run_from_history(history, kind, by_trainer=by_trainer, step=step, max_steps=max_steps, timeline=timeline)


def run_from_columns(
    columns: Mapping[str, Column],
    kind: str,
    *,
    by_trainer: bool,
    summary: Mapping[str, float] | None = None,
    results: Mapping[str, float] | None = None,
    step: int | None = None,
    timeline: Timeline = BY_STEP,
) -> Run:
    """Return the run in a log that is already sorted by key. This is quicker than `run_from_rows`.

    `columns` holds what was logged during training, and may include `epoch` and WALL_TIME. `summary` has the values
    of the closing row, and `results` what was measured later. Each may have the other's values too.
    """
    history = history_from_columns(columns, summary, results or {})
    run = run_from_history(history, kind, by_trainer=by_trainer, step=step, max_steps=None, timeline=timeline)
    flos = (summary or {}).get("total_flos", 0)
    if 0 < flos < MAX_VALUE:
        return replace(run, flos=flos)
    return run


class _Values(Protocol):
    @property
    def values(self) -> Floats: ...


def last_values(columns: Mapping[str, _Values]) -> dict[str, float]:
    return {key: float(column.values[-1]) for key, column in columns.items()}


def run_from_results(results: Mapping[str, float], kind: str, *, step: int = 0) -> Run:
    """Return a run that has only results. `step` is the one that they were logged at, or 0 if unknown."""
    history = history_from_columns({}, None, results)
    return Run(history=history, step=step, ended=None, read_from=(kind,))


def _with_summary_marked(rows: Iterable[Row]) -> Iterator[Row]:
    """Give a lone closing row the `total_flos` that marks it in a state, and that the Trainer doesn't print."""
    closing = [index for index, row in enumerate(rows) if is_closing_row(row)]
    marked = closing[0] if len(closing) == 1 else None
    for index, row in enumerate(rows):
        yield {"total_flos": 0, **row} if index == marked else row


def run_from_history(
    history: History, kind: str, *, by_trainer: bool, step: int | None, max_steps: int | None, timeline: Timeline
) -> Run:
    """Return the run with this history. The arguments are those of `run_from_rows`."""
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


def with_results(run: Run, values: Mapping[str, float]) -> Run:
    """Add the measurements among these values to the run's results. They replace earlier ones under the same key."""
    evaluation = run_from_results(values, run.read_from[0])
    results = {**run.history.after_training, **evaluation.history.after_training}
    sizes = {**run.history.result_sizes, **evaluation.history.result_sizes}
    return replace(run, history=replace(run.history, after_training=results, result_sizes=sizes))


def tells_of_resume(name: str) -> bool:
    """Tell whether a heading or a banner only says that a training goes on."""
    return any(word in name.lower() for word in ("resum", "continu", "more epochs"))
