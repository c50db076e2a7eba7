"""Find the Trainer's printed rows and tqdm's progress bars among a log's other lines."""

import json
import math
import re
from array import array
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from generator.model.history import EPOCH_ROUNDING
from generator.readers.base import EXACT, Rounding
from generator.readers.files import decode, parse_json_start
from generator.readers.rows import EVALUATION_PREFIXES, MAX_STEP, Row, check_key_count, flatten, is_closing_row

# Kaggle saves a kernel's log as a JSON list with an object for each write, and the list is open while the kernel runs.
_KAGGLE_START = re.compile(rb'\[\s*\{\s*"stream_name"')


_HOLE = re.compile(rb"\0++")  # left by two writers of one file, or by emptying a log while it is written


def printed_bytes(content: bytes) -> bytes:
    """Return what a saved log shows, in UTF-8. It stays bytes, because text takes up to four times the memory."""
    if not content.startswith(bytes(4)) and not json.detect_encoding(content).startswith("utf-8"):
        content = decode(content).encode()
    if b"\0" in content:
        content = _HOLE.sub(b"\n", content)
    if _KAGGLE_START.match(content):
        return _kaggle_output(content)
    return content


def _kaggle_output(content: bytes) -> bytes:
    try:
        writes = parse_json_start(content)
    except ValueError:
        return content
    texts = [str(write.get("data", "")) for write in writes if isinstance(write, dict)]
    return "".join(texts).encode(errors="replace")


# tqdm's progress bars. A large log is nearly all bars, so each function searches for only the few that it needs.

NEARBY_BYTES = 2_000  # more than one drawing takes in the widest terminal

# ` 5%|▌    | 10/200 [00:03<00:57, 3.3it/s]`. Colab leaves out the part between the uprights.
_DRAWING = rb" {0,2}\d{1,3}%(?:\|[^|\r\n]{0,1500}+\|)? (?P<step>\d{1,15})/(?P<total>\d{1,15}) \["
# The Trainer's bar has no description, as those of downloads and data sets do. ms-swift calls it `Train`.
_PLAIN_BAR = re.compile(rb"[\r\n](?:\x1b\[A)?(?:Train(?:ing)?: )?" + _DRAWING)
_REDRAWN_BAR = re.compile(rb"[ \r\n]{1,300}?(?:Train(?:ing)?: )?" + _DRAWING)
_COUNTS = re.compile(rb" (?P<step>\d{1,15})/\d+ \[(?P<elapsed>\d{1,6}(?::\d\d){1,2})")
_LONGEST_STEP_BYTES = 16

_CURSOR_UP = b"\x1b[A"
_ERASURE = b" " * 8  # a bar is erased by writing spaces over it
_ERASURE_BYTES = 20  # the last of those spaces, and what moves the cursor after them

_OPENING = re.compile(rb"\[00:00<\?, \?it/s\](?!\x1b\[A)")  # a bar inside another moves the cursor back up


@dataclass(frozen=True, slots=True)
class Bar:
    """One drawing of a bar. `position` is its place in the log."""

    position: int
    step: int
    total: int


class Progress(NamedTuple):
    """The step and the elapsed time that one drawing of a bar shows."""

    step: int
    seconds: int


def redrawn_around(log: bytes, start: int, end: int) -> Bar | None:
    """Return the bar that tqdm erased to print this stretch of the log, and drew again after it.

    A row from a buffer can have a bar after it too, but nothing was erased for it and the bar is of a later step.
    """
    text_before = log[max(start - _ERASURE_BYTES, 0) : start].removesuffix(_CURSOR_UP)
    if not text_before.endswith((b"\r", b"\n")) or not text_before.rstrip(b"\r\n").endswith(_ERASURE):
        return None
    match = _REDRAWN_BAR.match(log, end)
    if match is None:
        return None
    return Bar(end, int(match["step"]), int(match["total"]))


def opened_bars(log: bytes) -> list[Bar]:
    """Return the first drawing of every bar that could be the training's."""
    bars = []
    for opening in _OPENING.finditer(log):
        line_start = _line_start(log, opening.start())
        bars += plain_bars(log, line_start, opening.end())
    return bars


def plain_bars(log: bytes, start: int, end: int) -> list[Bar]:
    """Return every drawing without a description in a short stretch of the log."""
    stretch = b"\n" + log[start:end]
    matches = _PLAIN_BAR.finditer(stretch)
    return [Bar(start + match.start(), int(match["step"]), int(match["total"])) for match in matches]


def first_progress(log: bytes, total: int, start: int, end: int) -> Progress | None:
    """Return the first drawing of the bar with this total between two positions."""
    return _progress_at(log, log.find(b"/%d [" % total, start, end))


