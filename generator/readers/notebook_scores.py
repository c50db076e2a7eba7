"""Find the comparisons of models in a notebook's outputs, and set them beside the notebook's trainings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice, pairwise, takewhile
from math import isclose

from generator.model.main_metrics import (
    LOWEST_USUAL_FRACTION,
    PERCENT,
    canonical_name,
    main_task_metrics,
    measure_name,
)
from generator.model.metrics import describe
from generator.model.quoted_tables import Notice
from generator.model.results import split_of
from generator.model.run import DATA_FILES, Run
from generator.readers.base import Record, with_results
from generator.readers.comparisons.grids import MOST_ROWS, Grid, comparison_of, scores_in_cells
from generator.readers.comparisons.matching import is_same_score, name_key, new_results
from generator.readers.comparisons.scores import Comparison, Scored
from generator.readers.loops.launches import split_launches
from generator.readers.loops.lines import parse_lines
from generator.readers.names import models_in, name_other_models
from generator.readers.notebook_labels import NO_PART_OF_NAME, is_prose
from generator.readers.notebook_settings import SETTING, has_settings, telling_settings
from generator.readers.table_columns import public_label

LONGEST_LINE = 500
MOST_LINES = 3_000  # of one cell


def _short_lines(text: str) -> list[str]:
    """Return the lines that may hold final scores. Of a long output, those are only the lines at its end."""
    return [line for line in text.rsplit("\n", MOST_LINES)[-MOST_LINES:] if len(line) < LONGEST_LINE]


# Tables

_ROW_NUMBER = re.compile(r"(?i)|run|trial|exp(?:eriment)?|id|#")
_PLACINGS = (["1", "2"], ["1", "2", "3"])  # under `rank`, these are no setting
_BAR = re.compile(r"[|│┃]")
_RULE = re.compile(r"[\W_]++|(?i:metric|model|method)s?")  # or the name of a DataFrame's index
_DECIMAL = re.compile(r"\d\.\d")
_ROW = re.compile(r"\d\.\d|\d%| (?:NaN|nan|N/A|None|[-–—])(?: |$)")
_ROW_MARK = re.compile(r"(?<=[\d%]) ++(?:<[-=<]*|[←⇐◀◄⬅★⭐🏆✓✔✅*]|\(?(?i:best))[^\d|│┃]{0,30}$")  # `◀ best`
_BARE_FIGURE = re.compile(r"([\w +()-]{2,50}) ?[:=] *(?:0\.\d+|[\d.]+ ?%)")
_SCORE_WORD = re.compile(
    r"(?i)acc|f1|auc|map|bleu|rouge|[wc]er\b|mse|mae|r2|iou|dice|loss|perplexity|ppl|metric|precision"
    r"|(?:squared|absolute) error"
)


def tables_in_text(text: str) -> Iterator[Comparison]:
    """Yield the comparisons that were printed as tables: a line of headings, and then lines with decimals."""
    lines = [_ROW_MARK.sub("", line.rstrip(" \\\r")) for line in _unwrapped(_short_lines(text))]
    lines = [line for line in lines if not _RULE.fullmatch(line) or not line.strip()]
    for index, (line, below) in enumerate(pairwise(lines)):
        if not _DECIMAL.search(line.replace("@0.", "")) and _DECIMAL.search(below) and _SCORE_WORD.search(line + below):
            rows = takewhile(_ROW.search, islice(lines, index + 1, index + MOST_ROWS + 2))
            if comparison := comparison_in_grid(_cells([line, *rows])):
                yield comparison
    if comparison := comparison_of(_grid_of_dictionaries("\n".join(_short_lines(text)))):
        yield comparison


_DICTIONARY = re.compile(r"(?m)(?:^\[? ?|(?<=\}, ))\{([^{}]++)\}")  # in a list, or on a line of its own
_ENTRY = re.compile(r"'([^'\n]{1,60}+)': (?:'([^'\n]*+)'|(?:np\.\w++\(|tensor\()?([\d.e-]++))")


def _grid_of_dictionaries(text: str) -> Grid:
    """Return printed rows such as `{'model': 'SVM', 'f1': 0.8}` as a table, if all have the same keys."""
    bodies = islice(_DICTIONARY.finditer(text), MOST_ROWS + 1)
    rows = [{key: word or number for key, word, number in _ENTRY.findall(body[1])} for body in bodies]
    return [list(rows[0]), *(list(row.values()) for row in rows)] if len(set(map(tuple, rows))) == 1 else []


def _unwrapped(lines: list[str]) -> list[str]:
    """Join the parts of each DataFrame that pandas wrapped. A part's headings end in a backslash if another follows."""
    lines = [line.rstrip() for line in lines]
    for start in reversed([index for index, line in enumerate(lines) if line.endswith("  \\")]):
        left = list(takewhile(bool, islice(lines, start, start + MOST_ROWS + 2)))
        end = start + 2 * len(left) + 1
        right = lines[end - len(left) : end]
        labels = [line.split("  ")[0] for line in left[1:]]
        if len(right) == len(left) and labels and all(map(str.startswith, right[1:], labels)):
            left[0] = left[0].rstrip(" \\")
            width = max(map(len, labels))
            lines[start:end] = [before + after[width:] for before, after in zip(left, right, strict=True)]
    return lines


