"""Read the final scores in a small JSON, CSV or text file that a project's own script wrote."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from generator.model.errors import UnreadableError
from generator.model.main_metrics import main_task_metrics
from generator.model.metrics import describe
from generator.readers.base import HEAD_BYTES, Record, run_from_results
from generator.readers.comparisons.grids import MOST_ROWS, Grid, scores_in_cells
from generator.readers.comparisons.matching import name_key
from generator.readers.files import MAX_SIDECAR_BYTES, csv_grid, decode, lone_row, read_head, read_json
from generator.readers.final_scores import (
    BEST_SO_FAR,
    SETTING_WORD,
    SETTINGS_SECTION,
    parse_head,
    scores_in,
    settings_in,
    stated_size,
    with_central_values,
)
from generator.readers.names import PHASES, is_of_training, models_in, parse_name, phases_in, telling_words
from generator.readers.results import ResultSheet, is_from_harness, read_plain
from generator.readers.rows import Row
from generator.readers.scrub import is_private_name
from generator.readers.table_columns import public_label

Scores = dict[str, float]

DEEPEST_SECTION = 4
# The model that a run began with or is compared to, which is scored beside it.
OTHER_MODEL = re.compile(r"(?i)(?<![a-z])(?:base(?:line)?|pre_?trained|before|original|teacher|zero.?shot)(?![a-z])")

_SECTION_NAME = re.compile(r"\d?[^\W\d_][\w -]{0,39}")
_SECTION_OF_SCORES = re.compile(r"(?i)m[eé]tri[a-z]+|overall|summary")
_SECTION_OF_ALL_DATA = re.compile(r"(?i)\w+_(?:metrics|results|scores)|(?:macro|weighted)[ _]avg|mean")
_SECTION_OF_BEST = re.compile(r"(?i)^best(?:_(?:metrics|results?|scores|epoch))?\.")
_COUNT_OF_RUNS = re.compile(r"(?i)(?:total|num|n)_(?:experiments|runs|models|trials)")
# A section that scores one way of using a model, and so no class, example or person.
_VARIANT = re.compile(
    r"(?i)(?<![a-z])(?:best|default|(?:fine)?tuned|threshold|optimi[sz]ed|optimal|(?:un)?calibrated|ensemble|tta|ema"
    r"|after|quanti[sz]ed|pruned|few.?shot)(?![a-z])"
)
# In `eval_on_test_set`, `eval` is what was done, and names no data.
_EVALUATING = re.compile(r"(?i)(?<![a-z])eval(?:uation)?(?![a-z]|.and)")
_MEAN = re.compile(r"(?i)mean|avg|average")
_REPEAT_HEADING = re.compile(r"(?i)(?:fold|seed)(?:[ _]?(?:id|no|idx))?")


def scores_in_file(file: Path) -> Scores:
    """Return the file's scores in their order. A file that is damaged, or of another kind, has none."""
    with suppress(UnreadableError):
        return _scores_of(file, _content(file))
    return {}


def records_in(file: Path) -> list[Record]:
    """Return the file's scores as a run with no curves, if one of them is a main score."""
    scores = scores_in_file(file)
    if all(map(_SECTION_OF_BEST.match, scores)):
        scores = {_SECTION_OF_BEST.sub("", key): value for key, value in scores.items()}
    if not _include_main_score(scores):
        return []
    run = run_from_results(scores, "results")
    if size := size_in_file(file):
        run = replace(run, history=replace(run.history, result_sizes=dict.fromkeys(scores, size)))
    with suppress(UnreadableError):
        run = replace(run, settings=settings_in([_content(file)]))
    return [Record(run, only_if_alone=True)]


def scores_by_section(file: Path) -> dict[str, Scores]:
    """Return the scores under each of the file's names, which may be those of models. All may be under one key."""
    with suppress(UnreadableError):
        return _scores_of_sections(file, _content(file))
    return {}


def scores_by_variant(file: Path) -> dict[str, Scores]:
    """Return the scores in sections such as `default` and `tuned`, if the file has no main score of its own."""
    with suppress(UnreadableError):
        content = _content(file)
        if not _include_main_score(_own_scores(content)):
            names = [name for name in _sections(content) if _VARIANT.search(name) or OTHER_MODEL.search(name)]
            found = {name: on_data_of(file, _own_scores(content[name])) for name in names if public_label(name) == name}
            return {name: scores for name, scores in found.items() if _include_main_score(scores)}
    return {}


