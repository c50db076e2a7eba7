"""What a reader is, and how it builds its records."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from generator.model.errors import UnreadableError
from generator.model.history import BY_EPOCH, BY_STEP, TICKS_PER_EPOCH, History, Timeline
from generator.model.run import RecordKind, Run, TrainerNotes
from generator.readers.history import Column, history_from_columns, read_history, with_untimed_sets
from generator.readers.rows import MAX_STEP, MAX_VALUE, Row, is_closing_row, place_by_epoch

# The interface between a format and the rest: a `Format` reads a file into `Record`s.
#
# To add a format, write a module that defines `FORMAT = Format(...)`, build its runs with `formats.runs`, and list it
# in `formats.known`. A format looks at one file only. Joining records, resumes, neighbouring files and names are the
# business of `sources`.


HEAD_BYTES = 65_536


@dataclass(frozen=True)
class Rounding:
    """How coarsely a record keeps its values: to so many significant digits, or so many decimals, or both.

    Two records are joined if their values agree within their roundings, and the finer one gives each value.
    """

    digits: int | None = None
    decimals: int | None = None


EXACT = Rounding()
FLOAT32 = Rounding(digits=7)


@dataclass(frozen=True)
class Record:
    """What one file says about one launch of a run. A file with several launches gives one record for each.

    Start another record wherever the log starts over or steps back. Don't join a resume to what it resumed: `sources`
    does that, wherever the two lie.
    """

    # What the file doesn't tell stays None. Settings must have passed the allow-list (`scrubbing.pick`).
    run: Run

    # A few publishable words that tell this record from the others in its file, such as `cell 12`. It becomes a part
    # of the run's name and id if the file holds several runs. Records with no label, or the same, are numbered.
    label: str = ""

    rounding: Rounding = EXACT

    # False if the steps were estimated, as from epochs, so that they can be a little off.
    has_exact_steps: bool = True

    # True if `loss` was not logged at the steps where it stands. A notebook's or a card's table repeats the last
    # logged loss beside each evaluation. Any other record of the run then gives the better curve.
    has_stale_loss: bool = False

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


@dataclass(frozen=True)
class Format:
    """One kind of file. Its module is imported at start-up, so a large reader is imported inside `read`."""

    kind: RecordKind

    # The names under which it is looked for in a folder, in lower case: `*.ipynb`, `*tfevents*`.
    file_patterns: tuple[str, ...]

    # Takes a file's name and its first HEAD_BYTES (which may end in mid-character), and says whether the file may be
    # of this format. It must be quick, must not raise, and should turn down other people's data files. A file that the
    # user names is offered to every format, whatever its name. Empty files and Git LFS pointers are never offered.
    recognises: Callable[[str, bytes], bool]

    # A larger file is refused before `read` is called.
    max_bytes: int

    # Gives the file's records in the order in which they were written, or none if it holds no run. Raises
    # UnreadableError, with cause and remedy but no path, if it is damaged. A file that is still being written gives
    # the rows that are complete. An OSError may pass: the caller explains it.
    read: Callable[[Path], list[Record]]

    def may_be_named(self, file_name: str) -> bool:
        """Whether a file with this name is worth a look."""
        lower_name = file_name.lower()
        return any(fnmatchcase(lower_name, pattern) for pattern in self.file_patterns)


# Rows or columns in the Trainer's vocabulary -> Run. Every format builds its runs here.
#
# Keys are the Trainer's: `loss`, `learning_rate`, `grad_norm`, `epoch`, `eval_loss`, `eval_accuracy`, and for several
# evaluation sets `eval_clean_loss`. Any other key is a training series. Facts that the log itself can't give, such as
# `settings`, `planned_epochs` or a known `ended`, are added afterwards with `dataclasses.replace`.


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


# Adds what was measured after training to a run whose log need not have a closing row.


def with_results(run: Run, values: Mapping[str, float]) -> Run:
    """The run with the measurements among these values as results. They replace earlier ones under the same key."""
    evaluation = run_from_results(values, run.read_from[0])
    results = {**run.history.after_training, **evaluation.history.after_training}
    sizes = {**run.history.result_sizes, **evaluation.history.result_sizes}
    return replace(run, history=replace(run.history, after_training=results, result_sizes=sizes))