def comparison_in_grid(grid: Grid) -> Comparison | None:
    """Return the comparison in a table whose rows begin with models' names, or with their settings."""
    return comparison_of(grid) or comparison_of(_keyed_by_settings(grid))


def _keyed_by_settings(grid: Grid) -> Grid:
    """Return a table that begins with settings, such as `rank`, with names such as `r=8` in their place."""
    if len(grid) < 2 or len(set(map(len, grid))) > 1:
        return []
    headings = [heading.strip() for heading in grid[0]]
    first = len(list(takewhile(_ROW_NUMBER.fullmatch, headings)))
    keys = list(takewhile(lambda name: SETTING.fullmatch(name) or _ROW_NUMBER.fullmatch(name), headings[first:]))
    is_evaluation = any(heading.endswith("_runtime") for heading in headings)  # its epoch is no counter
    kept = (index for index, heading in enumerate(headings) if heading != "epoch" or not is_evaluation)
    rest = [index for index in kept if index >= first + len(keys)]
    lines = grid[1:]
    if not keys or (keys[0].lower() == "rank" and [line[first].strip() for line in lines[:3]] in _PLACINGS):
        return []
    if first and all(line[first - 1].strip().isdecimal() for line in lines):
        lines = sorted(lines, key=lambda line: int(line[first - 1][:MOST_ROWS]))  # into the order of training
    cells = (zip(keys, line[first:], strict=False) for line in lines)
    names = telling_settings([{key: cell.strip() for key, cell in own if SETTING.fullmatch(key)} for own in cells])
    if not all(names):
        return []
    names = [f"{name} (run {number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    named = zip(["model", *names], [grid[0], *lines], strict=True)
    return [[name, *(line[index] for index in rest)] for name, line in named]


def _cells(lines: list[str]) -> Grid:
    """Cut the lines at bars, at wide gaps or, as pandas aligns to the right, wherever a word ends in every line."""
    if _BAR.search(lines[0]):
        return [_BAR.split(line.strip(" |│┃")) for line in lines]
    headings, *rows = (re.split(r" {2,}|\t", line.strip()) for line in lines)
    widths = {len(row) for row in rows}
    indented = len(lines[0]) - len(lines[0].lstrip())
    if widths == {len(headings) + 1} and all(len(row[0]) <= indented for row in rows):
        return [["", *headings], *rows]
    ends = set.intersection(*({word.end() for word in re.finditer(r"\S+", line)} for line in lines))
    is_flush_right = len(set(map(len, lines))) == 1
    if widths == {len(headings)} and not (is_flush_right and len(ends) >= len(headings)):
        return [headings, *rows]
    cells = [[line[start:end] for start, end in pairwise([0, *sorted(ends)])] for line in lines]
    if lines[0].startswith(" ") and all(re.match(r"\d+ ", line) for line in lines[1:]):
        return [[line[0].lstrip("0123456789"), *line[1:]] for line in cells if line]  # without pandas' row numbers
    return cells


# Scores that are printed after a model's name

MOST_NAME_WORDS = 6
MOST_OTHER_WORDS = 3  # in a line that announces a model
_SPLIT_IN_BANNER = re.compile(r"(?i)\b(?:test|val|validation|train(?:ing)? (?:set|data))\b")
_NO_NAMING_LINE = re.compile(
    r"(?i)[{}]|: \[|[a-z]\.[a-z]|\w/\w+/|\(None|\b(?:sav|load|download|epoch|warn|finish|complet|done)"
)  # or paths
_STATUS = re.compile(r"(?i)\b(?:found|skipping|already|exists?|resuming)\b")  # as in `Found bert_v2. Skipping`
_LABELLED_MODEL = re.compile(
    r"(?i)\W*+(?!sav|load|best)(?:[a-z]++ )?(?:model|method|classifier|architecture)(?: name)?: *+([a-z][\w +-]{0,40}?)"
    r"(?: \(\w++\))?[ ;.=*-]*+"
)
_NO_SINGLE_MODEL = re.compile(r"(?i)\b(?:vs|versus|than|over|improve\w*|tokenizer)(?!\w)")
_BEFORE_ARROW = re.compile(r"(?i) *+(?!epoch|step|iter|batch|class)(\w[\w =+-]{1,40}?) *+(?:->|→) *+\w.*\d\.\d")
# A line of indented JSON. Its key is a name only if it opens an object.
_ENTRY_WITHOUT_FIGURE = re.compile(r'"(?P<key>[^"]++)": (?:(?P<opens>\{)|"(?P<text>[^"]*+)"|true|false|null|\d++|\[),?')
_EXPERIMENT = re.compile(r'"(?:experiment(?:_name)?|run_name)": "([^"]++)",?')
_ESCAPE = re.compile(r"\\u([0-9a-c][0-9a-f]{3})")
_NAMING_KEY = re.compile(r"(?i)(?:model|method|classifier|architecture)(?:[ _](?:name|type))?|name")
_OF_PIP = ("Downloading ", "Collecting ", "Requirement ", "Using cached ", "Successfully installed ")
_LITTLE_KNOWN_MODEL = re.compile(
    r"(?:Voting|Stacking|Bagging) ?(?:Classifier|Regressor)"
    r"|\b(?!(?:Tiny|Mini)?(?:Image|Word|Concept|Shape|Model|Activity|Physio|Domain|Scan)Net)[A-Z][A-Za-z\d]{1,20}Net\b"
)
_COUNTER = re.compile(r"poch|[Ss]tep|[Bb]atch|[Ii]ter|it/s")
_ROUND = re.compile(r"\[\d++\]\s++[\w' -]++:")  # of boosting: `[12] validation_0-logloss:0.41`
_CLAUSE = re.compile(r"(?:(?! - | {2})[\w +()./-])++")


def printed_scores(text: str, name: str, *, trusts_banners: bool) -> Iterator[Scored]:
    """Yield the scores that follow each model's name. Those before any are of the model `name`, if one is given.

    A row has no scores if its figures were printed with several values, or with no metric.
    """
    lines = [line.strip() for line in _short_lines(text) if trusts_banners or not _COUNTER.search(line)]
    lines = [line for line in lines if not (line.startswith(_OF_PIP) or is_prose(line) or _ROUND.match(line))]
    names = [_model_named(line) if trusts_banners or _DECIMAL.search(line) else "" for line in lines]
    if any(titles := list(map(_experiment_named, lines))):
        names = titles  # experiments may share the model that their JSON also names
    if name and not any(names):
        lines = _without_only_name(lines)
    forms = {_form(line, named) for line, named in zip(lines, names, strict=True) if named and line[-1] != "{"}
    of_classes = _lines_of_classes(lines, names) if forms else set()
    sections: list[tuple[str, list[str]]] = [(name, [])]
    for number, (line, known_name) in enumerate(zip(lines, names, strict=True)) if any(names) or name else ():
        alike = (found[1] for form in forms if (found := re.match(form, line)) and _is_plain_name(found[1]))
        if named := known_name or ("" if number in of_classes else next(alike, "")):
            if named != sections[-1][0]:
                sections.append((named, []))
            line = line.replace(named, "")
            if not _DECIMAL.search(line):  # `Training` and `Evaluating` announce no split here
                line = " ".join(_SPLIT_IN_BANNER.findall(line))
        elif not trusts_banners:
            continue
        sections[-1][1].append(line)
    for line in lines if name else ():  # as in `Random Forest: 0.85`
        if (found := _BARE_FIGURE.fullmatch(line)) and models_in(found[1]) and _is_plain_name(found[1]):
            yield Scored(public_label(found[1].strip()), {}, {})
    for named, section in sections:
        if public_label(named) and (scores := _scores_in_lines(section)) is not None:
            yield Scored(public_label(named), scores, {})


_NAME_BESIDE_SCORE = re.compile(
    r"(?i)(?:(?:test|val|validation) )?(?:accuracy|precision|recall|f1|auc|r2|r?mse|mae)(?:[ -]score)?"
    r"(?P<after> (?:of|for|using|with) (?:(?! on )[a-z _+-]){2,50}+)(?: on [a-z ]{1,30}+)?[:=]"
    r"|(?P<before>(?:[a-z-]{1,20}+ ){0,4}?(?:[a-z]{0,20}net|network|[a-z]{0,2}nn|classifier|regressor) )(?=.*\d\.\d)"
)
_NAME_OF_NO_MODEL = re.compile(
    r"(?i)\b(?:class|label|train|test|val|fold|cv\b|cross|threshold|random|chance|majority)"
    r"(?!ie|if)"
)


def _without_only_name(lines: list[str]) -> list[str]:
    """Drop the little-known name from lines such as `Accuracy of Wide net: 0.9`, if they all give the same one."""
    found = [_NAME_BESIDE_SCORE.match(line) for line in lines]
    names = {one["after"] or one["before"] for one in found if one}
    if len({name.strip() for name in names}) != 1 or any(map(_NAME_OF_NO_MODEL.search, names)):
        return lines
    return [
        line.replace(one["after"] or one["before"], " ", 1).strip() if one else line
        for line, one in zip(lines, found, strict=True)
    ]


_HEADING_OF_CLASSES = re.compile(r"(?i)\b(?:per|by|each)[ _-](?:class|label|category)\b|\b(?:class|label)[ _-]?wise")
_SUPPORT = re.compile(r"(?i)\W*+support ?[:=] *+\d")


def _lines_of_classes(lines: Sequence[str], models: Sequence[str]) -> set[int]:
    """Return the indices of the lines that may name a class, in the same form as other lines name a model.

    Those stand in the paragraph below a heading such as `Per-class scores`, or open scores that include a support.
    """
    of_classes = set()
    is_below_heading = has_figures = False
    opening = 0  # the latest line with no figure
    for number, (line, model) in enumerate(zip(lines, models, strict=True)):
        if _HEADING_OF_CLASSES.search(line) and not _DECIMAL.search(line):
            is_below_heading, has_figures = True, False
        elif model or (has_figures and not any(map(str.isalnum, line))):
            is_below_heading = False
        if is_below_heading:
            of_classes.add(number)
        if _SUPPORT.match(line):
            of_classes |= {number, opening} if lines[opening].endswith(":") else {number}
        elif _DECIMAL.search(line):
            has_figures = True
        else:
            opening = number
    return of_classes


@lru_cache(maxsize=1024)  # each figure looks at the lines above it
def model_announced(line: str) -> str:
    """Return the model that a line names: a well-known one, or any in a line such as `Testing model: Wide`."""
    if len(line) >= LONGEST_LINE or _NO_SINGLE_MODEL.search(line):
        return ""
    found = _LABELLED_MODEL.fullmatch(line) or _BEFORE_ARROW.match(line)
    return public_label(found[1] if found and _is_plain_name(found[1]) else _model_named(line.strip()))


def _experiment_named(line: str) -> str:
    """Return the title in a line of JSON such as `"experiment": "LoRA (run 2)"`. A long one loses its aside."""
    found = _EXPERIMENT.fullmatch(line)
    title = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), found[1]) if found else ""
    return title.partition(" (")[0] if len(title.split()) > MOST_NAME_WORDS else title


