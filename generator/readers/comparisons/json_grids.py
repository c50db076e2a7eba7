"""Lay out a JSON file's scores as a table, however its objects and lists are nested."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from generator.model.errors import UnreadableError
from generator.model.main_metrics import (
    main_task_metrics,
    measure_name,
)
from generator.model.metrics import describe
from generator.readers.comparisons.grids import (
    MODEL_HEADING,
    MOST_ROWS,
    Grid,
    are_mostly_models,
    comparison_of,
    plain_heading,
    scores_in_cells,
)
from generator.readers.comparisons.matching import is_same_score
from generator.readers.comparisons.scores import Comparison
from generator.readers.final_scores import SETTINGS_SECTION, scores_in, with_central_values
from generator.readers.names import PHASES, parse_name
from generator.readers.rows import Row
from generator.readers.table_columns import has_direction, metrics_in_title

MOST_DATA_SETS = 8  # more sections under a model's name are likelier classes or people
_KINDS_OF_METRIC = ("macro", "micro", "weighted", "balanced")
# With one of these, a title such as `accuracy_drop` or `top5_accuracy` is not about the plain metric.
_OTHER_THAN_SCORES = re.compile(
    r"(?<![a-z])(?:std|var(?:iance)?|diff(?:erence)?|drop|gap|delta|gain|change|improvement|time|weight|threshold"
    r"|class|rank|top|p)s?(?![a-z])|[_ @-]\d{1,2}(?!\d)"
)
_PARTS_OF_A_SCORE = re.compile(
    r"(?i)(?<![a-z])(?:class(?:es|wise)?|cv|(?:fold|seed)s?(?![_ ]?\d))[_ ](?:acc|f1|score)"
    r"|(?:per|by)_(?:class|fold|seed)$"
)
_NO_DATA_SET = re.compile(
    r"(?i)^[\d.]+$|metrics|results|scores|config|param|args|(?<![a-z])(?:fold|seed|run|epoch|class|subject|patient|user)"
)


def lone_inner_comparison(content: Any) -> Comparison | None:
    """Return the only table of models among an object's other parts, unless they have a main score that it lacks."""
    if not isinstance(content, dict) or "log_history" in content:
        return None
    parts = {name: value for name, value in content.items() if _may_hold_scores(name, value)}
    found = {name: table for name, value in parts.items() if (table := comparison_of(json_grid(value, name)))}
    others = {name: value for name, value in content.items() if name not in found}
    if len(found) != 1 or _holds_curves({name: value for name, value in others.items() if value}):
        return None
    (comparison,) = found.values()
    figures = [value for row in comparison.rows for value in row.scores.values()]
    is_complete = all(any(is_same_score(score, figure) for figure in figures) for score in _main_scores_in(others))
    return comparison if is_complete else None


def _main_scores_in(node: Row) -> Iterator[float]:
    """Yield the values of main metrics in the object, at any depth."""
    for key, score in scores_in_cells({name: str(value) for name, value in node.items()}).items():
        if main_task_metrics([describe(measure_name(key))], "eval"):
            yield score
    for value in node.values():
        if isinstance(value, dict):
            yield from _main_scores_in(value)


def metric_in_title(title: str) -> str:
    """Return `test_accuracy` for `model_test_accuracies.json`, or nothing unless the title names one metric."""
    title = title.lower().replace("accuracies", "accuracy")
    metrics = metrics_in_title(title)
    if len(metrics) != 1 or _OTHER_THAN_SCORES.search(title):
        return ""
    kinds = [word for word in re.findall(r"[a-z]+", title) if word in PHASES or word in _KINDS_OF_METRIC]
    return "_".join([*sorted(kinds, key=_KINDS_OF_METRIC.__contains__), *metrics])


