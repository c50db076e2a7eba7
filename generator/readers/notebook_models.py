"""Find a notebook's models that only have scores: those that it compares, or fits or loads with no log."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from generator.model import words
from generator.model.main_metrics import as_figure, is_same_figure
from generator.model.metrics import describe
from generator.model.quoted_tables import OWN_COMPARISON
from generator.readers.base import Record
from generator.readers.comparisons.grids import MOST_ROWS, scores_in_cells
from generator.readers.comparisons.matching import is_same_score
from generator.readers.comparisons.scores import Comparison, Scored, compared, distinct
from generator.readers.names import models_in, name_other_models, telling_words
from generator.readers.naming.headings import heading_asides
from generator.readers.naming.plain import differing_parts
from generator.readers.notebook_code import (
    ARGUMENTS,
    FittingFunctions,
    fitted_variables,
    splits_in,
    staged_variables,
    statements,
    tested_cells,
    without_comments,
)
from generator.readers.notebook_figures import with_named_figures
from generator.readers.notebook_outputs import (
    MOST_CHARACTERS,
    held_out_part,
    with_report_sizes,
    with_scores_as_lines,
)
from generator.readers.notebook_scores import (
    is_example,
    printed_scores,
    tables_in_text,
    typed_in,
    with_comparison,
    with_notice,
    with_placeholders,
)
from generator.readers.table_columns import public_label

if TYPE_CHECKING:
    from generator.readers.notebook import Cell

LOADS_SCORES = re.compile(r"read_csv|read_json|json\.load|wandb\.Api|search_runs\(")
_FIGURE = re.compile(r"(?<!\d)\d++\.\d++")
_MEASURES = re.compile(r"\.(?:fit|predict|eval|evaluate|val|train|generate)\(|cross_val")
_MEASURING_METHOD = re.compile(r"\b\w++\.(?:predict|score)\(")
_LOADS_A_MODEL = re.compile(r"(?<!okenizer)\.from_pretrained\(|pipeline\(|load_state_dict\(|load_model\(|Trainer\(")
_HELD_OUT_LABELS = re.compile(r"(?i)\b(?:y_(?:test|val)|(?:test|val|valid)_(?:labels|y)(?![a-z]))\w*+")
_NETWORK = re.compile(r"\bDense\(|\bnn\.Linear\(")
_ANY_NETWORK = re.compile(r"(?i)\b(?:mlp|[acdr]?nn|(?:bi-?)?(?:lstm|gru)|neural|deep|keras|pytorch)\b")
_EVALUATED_DATA = re.compile(rf"\.evaluate{ARGUMENTS}")
_TRAINERS_PREFIX = re.compile(r"(?<![\w'])eval_")
_INPUTS = re.compile(r"\b[Xx]_\w++")
_CHANCE = re.compile(r"(?i)(?:random|chance)[ _-](?:baseline|guess(?:ing)?|chance|level)")


class _Printed(NamedTuple):
    """A model's scores, the cell that fitted it or else printed them, and the output that they stand in."""

    row: Scored
    cell: "Cell"
    text: str
    shown_in: int = 0  # the number of the cell with that output