def _form(line: str, name: str) -> str:
    """Return a pattern for the lines that are like this one, but name another model, which may be little known."""
    before, _, after = line.partition(name)
    opening = re.split(r"\d", after.lstrip())[0].rstrip()
    numbered = re.sub(r"\d+", r"\\d+", re.escape(before))
    is_whole = not opening or after.strip() == ":"  # `SVM:` is a heading, and `Support: 39` is none
    return rf"{numbered}([A-Za-z][\w +().-]{{0,50}}?)(?!\w) *{re.escape(opening)}{'$' * is_whole}"


def _is_plain_name(text: str) -> bool:
    return not NO_PART_OF_NAME.search(text) and not _DECIMAL.search(text) and len(text.split()) <= MOST_NAME_WORDS


def _names_a_model(text: str) -> bool:
    return bool(models_in(text) or _LITTLE_KNOWN_MODEL.search(text))


def _model_named(line: str) -> str:
    """Return `Linear SVM` for `Linear SVM Test Accuracy: 0.88`, and for `=== Training Linear SVM ===`."""
    if not _names_a_model(line):
        return ""
    if entry := _ENTRY_WITHOUT_FIGURE.fullmatch(line):
        name = re.sub(r"_(?:model|results|metrics)$", "", entry["key"]) if entry["opens"] else entry["text"] or ""
        is_name = entry["opens"] or _NAMING_KEY.fullmatch(entry["key"])
        return name if is_name and _names_a_model(name) and len(name.split()) <= MOST_NAME_WORDS else ""
    if _NO_NAMING_LINE.search(line) or is_prose(line):
        return ""
    pieces = [piece for clause in _CLAUSE.findall(line) for piece in NO_PART_OF_NAME.split(clause)]
    names = [piece.strip(" .-") for piece in pieces if _names_a_model(piece)]
    if len(names) != 1 or len(names[0].split()) > MOST_NAME_WORDS:
        return ""
    if _STATUS.search(names[0]):
        return next((word.strip(".") for word in names[0].split() if _names_a_model(word)), "")
    rest = line.replace(names[0], "")
    if _DECIMAL.search(rest):
        is_named = _SCORE_WORD.search(rest) is not None
    else:
        is_setting = re.search(r"[:=] *\d", rest) is not None
        is_named = not is_setting and len(re.findall(r"\w+", NO_PART_OF_NAME.sub("", rest))) <= MOST_OTHER_WORDS
    is_bracketed = names[0].startswith("(") or names[0].count("(") != names[0].count(")")
    return (names[0].strip("()") if is_bracketed else names[0]) if is_named else ""