def size_in_file(file: Path, section: str = "") -> int | None:
    """Return how many examples a JSON file says that its scores, or those of one section, were measured on."""
    with suppress(UnreadableError):
        content = _content(file) if file.suffix == ".json" else {}
        return stated_size(_sections(content).get(section, {})) or stated_size(content)
    return None


def has_main_score(file: Path) -> bool:
    """Tell whether the file has a measured figure that can stand for a whole task. Settings have a `precision` too."""
    with suppress(UnreadableError):
        content = _content(file)
        found = (_scores_of(file, content), *_scores_of_sections(file, content).values())
        return any(_include_main_score({without_best(key): own[key] for key in own}) for own in found)
    return False


def without_best(key: str) -> str:
    """Return `eval_accuracy` for `best_val_acc`."""
    plain = parse_name(key.removeprefix("best_")).key
    return plain if key.startswith("best_") and plain.startswith("eval_") else key


def opens_with_main_score(head: bytes) -> bool:
    """Tell whether a long JSON file begins with a summary, as one does that goes on to list its examples."""
    with suppress(UnreadableError):
        content = parse_head(head)
        is_own = isinstance(content, dict) and not is_from_harness(content)
        return is_own and _include_main_score(_scores_at_any_depth(content))
    return False


def _include_main_score(scores: Scores) -> bool:
    """Tell whether a main score was measured. A lone score such as `execution_accuracy` can be of no single class."""
    measured = [key for key, value in scores.items() if not value.is_integer()]
    return any(map(is_main_score, measured)) or (len(scores) == len(measured) == 1 and measured[0].endswith("accuracy"))


def counts_runs(file: Path) -> bool:
    """Tell whether the file says how many runs it sums up."""
    with suppress(UnreadableError):
        return any(map(_COUNT_OF_RUNS.fullmatch, _content(file)))
    return False


def is_main_score(key: str) -> bool:
    measure = key.rpartition(".")[2].removeprefix("test_")
    return measure.endswith("perplexity") or bool(main_task_metrics([describe(measure)], "eval"))


def has_fractions(file: Path) -> bool:
    """Tell whether the file has a figure between 0 and 1 that is no setting or timing."""
    with suppress(UnreadableError):
        return any(0 < result.value < 1 for result in read_plain(_content(file)).results)
    return False


def sheet_of(file: Path, section: str) -> ResultSheet:
    """Return the scores in the file, or in one section, as results, without settings and figures from training."""

    def is_final(key: str) -> bool:
        is_other = is_of_training(key) or BEST_SO_FAR.search(key) or SETTING_WORD.search(key)
        is_loss_on_unknown_data = key.rpartition(".")[2] == "loss" and not phases_in(f"{file.stem} {key}")
        return describe(key).direction is not None and not is_other and not is_loss_on_unknown_data

    content: Row = dict(scores_by_section(file).get(section, {})) if section else _content(file)
    scores = _scores_at_any_depth(content)
    sheet = read_plain(_public_part(content) if scores and scores == _own_scores(content) else scores)
    results = [
        replace(result, key=_key_in(file, _unnested(result.key), scores))
        for result in sheet.results
        if is_final(result.key)
    ]
    return sheet._replace(results=tuple(results))


def _unnested(key: str) -> str:
    """Return `test_f1` for `test.f1` or `test_metrics.test_f1`. The name of any other section stays in the key."""
    *sections, name = key.split(".")
    node: Row = {name: 0.0}
    for section in reversed(sections):
        node = {section: node}
    return next(iter(scores_in(node)), key) if sections else key


def _public_part(node: Row) -> Row:
    """Drop private keys, and the sections that share a key with another: those may be classes, examples or people."""
    counts = Counter(key for section in _sections(node).values() for key in section)
    public: Row = {}
    for name, value in node.items():
        if is_private_name(name):
            continue
        if not isinstance(value, dict):
            public[name] = value
        elif _is_about_all_examples(name) or all(counts[key] == 1 for key in value):
            public[name] = _public_part(value)
    return public


