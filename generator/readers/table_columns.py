"""Find what a table's columns mean: metrics, splits and runs' names, or no training log at all."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from generator.model.errors import UnreadableError
from generator.model.main_metrics import main_task_metrics
from generator.model.metrics import describe
from generator.readers.names import LONGEST_NAME, PHASES, curve_keys, models_in, parse_name, phases_in
from generator.readers.rows import EVALUATION_PREFIXES, WALL_TIME, check_key_count, is_measurement
from generator.readers.scrub import public_run_name
from generator.readers.sheet import MAX_TEXTS, NO_CELLS, Cells, Indexes, Sheet

PLANNED_STEPS = "_planned_steps"  # a key that a reader adds, and that no table has
BATCH_COUNTERS = ("batch", "batch_idx")
NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "none", "null", "no log"})

OPTIMISER_KEYS = ("learning_rate", "grad_norm")
# These columns name runs, the most telling first. Their cells are always text. Data sets have the vague ones too.
_VAGUE_RUN_COLUMNS = ("name", "experiment", "trial")
_PLAIN_RUN_COLUMNS = ("run_name", "run", "model_name", "model")
RUN_COLUMNS = (*_PLAIN_RUN_COLUMNS, *_VAGUE_RUN_COLUMNS, "run_id", "fold", "seed")
_NAME_OF_RUN = re.compile(r"(?i)(?:full_?)?(?:exp|experiment|run|model|config|variant)_?(?:full_?)?(?:name|label|tag)")
# A sweep's table may tell its runs apart by these alone.
_SETTING_COLUMNS = (
    *("method", "variant", "config", "optimizer"),
    *("learning_rate", "batch_size", "weight_decay", "dropout"),
)
# Progress and bookkeeping, which say nothing about the model.
_IDLE_COLUMNS = (
    *("", "index", "unnamed:_0", "timestamp"),
    *("percentage", "remaining_time", "elapsed_time", "total_steps", "_runtime"),
)
_NEVER_EVALUATED = frozenset({"step", "epoch", WALL_TIME, *OPTIMISER_KEYS, *RUN_COLUMNS, *_SETTING_COLUMNS})
_OTHER_WORD_FOR_EPOCH = re.compile(
    r"(?i)ep|epoch[ _]?(?:no\.?|nr|num|number|id|idx|index|#)|cur(?:rent)?[ _]epoch"
    r"|[eé]poca|[eé]poque|epoche|эпоха"
)
_ROUND = re.compile(r"(?i)(?:(?:global|comm|communication|server)[ _])?round(?:[ _](?:num|number|idx))?")
ROUNDS_AS_EPOCHS = "The table counts rounds. Here each round is called an epoch."
# `t_loss` and `v_loss`, `loss_tr` and `loss_te`, `trainloss` and `valloss`. They count only in pairs.
_INITIAL_OF_SPLIT = re.compile(r"(?i)^([tv])_(?=loss|acc|f1|auc|dice|m?iou)|(?<=_)(tr|va|te)$")
_JOINED_SPLIT = re.compile(rf"(?i)^(?:{'|'.join(PHASES)})(?=(?:loss|acc|accuracy)$)")
_SPLITS_BY_INITIAL = {"t": "train_", "v": "val_", "tr": "train", "va": "val", "te": "test"}


def column_keys(names: Iterable[str]) -> dict[str, str]:
    """Return the key for each column that is worth reading."""
    spelled_out = _with_initials_spelled_out(list(names))
    keys = {spelled_out[name]: key for name, key in curve_keys(spelled_out).items() if key not in _IDLE_COLUMNS}
    if "step" not in keys.values() and "epoch" not in keys.values():
        keys |= dict.fromkeys(_other_counters(keys)[:1], "epoch")
    if set(keys.values()).isdisjoint(_PLAIN_RUN_COLUMNS):
        keys |= dict.fromkeys([name for name in keys if _NAME_OF_RUN.fullmatch(keys[name])][:1], "run_name")
    if is_progress_table(keys):
        for name, key in keys.items():
            # `Accuracy` is an evaluation there, unless the table was typed with `Training Accuracy` or has both.
            if not phases_in(name) and key not in _NEVER_EVALUATED and f"eval_{key}" not in keys.values():
                keys[name] = key if key.startswith(EVALUATION_PREFIXES) else f"eval_{key}"
    return keys


def _with_initials_spelled_out(names: list[str]) -> dict[str, str]:
    """Map each heading, with any initial of a split written in full, to the heading as it stands."""
    whole = {_with_whole_split(name): name for name in names}
    has_pair = any("" in phases_in(new) - phases_in(old) for new, old in whole.items()) and any(
        phases_in(new) - {""} for new in whole
    )
    is_training_named = any("" in phases_in(name) for name in names)  # then `t_` is a test or a teacher
    return whole if has_pair and not is_training_named else {name: name for name in names}


def _with_whole_split(name: str) -> str:
    name = _JOINED_SPLIT.sub(r"\g<0>_", name)
    return _INITIAL_OF_SPLIT.sub(lambda found: _SPLITS_BY_INITIAL[(found[1] or found[2]).lower()], name)


def _other_counters(keys: Mapping[str, str]) -> list[str]:
    """Return the headings that count epochs in other words. Rounds with no loss may be repeats of an experiment."""
    has_loss = "loss" in keys.values()
    is_trained = has_loss or any(phases_in(name) and has_direction(key) for name, key in keys.items())
    may_count_rounds = has_loss and not any(key in ("client", "client_id") for key in keys.values())
    return [
        name
        for name in keys
        if (is_trained and _OTHER_WORD_FOR_EPOCH.fullmatch(name)) or (may_count_rounds and _ROUND.fullmatch(name))
    ]


def counter_notices(keys: Mapping[str, str]) -> tuple[str, ...]:
    """Return what a run's page must say about the heading that was taken for the epoch."""
    return (ROUNDS_AS_EPOCHS,) if any(key == "epoch" and _ROUND.fullmatch(name) for name, key in keys.items()) else ()