def _scores_in_lines(lines: list[str]) -> dict[str, float] | None:
    """Return the figures that were printed with one value, or None if the lines have no final scores at all."""
    # `trainer.evaluate()` gives an epoch that is no counter, and calls any data `eval`.
    text = re.sub(r"'epoch': [\d.]+|(?<=')eval_", "", "\n".join([*lines, ""]))
    output = split_launches(parse_lines(text.encode(errors="replace")))
    scores: dict[str, float] = {}
    measures: set[str] = set()
    for figures in (output.loose_figures, output.loose_reported):  # a classification report has the fewest digits
        known = set(measures)
        latest_split = ""
        for (split, metric), shown in figures.items():
            # In `Test accuracy: …` and then `F1: …`, both are of the test data.
            follows_test = latest_split == "test" and ("test", metric) not in figures
            latest_split = split or latest_split
            heading = f"{split or 'test' * follows_test} {metric}"
            for key, value in scores_in_cells({heading: str(shown.values[0])}).items():
                measures.add(measure_name(key))
                if len(set(shown.values)) == 1 and measure_name(key) not in known:
                    scores[key] = value
    return scores if measures and not output.launches else None


def typed_in(comparison: Comparison, codes: Sequence[str]) -> bool:
    """Tell whether a cell's code spells out every model's score, so that none was measured there."""
    scores = {row.scores[comparison.metric.key] for row in comparison.rows}
    for code in codes if len(scores) > 1 else ():
        typed = {float(number) for number in re.findall(r"(?<!\d)\d*+\.\d+", re.sub(r"#.*", "", code))}
        if all(any(isclose(score, number * scale) for number in typed for scale in (1, PERCENT)) for score in scores):
            return True
    return False


