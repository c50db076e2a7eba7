"""Read logs in JSON: rows that are one to a line or all in a list, and histories within a larger object."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from generator.model import words
from generator.model.errors import UnreadableError
from generator.model.main_metrics import canonical_name, main_task_metrics, measure_name
from generator.model.metrics import describe
from generator.model.run import Run
from generator.model.settings import Settings
from generator.readers.base import HEAD_BYTES, FileGroup, Record
from generator.readers.files import decode, parse_json, read_head, read_json
from generator.readers.final_scores import parse_head, scores_in, settings_in, with_scores
from generator.readers.names import PHASES, is_of_training, models_in, parse_name, phases_in
from generator.readers.rows import EVALUATION_PREFIXES, UNPLACED_STEPS, Row, as_number, check_key_count, positive_number
from generator.readers.sheet import Cells, Sheet, SheetBuilder
from generator.readers.table_columns import (
    LONGEST_LABEL,
    NO_VALUE,
    PLANNED_STEPS,
    RUN_COLUMNS,
    are_bare_splits,
    are_curves,
    are_metric_names,
    column_keys,
    counter_notices,
    has_direction,
    is_data_set,
    is_log,
    long_columns,
    metrics_in_title,
    public_label,
    without_wrapping,
)
from generator.readers.tables import TRACKER_STEP, log_sheet, records_of

MAX_BYTES = 150_000_000
MOST_NAMES_LOOKED_AT = 300

_NAME = re.compile(r'"([^"\\\n]{1,200})"\s*:')
_TEXT_VALUE = re.compile(r':\s*"([^"\\\n]{1,200})"')
_LIST_OF_LOSSES = re.compile(r'"(?:train_|val_)?loss"\s*:\s*\[\s*\d')
_LINE_END = re.compile(r"\r\n?|\n")
_SWIFT_PROGRESS = "global_step/max_steps"  # "100/438"
_FACTORY_PLAN = "total_steps"


def recognises(file_name: str, head: bytes) -> bool:
    text = decode(head).lstrip()
    if _is_printed_history(file_name, text):
        return True
    if _is_lines(file_name, text):
        return _has_names_of_a_log(text)
    if text.startswith("[") and text[1:].lstrip().startswith("{") and _has_names_of_a_log(text):
        return True
    if '"log_history"' in text:
        return False  # it is a state
    content = parse_head(head)
    if content is None:
        return file_name.lower().endswith(".json") and bool(_LIST_OF_LOSSES.search(text))  # reading names the fault
    return any(_histories(content, Path(file_name).stem))


def read(files: FileGroup) -> list[Record]:
    text = decode(read_head(files.main, HEAD_BYTES)).lstrip()
    if _is_printed_history(files.main.name, text):
        return _records_in_printed_history(files.main)
    if _is_lines(files.main.name, text):
        return _records_in_rows(_lines(files.main), "line")
    content = read_json(files.main, MAX_BYTES)
    if isinstance(content, list) and (records := _records_in_rows(enumerate(content, 1), "row")):
        return records
    return _records_in_histories(list(_histories(content, files.main.stem)))


# A history in a text file, as `file.write(str(history.history))` leaves it

_OPENING_LIST = re.compile(r"""\{\s*+["'][\w /-]{1,40}+["']: ?\[\s*+\d""")


def _is_printed_history(file_name: str, text: str) -> bool:
    return file_name.lower().endswith(".txt") and bool(_OPENING_LIST.match(text)) and "loss" in text


def _records_in_printed_history(path: Path) -> list[Record]:
    try:
        content = parse_json(re.sub(r"\bnan\b", "NaN", decode(path.read_bytes()).replace("'", '"')))
    except (ValueError, RecursionError):
        return []
    return _records_in_histories(list(_histories(content, path.stem)))


# Rows


def _is_lines(file_name: str, text: str) -> bool:
    """Tell whether the text begins as JSON Lines do. Above the rows there may be a comment, which is an error."""
    lines = [line.rstrip() for line in _LINE_END.split(text.rstrip(), maxsplit=2)[:2]]
    if text.startswith("[") or lines[0] == "{":
        return False
    if file_name.lower().endswith(".json") and not all(line.startswith("{") for line in [*lines, ""][:2]):
        return False  # one object on one line
    return any(line.startswith("{") and line.endswith("}") for line in lines)


def _has_names_of_a_log(text: str) -> bool:
    names = list(dict.fromkeys(_NAME.findall(text)))[:MOST_NAMES_LOOKED_AT]
    if _SWIFT_PROGRESS in names:
        names.append("step")
    keys = column_keys(names)
    if long_columns(keys):
        return are_metric_names(set(_TEXT_VALUE.findall(text)))
    return is_log(keys.values())


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    with path.open(encoding=json.detect_encoding(read_head(path, 4)), errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                yield number, parse_json(line)
            except ValueError:
                if line.strip() and line.endswith("\n"):  # a last line with no end is still being written
                    raise UnreadableError(f"line {number} is not valid JSON; repair or remove that line") from None


def _records_in_rows(numbered_rows: Iterable[tuple[int, Any]], row_word: str) -> list[Record]:
    found = log_sheet(_sheet_of_rows(numbered_rows))
    if found is None:
        return []
    sheet, keys = found
    return records_of(
        sheet.renamed(keys),
        row_word=row_word,
        may_count_log_calls=keys.get(TRACKER_STEP) == "step",
        notices=counter_notices(keys),
    )


def _sheet_of_rows(numbered_rows: Iterable[tuple[int, Any]]) -> Sheet:
    builder = SheetBuilder()
    names_runs: dict[str, bool] = {}
    for number, row in numbered_rows:
        if not isinstance(row, dict) or "log_history" in row:  # ms-swift's last line repeats the whole history
            continue
        position = len(builder.lines)
        builder.lines.append(number)
        cells = _in_usual_form(row)
        if dict in map(type, cells.values()):
            cells = dict(_flattened(cells))
        for name, value in cells.items():
            if name not in names_runs:
                names_runs[name] = parse_name(name).key in RUN_COLUMNS
            if names_runs[name] and value is not None:
                value = str(value)
            elif type(value) is str:
                value = _as_cell(without_wrapping(parse_name(name).key, value))
            elif type(value) is not float and value is not None:
                value = _as_cell(value)
            builder.add(name, position, value)
    return builder.sheet()


def _in_usual_form(row: Row) -> Row:
    """Return the row with the plan, the step and the split that some frameworks give in their own way."""
    if _FACTORY_PLAN in row:
        row[PLANNED_STEPS] = row.pop(_FACTORY_PLAN)
    if _SWIFT_PROGRESS in row:
        row["global_step"], _, row[PLANNED_STEPS] = str(row.pop(_SWIFT_PROGRESS)).partition("/")
    if "data_time" in row and "time" in row and row.keys().isdisjoint(("lr", "loss", "mode", "epoch")):
        del row["data_time"], row["time"]
        row["mode"] = "val"  # mmengine's evaluations differ from its training rows only in what they lack
    return row


def _flattened(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if not isinstance(value, dict) or not value:
            yield prefix + name, value
        elif len(value) == 1 and name.endswith(*value):  # `evaluate` wraps a lone result, as `{"accuracy": 0.8}`
            yield from _flattened({name: next(iter(value.values()))}, prefix)
        else:
            yield from _flattened(value, f"{prefix}{name}.")


def _as_cell(value: Any) -> float | str | None:
    """Return a number, also one in quotes, or else a text. Only its kind is kept of a list or a flag."""
    number = as_number(value)
    if number is not None:
        return number
    if not isinstance(value, str):
        return type(value).__name__
    return None if value.strip().lower() in NO_VALUE else value.strip()


# Histories within an object: `{"loss": [0.9, 0.5], "val_loss": [1.0, 0.7]}` as Keras has it, or rows under a key

DEEPEST_HISTORY = 4
# With more histories and no split in their names, the file is likelier a data set with a loss for each token.
MOST_PLAIN_HISTORIES = 20
MOST_HISTORIES = 2_000
# A longer list with no counter is likelier one of batches.
MOST_UNCOUNTED_EPOCHS = 1_000

_HISTORY_KEY = re.compile(
    r"(?i)(?:\w+_)?(?:history|histories|logs?|curves|metrics|results|runs|models|epochs|data)"
    r"|variants|experiments|methods|architectures|optimi[sz]ers|config(?:uration)?s"
)
_SPLIT_KEY = re.compile(rf"(?i)({'|'.join(PHASES)})(?:_loss(?:es)?(?:_\w+)?)?")
_EPOCH_KEY = re.compile(r"(?i)(?:epoch[-_ ]?)?([0-9]{1,4})")
_WORD_OF_A_HISTORY = re.compile(r"(?i)(?<![a-z])(?:hist(?:ory|ories)?|curves?|logs?)(?![a-z])")
_SETTINGS_OF_SELECTION = ("monitor", "monitor_metric", "selection_metric", "best_metric", "metric_for_best_model")
_BEST = re.compile(r"(?i)^best[_ ]|[_ ]best$")
_NUMBERED_RUN = re.compile(r"(?i)(?:fold|seed|run|model|exp|trial)[-_ ]?\d+")
_TAKEN_AS_LOSS = "The file names splits but no metric. The training values fall, so they are taken to be the loss."
_TAKEN_AS_EPOCHS = "The file has lists of values and no counter. Each value is taken to be one epoch's."
_TAKEN_AS_EVALUATION = "The file doesn't name the data behind its {}. It is taken to be the validation data."


@dataclass(frozen=True)
class _History:
    """One run's lists of numbers by name, or its rows. `around` has the objects that hold it, the outermost first."""

    labels: tuple[str, ...]
    around: tuple[Row, ...]
    lists: dict[str, list[Any]] = field(default_factory=dict)
    rows: list[Any] = field(default_factory=list)
    notices: tuple[str, ...] = ()


def _histories(
    value: Any, title: str, labels: tuple[str, ...] = (), around: tuple[Row, ...] = ()
) -> Iterator[_History]:
    """Yield the histories in a JSON value. The keys that lead to one are its labels.

    `title` is the file's name, followed by those keys.
    """
    if len(around) > DEEPEST_HISTORY:
        return
    if rows := _rows_by_epoch(value):
        yield _History(labels, around, rows=rows)
        return
    value = _lists_of_rows(value, title) or value
    if isinstance(value, list):
        if around and _are_rows(value):
            yield _History(labels, around, rows=value)
            return
        for item in value:
            if isinstance(item, dict):
                name = next((str(item[key]) for key in RUN_COLUMNS if isinstance(item.get(key), str | int)), "")
                yield from _histories(item, title, (*labels, name), around)
    elif isinstance(value, dict):
        value = _by_run(value)
        around = (*around, value)
        lists, notices = _with_metric_named(_lists_in(value), title)
        split_rows = _rows_by_split(value)
        if _is_history(lists):
            yield _History(labels, around, lists=lists, notices=notices)
        elif split_rows:
            rows = [{**row, "split": key} for key, rows in split_rows.items() for row in rows if isinstance(row, dict)]
            yield _History(labels, around, rows=rows)
        else:
            for key, inner in value.items():
                inner_labels = labels if _HISTORY_KEY.fullmatch(key) else (*labels, key)
                yield from _histories(inner, f"{title} {key}", inner_labels, around)


def _lists_of_rows(value: Any, title: str) -> Row:
    """Return a list for each name in rows with no counter, or no metric: `{"epoch": 1, "train": 0.9, "val": 1.1}`.

    Rows with no counter may be of folds, unless they are called a history.
    """
    if not isinstance(value, list) or not value or not all(isinstance(row, dict) for row in value):
        return {}
    first = value[0]
    if len(first) > MOST_NAMES_LOOKED_AT or dict in map(type, first.values()):
        return {}
    is_uncounted = len(value) > 1 and _WORD_OF_A_HISTORY.search(title) and are_curves(column_keys(first))
    if not are_bare_splits(first) and not (is_uncounted and all(row.keys() == first.keys() for row in value)):
        return {}
    return {name: [row.get(name) for row in value] for name in value[0]}


def _by_run(node: Row) -> Row:
    """Turn `{"train_loss": {"lstm": […], "gru": […]}}` inside out, if the inner names are those of runs."""
    curves = {name: value for name, value in node.items() if isinstance(value, dict) and _is_curve_name(name)}
    runs: dict[str, Row] = {}
    for name, lists in curves.items():
        for run, values in lists.items():
            if run in node or not _as_numbers(values) or not (models_in(run) or _NUMBERED_RUN.fullmatch(run)):
                return node
            runs.setdefault(run, {})[name] = values
    return {name: value for name, value in node.items() if name not in curves} | runs if runs else node


def _is_curve_name(name: str) -> bool:
    return has_direction(parse_name(name).key)


def _with_metric_named(lists: dict[str, list[Any]], title: str) -> tuple[dict[str, list[Any]], tuple[str, ...]]:
    """Give a metric to lists that are named only `train` and `val`. Also return what the page must say about that.

    It is the one in the title or, in a history whose training values fall, the loss. Whole numbers are indices.
    """
    bare = [name for name in lists if name.lower() in PHASES]
    training = next((_cells("", lists[name]).values for name in bare if is_of_training(name)), np.empty(0))
    if len(bare) < 2 or len(training) < 2 or (training == training.round()).all() or _is_history(lists):
        return lists, ()
    metrics = metrics_in_title(title)
    is_history = bool(_WORD_OF_A_HISTORY.search(title))
    notices: tuple[str, ...] = ()
    if is_history and not metrics and 0 <= training[-1] < training[0]:
        metrics, notices = {"loss"}, (_TAKEN_AS_LOSS,)
    if len(metrics) != 1 or not (is_history or "loss" in metrics):
        return lists, ()
    (metric,) = metrics
    return {f"{name}_{metric}" if name in bare else name: values for name, values in lists.items()}, notices


def _rows_by_split(node: Row) -> dict[str, list[Any]]:
    """Return the lists of rows under keys such as `val` or `val_loss_by_epoch`, by the word for their split."""
    found = ((_SPLIT_KEY.fullmatch(key), rows) for key, rows in node.items())
    lists = [(key[1], rows) for key, rows in found if key and _are_rows(rows)]
    return dict(lists) if len(dict(lists)) == len(lists) else {}


def _rows_by_epoch(value: Any) -> list[Row]:
    """Return the rows of an object whose keys count epochs, as in `{"1": {"train_loss": 0.9}, "2": …}`."""
    if not isinstance(value, dict) or not 1 < len(value) <= MOST_UNCOUNTED_EPOCHS:
        return []
    rows = []
    for key, row in value.items():
        counter = _EPOCH_KEY.fullmatch(key)
        if counter is None or not isinstance(row, dict):
            return []
        rows.append({"epoch": int(counter[1]), **row})
    epochs = [row["epoch"] for row in rows]
    is_counted = epochs in (list(range(len(rows))), list(range(1, len(rows) + 1)))
    # Folds, seeds and classes are numbered too, but seldom have a figure from training.
    return rows if is_counted and any(map(is_of_training, rows[0])) and _are_rows(rows) else []


def _are_rows(value: Any) -> bool:
    if not isinstance(value, list) or not value or not isinstance(value[0], dict):
        return False
    rows = [row for row in value[:MOST_NAMES_LOOKED_AT] if isinstance(row, dict)]
    names = {name: None for row in rows for name, cell in _flattened(row) if isinstance(cell, int | float)}
    return is_log(column_keys(list(names)[:MOST_NAMES_LOOKED_AT]).values())


def _lists_in(node: Row) -> dict[str, list[Any]]:
    """Return the object's lists of numbers, with those one level down where either key is a split's name."""
    lists = {}
    for key, value in node.items():
        if numbers := _as_numbers(value):
            lists[key] = numbers
        elif isinstance(value, dict):
            for inner_key, inner in value.items():
                is_of_split = key.lower() in PHASES or (inner_key.lower() in PHASES and _is_curve_name(key))
                if is_of_split and (numbers := _as_numbers(inner)):
                    lists[f"{key}/{inner_key}"] = numbers
                elif inner_key.lower() == "total" and _is_curve_name(key) and (numbers := _as_numbers(inner)):
                    lists[key] = numbers  # beside the parts of a loss
    return lists


def _as_numbers(value: Any) -> list[Any]:
    """Return the value if it is a list that begins with a number. pandas writes one as `{"0": 0.9, "1": 0.5}`."""
    if isinstance(value, dict) and "0" in value and all(key == str(index) for index, key in enumerate(value)):
        value = list(value.values())
    if not isinstance(value, list):
        return []
    first = next((item for item in value if item is not None), None)
    return value if as_number(first) is not None else []


def _is_history(lists: Mapping[str, list[Any]]) -> bool:
    """Tell whether the lists have a counter or a training curve, as a precision curve or folds' scores do not."""
    keys = column_keys(list(lists)[:MOST_NAMES_LOOKED_AT])
    if is_log(keys.values()):
        return True
    has_splits = any(phases_in(name) and has_direction(key) for name, key in keys.items())
    losses = [name for name, key in keys.items() if key == "loss" or ("" in phases_in(name) and key.endswith("loss"))]
    validated = [name for name, key in keys.items() if has_direction(key) and f"eval_{key}" in keys.values()]
    return bool(losses and has_splits) or any(len(lists[name]) > 1 for name in (*losses, *validated))


def _records_in_histories(histories: list[_History]) -> list[Record]:
    names_splits = any(phases_in(name) for history in histories for name in history.lists)
    if sum(bool(history.lists) for history in histories) > MOST_PLAIN_HISTORIES and not names_splits:
        return []
    if len(histories) > MOST_HISTORIES:
        raise UnreadableError(f"it holds more than {MOST_HISTORIES:,} histories; split it into several files")
    history_counts = Counter(id(node) for history in histories for node in history.around)
    records = []
    for history in histories:
        settings = settings_in(history.around)
        if history.rows:
            found = _records_in_rows(enumerate(history.rows, 1), "row")
        else:
            found = _records_in_lists(
                history, positive_number(settings.get("num_train_epochs", settings.get("epochs")))
            )
        own_objects = [node for node in history.around if history_counts[id(node)] == 1]
        scores = {key: value for node in own_objects for key, value in scores_in(node).items()}
        scores = {key.replace("_final_", "_"): value for key, value in scores.items()}
        labels = history.labels if len(histories) > 1 else ()
        for record in found:
            run = replace(record.run, settings=settings, selected_on=_selected_key(own_objects, settings, record.run))
            if len(found) == 1:
                run = with_scores(run, {key: value for key, value in scores.items() if _is_result(key, run)})
            label = " ".join(filter(None, map(public_label, (*labels, record.label))))
            records.append(replace(record, run=run, label=label[:LONGEST_LABEL]))
    return records


def _selected_key(objects: Iterable[Row], settings: Settings, run: Run) -> str | None:
    """Return the only validation curve that a setting such as `monitor` names, or whose best value the file keeps."""
    names = [str(settings[name]) for name in _SETTINGS_OF_SELECTION if name in settings]
    numbers = (name for node in objects for name, value in node.items() if type(value) is float)
    names = names or [_BEST.sub("", name) for name in numbers if _BEST.search(name)]
    curves = {canonical_name(key): key for key in run.history.evaluation if key.startswith("eval_")}
    measures = {parse_name(name).key.removeprefix("eval_") for name in names if phases_in(name) <= {"eval_"}}
    keys = {curves[name] for measure in measures if (name := canonical_name(f"eval_{measure}")) in curves}
    return keys.pop() if len(keys) == 1 else None


def _is_result(key: str, run: Run) -> bool:
    """Tell whether a score beside a history is a result. One with a curve may only repeat a value of that."""
    if key.startswith("test_"):
        return True
    curves = [*run.history.evaluation, *(() if key.startswith("eval_") else run.history.training)]
    is_main = key == "eval_loss" or bool(main_task_metrics([describe(key)], "eval"))
    return is_main and measure_name(key) not in map(measure_name, curves)


def _records_in_lists(history: _History, planned_epochs: float | None) -> list[Record]:
    check_key_count(len(history.lists))
    keys = column_keys(history.lists)
    other_names = [name for name in history.around[-1] if name not in history.lists and name not in RUN_COLUMNS]
    if is_data_set({**column_keys(other_names[:MOST_NAMES_LOOKED_AT]), **keys}, history.labels):
        return []
    lists = {key: history.lists[name] for name, key in keys.items() if key not in RUN_COLUMNS}
    evaluated = _unmarked_evaluations(history, keys)
    lists = {f"eval_{key}" if key in evaluated else key: values for key, values in lists.items()}
    axis, places, notices = _places(lists, planned_epochs)
    notices += history.notices + counter_notices(keys)
    if evaluated:
        notices += (_TAKEN_AS_EVALUATION.format(words.listing([describe(key).label for key in evaluated])),)

    same_for_all = len({id(place) for place in places.values()}) == 1
    all_places = next(iter(places.values())) if same_for_all else np.unique(np.concatenate([[], *places.values()]))
    numbers = {}
    for key, key_places in places.items():
        cells = _cells(key, lists[key])
        rows = cells.rows if same_for_all else all_places.searchsorted(key_places[cells.rows])
        rows, firsts = np.unique(rows, return_index=True)
        numbers[key] = Cells(rows, cells.values[firsts])
    numbers[axis] = Cells(np.arange(len(all_places)), all_places)
    sheet = Sheet(np.arange(1, len(all_places) + 1), {}).with_numbers(numbers)

    left_out = [key for key in lists if key not in places and describe(key).direction]
    if left_out:
        notices += (UNPLACED_STEPS.format(", ".join(left_out)),)
    is_uncounted = axis == "step" and "step" not in lists
    records = records_of(sheet, row_word="entry", may_count_log_calls=is_uncounted, is_surely_a_log=True)
    return [replace(record, run=replace(record.run, notices=record.run.notices + notices)) for record in records]


def _unmarked_evaluations(history: _History, keys: Mapping[str, str]) -> list[str]:
    """Return the keys of the scores with no split that are evaluations, in a history with no other evaluated score.

    Such a score is logged as often as the validation loss, or the file keeps its best value, which selected a model.
    """
    scores = {name: key for name, key in keys.items() if main_task_metrics([describe(key)], "eval")}
    if any(map(phases_in, scores)) or any(key.startswith(EVALUATION_PREFIXES) for key in scores.values()):
        return []
    evaluations = [len(history.lists[name]) for name, key in keys.items() if key == "eval_loss"]
    bests = [value for name, value in history.around[-1].items() if "best" in name.lower() and type(value) is float]
    return [
        key
        for name, key in scores.items()
        if len(history.lists[name]) in evaluations
        or (any(map(is_of_training, keys)) and any(best in history.lists[name] for best in bests))
    ]


def _cells(key: str, values: list[Any]) -> Cells:
    is_filled = [value is not None and _as_cell(value) is not None for value in values]
    rows = np.flatnonzero(is_filled)
    numbers = list(map(as_number, compress(values, is_filled)))
    if None in numbers:
        if has_direction(key):
            raise UnreadableError(f"entry {rows[numbers.index(None)] + 1} of `{key}` is not a number; correct it")
        return Cells(rows[:0], np.empty(0))
    return Cells(rows, np.array(numbers, dtype=np.float64))


def _places(
    lists: Mapping[str, list[Any]], planned_epochs: float | None
) -> tuple[str, dict[str, Any], tuple[str, ...]]:
    """Return the axis, the places on it of each list that can be placed, and what the page must say about them."""
    for axis in ("step", "epoch"):
        if axis in lists:
            names = {key: parse_name(key) for key in lists}
            counters = {
                (name.prefix, len(lists[key])): np.array([_as_place(value) for value in lists[key]])
                for key, name in names.items()
                if name.metric in (axis, f"{axis}s")
            }
            places = {
                key: counters.get((name.prefix, len(lists[key])), counters.get(("", len(lists[key]))))
                for key, name in names.items()
                if name.metric not in (axis, f"{axis}s")
            }
            return axis, {key: place for key, place in places.items() if place is not None}, ()

    # With no counter, the lists all end together, so a shorter one was logged at every second or tenth entry.
    lengths = {len(values) for key, values in lists.items() if has_direction(key)}
    longest = max(lengths, default=0)
    is_even = lengths <= {longest, longest - 1}  # the last epoch's evaluation may be missing
    if is_even and longest <= (planned_epochs or MOST_UNCOUNTED_EPOCHS):
        axis, end = "epoch", longest
    elif not is_even and planned_epochs in lengths:
        axis, end = "epoch", int(planned_epochs or 0)
    else:
        axis, end = "step", longest
    by_length = {length: np.arange(1.0, length + 1) * end / length for length in lengths if longest % length == 0}
    if is_even:
        by_length = {length: np.arange(1.0, length + 1) for length in lengths}
        evaluations = {len(values) for key, values in lists.items() if key.startswith("eval_")}
        if len(lengths) > 1 and "loss" in lists and len(lists["loss"]) < longest and longest in evaluations:
            by_length[longest] -= 1  # the first evaluation came before training
    places = {key: by_length[len(values)] for key, values in lists.items() if len(values) in by_length}
    return axis, places, (_TAKEN_AS_EPOCHS,) if axis == "epoch" and not planned_epochs else ()


def _as_place(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return math.nan