def last_progress(log: bytes, total: int, start: int, end: int) -> Progress | None:
    """Return the last complete drawing of the bar with this total between two positions."""
    counts = b"/%d [" % total
    position = log.rfind(counts, start, end)
    progress = _progress_at(log, position)
    if progress is None and position >= 0:
        return _progress_at(log, log.rfind(counts, start, position))  # the log ends in mid-drawing
    return progress


def _progress_at(log: bytes, slash: int) -> Progress | None:
    if slash < 0:
        return None
    space = log.rfind(b" ", max(slash - _LONGEST_STEP_BYTES, 0), slash)
    match = _COUNTS.match(log, max(space, 0))
    if space < 0 or match is None:
        return None
    seconds = 0
    for part in match["elapsed"].split(b":"):
        seconds = 60 * seconds + int(part)
    return Progress(int(match["step"]), seconds)


def _line_start(log: bytes, position: int) -> int:
    earliest = max(position - NEARBY_BYTES, 0)
    return max(log.rfind(b"\r", earliest, position), log.rfind(b"\n", earliest, position), earliest)


# The Trainer's rows. They are Python dicts, which are parsed as text and never evaluated.

_NUMBER = r"-?(?:\d++\.?\d*+(?:e[-+]?\d++)?|nan|inf)"

MAX_ROW_BYTES = 200_000
MAX_EPOCH = 10**9

# How far a printed number can be from the true one, with a margin for the float's own error.
FOUR_DECIMALS_ERROR = 0.000051
FOUR_DIGITS_ERROR = 0.00051  # as a share of the number

# `training` has a loss, `closing` ends the training, and `prediction` is measured after it and has no epoch.
RowKind = Literal["training", "evaluation", "closing", "prediction"]

FOUR_DIGITS = Rounding(digits=4)  # how version 5 prints every float
_SWIFT_ROUNDING = Rounding(decimals=8)

# Every row has one of these. Searching for them passes over other programs' logs and dicts quickly.
_TRAINERS_KEY = re.compile(rb"'(?:learning_rate'|grad_norm'|eval[_/]|test_|predict_|train_runtime'|objective/)")
# Braces up to three deep. No quantifier gives anything back, so the search is linear in the length of the log.
_DICT = re.compile(rb"\{'(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}")

_TRAIN_OUTPUT = re.compile(rb"TrainOutput\(global_step=(\d{1,15}), [^{]*+$")
_TRAIN_OUTPUT_BYTES = 120  # from its name to its metrics
_SWIFT_STEPS = re.compile(r"'global_step/max_steps': '(\d{1,15})/(\d{1,15})'")
_SWIFT_GAUGES = ("memory(GiB)", "train_speed(iter/s)", "train_speed(s/it)")

# What `log_metrics` prints in the example scripts and in LLaMA-Factory.
_METRICS_BLOCK = re.compile(rb" metrics \*{5}\r?\n((?: ++\S++ ++= ++\S++\r?\n)++)")
_METRIC_LINE = re.compile(rf"(?<= )(\S++) ++= ++({_NUMBER})\r?\n", re.ASCII)


class PrintedRow:
    """A row and its place in the log. `bar` is the bar that was erased for it and drawn again.

    A log can have millions of rows, so rows share their `keys`, and their `numbers` are packed as doubles.
    `epoch` is as printed, or 0 for a row without one.
    """

    __slots__ = ("bar", "end", "epoch", "keys", "kind", "numbers", "planned_steps", "rounding", "start")

    def __init__(self, kind: RowKind, values: Row, start: int, end: int) -> None:
        self.kind = kind
        self.values = values
        self.start = start
        self.end = end
        self.rounding = EXACT
        self.bar: Bar | None = None
        self.planned_steps: int | None = None

    @property
    def values(self) -> Row:
        """A new dict of the row's numbers. To change the row, assign to this."""
        return dict(zip(self.keys, array("d", self.numbers), strict=True))

    @values.setter
    def values(self, values: Row) -> None:
        self.keys = _shared(tuple(values))
        self.numbers = array("d", values.values()).tobytes()
        self.epoch: float = values.get("epoch", 0.0)

    @property
    def epoch_error(self) -> float:
        """Return how far the printed epoch can be from the true one."""
        if self.rounding is FOUR_DIGITS:
            return FOUR_DIGITS_ERROR * self.epoch
        return EPOCH_ROUNDING