def with_scored_models(
    records: list[Record], cells: Sequence["Cell"], trained_in: Sequence[int], file_name: str
) -> list[Record]:
    """Set the notebook's largest comparisons beside its trainings. Of equal ones, a later table comes first."""
    codes = [cell.code for cell in cells]
    code = "\n".join(codes)
    if not records and LOADS_SCORES.search(code) and not _MEASURES.search(code):
        return []  # it only shows what other files hold
    tables = {cell.number: cell.tables or tuple(tables_in_text(cell.text)) for cell in cells}
    placed = [(cell, table) for cell in reversed(cells) for table in tables[cell.number]]
    placed = [(cell, table._replace(is_of_folds=table.has_means and _has_folds(cell, cells))) for cell, table in placed]
    found = [(f"{place} of {file_name}", table) for place, table in _with_joined_sweeps(placed)]
    printed = _with_distinct_names(_printed_models([cell for cell in cells if not tables[cell.number]], trained_in))
    if not (records or found or printed):
        printed = _only_model(cells, file_name)
    tested = (
        set(compress((cell.number for cell in cells), tested_cells(codes))) if records and (found or printed) else set()
    )
    on_test = [table.rows for cell, table in placed if cell.number in tested]
    rows = _once_each([one.row for one in printed])
    unread = []
    if all(len(table.rows) < len(rows) for _, table in found):
        unread = [row.name for row in rows if not row.scores and not row.may_be_of]
        if by_lines := compared(rows):
            found.append((file_name, by_lines))
            on_test += [by_lines.rows] if all(one.shown_in in tested for one in printed) else []

    fits_baselines = any(
        fitted_variables(statements(cell.code)) for cell in cells if found and cell.number not in trained_in
    )
    examples = with_placeholders(codes) if found else []
    found = [(place, table) for place, table in found if not is_example(table, records, examples)]
    for position, index in enumerate(distinct([table for _, table in found])):
        place, comparison = found[index]
        if not typed_in(comparison, codes):
            if len(records) == 1 and not records[0].name and comparison.rows in on_test:
                records = [replace(records[0], name=_row_of_network(comparison, code))]
            records = with_comparison(
                records,
                comparison,
                place,
                may_add_runs=position == 0,
                is_tested=comparison.rows in on_test,
                fits_baselines=fits_baselines,
            )
        elif records:
            records = with_comparison(records, comparison, f"{place} (typed into the code)", may_add_runs=False)
    if len(trained_in) == 1 < len(records) and not records[0].name:  # only baselines stand beside it
        heading = next(cell.heading for cell in cells if cell.number == trained_in[0])
        is_own = models_in(heading) and all(name_other_models(heading, other.label) for other in records[1:])
        name = heading if is_own else "Neural network" if _NETWORK.search(code) else ""
        records = [replace(records[0], name=name), *records[1:]]
    records = _with_printed_bests(records, cells, trained_in, file_name)
    texts = {one.row.name: one.text for one in printed}
    records = [replace(record, run=with_report_sizes(record.run, texts.get(record.label, ""))) for record in records]
    if unread:
        reason = "since their output doesn't show what each figure measures"
        notice = f"{OWN_COMPARISON} for {words.listing(unread)} in {file_name} were not read, {reason}."
        return with_notice(records, notice)
    return records


def _row_of_network(comparison: Comparison, code: str) -> str:
    """Return the name of a table's only row such as `MLP`, if the code builds a network and has no ready-made one."""
    names = [row.name for row in comparison.rows if row.may_be_of is None and _ANY_NETWORK.search(row.name)]
    is_own = _NETWORK.search(code) and not re.search(r"MLP(?:Classifier|Regressor)", code)
    return names[0] if len(names) == 1 and is_own else ""


_FOLDS = re.compile(r"(?i)cross.?val|(?:k|\d).?fold")


def _has_folds(cell: "Cell", cells: Sequence["Cell"]) -> bool:
    """Tell whether the cell's heading, its code or that of the cell just above speaks of cross-validation."""
    codes = (without_comments(one.code) for one in cells if cell.number - 1 <= one.number <= cell.number)
    return any(map(_FOLDS.search, (cell.heading, *codes)))


_PRINTED_BEST = re.compile(
    r"(?i)\b(?:best|lowest|highest)[ _]((?:val(?:id(?:ation)?)?|dev|eval)[ _][\w @-]{1,24}?)"
    r"(?: ?[:=] *+| of | was )(\d++\.\d++)"
)


def _with_printed_bests(
    records: list[Record], cells: Sequence["Cell"], trained_in: Sequence[int], file_name: str
) -> list[Record]:
    """Quote the best scores that the trainings' own cells print, if one is from an epoch that was not logged."""
    rows = []
    beats_log = False
    for record in records:
        if record.cell is None or trained_in.count(record.cell) != 1:
            continue
        logged = record.run.history.evaluation
        printed = scores_in_cells(dict(_PRINTED_BEST.findall(cells[record.cell - 1].text[-MOST_CHARACTERS:])))
        scores = {key: value for key, value in printed.items() if key in logged and len(logged[key].finite.values)}
        for key, value in scores.items():
            merit = describe(key).merit
            best = max(logged[key].finite.values.tolist(), key=merit)
            beats_log |= merit(value) > merit(best) and not is_same_score(value, best)
        rows.append(Scored(record.name or record.label or f"cell {record.cell}", scores, {}))
    comparison = compared(rows) if beats_log else None
    return with_notice(records, comparison.quoted(file_name, "best validation")) if comparison else records