# Rows and trainings

_PLACEHOLDER = re.compile(
    r"(?im)^[^#\n]*+#.*\b(?:example|placeholder|dummy|replace|hypothetical|simulated|mock|expected)\b"
)


def with_placeholders(codes: Sequence[str]) -> list[str]:
    """Return the code of the cells that have a comment such as `# replace these`."""
    return list(filter(_PLACEHOLDER.search, codes))


def is_example(comparison: Comparison, records: Sequence[Record], codes: Sequence[str]) -> bool:
    """Tell whether the scores were typed into one of these cells `with_placeholders`, and no training has any."""
    if not typed_in(comparison, codes):
        return False
    return not any(_share_a_figure(record, row) for record in records for row in comparison.rows)


def with_comparison(
    records: list[Record],
    comparison: Comparison,
    place: str,
    *,
    may_add_runs: bool,
    is_tested: bool = False,
    fits_baselines: bool = False,
) -> list[Record]:
    """Give each training the results in its row. Add the other models if they can share a board, or else quote all.

    `is_tested` says that the code measured only test data for this comparison, and `fits_baselines` that it
    fits models with no log. Otherwise the other rows may be the trainings of other notebooks.
    """
    if not records:
        return comparison.records("notebook")
    key = comparison.metric.key
    of_trainings = (value for record in records for _, value in _figures_on(record.run, key))
    fractions = (value for value in of_trainings if LOWEST_USUAL_FRACTION <= value <= 1)
    quoted = comparison.on_metric_of(records[0].run)
    notice = _with_missing_trainings(quoted, records).on_one_scale(beside=fractions).quoted(place)
    matches = _matches(records, comparison)
    records = _with_data_of_rows(records, matches)
    if not split_of(key) and matches and all(_is_another_trial(records[at], row, key) for at, row in matches.items()):
        return with_notice(records, notice)
    if not split_of(key):  # the column names no split, but the trainings' own figures may show which it is
        splits = [_splits_with(records[index].run, key, row.scores[key]) for index, row in matches.items()]
        by_code = {"test"} if is_tested else set()
        possible = set.intersection(*filter(None, splits)) if any(splits) else by_code
        if len(possible) == 1:
            comparison = _of_split(comparison, possible.pop())
            rows = {row.name: row for row in comparison.rows}
            matches = {index: rows[row.name] for index, row in matches.items()}
            key = comparison.metric.key

    records = list(records)
    # Lines with one model's name may be of two trainings, and the code has then tied some to the one with no row.
    unmatched = (record for index, record in enumerate(records) if index not in matches)
    of_namesakes = {result for record in unmatched for result in record.run.final_results.items()}
    for index, row in matches.items():
        record = records[index]
        results = new_results(record.run, row.scores)
        is_from_table = row.may_be_of is None
        if not is_from_table and not results.items().isdisjoint(of_namesakes):
            continue
        run = with_results(record.run, results)
        records[index] = replace(record, run=run, name=record.name or (row.name if is_from_table else ""))
    others = Comparison([row for row in comparison.rows if row not in matches.values()], comparison.metric)
    is_shown = all(_splits_with(records[index].run, key, row.scores[key]) for index, row in matches.items())
    shown = [
        (index, row.name)
        for index, row in _pairs(records, comparison)
        if _splits_with(records[index].run, key, row.scores[key])
    ]
    if len(dict(shown)) >= len({name for _, name in shown}) == len(comparison.rows):
        return records
    can_share_board = all(_usual_key(record.run) == canonical_name(key) for record in records)
    is_whole = is_shown and len(matches) == len(records) and not comparison.scored_otherwise
    baselines = others.records("notebook")
    share_a_test = fits_baselines and _are_tested_alike(records, matches, comparison) and _have_key(records, baselines)
    if may_add_runs and (share_a_test or (is_whole and can_share_board)):
        if len(records) == 1 and matches:
            records = [replace(records[0], name=records[0].name or matches[0].name)]
        return records + baselines
    is_lone_line = len(comparison.rows) == 1 and not comparison.scored_otherwise and comparison.rows[0].may_be_of
    return records if is_lone_line else with_notice(records, notice)  # that is quoted beside other notebooks' lines


