"""Read the README that the Trainer writes for a model: its table of results and its hyperparameters."""

import math
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from generator.model.run import Run
from generator.model.settings import Settings, Value
from generator.readers.base import FileGroup, Record, Rounding, run_from_rows, with_results
from generator.readers.files import decode
from generator.readers.rows import Row, as_number, believable_number, positive_number
from generator.readers.scrub import pick, published_arguments
from generator.readers.trainer_table import TRAINING_LOSS, VALIDATION_LOSS, log_rows, metric_key, table_rows

MAX_BYTES = 10_000_000


# The `card` command writes its section between these.
START = "<!-- trainer-report:start -->"
END = "<!-- trainer-report:end -->"

SETTINGS_OPENING = "The following hyperparameters were used during training:"
ALL_SETTINGS_HEADING = "#### All Hyperparameters"  # in a card of Sentence Transformers

# Owners delete some of these, and seldom all.
_SIGNS_OF_TRAINER = ("generated_from_trainer", "information the Trainer had access to", SETTINGS_OPENING)
_FIRST_HEADINGS = [TRAINING_LOSS, "Epoch", "Step"]
_FIRST_HEADINGS_OF_LOG = ["Epoch", "Step"]


LAST_EPOCH_SHORTFALL = 0.01  # with gradient accumulation, three epochs can end at 2.99

MIXED_COLUMNS = (
    "After a resume, the Trainer wrote this card's figures under the wrong headings. "
    "Evaluations that can't be put back for sure are left out."
)

_ROUNDING = Rounding(decimals=4)
_CLOSING_RESULTS = "It achieves the following results on the evaluation set:"


def recognises(file_name: str, head: bytes) -> bool:
    is_markdown = file_name.lower().endswith((".md", ".markdown", ".txt"))
    return is_markdown and is_by_trainer(decode(head))


def read(files: FileGroup) -> list[Record]:
    return read_card(decode(files.main.read_bytes()))


def read_card(text: str) -> list[Record]:
    """Return the card's one record, or none if the Trainer didn't write it or evaluated nothing."""
    text = _without_our_section(text)
    if not is_by_trainer(text):
        return []
    lines = [line.strip() for line in text.splitlines()]
    headings, table_lines = _results_table(lines)
    last_evaluation = _last_evaluation(lines)
    hyperparameters = _read_settings(lines)
    del text, lines  # in a long table, they take a quarter of the memory
    table = _unshuffle(headings, table_lines, last_evaluation)
    is_whole_log = _has_whole_log(headings)
    rows = (log_rows if is_whole_log else table_rows)(headings, _used_up(table.lines))
    if not rows:
        return []

    run = run_from_rows(rows, "card", by_trainer=True)
    run = with_results(run, _later_results(last_evaluation, rows[-1]))
    run = replace(_with_plan(run, hyperparameters), settings=hyperparameters)
    if table.unsure_count:
        run = replace(run, notices=(MIXED_COLUMNS,))
    # A resumed run's table has the rows of all its launches.
    return [
        Record(run, rounding=_ROUNDING, has_stale_loss=not is_whole_log, start_step=0, is_written_after_training=True)
    ]


def _used_up(lines: list[list[str]]) -> Iterator[list[str]]:
    """Yield the lines and empty their list, so that a long table is not in memory both as text and as numbers."""
    lines.reverse()
    while lines:
        yield lines.pop()


def _with_plan(run: Run, hyperparameters: Settings) -> Run:
    """Add the plan. If the table stops short of the plan, the card doesn't show where the training ended."""
    planned_steps = positive_number(hyperparameters.get("max_steps"))
    planned_epochs = positive_number(hyperparameters.get("num_train_epochs"))
    if planned_steps and run.timeline.has_steps:
        run = replace(run, max_steps=int(planned_steps))
        if run.step >= planned_steps:
            return replace(run, ended=True)
    if planned_epochs:
        run = replace(run, planned_epochs=planned_epochs)
        if run.epoch and round(planned_epochs - run.epoch, 4) <= LAST_EPOCH_SHORTFALL:
            return replace(run, ended=True)
    return run


def _last_evaluation(lines: list[str]) -> dict[str, str]:
    """Return the results at the top of the card, in order, under the names that the table has for them."""
    results = {}
    for name, text in _list_after(_CLOSING_RESULTS, lines).items():
        if name == "Loss":
            name = VALIDATION_LOSS
        results[name] = text
    return results


def _later_results(last_evaluation: dict[str, str], last_row: Row) -> dict[str, float]:
    """Return the results at the top of the card, unless they only repeat the table's last row."""
    values = {}
    for name, text in last_evaluation.items():
        number = as_number(text)
        if number is not None:
            values[metric_key(name)] = number
    loss = values.get("eval_loss", math.nan)
    if not math.isfinite(loss) or loss == last_row.get("eval_loss"):
        return {}
    return values


# The parts that the Trainer wrote, among whatever the card's owner has added


