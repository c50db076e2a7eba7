"""Find the models and their scores in a table's cells, whichever way round it is."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from generator.model import words
from generator.model.errors import UnreadableError
from generator.model.main_metrics import (
    LOWEST_USUAL_FRACTION,
    PERCENT,
)
from generator.model.metrics import describe
from generator.readers.comparisons.scores import Comparison, Scored, compared
from generator.readers.final_scores import figure_in, scores_in
from generator.readers.names import PHASES, is_of_training, models_in, parse_name, phases_in
from generator.readers.rows import believable_number
from generator.readers.scrub import free_settings
from generator.readers.table_columns import public_label

MOST_ROWS = 200
MOST_COLUMNS = 60
Grid = Sequence[Sequence[str]]  # a table's cells, with its headings first
MODEL_HEADING = re.compile(
    r"(?:model|method|classifier|regressor|architecture|approach|algorithm|backbone|network|optimi[sz]er|variant"
    r"|strategy|technique|(?:hyper)?parameter|ablation|config(?:uration)?)s?(?: (?:name|type|label))?"
    r"|(?:run|exp|experiment) name|experiment|system|setup"
    r"|modelos?|mod[eè]le|modell[oi]?|m[eé]todo|m[eé]thode|модель|метод|模型|方法|모델|モデル|mô hình"
)
# What an ablation varies. Such a column names the rows only if no other does.
_PART_HEADING = re.compile(
    r"(?:(?:data )?augmentation|loss (?:function|fn|type|name)|activation(?: function)?|(?:lr )?scheduler|encoder"
    r"|decoder|embedding|feature set|pooling|tokenizer|vectorizer|kernel|normali[sz]ation|regulari[sz]ation"
    r"|init(?:iali[sz]ation)?|preprocessing|quanti[sz]ation|arch|estimator|pipeline)s?(?: (?:name|type|method))?"
)
_ROW_OF_ABLATION = re.compile(r"(?i)baseline|ours|proposed|full[ _]model|(?:w/o|without)[ _].+")
_VAGUE_HEADING = re.compile(r"run|exp|name|version|condition|setting|scenario")
_RUN_HEADING = re.compile(r"run|exp|(?:run|exp|experiment) id")
_HEADING_OF_TRAINING = re.compile(
    r"lr|learning rate|(?:num |max |best )?epochs?|batch size|train(?:ing)? (?:loss|time)"
)
_DATA_HEADING = re.compile(r"(?:(?:eval(?:uation)?|test) )?(?:data ?set|set|data)(?: name)?|task|language|lang|domain")
_COUNTER_HEADING = re.compile(r"epoch|(?:global )?step|iter(?:ation)?|round")
_CLASS_HEADING = re.compile(r"class(?: name)?|label")
_DECORATION = re.compile(r"(?i)(?<![a-z])(?:best|final)[ _]|[ _]?\((?:%|°[CF]?)\)|[↑↓*]")
_SET_OF_SPLIT = re.compile(r"(?i)(?<![a-z])(train(?:ing)?|test(?:ing)?|val(?:idation)?|dev)[ _-](?:data)?set(?![a-z])")
_MEAN = re.compile(r"(?i)(?<![a-z])(?<!macro.)(?<!weighted.)(?:mean|average|avg|cv)(?![a-z]|.(?:sq|abs|prec|iou))")
_STATISTICS = frozenset({"", "mean", "std", "sem", "var", "min", "max", "median", "count"})
_EMPTY_CELLS = ("", "-", "–", "nan")
_PYTHON_OBJECT = re.compile(r"<(?:class '|function )?(?:\w++\.)*+(\w++)(?:'?>| object| at 0x)")
_DIFFERENCE = re.compile(r"(?i) vs\.? ")
_NO_MODEL = re.compile(
    r"(?i)mean|average|avg|std|total|.*(?:diff(?:erence)?|improvement|change|delta|gain|Δ)\b.*|[-:= ]+"
)


def are_mostly_models(names: Collection[str]) -> bool:
    return 2 * sum(bool(models_in(name)) for name in names) >= len(names)


def comparison_of(grid: Grid) -> Comparison | None:
    """Return the comparison in a table, whichever way round it is. A log, or a table of classes, gives None."""
    if not grid or any(_CLASS_HEADING.fullmatch(plain_heading(heading)) for heading in grid[0]):
        return None
    grid = [[cell.strip() for cell in line] for line in grid if any(line)]
    if not grid or any(len(line) != len(grid[0]) for line in grid):
        return None
    if len(grid) > MOST_ROWS + 1 or len(grid[0]) > MOST_COLUMNS or _is_log(grid):
        return None
    # A script that appends to its table repeats the headings, and whole rows.
    grid = _with_one_line_of_headings(list(dict.fromkeys(map(tuple, grid))))
    filled = [index for index in range(len(grid[0])) if any(line[index] for line in grid)]
    grid = _with_column_for_each_metric([[line[index] for index in filled] for line in grid])
    rows = _scored_rows(grid)
    if not (comparison := compared(rows)):
        rows = _scored_rows(list(zip(*grid, strict=True)))
        comparison = compared(rows)
    if not comparison or len(comparison.rows) < 2:
        return None
    comparison = comparison._replace(
        unscored=[row.name for row in rows if not row.scores and not _DIFFERENCE.search(row.name)]
    )
    headings = [heading for heading in grid[0] if comparison.metric.key in scores_in_cells({heading: "0.5"})]
    return comparison._replace(has_means=bool(headings) and all(map(_MEAN.search, headings)))


def _with_one_line_of_headings(grid: Grid) -> Grid:
    """Keep the means of what pandas' `agg(["mean", "std"])` gives: a line of metrics above a line of statistics."""
    if len(grid) < 3 or "mean" not in grid[1] or not _STATISTICS.issuperset(grid[1]):
        return grid
    metrics, statistics, *lines = grid
    has_index_names = not any(cell for cell, statistic in zip(lines[0], statistics, strict=True) if statistic)
    index_names = lines.pop(0) if has_index_names else metrics
    headings = [metrics[index] or name for index, name in enumerate(index_names)]
    kept = [index for index, statistic in enumerate(statistics) if statistic in ("", "mean")]
    return [[line[index] for index in kept] for line in (headings, *lines)]