def _with_data_of_rows(records: Sequence[Record], matches: Mapping[int, Scored]) -> list[Record]:
    """Give the trainings their rows' tasks or data sets, if a column such as `task` shows that those differ."""
    records = list(records)
    data = {index: str(row.settings["dataset"]) for index, row in matches.items() if row.settings.get("dataset")}
    for index, name in data.items() if len(set(data.values())) > 1 else ():
        record = records[index]
        run = replace(record.run, settings={"dataset": name, **record.run.settings})
        is_named = record.data_source and not record.data_source.startswith(DATA_FILES)
        records[index] = replace(record, run=run, data_source=record.data_source if is_named else name)
    return records


def _are_tested_alike(records: Sequence[Record], matches: Mapping[int, Scored], comparison: Comparison) -> bool:
    """Tell whether all trainings were tested on the comparison's metric, and its other rows are surely other models."""
    key = comparison.metric.key
    others = [row for row in comparison.rows if row not in matches.values()]
    are_tested = all(canonical_name(key) in map(canonical_name, record.run.final_results) for record in records)
    are_others = all(
        row.may_be_of == range(0) or (row.may_be_of is None and len(matches) == len(records)) for row in others
    )
    agree = all(_splits_with(records[index].run, key, row.scores[key]) for index, row in matches.items())
    return split_of(key) == "test" and are_tested and are_others and agree and not comparison.scored_otherwise


