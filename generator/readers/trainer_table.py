"""Parse the table of results that the Trainer shows in a notebook and writes into a model card."""

from collections.abc import Sequence

from generator.readers.console.lines import printed_numbers
from generator.readers.rows import MAX_STEP, Row, as_number

TRAINING_LOSS = "Training Loss"
VALIDATION_LOSS = "Validation Loss"

_FIXED_KEYS = {
    "Step": "step",
    "Epoch": "epoch",
    TRAINING_LOSS: "loss",
    VALIDATION_LOSS: "eval_loss",
    "Input Tokens Seen": "num_input_tokens_seen",
    "Num Input Tokens Seen": "num_input_tokens_seen",
}
# A heading loses its key's capitals. These are the usual keys that have any.
_MIXED_CASE_KEYS = {"eval_rougel": "eval_rougeL", "eval_rougelsum": "eval_rougeLsum"}


def table_rows(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> list[Row]:
    """A row in the Trainer's vocabulary for each line of cells that names its step or epoch."""
    is_of_evaluations = VALIDATION_LOSS in headings
    keys = [_key(heading, is_of_evaluations) for heading in headings]
    rows = _placed_rows(keys, lines)
    if is_of_evaluations:
        _drop_repeated_losses(rows)
    return rows


def log_rows(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> list[Row]:
    """As `table_rows`, for the table of Sentence Transformers. Its losses are as logged, and its headings are keys."""
    keys = [_FIXED_KEYS.get(heading, f"eval_{heading.replace(' ', '_')}") for heading in headings]
    return _placed_rows(keys, lines)


def _placed_rows(keys: Sequence[str | None], lines: Sequence[Sequence[str]]) -> list[Row]:
    rows = [_numbers(keys, cells) for cells in lines]
    return [row for row in rows if _has_place(row)]


def metric_key(heading: str) -> str:
    """The key of the evaluation metric with this heading: `eval_matthews_correlation` for `Matthews Correlation`."""
    if heading in _FIXED_KEYS:
        return _FIXED_KEYS[heading]
    name = heading.replace(" / ", "/").replace(" ", "_").lower()
    key = "eval_" + name.removeprefix("eval_")
    return _MIXED_CASE_KEYS.get(key, key)


def _key(heading: str, is_of_evaluations: bool) -> str | None:
    if not heading:
        return None
    if is_of_evaluations or heading in _FIXED_KEYS:
        return metric_key(heading)
    if heading.startswith("eval_"):
        return None  # Unsloth makes a column for all that its trainer could log, and fills it with placeholders
    return heading.replace(" / ", "/")


def _numbers(keys: Sequence[str | None], cells: Sequence[str]) -> Row:
    """The numbers in the cells. A line is short if a column was added after it was written."""
    row = {}
    for key, cell in zip(keys, cells, strict=False):
        if key is None:
            continue
        number = as_number(cell)
        if number is not None:
            row[key] = number
        elif cell.startswith("{'"):  # `evaluate` gives a dict, even for one number
            row |= printed_numbers(f"{{'{key}': {cell}}}")
    return row


def _has_place(row: Row) -> bool:
    places = [row[key] for key in ("step", "epoch") if key in row]
    return bool(places) and all(0 <= place <= MAX_STEP for place in places)


def _drop_repeated_losses(rows: list[Row]) -> None:
    """Keep each training loss only in the first row that shows it, if evaluations came faster than losses.

    They did if an evaluation after the start found no loss to show. A loss of 0 stays: it is how a NaN is logged.
    """
    rows_after_start = [row for row in rows if row.get("step", row.get("epoch")) != 0]
    if not rows_after_start or "loss" in rows_after_start[0]:
        return
    previous_loss = None
    for row in rows:
        loss = row.get("loss")
        if loss and loss == previous_loss:
            del row["loss"]
        previous_loss = loss