def _is_about_all_examples(section: str) -> bool:
    """Tell whether the section is named after a split, a metric or a summary."""
    is_summary = _SECTION_OF_SCORES.fullmatch(section) or _SECTION_OF_ALL_DATA.fullmatch(section)
    return bool(is_summary or phases_in(section) or describe(section).direction)


def _scores_of(file: Path, content: Row) -> Scores:
    return on_data_of(file, _scores_at_any_depth(content))


def on_data_of(file: Path, scores: Scores) -> Scores:
    """Return the scores as test scores, if the file's name says that they are."""
    return {_key_in(file, key, scores): value for key, value in scores.items()}


def _scores_of_sections(file: Path, content: Row) -> dict[str, Scores]:
    sections = _sections(_named_rows(file) if file.suffix == ".csv" and not content else content)
    if len(sections) == 1:
        sections = _sections(*sections.values())
    return {name: scores for name, section in sections.items() if (scores := _scores_of(file, section))}


def _key_in(file: Path, key: str, scores: Scores) -> str:
    """Return `test_accuracy` for the `accuracy` or `eval_accuracy` in a file such as `test_metrics.json`."""
    is_unmarked = not phases_in(key) or (key.startswith("eval_") and f"test_{key.removeprefix('eval_')}" not in scores)
    is_of_test = is_unmarked and phases_in(_EVALUATING.sub("", file.stem)) == {"test_"}
    return f"test_{key.removeprefix('eval_')}" if is_of_test else key


# A file as names and numbers


def _content(file: Path) -> Row:
    if file.suffix == ".json":
        content = read_json(file, MAX_SIDECAR_BYTES)
        if isinstance(content, list) and len(content) == 1:  # as Lightning's `test()` returns it
            (content,) = content
        return _unwrapped(content, file) if isinstance(content, dict) and not is_from_harness(content) else {}
    head = read_head(file, HEAD_BYTES)
    if len(head) == HEAD_BYTES:
        return {}
    if file.suffix == ".csv":
        text = decode(head).strip()
        means = _means(csv_grid(text, MOST_ROWS + 2))
        return {"mean": means} if means else dict(scores_in_cells(_named_cells(text)))
    from generator.readers.loops import final_figures  # its patterns are slow to compile

    return dict(final_figures(_without_own_name(decode(head), file).encode(errors="replace")))


_NAME_BEFORE_SPLIT = re.compile(r"(?im)^\[?([\w+.-]{2,60}+)\]?:? (?=(?:test|val|validation) )")


def _without_own_name(text: str, file: Path) -> str:
    """Drop `wide` from lines such as `wide Test Accuracy: 0.9` in `eval_wide.log`, if no line has another name."""
    names = {tuple(telling_words(name)) for name in _NAME_BEFORE_SPLIT.findall(text)}
    return _NAME_BEFORE_SPLIT.sub("", text) if names == {tuple(telling_words(file.stem))} else text


def _unwrapped(content: Row, file: Path) -> Row:
    """Return the inside of a lone section that only repeats the model in the file's name: `{"BERT": {...}}`."""
    name, inner = next(iter(content.items())) if len(content) == 1 else ("", None)
    is_repeat = models_in(name) and name_key(name) in name_key(file.stem)
    return inner if is_repeat and isinstance(inner, dict) else content


def _named_rows(file: Path) -> Row:
    """Return the scores in each row of a CSV, if its first column gives every row a name of its own."""
    head = read_head(file, HEAD_BYTES)
    headings, *lines = csv_grid(decode(head).strip(), MOST_ROWS + 2) or [[]]
    rows = {line[0]: line for line in lines if len(line) == len(headings) > 1 and any(map(str.isalpha, line[0]))}
    if len(head) == HEAD_BYTES or not len(rows) == len(lines) <= MOST_ROWS:
        return {}
    return {name: scores_in_cells(dict(zip(headings, line, strict=True))) for name, line in rows.items()}