def _have_key(records: Sequence[Record], baselines: Sequence[Record]) -> bool:
    """Tell whether the baselines are scored on one metric, which every training has among its results."""
    keys = {_usual_key(baseline.run) for baseline in baselines}
    return len(keys) == 1 and all(keys <= set(map(canonical_name, record.run.final_results)) for record in records)


def _with_missing_trainings(comparison: Comparison, records: Sequence[Record]) -> Comparison:
    """Add to the scores that were printed after models' names those that trainings have on the same metric and data."""
    key = comparison.metric.key
    if any(row.may_be_of is None for row in comparison.rows):
        return comparison  # the owner made this table
    rows = list(comparison.rows)
    for record in records:
        score = {canonical_name(own): value for own, value in record.run.final_results.items()}.get(canonical_name(key))
        if score is not None and not any(is_same_score(score, row.scores[key]) for row in comparison.rows):
            name = record.name or record.label
            is_telling = name and all(name_key(name) != name_key(row.name) for row in rows)
            rows.append(Scored(name if is_telling else f"{name or 'run'} (cell {record.cell})", {key: score}, {}))
    return comparison._replace(rows=rows)


def _is_another_trial(record: Record, row: Scored, key: str) -> bool:
    """Tell whether the training has a result of this measure, but none of the row's, as with a mean over folds."""
    has_result = any(measure_name(own) == measure_name(key) for own in record.run.final_results)
    return has_result and not _share_a_figure(record, row)