def _with_joined_sweeps(tables: Sequence[tuple["Cell", Comparison]]) -> Iterator[tuple[str, Comparison]]:
    """Yield each table with its place. Those that score the same models anew, against the same labels, become one."""
    sweeps: dict[object, list[tuple[Cell, Comparison]]] = defaultdict(list)
    for index, (cell, table) in enumerate(tables):
        labels = frozenset(_HELD_OUT_LABELS.findall(without_comments(cell.code)))
        models = frozenset(row.name for row in table.rows)
        sweeps[(labels, models, table.metric.key) if labels else index].append((cell, table))
    for sweep in sweeps.values():
        sweep = [sweep[index] for index in reversed(distinct([table for _, table in sweep], len(sweep)))]
        cells = [cell for cell, _ in sweep]
        if len(sweep) == 1 or len({cell.number for cell in cells}) < len(cells):
            yield from ((f"cell {cell.number}", table) for cell, table in reversed(sweep))
            continue
        asides = next(kind for kind in _sweep_asides(cells) if all(kind) and len(set(kind)) == len(kind))
        rows = [
            row._replace(name=f"{row.name} ({aside})")
            for (_, table), aside in zip(sweep, asides, strict=True)
            for row in table.rows
        ]
        yield f"cells {words.listing([str(cell.number) for cell in cells])}", sweep[0][1]._replace(rows=rows)


def _sweep_asides(cells: Sequence["Cell"]) -> Iterator[list[str]]:
    """Yield the ways to tell these cells' tables apart: by their headings, their inputs' variables or their numbers."""
    yield heading_asides([cell.heading for cell in cells])
    inputs = ["_".join(_INPUTS.findall(without_comments(cell.code))).split("_") for cell in cells]
    own_words = differing_parts([list(dict.fromkeys(own)) for own in inputs])
    yield [public_label(" ".join(own)) if len(own) <= MOST_ARGUMENTS else "" for own in own_words]
    yield [f"cell {cell.number}" for cell in cells]


def _once_each(rows: Sequence[Scored]) -> list[Scored]:
    """Drop the chance level, and make one row of a model that is printed again under a longer or shorter name."""
    kept: list[Scored] = []
    for row in (row for row in rows if not _CHANCE.fullmatch(row.name)):
        twin = next((index for index, other in enumerate(kept) if _is_respelled(row, other)), None)
        if twin is None:
            kept.append(row)
        else:
            kept[twin] = kept[twin]._replace(scores=row.scores | kept[twin].scores)
    return kept


def _is_respelled(row: Scored, earlier: Scored) -> bool:
    """Tell whether one name has all the words of the other, and several scores agree as far as they were printed."""
    fewer, more = sorted((set(telling_words(one.name)) for one in (row, earlier)), key=len)
    shared = row.scores.keys() & earlier.scores.keys()
    agree = all(is_same_score(row.scores[key], earlier.scores[key]) for key in shared)
    is_rounded = any(row.scores[key] != earlier.scores[key] for key in shared)
    return bool(fewer) and fewer <= more and agree and is_rounded and len(shared) > 1


def _held_out_text(cell: "Cell", estimator: str = "") -> str:
    is_regressor = estimator.endswith(("Regressor", "LinearRegression", "SVR"))
    is_classifier = estimator.endswith(("Classifier", "LogisticRegression", "NB", "SVC"))
    text = with_named_figures(cell.text, cell.code, score="r2" if is_regressor else "accuracy" * is_classifier)
    evaluated = _EVALUATED_DATA.findall(statements(cell.code))
    if evaluated and all(splits_in(data) == {"test_"} for data in evaluated):
        text = _TRAINERS_PREFIX.sub("test_", text)  # the Trainer calls any data `eval`
    return with_scores_as_lines(held_out_part(text, cell.code))