def _with_column_for_each_metric(grid: Grid) -> Grid:
    """Widen a table such as `model,metric,value`, or `model,metric,mean,std`. Any other is left as it is."""
    headings = list(map(plain_heading, grid[0]))
    value = next((headings.index(name) for name in ("value", "score", "mean") if name in headings), None)
    if "metric" not in headings or value is None:
        return grid
    metric = headings.index("metric")
    others = [index for index, name in enumerate(headings) if name not in ("metric", headings[value], "std")]
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for line in grid[1:]:
        rows.setdefault(tuple(line[index] for index in others), {})[line[metric]] = line[value]
    if len(rows) < 2 or sum(map(len, rows.values())) < len(grid) - 1:
        return grid
    metrics = list(dict.fromkeys(line[metric] for line in grid[1:]))
    lines = ([*names, *(cells.get(name, "") for name in metrics)] for names, cells in rows.items())
    return [[*(grid[0][index] for index in others), *metrics], *lines]


def is_counter(heading: str) -> bool:
    return _COUNTER_HEADING.fullmatch(plain_heading(heading)) is not None


def _is_log(grid: Grid) -> bool:
    """Tell whether the table has a counter, other than the epoch at which each of several models was best."""
    headings = list(map(plain_heading, grid[0]))
    counters = [index for index, heading in enumerate(headings) if is_counter(heading)]
    if not counters:
        return False
    columns = list(zip(*grid[1:], strict=True))
    names = _name_column(headings, columns) if columns else None
    if names is None or len(set(columns[names])) < len(columns[names]):
        return True
    if set(columns[counters[0]]) in ({"0"}, {"1"}):
        return True  # it has only begun
    return len({re.sub(r"[\d.]+", "", name) for name in columns[names]}) == 1  # checkpoints of one model


def scores_in_cells(cells: dict[str, str]) -> dict[str, float]:
    """Return the scores among a row's cells. `best_val_f1` counts over `val_f1`, as it does in a log."""
    numbers: dict[str, float] = {}
    is_from_keras = "loss" in cells and "val_loss" in cells
    for heading, cell in cells.items():
        if is_from_keras and f"val_{heading}" in cells:
            continue  # there, `acc` beside `val_acc` is of the training data
        if (number := figure_in(cell)) is not None:
            name = _DECORATION.sub("", _SET_OF_SPLIT.sub(r"\1", heading))
            name = name.strip().replace("-", "_")
            if name not in numbers or ("best" in heading.lower() and phases_in(name) == {"eval_"}):
                numbers[name] = number
    with suppress(UnreadableError):
        return {key: value for key, value in scores_in(numbers).items() if describe(key).direction}
    return {}


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", heading).strip().lower()