def is_progress_table(names: Iterable[str]) -> bool:
    """Tell whether this is the table that the Trainer shows in a notebook, whose other columns are all evaluations."""
    return {"training loss", "validation loss"} <= {name.strip().lower() for name in names}


def as_one_split(keys: Mapping[str, str], prefix: str) -> dict[str, str]:
    """Return the keys for a table that is all about one split, unless its headings name splits or speak of training.

    A column that names the split and is no known measure, such as `val_size`, is left as it is.
    """
    marked = {name for name, key in keys.items() if phases_in(name) or key.startswith("eval_")}
    is_of_training = not set(keys.values()).isdisjoint(OPTIMISER_KEYS)
    if is_of_training or any(phases_in(name) != {prefix} or _is_plain_measure(keys[name]) for name in marked):
        return dict(keys)
    return {name: key if key in _NEVER_EVALUATED or name in marked else prefix + key for name, key in keys.items()}


def _is_plain_measure(key: str) -> bool:
    return describe(key).kind == "loss" or bool(main_task_metrics([describe(key)], "eval"))


def measured_keys(sheet: Sheet) -> list[str]:
    return [key for key in sheet.numbers if is_measurement(key) and key not in (PLANNED_STEPS, *BATCH_COUNTERS)]


def has_direction(key: str) -> bool:
    """Tell whether the key is a known measure of quality, of which more is better or worse."""
    return describe(key).direction is not None


def are_bare_splits(names: Iterable[str]) -> bool:
    """Tell whether the names are a step or an epoch and two or more splits, as in `epoch,train,val`."""
    plain = {name.lower() for name in names}
    return len(plain & PHASES.keys()) > 1 and plain - PHASES.keys() - {"", "lr"} in ({"epoch"}, {"step"})


def metrics_in_title(title: str) -> set[str]:
    """Return the keys of the metrics that are words of a file's name."""
    return set(filter(has_direction, (parse_name(word).key for word in re.findall(r"[^\W_]+", title))))


def are_curves(keys: Mapping[str, str]) -> bool:
    """Tell whether the columns are a training loss, an evaluation, and only what else a loop keeps for each epoch.

    A table of results also has names or settings, and begins with those.
    """
    if not has_both_curves(keys) or next(iter(keys.values())) == "learning_rate":
        return False
    return all(
        has_direction(key) or phases_in(name) or key in OPTIMISER_KEYS or describe(key).kind == "timing"
        for name, key in keys.items()
    )


def has_both_curves(keys: Mapping[str, str]) -> bool:
    return "loss" in keys.values() and any(key.startswith(EVALUATION_PREFIXES) for key in keys.values())


# Cells