def with_notice(records: list[Record], notice: Notice) -> list[Record]:
    return [record.with_notice(notice) for record in records]


def _matches(records: Sequence[Record], comparison: Comparison) -> dict[int, Scored]:
    """Map trainings, by index, to their rows. A pair shares a figure, and neither has another such partner.

    Names count only if they leave no training without a row: that one could be the named model's second phase.
    """

    def sole_pairs(pairs: list[tuple[int, Scored]]) -> dict[int, Scored]:
        indices, rows = [index for index, _ in pairs], [row for _, row in pairs]
        return {index: row for index, row in pairs if indices.count(index) == 1 == rows.count(row)}

    in_order = list(zip(records, comparison.rows, strict=False))
    if len(records) == len(comparison.rows) and all(has_settings(record.name, row.name) for record, row in in_order):
        return dict(enumerate(comparison.rows))
    pairs = _pairs(records, comparison)
    sharing = [(index, row) for index, row in pairs if _share_a_figure(records[index], row)]
    named = sole_pairs([(index, row) for index, row in sharing if _is_in_name(records[index], row)])
    by_figure = sole_pairs([(index, row) for index, row in sharing if named.get(index, row) is row])
    by_name = sole_pairs([(index, row) for index, row in pairs if _have_one_name(records[index], row)])
    together = sole_pairs(list((by_figure | by_name).items()))
    return together if len(together) == len(records) else by_figure


def _pairs(records: Sequence[Record], comparison: Comparison) -> list[tuple[int, Scored]]:
    every = range(len(records))
    return [(index, row) for row in comparison.rows for index in (every if row.may_be_of is None else row.may_be_of)]


def _have_one_name(record: Record, row: Scored) -> bool:
    return name_key(record.name) == name_key(row.name) != "" or has_settings(record.name, row.name)


def _is_in_name(record: Record, row: Scored) -> bool:
    """Tell whether the training's name has the row's model, which settles a chance agreement with another row."""
    model = name_key(row.name.partition(" (")[0])
    return bool(model) and model in name_key(record.name)


def _share_a_figure(record: Record, row: Scored) -> bool:
    if name_other_models(record.name, row.name):
        return False
    return any(_splits_with(record.run, key, value) for key, value in row.scores.items())


def _figures_on(run: Run, key: str) -> list[tuple[str, float]]:
    """Return the run's results, and its best and last evaluations, of this key's measure on any split."""
    figures = list(run.history.after_training.items())
    for logged, series in run.history.evaluation.items():
        if values := series.finite.values.tolist():
            figures += [(logged, values[-1]), (logged, max(values, key=describe(logged).merit))]
    return [(logged, figure) for logged, figure in figures if measure_name(logged) == measure_name(key)]


def _splits_with(run: Run, key: str, value: float) -> set[str]:
    """Return the splits on which this is the run's result, or its best or last evaluation."""
    same = [logged for logged, figure in _figures_on(run, key) if is_same_score(figure, value)]
    return {split_of(logged) for logged in same if split_of(key) in ("", split_of(logged))}


def _of_split(comparison: Comparison, split: str) -> Comparison:
    if not split:
        return comparison
    rows = [
        row._replace(scores={key if split_of(key) else f"{split}_{key}": value for key, value in row.scores.items()})
        for row in comparison.rows
    ]
    return comparison._replace(rows=rows, metric=describe(f"{split}_{comparison.metric.key}", split))


def _usual_key(run: Run) -> str | None:
    """Return the canonical key of the main task metric that the run will most likely be scored on."""
    keys = run.history.evaluation or run.history.after_training
    for split in ("eval", "test", ""):
        if metrics := main_task_metrics((describe(key) for key in keys if key.startswith(split)), split):
            return canonical_name(metrics[0].key)
    return None