@lru_cache
def _shared(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Return the first tuple that was equal to this one."""
    return keys


# A key with its number, which may be quoted or wrapped, as in `np.float64(0.5)`; or the start or end of a dict.
_ENTRY = re.compile(rf"'([^'\n]{{1,200}}+)':\s*+(?:(?:'|[a-z][\w.]*+\()?({_NUMBER})[')]?(?=[,}}])|\{{)|\}}", re.ASCII)


def printed_numbers(text: str) -> Row:
    """Return the numbers in a printed dict, under flat keys."""
    values: Row = {}
    open_dicts = [values]
    for key, number in _ENTRY.findall(text):
        if number:
            open_dicts[-1][key] = float(number)
        elif key:
            inner: Row = {}
            open_dicts[-1][key] = inner
            open_dicts.append(inner)
        elif len(open_dicts) > 1:
            open_dicts.pop()
    if text.count("{") == 1:
        return values
    return {key: number for key, number in flatten(values) if number is not None}


def is_same_figure(first: float, second: float) -> bool:
    """Tell whether two numbers can be one, printed with four digits or with four decimals."""
    return math.isclose(first, second, rel_tol=FOUR_DIGITS_ERROR, abs_tol=FOUR_DECIMALS_ERROR)


def rounding_of(rows: list[PrintedRow]) -> Rounding:
    """Return how the rows were rounded.

    A script may print some of them itself, in full, such as an evaluation beforehand.
    """
    return next((row.rounding for row in rows if row.rounding != EXACT), EXACT)


def is_printed_history(rows: list[PrintedRow]) -> bool:
    """Tell whether the rows look like those of `log_history`, which have a step. The Trainer prints them without."""
    return all("step" in row.keys and row.bar is None and row.planned_steps is None for row in rows)


def find_rows(log: bytes) -> list[PrintedRow]:
    """Return the Trainer's rows in the log, in order."""
    if not _TRAINERS_KEY.search(log):
        return []
    rows = []
    keys: set[str] = set()
    for match in _DICT.finditer(log):
        row = _printed_row(log, match)
        if row is not None:
            rows.append(row)
            keys.update(row.keys)
            check_key_count(len(keys))
    rows += metrics_blocks(log)
    return sorted(rows, key=lambda row: row.start)


def _printed_row(log: bytes, match: re.Match[bytes]) -> PrintedRow | None:
    start, end = match.span()
    if end - start > MAX_ROW_BYTES or not _TRAINERS_KEY.search(log, start, end):
        return None
    text = match[0].decode(errors="replace")
    values = printed_numbers(text)
    kind = _kind(values)
    if kind is None:
        return None

    row = PrintedRow(kind, values, start, end)
    row.bar = redrawn_around(log, start, end)
    if "global_step/max_steps" in text:
        _read_swift_steps(row, text)
    if "'epoch': '" in text or "'eval_runtime': '" in text:  # epoch 0 is a whole number, and gets no quotes
        row.rounding = FOUR_DIGITS
    if kind == "evaluation" and row.rounding == FOUR_DIGITS:
        # Rate times runtime would give a size of the evaluation set that looks exact and is not.
        row.values = {key: value for key, value in row.values.items() if not key.endswith("_samples_per_second")}
    if kind == "closing":
        train_output = _TRAIN_OUTPUT.search(log, max(start - _TRAIN_OUTPUT_BYTES, 0), start)
        if train_output:
            row.values |= {"step": int(train_output[1])}
    return row


def _kind(values: Row) -> RowKind | None:
    """Return which of the Trainer's rows this is, or None for another program's dict."""
    if not _has_believable_place(values):
        return None
    if "loss" in values:
        tells_of_optimiser = "learning_rate" in values or "grad_norm" in values  # a script's own row has neither
        return "training" if "epoch" in values and tells_of_optimiser else None
    if is_closing_row(values):
        return "closing"
    if "epoch" not in values:
        # An evaluation without an epoch is of an untrained model, and is left out.
        return "prediction" if "test_runtime" in values or "predict_runtime" in values else None
    if "objective/rlhf_reward" in values:
        return "training"  # PPO logs no `loss`
    if any(key.startswith(EVALUATION_PREFIXES) for key in values):
        return "evaluation"
    return None


def _has_believable_place(values: Row) -> bool:
    epoch: float = values.get("epoch", 0)
    step: float = values.get("step", 0)
    return 0 <= epoch <= MAX_EPOCH and 0 <= step <= MAX_STEP


def _read_swift_steps(row: PrintedRow, text: str) -> None:
    """Take the step and the plan from a row that ms-swift printed, and drop its machine readings."""
    steps = _SWIFT_STEPS.search(text)
    if steps is None:
        return
    measured = {key: value for key, value in row.values.items() if key not in _SWIFT_GAUGES}
    row.values = measured | {"step": int(steps[1])}
    row.planned_steps = int(steps[2])
    row.rounding = _SWIFT_ROUNDING


def metrics_blocks(log: bytes) -> list[PrintedRow]:
    """Return the results under headings such as `***** eval metrics *****`, without counts of samples and of memory."""
    rows = []
    for block in _METRICS_BLOCK.finditer(log):
        values = {}
        for key, number in _METRIC_LINE.findall(block[1].decode(errors="replace")):
            if key.startswith(EVALUATION_PREFIXES) and not key.endswith(("_samples", "_delta")):
                values[key] = float(number)
        if values:
            rows.append(PrintedRow("prediction", values, block.start(), block.end()))
    return rows