def is_by_trainer(text: str) -> bool:
    """Tell whether the text has any of the words that the Trainer puts in every card."""
    return any(sign in text for sign in _SIGNS_OF_TRAINER)


def _without_our_section(text: str) -> str:
    """Return the text outside our markers. A start marker with no end is only quoted, or has lost its section."""
    first_part, *later_parts = text.split(START)
    kept_parts = [first_part]
    for part in later_parts:
        kept_parts.append(part.split(END, 1)[-1])
    return "\n".join(kept_parts)


def _results_table(lines: list[str]) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the complete lines of the Trainer's table. Both are empty if there is none."""
    for index, line in enumerate(lines):
        if "Epoch" not in line:
            continue
        headings = _cells(line)
        is_log = _has_whole_log(headings) and ALL_SETTINGS_HEADING in lines
        if headings[: len(_FIRST_HEADINGS)] != _FIRST_HEADINGS and not is_log:
            continue
        body = takewhile(_is_table_line, lines[index + 2 :])  # after the rule under the headings
        table_lines = [_cells(body_line) for body_line in body]
        return headings, [cells for cells in table_lines if len(cells) == len(headings)]
    return [], []


def _has_whole_log(headings: list[str]) -> bool:
    """Tell whether this is the table of Sentence Transformers, which has every logged row."""
    return headings[: len(_FIRST_HEADINGS_OF_LOG)] == _FIRST_HEADINGS_OF_LOG


def _list_after(opening: str, lines: list[str]) -> dict[str, str]:
    """Return the `- name: value` items between the line `opening` and the next heading."""
    if opening not in lines:
        return {}
    items: dict[str, str] = {}
    for line in lines[lines.index(opening) + 1 :]:
        if line.startswith("#") or (items and not line):
            break
        name, colon, value = line[2:].partition(":")
        if line.startswith(("- ", "* ")) and colon:
            items[name.strip("` ")] = value.strip()
    return items


def _is_table_line(line: str) -> bool:
    return line.startswith("|")


def _cells(line: str) -> list[str]:
    """Return the cells that have a bar on both sides, without the marks with which owners stress their best row.

    Equal cells share one string, since a long table repeats its rounded figures.
    """
    return [sys.intern(cell.strip().strip("*`")) for cell in line.split("|")[1:-1]]


# The list of hyperparameters

# The card's name -> the argument's. The others are the same in both.
_ARGUMENT_NAMES = {
    "train_batch_size": "per_device_train_batch_size",
    "eval_batch_size": "per_device_eval_batch_size",
    "num_epochs": "num_train_epochs",
    "training_steps": "max_steps",
    "lr_scheduler_warmup_steps": "warmup_steps",
    "lr_scheduler_warmup_ratio": "warmup_ratio",
}

# Older cards say `Adam with betas=…` whichever optimiser was used, so only a name after `Use` counts.
_OPTIMIZER = re.compile(r"Use (?:OptimizerNames\.)?(\w+)")
_ADAM = re.compile(r"betas=\((?P<adam_beta1>[\d.]+), ?(?P<adam_beta2>[\d.]+)\) and epsilon=(?P<adam_epsilon>[\d.e-]+)")
_BASE_MODEL = re.compile(r"This model is a fine-tuned version of \[([^\]]+)\]")
_VERSION = re.compile(r"[-*] Transformers:? (\d[\w.]*)$")
_CONSTANTS = {"True": True, "False": False, "None": None}
_WHOLE_NUMBER = re.compile(r"-?\d{1,18}")


def _read_settings(lines: list[str]) -> dict[str, Value]:
    """Return the settings in the card that may be published."""
    listed = _list_after(SETTINGS_OPENING, lines) or _list_after(ALL_SETTINGS_HEADING, lines)
    values = {_ARGUMENT_NAMES.get(name, name): _typed(text) for name, text in listed.items()}
    values |= _optimizer_settings(listed.get("optimizer", ""))
    for key, pattern in (("base_model", _BASE_MODEL), ("transformers_version", _VERSION)):
        for line in lines:
            match = pattern.match(line)
            if match:
                values[key] = match[1]
    return published_arguments(values) | pick(values, {"base_model": "base_model"})


def _optimizer_settings(sentence: str) -> dict[str, Value | None]:
    values: dict[str, Value | None] = {}
    optimizer = _OPTIMIZER.match(sentence)
    if optimizer:
        values["optim"] = optimizer[1].lower()
    adam = _ADAM.search(sentence)
    if adam:
        values |= {key: _typed(text) for key, text in adam.groupdict().items()}
    return values


def _typed(text: str) -> Value | None:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    number = as_number(text)
    if number is None:
        return text
    return number


# A resumed run's table
#
# The Trainer takes the headings from the first row, and writes each row's values in that row's own order. Rows that
# were loaded from a checkpoint are in alphabetical order, and later ones in the order measured. So after a resume, a
# loss can stand under `Accuracy`. The card doesn't say at which row that begins.

Line = list[str]

