"""The rows that the Trainer prints, as Python dicts, among everything else in a log.

They are read as text and never evaluated. Whatever in them is not a number is passed over.
"""

import math
import re
from dataclasses import dataclass
from typing import Literal

from generator.formats.columns import Row
from generator.formats.console.bars import Bar, redrawn_around
from generator.formats.printed import NUMBER, printed_numbers
from generator.formats.record import EXACT, Rounding
from generator.formats.vocabulary import EVALUATION_PREFIXES, MAX_STEP, check_key_count, is_closing_row
from generator.model.timeline import EPOCH_ROUNDING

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
_METRIC_LINE = re.compile(rf"(?<= )(\S++) ++= ++({NUMBER})\r?\n", re.ASCII)


@dataclass(slots=True)
class PrintedRow:
    """A row and its place in the log. `bar` is the bar that was erased for it and drawn again."""

    kind: RowKind
    values: Row
    start: int
    end: int
    rounding: Rounding = EXACT
    bar: Bar | None = None
    planned_steps: int | None = None

    @property
    def epoch(self) -> float:
        """The epoch as printed, or 0 for a row without one."""
        epoch: float = self.values.get("epoch", 0.0)
        return epoch

    @property
    def epoch_error(self) -> float:
        """How far the printed epoch can be from the true one."""
        if self.rounding is FOUR_DIGITS:
            return FOUR_DIGITS_ERROR * self.epoch
        return EPOCH_ROUNDING


def is_same_figure(first: float, second: float) -> bool:
    """Whether two numbers can be one, printed with four digits or with four decimals."""
    return math.isclose(first, second, rel_tol=FOUR_DIGITS_ERROR, abs_tol=FOUR_DECIMALS_ERROR)


def rounding_of(rows: list[PrintedRow]) -> Rounding:
    """How the rows were rounded. A script may print some of them itself, in full, such as an evaluation beforehand."""
    for row in rows:
        if row.rounding != EXACT:
            return row.rounding
    return EXACT


def is_printed_history(rows: list[PrintedRow]) -> bool:
    """Whether the rows look like those of `log_history`, which have a step. The Trainer prints them without."""
    return all("step" in row.values and row.bar is None and row.planned_steps is None for row in rows)


def find_rows(log: bytes) -> list[PrintedRow]:
    """The Trainer's rows in the log, in order."""
    if not _TRAINERS_KEY.search(log):
        return []
    rows = []
    keys: set[str] = set()
    for match in _DICT.finditer(log):
        row = _printed_row(log, match)
        if row is not None:
            rows.append(row)
            keys.update(row.values)
            check_key_count(len(keys))
    rows += _metrics_blocks(log)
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

    row = PrintedRow(kind, values, start, end, bar=redrawn_around(log, start, end))
    if "global_step/max_steps" in text:
        _read_swift_steps(row, text)
    if "'epoch': '" in text or "'eval_runtime': '" in text:  # epoch 0 is a whole number, and gets no quotes
        row.rounding = FOUR_DIGITS
    if kind == "evaluation" and row.rounding == FOUR_DIGITS:
        # Rate times runtime would give a size of the evaluation set that looks exact and is not.
        row.values = {key: value for key, value in values.items() if not key.endswith("_samples_per_second")}
    if kind == "closing":
        train_output = _TRAIN_OUTPUT.search(log, max(start - _TRAIN_OUTPUT_BYTES, 0), start)
        if train_output:
            values["step"] = int(train_output[1])
    return row


def _kind(values: Row) -> RowKind | None:
    """Which of the Trainer's rows this is, or None for another program's dict."""
    if not _has_believable_place(values):
        return None
    if "loss" in values:
        return _kind_with_loss(values)
    if is_closing_row(values):
        return "closing"
    if "epoch" not in values:
        return _kind_without_epoch(values)
    if "objective/rlhf_reward" in values:
        return "training"  # PPO logs no `loss`
    if any(key.startswith(EVALUATION_PREFIXES) for key in values):
        return "evaluation"
    return None


def _has_believable_place(values: Row) -> bool:
    epoch: float = values.get("epoch", 0)
    step: float = values.get("step", 0)
    return 0 <= epoch <= MAX_EPOCH and 0 <= step <= MAX_STEP


def _kind_with_loss(values: Row) -> RowKind | None:
    """Many scripts print a loss and an epoch. The Trainer also tells of its optimiser."""
    tells_of_optimiser = "learning_rate" in values or "grad_norm" in values
    if "epoch" in values and tells_of_optimiser:
        return "training"
    return None


def _kind_without_epoch(values: Row) -> RowKind | None:
    """`predict()` names no epoch. An evaluation that names none is of a model that has not been trained."""
    if "test_runtime" in values or "predict_runtime" in values:
        return "prediction"
    return None


def _read_swift_steps(row: PrintedRow, text: str) -> None:
    """ms-swift prints each row's step and the plan, and some gauges of the machine."""
    steps = _SWIFT_STEPS.search(text)
    if steps is None:
        return
    row.values["step"] = int(steps[1])
    row.planned_steps = int(steps[2])
    row.rounding = _SWIFT_ROUNDING
    for key in _SWIFT_GAUGES:
        row.values.pop(key, None)


def _metrics_blocks(log: bytes) -> list[PrintedRow]:
    """The results under headings such as `***** eval metrics *****`, without counts of samples and of memory."""
    rows = []
    for block in _METRICS_BLOCK.finditer(log):
        values = {}
        for key, number in _METRIC_LINE.findall(block[1].decode(errors="replace")):
            if key.startswith(EVALUATION_PREFIXES) and not key.endswith(("_samples", "_delta")):
                values[key] = float(number)
        if values:
            rows.append(PrintedRow("prediction", values, block.start(), block.end()))
    return rows