def _means(grid: Grid) -> Scores:
    """Return a table's means over folds or seeds: its row or column of that name, or else those of its rows."""
    if len(set(map(len, grid))) != 1 or not 2 < len(grid) <= MOST_ROWS or not grid[0]:
        return {}
    for headings, *lines in (grid, list(zip(*grid, strict=True))):
        stated = [line for line in lines if _MEAN.fullmatch(line[0].strip())]
        is_of_repeats = _REPEAT_HEADING.fullmatch(headings[0]) or any(line[0].lower() == "std" for line in lines)
        if len(stated) == 1 and is_of_repeats:
            return scores_in_cells(dict(zip(headings, stated[0], strict=True)))
    headings, *lines = grid
    repeats = {line[0] for line in lines if line[0][-1:].isdigit()}
    if not _REPEAT_HEADING.fullmatch(headings[0]) or len(repeats) < len(lines):
        return {}
    rows = [scores_in_cells(dict(zip(headings, line, strict=True))) for line in lines]
    return {key: fmean(row[key] for row in rows) for key in rows[0] if all(key in row for row in rows)}


def _named_cells(text: str) -> dict[str, str]:
    """Return the cells of a CSV about one model: scikit-learn's report, one row, or a row for each metric or split."""
    lines = csv_grid(text)
    if len(set(map(len, lines))) != 1 or not lines[0]:
        return {}
    if cells := _cells_by_split(lines) or _cells_by_split(list(zip(*lines, strict=True))) or lone_row(text):
        return cells
    rows = {line[0]: dict(zip(lines[0], line, strict=True)) for line in lines}
    if "macro avg" in rows:
        return {
            "accuracy": rows.get("accuracy", {}).get("f1-score", ""),
            "macro_f1": rows["macro avg"].get("f1-score", ""),
        }
    headings = [heading.strip().lower() for heading in lines[0]]
    if "metric" in headings and "value" in headings:
        lines = [[line[headings.index("metric")], line[headings.index("value")]] for line in lines]
    cells = {line[0]: line[-1] for line in lines}
    return cells if len(lines[0]) == 2 and len(cells) == len(lines) else {}


def _cells_by_split(grid: Grid) -> dict[str, str]:
    """Return `test f1` and the like, if each row is named after another split. A row's name overrules a heading's."""
    splits = [line[0].strip().lower() for line in grid[1:]]
    if not PHASES.keys() >= set(splits) or len({PHASES[split] for split in splits}) < len(splits):
        return {}
    measures = [parse_name(heading).metric for heading in grid[0]]
    if len(set(measures)) < len(measures):
        return {}
    rows = zip(splits, grid[1:], strict=True)
    return {f"{split} {measure}": cell for split, line in rows for measure, cell in zip(measures, line, strict=True)}


# Scores within sections


def _scores_at_any_depth(content: Row) -> Scores:
    """Return the scores at the top or else those in sections, under keys such as `bert.f1`.

    A measure that several sections have is left out, since those may be classes, examples or people.
    """
    own = _own_scores(content)
    if any(map(is_main_score, own)):
        return own
    found = list(_scores_in_sections(content, DEEPEST_SECTION))
    counts = Counter(key for _, key, _ in found)
    scores: Scores = {}
    for section, key, value in found:
        if all(map(_SECTION_OF_SCORES.fullmatch, section.split("."))) or key.lower().startswith(section.lower()):
            scores.setdefault(key, value)
        elif counts[key] == 1 or _SECTION_OF_ALL_DATA.fullmatch(section):
            scores.setdefault(f"{section}.{key}", value)
    return scores if any(map(is_main_score, scores)) else own or scores


def _scores_in_sections(node: Row, depth: int) -> Iterator[tuple[str, str, float]]:
    """Yield each score's section, key and value, unless the section is about training or another model."""
    for name, section in _sections(node).items():
        is_public = _SECTION_NAME.fullmatch(name) and public_label(name) == name
        if not depth or not is_public or is_of_training(name) or OTHER_MODEL.search(name):
            continue
        own = _own_scores(section)
        yield from ((name, key, value) for key, value in own.items())
        if not own:
            inner = _scores_in_sections(section, depth - 1)
            yield from ((f"{name}.{path}", key, value) for path, key, value in inner)


def _sections(node: Row) -> dict[str, Row]:
    return {
        name: value for name, value in node.items() if isinstance(value, dict) and not SETTINGS_SECTION.fullmatch(name)
    }


def _own_scores(node: Row) -> Scores:
    return {key: value for key, value in scores_in(with_central_values(node)).items() if describe(key).direction}