def json_grid(content: Any, title: str) -> Grid:
    """Return a list of objects, objects under their names, or named columns, as a table. Any may be under a key.

    Bare figures under their names are of the metric in `title`, which is the file's name and the keys above them.
    """
    if isinstance(content, dict):
        content = _from_pandas(content)
        if _are_columns(content):
            return [list(content), *([str(cell) for cell in line] for line in zip(*content.values(), strict=True))]
        if scores_in_cells({name: str(value) for name, value in content.items()}):
            return []  # one model's scores
        if all(isinstance(value, int | float) for value in content.values()):
            return [["", metric_in_title(title)], *([name, str(value)] for name, value in content.items())]
        inner = [name for name, value in content.items() if _may_hold_scores(name, value)]
        if len(inner) == 1:
            return json_grid(content[inner[0]], f"{title} {inner[0]}")
        sections = {name: value for name, value in content.items() if isinstance(value, dict)}
        content = _rows_by_data_set(sections) or [{"": name, **value} for name, value in sections.items()]
    if not isinstance(content, list) or not all(isinstance(row, dict) for row in content):
        return []
    rows = []
    for row in content[: MOST_ROWS + 1]:
        if _holds_curves(row):
            return []
        plain = with_central_values(row)
        cells = {name: str(value) for name, value in plain.items() if isinstance(value, str | int | float)}
        with suppress(UnreadableError):
            sections = {name: value for name, value in row.items() if isinstance(value, dict)}
            cells |= {key: str(value) for key, value in scores_in(sections).items()}
        rows.append(cells)
    headings = list(dict.fromkeys(name for row in rows for name in row))
    return [headings, *([row.get(name, "") for name in headings] for row in rows)]


def _from_pandas(node: Row) -> Row:
    """Return a list for each column, if `to_json` wrote the object with numbered rows or with `orient="split"`."""
    names, rows = node.get("columns"), node.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return {str(name): [row[index] for row in rows] for index, name in enumerate(names)}
    elif all(isinstance(column, dict) and all(map(str.isdecimal, column)) for column in node.values()):
        first: Row = next(iter(node.values()), {})
        columns = {name: [column.get(row, "") for row in first] for name, column in node.items()}
        return columns if _are_columns(columns) else node
    return node


def _are_columns(node: Row) -> bool:
    """Tell whether the object has only lists of one length, and one of them has the names of models."""
    lengths = {len(value) if isinstance(value, list) else 0 for value in node.values()}
    return len(lengths) == 1 and 0 not in lengths and any(MODEL_HEADING.fullmatch(plain_heading(name)) for name in node)


def _rows_by_data_set(sections: dict[str, Row]) -> list[Row]:
    """Return the rows of `{"bert": {"imdb": {"f1": 0.9}, …}, …}`. The data sets may also be the outer names."""
    found = [(outer, inner, row) for outer, section in sections.items() for inner, row in section.items()]
    if not all(isinstance(row, dict) and "support" not in row for _, _, row in found):
        return []
    if are_mostly_models({inner for _, inner, _ in found}):
        if all(name.lower() in PHASES for name in sections):
            return [{**row, "model": model, "split": split} for split, model, row in found]
        found = [(inner, outer, row) for outer, inner, row in found]
    models, data_sets = {model for model, _, _ in found}, {data for _, data, _ in found}
    if not are_mostly_models(models) or are_mostly_models(data_sets) or not 1 < len(data_sets) <= MOST_DATA_SETS:
        return []
    if any(_NO_DATA_SET.search(name) or name.lower() in PHASES or describe(name).direction for name in data_sets):
        return []
    return [{**row, "model": model, "dataset": data} for model, data, row in found]


def _may_hold_scores(name: str, value: Any) -> bool:
    """Tell a list or a section from a plain value, and from the settings or notes that stand beside a table."""
    if not isinstance(value, dict):
        return isinstance(value, list)
    has_parts = any(isinstance(part, dict) or describe(key).direction for key, part in value.items())
    return (has_parts or has_direction(parse_name(name).key)) and not SETTINGS_SECTION.fullmatch(name)


def _holds_curves(node: dict[str, Any]) -> bool:
    """Tell whether the object has a history, which makes it another reader's."""
    return any(
        _holds_curves(value)
        if isinstance(value, dict)
        else isinstance(value, list) and (describe(name).kind == "loss" or re.search(r"(?i)acc|hist|log|epoch", name))
        for name, value in node.items()
        if not _PARTS_OF_A_SCORE.search(name)
    )