def _printed_models(cells: Sequence["Cell"], trained_in: Sequence[int]) -> list[_Printed]:
    """Return the scores printed after a model's name, or for a model that was loaded, or fitted with no log."""
    found: list[_Printed] = []
    previous_heading = ""
    first_estimators: dict[str, str] = {}  # by heading
    fitted = ""  # the name of such a model, until its scores have followed
    fitted_in = None
    trained_cells = set(trained_in)
    functions = FittingFunctions()
    made = 0.0  # how many models the code has fitted or loaded so far
    # These show that a variable such as `tfidf_svm` is a model, though the cell that fits it doesn't measure it.
    measuring_calls = " ".join({call for cell in cells for call in _MEASURING_METHOD.findall(cell.code)})
    for cell in cells:
        is_trained = cell.number in trained_cells
        code = functions.code_run_by(cell.code)
        code += f"\n{measuring_calls}" if ".fit(" in code else ""
        made += _models_made(code)
        if is_trained:
            fitted, fitted_in = "", None
        elif fitted_variables(code):
            heading = "" if estimator_in(code) and _is_of_later_data(cell, cells) else cell.heading
            fitted, fitted_in = _fitted_name(cell._replace(code=code, heading=heading), first_estimators), cell
        trainings = range(0 if fitted else bisect_right(trained_in, cell.number))
        opens_section = len(models_in(cell.heading)) == 1 and cell.heading != previous_heading
        loaded = cell.heading if opens_section and _LOADS_A_MODEL.search(cell.code) and not is_trained else ""
        previous_heading = cell.heading if cell.code else previous_heading
        is_plain_fit = fitted_in is not None and "SearchCV" not in fitted_in.code  # a search may have its own scoring
        text = _held_out_text(cell, estimator_in(fitted_in.code) if fitted_in and is_plain_fit else "")
        rows = _without_series(list(printed_scores(text, fitted or loaded, trusts_banners=not is_trained)))
        if len(rows) == 1 and fitted_in is cell and _has_copied_name(rows[0], cell, found):
            rows = [rows[0]._replace(name=fitted)]
        for row in rows:
            has_all_models = not trainings and 0 < made <= len(found)
            name = _first_name(row, [one.row for one in found]) if has_all_models else row.name
            _add(
                _Printed(row._replace(name=name, may_be_of=trainings), fitted_in or cell, text, cell.number),
                found,
                is_fitted=name == fitted,
            )
            if len(found) > MOST_ROWS:
                return []  # as with a table, so many rows are no comparison
        if rows:
            fitted, fitted_in = "", None
    return found


def _has_copied_name(row: Scored, cell: "Cell", earlier: Sequence[_Printed]) -> bool:
    """Tell whether the cell fits one kind of model, but still prints the name that an earlier fit rightly had."""
    if not name_other_models(row.name, estimator_in(cell.code)):
        return False
    estimators = (estimator_in(one.cell.code) for one in earlier if one.row.name == row.name)
    return any(models_in(estimator) and not name_other_models(row.name, estimator) for estimator in estimators)


def _models_made(code: str) -> float:
    """Return how many models the code fits. A loop, a function or the loading of a model may give any number."""
    count = len(fitted_variables(code))
    return count if count <= len(staged_variables(code)) and not _LOADS_A_MODEL.search(code) else math.inf


def _first_name(row: Scored, earlier: Sequence[Scored]) -> str:
    """Return the name that the row's model had first, if a summary reprints its scores under another."""
    if any(other.name == row.name for other in earlier):
        return row.name
    return next((other.name for other in earlier if _is_reprint(row, other)), row.name)


def _is_reprint(row: Scored, earlier: Scored) -> bool:
    """Tell whether the row repeats an earlier one's scores. One figure is too little if it names another model."""
    shared = row.scores.keys() & earlier.scores.keys()
    is_enough = len(shared) > 1 or (len(shared) == 1 and not name_other_models(row.name, earlier.name))
    return is_enough and all(_is_repeat(earlier.scores[key], row.scores[key]) for key in shared)


