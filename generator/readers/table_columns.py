"""Read a table's column names and cells, and tell a log from a data set."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from generator.model.errors import UnreadableError
from generator.model.metrics import describe
from generator.readers.names import is_of_training, phases_in, trainer_keys
from generator.readers.rows import EVALUATION_PREFIXES, WALL_TIME, Row

# A table's column names -> the Trainer's keys, and whether the table is a training log at all.


# Keys that a reader adds to a row, and that no table has.
PLANNED_STEPS = "_planned_steps"
ROW_NUMBER = "_row_number"
BOOKKEEPING = (PLANNED_STEPS, ROW_NUMBER)

OPTIMISER_KEYS = ("learning_rate", "grad_norm")
# These columns name runs, the most telling first. Their cells are always text. Data sets have the vague ones too.
_VAGUE_RUN_COLUMNS = ("name", "experiment", "trial")
RUN_COLUMNS = ("run_name", "run", "model_name", "model", *_VAGUE_RUN_COLUMNS, "run_id", "fold", "seed")

# Progress and bookkeeping, which say nothing about the model.
_IDLE_COLUMNS = ("", "index", "unnamed:_0", "percentage", "remaining_time", "elapsed_time", "total_steps", "_runtime")
_NOT_EVALUATED = ("step", "epoch", "loss", *OPTIMISER_KEYS, WALL_TIME, *RUN_COLUMNS)

_PERSONAL_COLUMN = re.compile(
    r"(?:participant|subject|patient|person|user|student|customer|employee|player|first|last|full|sur)_?(?:id|name)?"
    r"|e?_?mail|age|sex|gender"
)
_NAME_PART = re.compile(r"[ ,.'’-]+")
_EVERYDAY_MEASURES = frozenset({"error", "err", "error_rate", "margin", "correlation", "precision", "sensitivity"})


def column_keys(names: Iterable[str]) -> dict[str, str]:
    """The key for each column that is worth reading."""
    keys = {name: key for name, key in trainer_keys(names).items() if key not in _IDLE_COLUMNS}
    if is_progress_table(keys):
        for name, key in keys.items():
            if key not in _NOT_EVALUATED and not key.startswith((*EVALUATION_PREFIXES, "train_")):
                keys[name] = _as_evaluated(name, key, keys)
    return keys


def is_progress_table(names: Iterable[str]) -> bool:
    """Whether this is the table that the Trainer shows in a notebook, whose other columns are all evaluations."""
    lower_names = {name.strip().lower() for name in names}
    return {"training loss", "validation loss"} <= lower_names


def _as_evaluated(name: str, key: str, keys: dict[str, str]) -> str:
    """`Accuracy` is an evaluation there, unless the table was typed with `Training Accuracy` or has both."""
    if is_of_training(name) or f"eval_{key}" in keys.values():
        return key
    return f"eval_{key}"


def is_log(keys: Iterable[str]) -> bool:
    """Whether a table with these keys has a step or an epoch, and some measure of a model's quality."""
    keys = set(keys)
    if keys.isdisjoint(("step", "epoch")):
        return False
    return any(describe(key).direction is not None for key in keys)


def is_data_set(keys: Mapping[str, str], rows: Sequence[Row]) -> bool:
    """Whether a table that has a log's columns is more likely data, such as `name,step,error` from a study.

    The less its headings speak of training, the less it takes. `keys` has the key for each heading.
    """
    measures = {name: key for name, key in keys.items() if describe(key).direction is not None}
    phased_measures = [key for name, key in measures.items() if phases_in(name)]
    all_keys = set(keys.values())
    if not all_keys.isdisjoint(OPTIMISER_KEYS) or any(key.endswith("loss") for key in phased_measures):
        return False
    if any(_PERSONAL_COLUMN.fullmatch(key) for key in all_keys) or _names_people(rows):
        return True
    if phased_measures or "loss" in all_keys:
        return False
    if not all_keys.isdisjoint(_VAGUE_RUN_COLUMNS):
        return True
    return "epoch" not in all_keys and _EVERYDAY_MEASURES.issuperset(measures.values())


def _names_people(rows: Sequence[Row]) -> bool:
    """Whether most cells under `name` could be a person's: capitalised words alone, or an e-mail address."""
    names = {row["name"] for row in rows if row.get("name")}
    personal_names = [name for name in names if "@" in name or _is_capitalised_words(name)]
    return 2 * len(personal_names) > len(names)


def _is_capitalised_words(name: str) -> bool:
    words = [word for word in _NAME_PART.split(name) if word]
    return all(word.isalpha() for word in words) and any(word.istitle() for word in words[-1:])


# The cells of a CSV, as people and spreadsheets write them -> numbers.


_NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "none", "null", "no log"})
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[,.' ])\d{3}(?:(?P=mark)\d{3})*")  # 1,234 or 12.345.678
_WITH_COMMA = re.compile(r"[-+]?[\d.]*,\d+(?:[eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?[\d,]*\.\d+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Line:
    """A row's cells by key, and where it stands in the file."""

    number: int
    cells: dict[str, str]


def tidy(cell: str) -> str:
    """The cell without what spreadsheets and word processors put around a number."""
    return cell.replace("\xa0", " ").replace("\u202f", " ").replace("−", "-").strip().lstrip("'")


def decimal_mark(lines: list[Line]) -> str:
    """`.` or `,`. A number such as `1,234` fits both, so some other cell must settle it."""
    doubtful = None
    for line in lines:
        for key, cell in line.cells.items():
            number = cell.removesuffix("%").strip()
            if key == "step" or key in RUN_COLUMNS or ("," not in number and "." not in number):
                continue
            if _GROUPED.fullmatch(number):
                if "," in number and doubtful is None:
                    doubtful = f"line {line.number}: `{number}`"
            elif _WITH_COMMA.fullmatch(number):
                return ","
            elif _WITH_POINT.fullmatch(number):
                return "."
    if doubtful:
        raise UnreadableError(f"{doubtful} may have a decimal comma or a thousands separator; use decimal points")
    return "."


def read_cell(key: str, cell: str, mark: str) -> float | str | None:
    """Read the cell as its column requires. A run's name stays text."""
    if key in RUN_COLUMNS:
        return cell
    if key == "step":
        return _read_step(cell)
    return read_value(cell, mark)


def _read_step(cell: str) -> float | str | None:
    """Steps are whole, so any mark before three digits groups thousands."""
    grouped = _GROUPED.fullmatch(cell)
    if grouped:
        return float(cell.replace(grouped["mark"], ""))
    return read_value(cell.replace(",", "."), ".")


def read_value(cell: str, mark: str) -> float | str | None:
    """The cell's number; None if it has no value; or else its text."""
    if cell.lower() in _NO_VALUE:
        return None
    number = cell.removesuffix("%").replace(" ", "")
    if mark == ",":
        if "," in number or _GROUPED.fullmatch(number):
            number = number.replace(".", "").replace(",", ".")
    elif _GROUPED.fullmatch(number.partition(".")[0]):
        number = number.replace(",", "")
    try:
        return float(number)
    except ValueError:
        return cell