# `tensor(0.91, device='cuda:0')`, `np.float64(0.91)`, `[0.91]`
_WRAPPED_NUMBER = re.compile(r"(?:tensor|np\.float\d\d|array)\(\[?([-+\d.e]++)\]?(?:, ?\w++=.*)?\)|\[([-+\d.e]++)\]")
_PRINTED_COUNT = re.compile(r"(?i)(?:(?:epoch|step)[ _]?)?\[?(\d{1,9})(?: ?/ ?\d{1,9})?\]?")


def without_wrapping(key: str, cell: str) -> str:
    """Return the number alone from a cell such as `tensor(0.91)` or, in a counter's column, `Epoch 3/10`."""
    found = (_PRINTED_COUNT if key in ("epoch", "step") else _WRAPPED_NUMBER).fullmatch(cell)
    return found[found.lastindex or 0] if found else cell


# Tables with columns for each of several models: `epoch,CNN,LSTM` or `epoch,cnn_val_acc,lstm_val_acc`

MOST_COLUMNS_OF_MODELS = 200
_OPTIMISER = re.compile(r"(?i)(?<![a-z])(?:sgd|n?adam[wx]?|rmsprop|adagrad|adadelta)(?![a-z])")


def columns_by_model(names: Sequence[str], title: str) -> dict[str, dict[str, str]]:
    """Return the keys of each model's columns and of the counter, or nothing for any other table.

    Headings that name no metric take the one in the title. They may also be classes, or the terms of one loss, so
    half of the models must be well known, and headings that name a metric must name splits too.
    """
    if len(names) > MOST_COLUMNS_OF_MODELS:
        return {}
    counter = next((name for name in names if parse_name(name).key in ("epoch", "step")), None)
    others = [name for name in names if name and name != counter]
    if counter is None or len(others) < 2:
        return {}
    in_title = _measure_and_rest(title)[0] if len(metrics_in_title(title)) == 1 else []
    columns: dict[str, dict[str, str]] = {}
    for name in others:
        measure, model = _measure_and_rest(name)
        if not metrics_in_title(" ".join(measure)):
            measure += [word for word in in_title if not (measure and word in PHASES)]
        elif not any(word in PHASES for word in measure) and not any(map(phases_in, others)):
            return {}
        metric = "_".join(measure)
        if not model or not has_direction(parse_name(metric).key) or metric in columns.get(model, ()):
            return {}
        columns.setdefault(model, {counter: counter})[metric] = name
    known_count = sum(bool(models_in(model) or _OPTIMISER.search(model)) for model in columns)
    if len(columns) < 2 or 2 * known_count < len(columns) or len(set(map(frozenset, columns.values()))) > 1:
        return {}
    return {model: {own[metric]: key for metric, key in column_keys(own).items()} for model, own in columns.items()}


def _measure_and_rest(name: str) -> tuple[list[str], str]:
    """Return the name's words for a split and a metric, in lower case, and the rest of it."""
    words = re.findall(r"[^\s_/()]+", name)
    measure = [word for word in words if word.lower() in PHASES or has_direction(parse_name(word).key)]
    return [word.lower() for word in measure], " ".join(word for word in words if word not in measure)


# Logs and data sets

_PERSONAL_COLUMN = re.compile(
    r"(?:participant|subject|patient|person|user|student|customer|employee|player|first|last|full|sur)_?(?:id|name)?"
    r"|e?_?mail|age|sex|gender"
)
_NAME_PART = re.compile(r"[ ,.'’-]+")
_EVERYDAY_MEASURES = frozenset({"error", "err", "error_rate", "margin", "correlation", "precision", "sensitivity"})


def is_log(keys: Collection[str]) -> bool:
    """Tell whether a table with these keys has a step or an epoch, and some measure of a model's quality."""
    return ("step" in keys or "epoch" in keys) and any(map(has_direction, keys))


def is_data_set(keys: Mapping[str, str], names: Iterable[str] = ()) -> bool:
    """Tell whether a table that has a log's columns is more likely data, such as `name,step,error` from a study.

    The less its headings speak of training, the less it takes. `keys` has the key for each heading, and `names` are
    the texts under `name`.
    """
    measures = {name: key for name, key in keys.items() if has_direction(key)}
    measures_of_splits = [key for name, key in measures.items() if phases_in(name)]
    all_keys = set(keys.values())
    if not all_keys.isdisjoint(OPTIMISER_KEYS) or any(key.endswith("loss") for key in measures_of_splits):
        return False
    if any(_PERSONAL_COLUMN.fullmatch(key) for key in all_keys) or _are_peoples_names(names):
        return True
    if measures_of_splits or "loss" in all_keys:
        return False
    if not all_keys.isdisjoint(_VAGUE_RUN_COLUMNS):
        return True
    return "epoch" not in all_keys and _EVERYDAY_MEASURES.issuperset(measures.values())