def _scored_rows(grid: Grid) -> list[Scored]:
    headings = list(map(plain_heading, grid[0]))
    if len(grid) < 2:
        return []
    columns = list(zip(*grid[1:], strict=True))
    names = _name_column(headings, columns)
    if names is None:
        return []
    splits = next((column for column in columns if all(cell.lower() in PHASES for cell in column)), None)
    if splits and len(set(splits)) == 1 and is_of_training(splits[0]) and any(map(phases_in, grid[0])):
        splits = None  # a tag, such as `mode`
    scores = []
    for index, line in enumerate(grid[1:]):
        prefix = f"{splits[index]} " if splits else ""
        scores.append(scores_in_cells({prefix + name: cell for name, cell in zip(grid[0], line, strict=True)}))

    # A model's rows are told apart by their data sets, and then by whichever further columns it takes.
    labels = [(name, splits[index] if splits else "") for index, name in enumerate(columns[names])]
    details: list[dict[str, str]] = [{} for _ in labels]
    for heading, plain, column in zip(grid[0], headings, columns, strict=True):
        finer = [(f"{label}\n{cell}", split) for (label, split), cell in zip(labels, column, strict=True)]
        if column is splits or describe(parse_name(plain).key).direction or (not plain and column[0].isdigit()):
            continue
        is_data = _DATA_HEADING.fullmatch(plain) and len(set(column)) > 1 and "dataset" not in details[0]
        if is_data or len(set(finer)) > len(set(labels)):
            labels = finer
            for detail, cell in zip(details, column, strict=True):
                detail["dataset" if is_data else heading] = cell
    if len(set(labels)) < len(labels):
        return []

    _make_fractions_of_mixed_columns(scores)
    rows: dict[str, Scored] = {}
    for name, (label, _), detail, own_scores in zip(columns[names], labels, details, scores, strict=True):
        if name and not _NO_MODEL.fullmatch(name):
            shown = _label(name) or f"row {len(rows) + 1}"  # without it, another model would seem to lead
            rows.setdefault(label, _scored(shown, detail)).scores.update(own_scores)
    return list(rows.values())


def _label(cell: str) -> str:
    """Return a cell as a name: `Adam` for `<class 'keras.optimizers.Adam'>`, and nothing if that was cut short."""
    if cell.startswith("<") and cell.endswith((">", "...")):
        found = _PYTHON_OBJECT.match(cell)
        cell = found[1] if found else ""
    return public_label(cell)


def _make_fractions_of_mixed_columns(rows: Sequence[dict[str, float]]) -> None:
    """Divide a column of percentages by 100 if one would pass for a fraction, as BLEU 0.05 would."""
    for key in {key for row in rows for key in row if describe(key).direction == "max"}:
        values = [row[key] for row in rows if key in row]
        if max(values) > 1 and 0 < min(values) < LOWEST_USUAL_FRACTION:
            for row in rows:
                row.update({key: row[key] / PERCENT} if key in row else {})


def _name_column(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> int | None:
    """Find the column that names the models. Under any but a plain heading, half its cells must be well-known ones.

    Under a heading such as `name`, one will do. None is needed under `run`, or under `name` beside a column like `lr`.
    """
    texts = [index for index, column in enumerate(columns) if any(map(str.isalpha, "".join(column)))]
    texts = [index for index in texts if len(set(columns[index])) > 1]
    texts = [index for index in texts if not columns[index][0].startswith(("/", "./"))] or texts
    by_heading = [index for index in texts if MODEL_HEADING.fullmatch(headings[index])]
    by_cells = [index for index in texts if are_mostly_models(columns[index])]
    vague = [index for index in texts if _VAGUE_HEADING.fullmatch(headings[index])]
    found = by_heading + by_cells or [index for index in vague if any(map(models_in, columns[index]))]
    if not found and any(map(_HEADING_OF_TRAINING.fullmatch, headings)):
        found = [index for index in texts if headings[index] == "name"]
    found = found or [index for index in texts if _RUN_HEADING.fullmatch(headings[index])]
    found = found or [index for index in texts if _PART_HEADING.fullmatch(headings[index])]
    found = found or [index for index in texts[:1] if any(map(_ROW_OF_ABLATION.fullmatch, columns[index]))]
    return max(found, key=lambda index: len(set(columns[index])) == len(columns[index]), default=None)


def _scored(name: str, detail: dict[str, str]) -> Scored:
    """Return a row with no scores yet, named with what sets it apart: `LoRA (sst2) seed 42`."""
    numbers = {heading: number for heading, cell in detail.items() if (number := believable_number(cell)) is not None}
    texts = {heading: _label(cell) for heading, cell in detail.items() if heading not in numbers}
    settings = free_settings(
        texts | {key: int(value) if value.is_integer() else value for key, value in numbers.items()}
    )
    if "dataset" in texts:
        settings["dataset"] = texts["dataset"]
    parts = [name, *(f"({text})" for text in texts.values() if text.lower() not in _EMPTY_CELLS)]
    parts += [public_label(f"{heading} {number:g}") for heading, number in numbers.items()]
    return Scored(words.one_line(" ".join(parts)), {}, settings)