def _add(new: _Printed, found: list[_Printed], *, is_fitted: bool) -> None:
    """Add the scores to the model of their name, unless they contradict its own or could be any of several models'.

    `is_fitted` says that they are the first scores after a fit, which may well have an earlier fit's name.
    """
    name, scores = new.row.name, new.row.scores
    if any(scores.items() <= other.row.scores.items() and name in other.row.name for other in found):
        return  # a summary repeats the model under a shorter name
    namesakes = {index: earlier for index, earlier in enumerate(found) if earlier.row.name == name}
    for index, earlier in namesakes.items():
        is_only_one = len(namesakes) == 1 and not is_fitted
        may_be_its = is_only_one or earlier.cell is new.cell or scores.keys() & earlier.row.scores.keys()
        known = earlier.row.scores
        is_repeat = all(_is_repeat(known.get(key, value), value) for key, value in scores.items())
        # Only if nothing was trained in between does a rounded figure show that the model is the same.
        is_same_model = is_only_one and len(earlier.row.may_be_of or ()) in (0, len(new.row.may_be_of or ()))
        finer = _finer(earlier, new) if is_same_model and not is_repeat else None
        if finer or (may_be_its and is_repeat):
            earlier = earlier._replace(row=earlier.row._replace(scores=finer or scores | known))
            found[index] = earlier if new.text in earlier.text else earlier._replace(text=f"{earlier.text}\n{new.text}")
            return
        if earlier.cell is new.cell:
            return
    found.append(new)


def _is_repeat(first: float, second: float) -> bool:
    """Tell whether a score was printed again, perhaps as a percentage. Two close fractions may be two models'."""
    return first == second or ((first > 1) != (second > 1) and is_same_score(first, second))


def _figure(score: float, text: str) -> str:
    """Return the score as the text prints it, with any closing zeros."""
    printed = (figure for figure in _FIGURE.findall(text) if float(figure) == score)
    return max(printed, key=len, default=as_figure(score))


def _decimals(figure: str) -> int:
    """Return how many decimals the figure has as a fraction."""
    return len(figure.partition(".")[2]) + 2 * (float(figure) > 1)


def _finer(first: _Printed, second: _Printed) -> dict[str, float] | None:
    """Return the scores of the one with more decimals, if the other's are the same, rounded."""
    shared = first.row.scores.keys() & second.row.scores.keys()
    for fine, coarse in ((first, second), (second, first)) if shared else ():
        pairs = [[_figure(one.row.scores[key], one.text) for one in (fine, coarse)] for key in shared]
        if all(_decimals(exact) > _decimals(rounded) and is_same_figure(exact, rounded) for exact, rounded in pairs):
            return fine.row.scores
    return None


def _without_series(rows: list[Scored]) -> list[Scored]:
    """Take the scores from a model that has several values of one in a cell: those are its epochs' or its folds'."""
    values = defaultdict(set)
    for row in rows:
        for key, value in row.scores.items():
            values[row.name, key].add(value)
    in_series = {name for (name, _), own in values.items() if len(own) > 1}
    return [row._replace(scores={}) if row.name in in_series else row for row in rows]


_OF_OTHER_RUNS = re.compile(r"(?i)test|eval|infer|predict|compar|demo|analy|result|_vs")


def _only_model(cells: Sequence["Cell"], file_name: str) -> list[_Printed]:
    """Return the scores of a notebook such as `bart.ipynb`, if it loads a model and prints one value of each."""
    models = models_in(file_name.removesuffix(".ipynb"))
    if len(models) != 1 or _OF_OTHER_RUNS.search(file_name):
        return []
    if not any(_LOADS_A_MODEL.search(cell.code) for cell in cells):
        return []
    (name,) = models
    found = []
    for cell in cells:
        text = _held_out_text(cell)
        found += [_Printed(row, cell, text) for row in printed_scores(text, name, trusts_banners=True)]
    scores = {key: value for one in found for key, value in one.row.scores.items()}
    agree = all(is_same_score(scores[key], value) for one in found for key, value in one.row.scores.items())
    if not found or not agree or not all(one.row.scores for one in found):
        return []
    return [found[-1]._replace(row=Scored(name, scores, {}))]