PLAUSIBLE_EXTRA_JUMPS = 3  # how much rougher than the smoothest reading another may be, in average jumps between rows
MOST_SPLITS_COUNTED = 20
LARGEST_COUNTED_SET = 2_000
CELL_ROUNDING = 0.00005
CHANCE_OF_FALSE_COUNT = 0.01


class _UnshuffledTable(NamedTuple):
    """A table's lines, with each cell under its own heading. `unsure_count` lines have lost their doubtful cells."""

    lines: list[Line]
    unsure_count: int = 0


def _unshuffle(headings: Line, lines: list[Line], last_evaluation: dict[str, str]) -> _UnshuffledTable:
    """Put each line's cells in the order of the headings.

    `last_evaluation` is the list at the card's top, which is in measured order.
    """
    measured_order = [headings.index(name) for name in last_evaluation if name in headings]
    columns = sorted(measured_order)
    keys = [metric_key(headings[column]) for column in columns]
    if measured_order == columns or keys != sorted(keys) or len(lines) < 2:
        return _UnshuffledTable(lines)

    moved_lines = [_moved(line, columns, measured_order) for line in lines]
    splits = _possible_splits(headings, lines, moved_lines, columns, last_evaluation)
    first_split = splits[0]
    last_split = splits[-1]
    unsure_lines = [_blanked(line, columns) for line in lines[first_split:last_split]]
    return _UnshuffledTable(lines[:first_split] + unsure_lines + moved_lines[last_split:], len(unsure_lines))


def _possible_splits(
    headings: Line, lines: list[Line], moved_lines: list[Line], columns: list[int], last_evaluation: dict[str, str]
) -> list[int]:
    """Return each number of lines that may be from before the resume, in rising order. There is at least one."""
    # The last evaluation usually repeats one line, and so shows on which side of the resume that line is.
    repeated_cells = [last_evaluation[headings[column]] for column in columns]
    fewest = 1
    most = len(lines)
    for index, (line, moved_line) in enumerate(zip(lines, moved_lines, strict=True)):
        if [line[column] for column in columns] == repeated_cells:
            fewest = index + 1
        elif [moved_line[column] for column in columns] == repeated_cells:
            most = max(index, fewest)
            break

    total_by_split = _total_jumps(lines, moved_lines, columns)
    allowed_splits = range(fewest, most + 1)
    least_total = min(total_by_split[split] for split in allowed_splits)
    highest_plausible = least_total * (1 + PLAUSIBLE_EXTRA_JUMPS / (len(lines) - 1))
    splits = [split for split in allowed_splits if total_by_split[split] <= highest_plausible]
    if "Accuracy" not in headings or not 1 < len(splits) <= MOST_SPLITS_COUNTED:
        return splits
    return _splits_with_true_accuracies(splits, lines, moved_lines, headings.index("Accuracy")) or splits


def _moved(line: Line, columns: list[int], true_columns: list[int]) -> Line:
    moved = list(line)
    for column, true_column in zip(columns, true_columns, strict=True):
        moved[true_column] = line[column]
    return moved


def _blanked(line: Line, columns: list[int]) -> Line:
    blanked = list(line)
    for column in columns:
        blanked[column] = ""
    return blanked


def _total_jumps(lines: list[Line], moved_lines: list[Line], columns: list[int]) -> dict[int, float]:
    """Return, for each split, how far the curves move from line to line in all. A wrong split adds jumps."""
    jumps = [_jump(earlier, later, columns) for earlier, later in pairwise(lines)]
    total_as_written = sum(jumps)
    total_by_split = {len(lines): total_as_written}
    for split in range(1, len(lines)):
        # Moving cells changes only the jump at the split: the lines after it are all moved alike.
        jump_at_split = _jump(lines[split - 1], moved_lines[split], columns)
        total_by_split[split] = max(total_as_written - jumps[split - 1], 0) + jump_at_split
    return total_by_split


def _jump(earlier: Line, later: Line, columns: list[int]) -> float:
    return sum(abs(_number(later[column]) - _number(earlier[column])) for column in columns)


def _number(cell: str) -> float:
    """Return the cell's number, or 0 for anything that would spoil a sum."""
    return believable_number(cell) or 0.0


def _splits_with_true_accuracies(
    splits: list[int], lines: list[Line], moved_lines: list[Line], column: int
) -> list[int]:
    """Return the splits with which every accuracy is a whole number of examples out of one set, unlike a loss."""
    fitting_splits = []
    for split in splits:
        accuracies = {_number(line[column]) for line in lines[:split] + moved_lines[split:]}
        if _are_shares_of_one_set(accuracies):
            fitting_splits.append(split)
    return fitting_splits


def _are_shares_of_one_set(shares: set[float]) -> bool:
    for size in range(1, LARGEST_COUNTED_SET + 1):
        chance_for_one_share = 2 * CELL_ROUNDING * size
        if size * chance_for_one_share ** len(shares) > CHANCE_OF_FALSE_COUNT:
            return False  # from here on, any numbers might fit some size
        if all(abs(share - round(share * size) / size) <= CELL_ROUNDING for share in shares):
            return True
    return False