def _are_peoples_names(names: Iterable[str]) -> bool:
    """Tell whether most of the names could be a person's: capitalised words alone, or an e-mail address."""
    is_personal = ["@" in name or _is_capitalised_words(name) for name in names if name]
    return 2 * sum(is_personal) > len(is_personal)


def _is_capitalised_words(name: str) -> bool:
    words = [word for word in _NAME_PART.split(name) if word]
    return all(word.isalpha() for word in words) and any(word.istitle() for word in words[-1:])


# Long tables, which have one value in a row, and the name of its metric in a cell

_METRIC_COLUMNS = ("metric", "metric_name", "key", "tag", "variable", "name")
_VALUE_COLUMNS = ("value", "metric_value")


def long_columns(keys: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the headings of a long table's metrics and of its values, or None for any other table."""
    headings = {key: name for name, key in keys.items()}
    metric = next((headings[key] for key in _METRIC_COLUMNS if key in headings), None)
    value = next((headings[key] for key in _VALUE_COLUMNS if key in headings), None)
    if metric is None or value is None or headings.keys().isdisjoint(("step", "epoch")):
        return None
    return metric, value


def are_metric_names(texts: Iterable[str]) -> bool:
    """Tell whether these cells name metrics. They will be published, so a word such as `Em` or `error` won't do."""
    return any(
        parse_name(text).key in ("loss", "accuracy", "f1", "reward") or (phases_in(text) and has_direction(text))
        for text in texts
        if len(text) <= LONGEST_NAME
    )


def widened(sheet: Sheet) -> Sheet:
    """Return a long table with a column for each metric, under its logged name. Any other table is left as it is."""
    keys = column_keys(sheet.keys)
    columns = long_columns(keys)
    if columns is None or not are_metric_names(sheet.words.get(columns[0], ())):
        return sheet
    metric, value = columns
    names = sheet.words[metric]
    check_key_count(len(names))
    codes = sheet.word_codes(metric)
    others = [name for name, key in keys.items() if name in sheet.texts or key in _NEVER_EVALUATED]
    wide = sheet.renamed({name: name for name in others if name not in columns})

    def by_metric(cells: Cells) -> dict[str, Cells]:
        metric_codes = codes[cells.rows]
        order = metric_codes.argsort(kind="stable")
        _, *pieces = np.split(order, metric_codes[order].searchsorted(np.arange(len(names))))
        return {
            name: Cells(cells.rows[piece], cells.values[piece])
            for name, piece in zip(names, pieces, strict=True)
            if len(piece) and name not in others
        }

    texts = by_metric(sheet.texts.get(value, NO_CELLS))
    return Sheet(
        sheet.lines,
        numbers={**wide.numbers, **by_metric(sheet.numbers.get(value, NO_CELLS))},
        texts={**wide.texts, **texts},
        words={**wide.words, **dict.fromkeys(texts, sheet.words.get(value, []))},
    )


# Rows that are each for one split

_SPLIT_COLUMNS = ("split", "phase", "mode", "set", "subset")


def with_splits_in_keys(sheet: Sheet) -> Sheet:
    """Rename the values of rows that are each for one split: `loss` in a row for `val` becomes `eval_loss`."""
    column = _split_column(sheet)
    if column is None:
        return sheet
    codes = sheet.word_codes(column)
    keys = [key for key in measured_keys(sheet) if key not in _NEVER_EVALUATED]
    keys = [key for key in keys if not key.startswith(EVALUATION_PREFIXES)]
    check_key_count(len(keys) * len(sheet.words[column]))
    numbers = dict(sheet.numbers)
    for code, split in enumerate(sheet.words[column]):
        if PHASES.get(split.lower()) == "":
            continue
        for key in keys:
            new_key = parse_name(f"{split.lower()}_{key}").key
            is_of_split = codes[numbers[key].rows] == code
            moved = numbers[key].where(is_of_split)
            numbers[key] = numbers[key].where(~is_of_split)
            numbers[new_key] = numbers.get(new_key, NO_CELLS).joined(moved)
    return sheet.with_numbers(numbers).without(column)


def _split_column(sheet: Sheet) -> str | None:
    """Find the column that names splits. Under an unusual heading, it must hold nothing but plain names of splits."""
    for key in sheet.texts:
        texts = {text.lower() for text in sheet.words[key]}
        if key in _SPLIT_COLUMNS and any(phases_in(text) - {""} for text in texts):
            return key
        if len(texts) > 1 and texts <= PHASES.keys():
            return key
    return None


# Rows of several runs

LONGEST_LABEL = 60
FEWEST_ROWS_OF_RUN = 3  # on average; with fewer, an id may be a row's


def sheets_by_run(sheet: Sheet, axis: str) -> list[tuple[str, Sheet]]:
    """Return each run's label and rows, without the columns that name runs.

    The first such column always parts runs, and so does `run_id`. Each further one does if it parts rows that would
    overwrite each other.
    """
    name_columns = [key for key in RUN_COLUMNS if key in sheet.texts]
    setting_columns = [key for key in _SETTING_COLUMNS if key in sheet.texts or key in sheet.numbers]
    columns = name_columns[:1]
    groups = np.zeros(len(sheet), dtype=np.int8)
    if columns:
        groups = _parted(sheet, groups, columns[0])
    if "run_id" in name_columns[1:]:
        by_id = _parted(sheet, groups, "run_id")
        if groups.max() < by_id.max() < len(sheet) / FEWEST_ROWS_OF_RUN:
            columns.append("run_id")
            groups = by_id
    candidates = name_columns[1:] + setting_columns
    repeats = count_repeats(sheet, axis, groups) if candidates else 0
    for column in candidates:
        if not repeats:
            break
        finer_groups = _parted(sheet, groups, column)
        first_places = sheet.column(axis)[np.unique(finer_groups, return_index=True)[1]]
        if column in setting_columns and np.ptp(first_places) > 0:
            continue  # the setting changes within a run, as a scheduled learning rate does
        remaining_repeats = count_repeats(sheet, axis, finer_groups)
        if remaining_repeats < repeats:
            columns.append(column)
            groups, repeats = finer_groups, remaining_repeats

    run_count = int(groups.max()) + 1
    if run_count > MAX_TEXTS and len(sheet) < 2 * run_count:
        return []  # a table of results, with a row for each run
    if run_count > MAX_TEXTS:
        raise UnreadableError(f"it names more than {MAX_TEXTS:,} runs; split it into several files")
    return [(_label(run, columns), run.without(*RUN_COLUMNS)) for run in sheet.grouped(groups)]


def count_repeats(sheet: Sheet, axis: str, groups: Indexes | None = None) -> int:
    """Count the values whose key was already logged at the same step or epoch, in the same group of rows."""
    places = sheet.column(axis)
    if (places[1:] > places[:-1]).all():
        return 0
    if groups is not None and groups.any():
        places = np.unique(places, return_inverse=True)[1] + groups * float(len(sheet))
    rows_by_key = (sheet.numbers[key].rows for key in measured_keys(sheet))
    return sum(int(np.count_nonzero(np.diff(np.sort(places[rows])) == 0)) for rows in rows_by_key)


def _parted(sheet: Sheet, groups: Indexes, column: str) -> Indexes:
    """Part the groups of rows by a further column, and number the new groups in the order in which they begin."""
    if column in sheet.texts:
        codes = sheet.word_codes(column) + 1
    else:
        codes = np.unique(sheet.column(column), return_inverse=True)[1]
    pairs = groups.astype(np.int64) * (int(codes.max()) + 1) + codes
    distinct_pairs, first_rows = np.unique(pairs, return_index=True)
    new_groups: Indexes = first_rows.argsort().argsort().astype(np.int32)[distinct_pairs.searchsorted(pairs)]
    return new_groups


def _label(run: Sheet, columns: Sequence[str]) -> str:
    """Join a run's names, as in `bert seed 2`. A number gets its heading, unless it is the run's only name."""
    parts = []
    for column in columns:
        name = ""
        if column in run.texts:
            name = run.words[column][int(run.texts[column].values[0])]
        elif column in run.numbers:
            name = str(float(run.numbers[column].values[0])).removesuffix(".0")
        public_name = public_label(name)
        if public_name[:1].isdigit() and (len(columns) > 1 or column in _SETTING_COLUMNS):
            parts.append(column)
        parts.append(public_name)
    return " ".join(filter(None, parts))[:LONGEST_LABEL]


def public_label(name: str) -> str:
    return public_run_name(name, key="")[:LONGEST_LABEL]