# Names

_ESTIMATOR = re.compile(r"\b(?:[A-Z]\w{0,30}(?:Classifier|Regressor|Regression|NB)|(?:Linear)?SV[CR])(?=\()")
_PLAIN_ARGUMENT = re.compile(r"[(,]\s*+(\w{1,24}+) ?= ?([\d.]{1,8}+|True|False|None|\(\d{1,4}, ?\d{1,4}\))\s*+(?=[,)])")
_IDLE_ARGUMENT = re.compile(r"verbose|n_jobs|digits|random_state|zero_division|figsize|show\w*")
MOST_ARGUMENTS = 2  # in a name


def estimator_in(code: str) -> str:
    """Return the class of the only estimator that the code makes, which may wrap another."""
    estimators = list(dict.fromkeys(_ESTIMATOR.findall(without_comments(code))))
    is_wrapped = len(estimators) == 2 and re.search(r"{}\(\s*+(?:\w++=)?{}\(".format(*estimators), code)
    return "{} of {}".format(*estimators) if is_wrapped else estimators[0] if len(estimators) == 1 else ""


def _fitted_name(cell: "Cell", first_estimators: dict[str, str]) -> str:
    """Name a fitted model by its heading, unless another kind of model came first under that heading."""
    estimator = estimator_in(cell.code)
    first = first_estimators.setdefault(cell.heading, estimator)
    if models_in(cell.heading) and (first == estimator or not (first and estimator)):
        return cell.heading
    return estimator or f"cell {cell.number}"


def _is_of_later_data(cell: "Cell", cells: Sequence["Cell"]) -> bool:
    """Tell whether a heading such as `Baseline on tweets` names data that only the code below this cell has."""
    data = {word.removesuffix("s") for word in telling_words(cell.heading.lower().partition(" on ")[2])}
    if not data:
        return False
    so_far = " ".join(without_comments(one.code) for one in cells if one.number <= cell.number).lower()
    below = " ".join(one.code for one in cells if one.number > cell.number and cell.heading in one.sections).lower()
    return any(word in below and word not in so_far for word in data)


def _with_distinct_names(printed: Sequence[_Printed]) -> list[_Printed]:
    """Add to the names that several models have whatever tells them apart, or else the later ones' cells."""
    namesakes = defaultdict(list)
    for index, one in enumerate(printed):
        namesakes[one.row.name].append(index)
    named = list(printed)
    for name, indices in namesakes.items():
        cells = [printed[index].cell for index in indices]
        asides = next(kind for kind in _asides(cells) if len(set(kind)) == len(kind)) if len(cells) > 1 else [""]
        for index, aside in zip(indices, asides, strict=True):
            row = printed[index].row
            named[index] = printed[index]._replace(row=row._replace(name=f"{name} ({aside})" if aside else name))
    return named


def _asides(cells: Sequence["Cell"]) -> Iterator[list[str]]:
    """Yield the ways to tell these cells' models apart, the best first. The last always does."""
    headings = heading_asides([cell.heading for cell in cells])
    if all(headings[1:]):  # the first model can do with its plain name
        yield headings
    if all(later := heading_asides([cell.heading for cell in cells[1:]])) and len(later) > 1:
        yield ["", *later]
    arguments = differing_parts([_arguments(cell.code) for cell in cells])
    if max(map(len, arguments)) <= MOST_ARGUMENTS:
        yield [", ".join(own) for own in arguments]
    yield ["", *(f"cell {cell.number}" for cell in cells[1:])]


def _arguments(code: str) -> list[str]:
    """Return the numbers and switches that a cell passes by name, as `max_depth=6`, if it makes an estimator."""
    code = without_comments(code)
    found = _PLAIN_ARGUMENT.findall(code) if _ESTIMATOR.search(code) else []
    return list(dict.fromkeys(f"{name}={value}" for name, value in found if not _IDLE_ARGUMENT.fullmatch(name)))
