"""Find the scores that logs and notebooks print, but that no run took, so that no report denies them.

The search is much looser than the readers'. It never gives a run a score, and only says where to look.
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from generator.model.errors import UnreadableError
from generator.model.main_metrics import (
    PERCENT,
    PRINTED_NAME,
    canonical_name,
    is_same_figure,
    main_task_metrics,
    rounds_to,
)
from generator.model.metrics import describe
from generator.model.printed_scores import BEST, MOST_DECIMALS, PrintedScore, without_shown
from generator.model.quoted_tables import tables_among
from generator.model.results import SCORES_WITHOUT_SPLIT
from generator.model.run import Run
from generator.readers.base import HEAD_BYTES
from generator.readers.files import decode, lone_row, read_head
from generator.readers.names import models_in, name_other_models, phases_in, telling_words
from generator.readers.table_columns import public_label
from generator.sources.paths import public_file_name

# How much is searched of the end of a log, or of a cell's output.
BYTES_IF_EVALUATED = 30_000
BYTES_OTHERWISE = 1_000_000
RESPELLED_ENDING = 3_000  # in characters, of a log: unusual spellings are sought only there
LONGEST_LINE = 1_000
MOST_HEADING_WORDS = 4  # for a heading to be a model's name
MOST_SCORES = 200  # of one file
SHORTEST_SERIES = 10  # so many figures of one name follow a training's course, and the last says most
MOST_RIVALS = 5  # in one output, if nothing shows that its figures are of models
MOST_LINES_TO_NAME = 12  # from a figure up to the line that names its model

_TOO_SHORT = r"(?:f|em|ap|exact)(?![a-z\d]|.(?:score|match|measure))"  # to be sure of, outside a metric's key
# Beside these words, a figure is no model's score on all its held-out data.
_NO_WHOLE_SCORE = re.compile(
    r"(?<![a-z])(?:class|label|category|fold|sample|example|image|n(?= ?=)|entire|whole|before|untrained"
    r"|std|deviation|variance|diff(?:erence)?|gap|drop|gain|improve\w*|increase|decrease|change|delta|reduction"
    r"|m(?:in|ax)(?:imum)?|weight|loss|time)(?![a-z])"
)
_WORD_OF_NAME = rf"(?!{_NO_WHOLE_SCORE.pattern}|(?:and|precision|recall|{PRINTED_NAME})\b)[a-z][\w-]{{0,20}}+"
_SCORE = re.compile(
    rf"(?<![a-z])(?P<kind>(?:macro|micro|weighted|samples|subset|balanced|top.?\d|(?:root )?mean(?= (?:sq|abs)))[ _-])?"
    rf"(?!{_TOO_SHORT})(?P<metric>{PRINTED_NAME}|perplexity|ppl|prec(?=@1))(?:[ _-](?:score|coef(?:ficient)?)|@1|\.)?"
    r"(?: ?\([^()]{1,20}\))?"
    rf"(?:(?: (?:on|of|for|using|with|after) [^:=,|]{{1,50}}|(?: {_WORD_OF_NAME}){{1,3}})?"
    r"['\"]? *(?:[-=]>|[:=\uff1a→])\s*+|(?: on [a-z ]{1,30})? (?:is|was|of) | - |[ \t]{1,30}| ?\.{3,60}+ ?)"
    r"(?:\[(?=[\d.]++\])|\d++/\d++ \(|tensor\(|np\.float\d\d\()?"
    r"(?P<figure>\d{1,6}\.\d+|\d{1,3}(?= ?%))(?![\d.]\d|e[-+]?\d|\d*[ef%]\})"
)
# `ndcg=[0.05, 0.13]`, with an entry for each cut-off, class or fold. `Loss and accuracy: [0.3, 0.9]` is no such list.
_LIST_OF_SCORES = re.compile(
    rf"(?<![a-z])(?P<other>(?:train(?:ing)?|and|loss)[\W_]{{1,2}})?(?!{_TOO_SHORT})(?P<metric>{PRINTED_NAME})"
    r"['\"]? ?[:=] ?(?:array\()?\[ ?(?P<figure>\d{1,6}\.\d++),?\s++\d++\.\d"
)
# A call of scikit-learn's, in a cell that prints nothing but numbers.
_MEASURES = re.compile(rf"(?m)^(?![^\n]*train|\s*+def )[^#\n]*?(?<![a-z])(?P<metric>{PRINTED_NAME})(?:_score)?\(")
# A metric that is tried out on a typed sentence or list, as in `wer("a cat", "the cat")`.
_TYPED_EXAMPLE = re.compile(
    rf"""(?<![a-z])(?:{PRINTED_NAME})(?:_score)?\((?:\w++=)?(?:\[++\d|\[*+["']\w++ [\w ]++["'])"""
)
_BARE_NUMBERS = re.compile(r"\s*+(?P<figure>\d{1,6}\.\d++)(?:\s++-?\d++\.\d++)*+\s*+")
_LONE_FIGURE = re.compile(r"\s*+(?:np\.float\d\d\()?(\d{1,6}\.\d++)\)?\s*+")
_SHOWN_SCORE = re.compile(  # a variable, its mean, or a function that scores a whole corpus
    r"(?:print\()?(?:(?:np\.|statistics\.)?(?:mean|average)\(|(?P<sum>sum\())?(?:corpus_(?=\w++\())?(?P<name>\w++)"
    r"(?(sum)\) ?/ ?len\(\w++|(?:(?<=corpus_bleu)\([\w, ]++|\.mean\()?)\)*+"
)
_EARLIER_FIGURE = re.compile(r"\d\.\d")
_OVERALL = re.compile(r"(?i)(?!.*best)[^:=]{0,40}?\b(?:overall|global|all (?:groups|classes|samples|data))\b")
_FOLD = re.compile(r"fold\W{0,3}\d")
_BERT_SCORE = re.compile(r"bert[_ -]?score")
_REST_OF_ROW = re.compile(r"\s++-?\d++\.\d")  # of a table, whose first column need not be the score
_DECIMAL = re.compile(r"\d\.\d|\d ?%")
_COUNTER = re.compile(r"(?:epoch|step|iter\w{0,5})\W{0,4}(\d{1,12})")
_EPOCH = re.compile(r"(?<![a-z_])(?<!best )(?<!at )epoch\W{0,4}(\d{1,12})")
_BATCH = re.compile(r"batch\W{0,4}\d|\[ *\d+/\d+\]\s|(?:it|examples)/s|s/it|/step|eta:|%\|")
_SPLIT = re.compile(r"(?<![a-z])(?:(?P<train>train)|(?P<test>test)|val|eval|dev(?![a-z]))")
_ROW_OF_CLASS = re.compile(r"(?:\d\.\d{1,9}+ ++){3}\d++\s*+$")  # in a classification report: `roll_dice` is no Dice
_END = re.compile(r"early stopping(?!.*(?:count|patience))|training (?:complete|finished)|finished training")
_FINISHED_BAR = re.compile(r"^.*(?:it/s|s/it)\]")
_UNTRAINED = "You should probably TRAIN this model"
_GIVES_WEIGHTS = re.compile(r"(?i)load|peft|adapter|train|fit")
_MEASURED = re.compile(  # `net.evaluate(…)`, or `evaluate(net, …)`
    r"(?<![\w.])(?:(\w++)\.(?:evaluate|predict|score|eval)(?:_generator|_proba)?\("
    r"|(?:eval|test)\w*+\((\w{0,40}(?:model|net)\w{0,40}+),)"
)
_CALLED_MODEL = re.compile(r"(?<![\w.])(?!(?:load|create|build|get|make|eval|test|save))(\w{0,40}model\w{0,4}+)\(")
_PLAIN_VARIABLE = re.compile(r"(?i)(?:(?:best|final|loaded|trained|new|my|clf|classifier|model|trainer|\w\b)_?)++")
_LOADED_FILE = re.compile(r"""load\w{0,8}\(["'](?:[^"'/\n]{0,80}+/){0,9}+([\w-]++)\.(?:h5|hdf5|keras|pth?)["']""")
_NO_MEASUREMENT = re.compile(r"target|expected|threshold|goal|worst|random|(?<![-=])[<>]=? ?\d")


class _Output(NamedTuple):
    """The end of a text that a file printed. A notebook's has its cell's number, code and heading."""

    file: str
    text: str
    code: str = ""
    cell: int | None = None
    heading: str = ""
    evaluations: Sequence[str] = ()  # the arguments of each `evaluate()` whose scores it may show
    names_test_data: bool = False

    @property
    def is_after_training(self) -> bool:
        return self.cell is not None and not _COUNTER.search(self.text.lower())


def printed_scores(logs: Iterable[Path], runs: Sequence[Run]) -> tuple[PrintedScore, ...]:
    """Return the scores in these logs and notebooks that none of the runs has, in the order printed."""
    is_evaluated = bool(runs) and all(run.history.evaluation for run in runs)
    only_final = is_evaluated and not any(SCORES_WITHOUT_SPLIT in run.notices for run in runs)
    scores: list[PrintedScore] = []
    for log in logs:
        outputs = _outputs(log, BYTES_IF_EVALUATED if is_evaluated else BYTES_OTHERWISE, runs)
        found = [
            score for output in outputs for score in _scores_in(output, log, only_final=only_final, has_runs=bool(runs))
        ]
        found = _by_labels(_with_closing_as_final(_under_headings(found, outputs), outputs, max(len(runs), 1)))
        found = _without_beaten(_by_variables([one for one in found if one.is_final or not only_final], outputs))
        if runs and not is_evaluated and not found:
            found = [score for output in outputs for score in (*_last_list(output), *_unnamed_score(output))]
        scores += list(dict.fromkeys(found))[-MOST_SCORES:]
    return not_taken(scores, runs)


def _outputs(log: Path, most_bytes: int, runs: Sequence[Run]) -> list[_Output]:
    """Return what a notebook or a console log printed, or a CSV file's only row."""
    from generator.readers.notebook_outputs import with_scores_as_lines  # its patterns are slow to compile

    name = public_file_name(log)
    try:
        if log.suffix.lower() == ".ipynb":
            return list(_cell_outputs(log, most_bytes, runs))
        if log.suffix.lower() == ".csv":
            row = lone_row(decode(read_head(log, HEAD_BYTES)))
            return [_Output(name, "\n".join(f"{heading}: {cell}" for heading, cell in row.items()))]
        with log.open("rb") as file:
            file.seek(max(os.path.getsize(log) - most_bytes, 0))
            text = decode(file.read())
        return [_Output(name, text[:-RESPELLED_ENDING] + with_scores_as_lines(text[-RESPELLED_ENDING:]))]
    except (OSError, UnreadableError):
        return []  # its reader has said why


def _cell_outputs(notebook: Path, most_bytes: int, runs: Sequence[Run]) -> Iterator[_Output]:
    """Yield each cell's output, without the scores on training data and the reports that are known to be a run's."""
    from generator.readers.notebook import cells_of  # its patterns are slow to compile
    from generator.readers.notebook_code import KeptScores, splits_in, without_comments
    from generator.readers.notebook_figures import with_named_figures
    from generator.readers.notebook_outputs import (
        held_out_part,
        with_scores_as_lines,
        without_overruled_bar,
        without_reports_of,
    )

    name = public_file_name(notebook)
    kept = KeptScores()
    for cell in cells_of(notebook):
        text = without_reports_of(runs, held_out_part(cell.text[-most_bytes:], cell.code))
        evaluations = kept.evaluations_in(cell.code)
        if evaluations:
            text = without_overruled_bar(text)
        code = without_comments(cell.code)
        names_test_data = "test_" in splits_in("\n".join([code, *evaluations]))
        text = _named_by_code(with_scores_as_lines(with_named_figures(text, code)), code)
        yield _Output(name, text, cell.code, cell.number, cell.heading, evaluations, names_test_data)


def _named_by_code(text: str, code: str) -> str:
    """Name a cell's only figure by the statement that shows it, as `np.mean(bleu_scores)` or `print(test_acc)` does."""
    figure = _LONE_FIGURE.fullmatch(text)
    shown = _SHOWN_SCORE.fullmatch(code.rstrip().rpartition("\n")[2]) if figure else None
    if not (figure and shown) or "print(" in code.rstrip().rpartition("\n")[0]:
        return text
    name = shown["name"].lower().replace("_", " ")
    return f"{name.removesuffix('s') if name.endswith(('scores', 'accs')) else name}: {figure[1]}"


def _scores_in(output: _Output, log: Path, *, only_final: bool, has_runs: bool) -> list[PrintedScore]:
    """Return the scores that training didn't go on from, each with its model's name if that was printed."""
    before, loads_model, after = output.code.partition("from_pretrained(")
    if loads_model and _UNTRAINED in output.text and not _GIVES_WEIGHTS.search(before + after):
        return []
    found = [] if _TYPED_EXAMPLE.search(output.code) else list(_figures_in(output, log))
    if not has_runs and output.cell is None:  # nothing else shows that this log's model was validated
        found = [
            one._replace(score=one.score._replace(is_final=True)) if one.has_split and float(one.score.figure) else one
            for one in found
        ]
    if not found or {float(figure.score.figure) for figure in found} == {0, 1}:  # single examples, right or wrong
        return []
    lines = output.text.splitlines()
    kept = _without_passing(_without_subgroups(found, lines), lines)
    if only_final and not output.is_after_training and not any(figure.score.is_final for figure in found):
        kept = [figure for figure in kept if figure.score.is_closing]
    return _with_models(kept[-MOST_SCORES:], lines)


def _with_closing_as_final(
    scores: Sequence[PrintedScore], outputs: Sequence[_Output], models: int
) -> list[PrintedScore]:
    """Count a named model's score as final, if its cell doesn't train. So is any other that closes an output.

    That is, unless the output has more of its kind than there are `models`: those are of classes, examples or trials.
    So are figures beside a 0 or a 1.
    """
    named = {score.cell for score in scores if score.model}
    cells = {output.cell for output in outputs if output.cell in named and output.is_after_training}
    figures = defaultdict(set)
    for score in scores:
        figures[score.place, score.label].add(score.share)
    few = {kind for kind, own in figures.items() if len(own) <= min(models, MOST_RIVALS) and own.isdisjoint({0, 1})}
    return [
        score._replace(is_final=True)
        if (score.model and score.cell in cells) or (score.is_closing and (score.place, score.label) in few)
        else score
        for score in scores
    ]


def _by_labels(scores: Sequence[PrintedScore]) -> list[PrintedScore]:
    """Name a score that has no name yet by its label's own words, if those tell it from another in its place."""
    contested = _contested([score._replace(model=score.place) for score in scores if not score.model])
    return [
        score._replace(model=score.model or score.aside) if (score.place, score.label) in contested else score
        for score in scores
    ]


def _last_list(output: _Output) -> Iterator[PrintedScore]:
    """Yield the first entry of the last list of scores. Few lists are read, but it may well be an evaluation."""
    for line in reversed(output.text.lower().splitlines()):
        for found in _LIST_OF_SCORES.finditer(line[:LONGEST_LINE]) if "[" in line else ():
            if not found["other"] and found["figure"] not in output.code:
                key = canonical_name(found["metric"])
                label = f"a list of {describe(key).label} values that starts with"
                yield PrintedScore(label, key, found["figure"], output.file, output.cell, is_final=False)
                return


def _unnamed_score(output: _Output) -> Iterator[PrintedScore]:
    """Yield the first number of a cell that calls a metric's function and prints only numbers, without naming it."""
    numbers = _BARE_NUMBERS.fullmatch(output.text)
    if numbers and (call := _MEASURES.search(output.code)):
        key = canonical_name(call["metric"])
        yield PrintedScore("the unlabelled figure", key, numbers["figure"], output.file, output.cell, is_final=False)


class _Figure(NamedTuple):
    score: PrintedScore
    line: int
    has_split: bool
    is_whole: bool  # nothing says that it is of one class or fold, or a difference between scores


def _figures_in(output: _Output, log: Path) -> Iterator[_Figure]:
    """Yield the figures beside a metric's name, but not those of training data or of single batches, or typed ones."""
    from generator.readers.loops.languages import in_english  # its patterns are slow to compile
    from generator.readers.notebook_code import without_comments

    text, code = output.text.lower(), without_comments(output.code)
    is_training = _COUNTER.search(text) is not None
    trains_folds = is_training and _FOLD.search(text) is not None
    has_bert_score = _BERT_SCORE.search(text + code) is not None  # its F1 is no classifier's
    uses_test_data = output.names_test_data and not is_training and "test acc" not in text
    is_of_test = uses_test_data or "test" in log.stem.lower()
    # The Trainer's `evaluate()` calls its figures `eval_`, whatever the data.
    evaluates_once = len(output.evaluations) == 1
    only_evaluates_test_data = evaluates_once and ".train(" not in code and "test_" in phases_in(output.evaluations[0])
    for number, line in enumerate(text.splitlines()):
        if len(line) > LONGEST_LINE or not _DECIMAL.search(line) or _ROW_OF_CLASS.search(line):
            continue
        line = in_english(_FINISHED_BAR.sub("", line))
        if uses_test_data and evaluates_once and "eta:" not in line:
            line = line.rpartition("/step")[2]  # the figures in Keras's bar
        is_test_result = only_evaluates_test_data and "'eval_runtime'" in line
        has_counter = _COUNTER.search(line) is not None
        if (has_counter and not _SPLIT.search(line)) or _BATCH.search(line) or _NO_MEASUREMENT.search(line):
            continue
        for found in _SCORE.finditer(line):
            split = next(reversed(list(_SPLIT.finditer(line, 0, found.start("figure")))), None)
            is_typed = "." in found["figure"] and found["figure"] in code
            if (
                is_typed
                or (has_bert_score and found["metric"] == "f1")
                or (has_counter if split is None else split["train"])
            ):
                continue
            says_test = bool(split and split["test"])
            metric = "accuracy" if found["metric"] in ("acc", "acc@1", "prec") else found["metric"]
            key = (found["kind"] or "").replace(" ", "_") + metric
            is_best = split is not None and line[: split.start()].endswith(("best ", "best_"))
            is_final = is_best or is_test_result or (not has_counter and (says_test or (is_of_test and split is None)))
            label = BEST * is_best + describe("test_" * says_test + key).label
            score = PrintedScore(label, canonical_name(key), found["figure"], output.file, output.cell, is_final)
            before = _EARLIER_FIGURE.split(line[: found.start("figure")])[-1]
            is_whole = not (trains_folds or _NO_WHOLE_SCORE.search(before) or _REST_OF_ROW.match(line, found.end()))
            yield _Figure(score, number, has_split=split is not None, is_whole=is_whole)


def _without_subgroups(figures: Sequence[_Figure], lines: Sequence[str]) -> list[_Figure]:
    """Drop figures such as `Urban AUC` and `Rural AUC`, if the overall one is there too and they name no model."""
    from generator.readers.notebook_labels import name_in_label  # its patterns are slow to compile

    overall = {figure.score.key for figure in figures if _OVERALL.match(lines[figure.line])}
    others = (one for one in figures if one.score.key in overall and not _OVERALL.match(lines[one.line]))
    parts = {one for one in others if name_in_label(lines[one.line]) and not models_in(lines[one.line])}
    counts = Counter(one.score.key for one in parts)
    return [one for one in figures if one not in parts or counts[one.score.key] == 1]


def _without_passing(figures: Sequence[_Figure], lines: Sequence[str]) -> list[_Figure]:
    """Drop the figures after which the count of epochs, or else of steps, went on. Mark the closing ones.

    The last of such a series stays only if it names its data or follows the end: it may be a training figure.
    """
    lowered = [line[:LONGEST_LINE].lower() for line in lines]
    counter = _EPOCH if any(map(_EPOCH.search, lowered)) else _COUNTER
    counts = {number: int(found[1]) for number, line in enumerate(lowered) if (found := counter.search(line))}
    passed: set[int] = set()
    start = min(counts, default=0)  # the line at which the count last changed
    for earlier, later in pairwise(counts):
        if counts[later] != counts[earlier]:
            passed.update(range(start, later) if counts[later] > counts[earlier] else ())
            start = later
    ends = (number for number in range(max(counts, default=0), len(lines)) if _END.search(lowered[number]))
    end = next(ends, len(lines))
    series = {(figure.score.label, figure.has_split) for figure in figures if figure.line in passed}
    last_count = max(counts, default=-1)
    return [
        figure._replace(score=figure.score._replace(is_closing=figure.is_whole))
        if figure.line > end or (figure.line > last_count and (figure.score.label, figure.has_split) not in series)
        else figure
        for figure in figures
        if figure.score.label.startswith(BEST)
        or figure.line > end
        or (figure.line not in passed and (figure.has_split or (figure.score.label, False) not in series))
    ]


def _with_models(figures: Sequence[_Figure], lines: Sequence[str]) -> list[PrintedScore]:
    """Name each score by its own line, or by a line above that has no score."""
    from generator.readers.notebook_labels import name_in_label  # their patterns are slow to compile
    from generator.readers.notebook_scores import model_announced

    scores = []
    in_line = Counter((figure.line, figure.score.label) for figure in figures)
    for score, number, *_ in figures:
        above = range(number, max(number - MOST_LINES_TO_NAME, -1), -1)
        naming = next((index for index in above if model_announced(lines[index])), number)
        is_of_other_score = naming != number and _SCORE.search(lines[naming].lower()) is not None
        model = "" if is_of_other_score else model_announced(lines[naming])
        aside = public_label(name_in_label(lines[number])) if in_line[number, score.label] == 1 else ""
        scores.append(score._replace(model=model, aside=aside))
    contested = _contested(scores)
    return [score._replace(model="") if (score.model, score.label) in contested else score for score in scores]


def _under_headings(scores: Sequence[PrintedScore], outputs: Sequence[_Output]) -> list[PrintedScore]:
    """Name a score that has no name yet by its cell's heading, if that names a model and has no rival score."""
    headings = {
        output.cell: output.heading
        for output in outputs
        if len(models_in(output.heading)) == 1
        and len(output.heading.split()) <= MOST_HEADING_WORDS
        and not name_other_models(output.heading, output.code)
    }
    return _named(scores, headings)


def _by_variables(scores: Sequence[PrintedScore], outputs: Sequence[_Output]) -> list[PrintedScore]:
    """Name a score that still has no name by the only model that its cell measures."""
    cells = {score.cell for score in scores if not score.model}
    return _named(scores, {output.cell: _measured_model(output.code) for output in outputs if output.cell in cells})


def _measured_model(code: str) -> str:
    """Return the variable that the code measures, or its file or class. A name such as `model` tells nothing."""
    from generator.readers.notebook_models import estimator_in  # its patterns are slow to compile

    variables = {by_method or by_function for by_method, by_function in _MEASURED.findall(code)}
    files = _LOADED_FILE.findall(code)
    names = [*variables, *files] if len(files) == 1 else variables
    telling = (name for name in names if telling_words(name) and not _PLAIN_VARIABLE.fullmatch(name))
    has_others = not variables.issuperset(_CALLED_MODEL.findall(code))  # as an ensemble has
    return public_label(next(telling, estimator_in(code))) if len(variables) == 1 and not has_others else ""


def _named(scores: Sequence[PrintedScore], names: Mapping[int | None, str]) -> list[PrintedScore]:
    """Give each score with no name that of its cell, unless the name would then have two figures."""
    named = [score._replace(model=score.model or names.get(score.cell, "")) for score in scores]
    contested = _contested(named)
    return [old if (new.model, new.label) in contested else new for old, new in zip(scores, named, strict=True)]


def _contested(scores: Sequence[PrintedScore]) -> set[tuple[str, str]]:
    """Return each name and label that has two different figures, and so stands for more than one model."""
    first = {(score.model, score.label): score.figure for score in reversed(scores)}
    return {(one.model, one.label) for one in scores if not is_same_figure(one.figure, first[one.model, one.label])}


def _without_beaten(scores: Sequence[PrintedScore]) -> list[PrintedScore]:
    """Keep only the very best of a place's figures that were called the best so far."""
    so_far = [score for score in scores if score.label.startswith(BEST)]
    so_far.sort(key=lambda score: describe(score.key).merit(float(score.figure)))
    best = {(score.place, score.label): score for score in so_far}
    return [score for score in scores if best.get((score.place, score.label), score) is score]


def not_taken(scores: Sequence[PrintedScore], runs: Sequence[Run]) -> tuple[PrintedScore, ...]:
    """Return the scores that none of the runs has or quotes, as a fraction or as a percentage.

    The others are marked, and kept if they are final and name their model: a comparison needs all its rivals.
    """
    if not scores:
        return ()
    is_in_a_curve, is_outcome = has_figure(runs), _is_among(chain.from_iterable(map(_outcomes_of, runs)))
    tables = [table for run in runs for table in tables_among(run.notices)]
    rows = [row for table in tables for row in table.rows]
    scores = without_shown(scores, ((table.key, row.score) for table in tables for row in table.rows))
    names = {row.name for row in rows} | {word for row in rows for word in row.name.split()}
    figures = {row.figure for row in rows if len(row.figure) > len("0.00")}
    scores = [score for score in scores if score.model not in names]
    scores = [score for score in scores if not (score.model and f"{float(score.figure):.4g}" in figures)]
    alike = Counter((score.place, score.label) for score in scores)

    def is_taken(score: PrintedScore) -> bool:  # a lone closing score may equal some epoch's figure by chance
        is_lone = score.is_closing and score.cell and alike[score.place, score.label] == 1
        return is_outcome(score.figure) if is_lone else is_in_a_curve(score.figure)

    marked = (score._replace(is_taken=True) if is_taken(score) else score for score in scores)
    return tuple(score for score in marked if not score.is_taken or (score.model and score.is_final))


def has_figure(runs: Sequence[Run], *, with_losses: bool = False) -> Callable[[str], bool]:
    """Return a test of whether one of the runs has or quotes a printed figure."""
    losses = [run.history.series("eval_loss").finite.values for run in runs if with_losses]
    return _is_among([*losses, *(values for run in runs for values in _figures_of(run))])


def _is_among(figures: Iterable[Sequence[float] | np.ndarray]) -> Callable[[str], bool]:
    taken = np.concatenate([np.empty(0), *figures])
    taken.sort()

    def is_taken(figure: str) -> bool:
        places = taken.searchsorted([float(figure) * scale for scale in (1, PERCENT, 1 / PERCENT)]).tolist()
        nearest = (value for place in places for value in taken[max(place - 1, 0) : place + 1].tolist())
        return any(rounds_to(value, figure, MOST_DECIMALS) for value in nearest)

    return is_taken


def _figures_of(run: Run) -> Iterator[Sequence[float] | np.ndarray]:
    # A score that the run left out may equal one of its training figures by chance.
    training = {} if SCORES_WITHOUT_SPLIT in run.notices else run.history.training
    for key, series in (*run.history.evaluation.items(), *training.items()):
        if describe(key).kind == "task":
            yield series.finite.values
    yield from _results_of(run)


def _outcomes_of(run: Run) -> Iterator[Sequence[float] | np.ndarray]:
    """Yield the run's results, and its scores at each step where one of its curves was lowest, highest or ended."""
    curves = [(key, series.finite) for key, series in (*run.history.evaluation.items(), *run.history.training.items())]
    steps = [curve.step(row) for _, curve in curves if curve for row in (-1, *_extremes(curve.values))]
    for key, curve in curves:
        if describe(key).kind == "task" and (key in run.history.evaluation or SCORES_WITHOUT_SPLIT not in run.notices):
            yield curve.values[np.isin(curve.steps, steps)]
    yield from _results_of(run)


def _extremes(values: np.ndarray) -> tuple[int, int]:
    return int(values.argmin()), int(values.argmax())


def _results_of(run: Run) -> Iterator[Sequence[float]]:
    yield [*run.history.after_training.values(), *(result.value for result in run.results)]
    yield [float(row.figure) for table in tables_among(run.notices) for row in table.rows]


def own_last(scores: Sequence[PrintedScore], cell: int | None, trained_in: Sequence[int]) -> list[PrintedScore]:
    """Return the scores with those last that a notebook prints between this cell's training and the next one.

    A score that was printed before this cell is not this run's. If it follows another training, it is left out.
    """
    if cell is None:
        return list(scores)
    scores = [score for score in scores if score.cell is None or not min(trained_in) <= score.cell < cell]
    scores = [score._replace(is_unrelated=True) if (score.cell or cell) < cell else score for score in scores]
    end = min((other for other in trained_in if other > cell), default=math.inf)
    return sorted(scores, key=lambda score: score.cell is not None and cell <= score.cell < end)


def most_telling(scores: Sequence[PrintedScore]) -> PrintedScore:
    """Return a score of the last place, the final scores and the plainest metrics first."""
    scores = [score for score in scores if score.is_final] or scores
    scores = [score for score in scores if not score.is_unrelated] or scores
    scores = [score for score in scores if score.place == scores[-1].place]
    plainest = min(scores, key=lambda score: score.is_minor)
    series = [score for score in scores if score.label == plainest.label]
    return series[-1] if len(series) >= SHORTEST_SERIES else plainest


def with_unread_scores(run: Run, scores: Sequence[PrintedScore]) -> Run:
    """Give the run the final scores that it didn't take, the most telling first.

    For a run with no score, the first is the reason. It needn't be final, but it must be related.
    A run that says that it left scores out gets one of those, even if it isn't final.
    """
    scores = not_taken(scores, [run])
    final = [score for score in scores if score.is_final]
    own = [score for score in scores if score.may_be_own]
    if not (run.history.evaluation or run.results):
        return replace(run, unread_scores=(most_telling(own), *final) if own else tuple(final))
    if SCORES_WITHOUT_SPLIT in run.notices and own and not any(score.is_final for score in own):
        final.insert(0, _main_score(own))
    return replace(run, unread_scores=tuple(final))


def _main_score(scores: Sequence[PrintedScore]) -> PrintedScore:
    """Return the main metric's figure in the place that gives it most exactly. Later ones there may be of classes."""
    scores = list({(score.place, score.key): score for score in reversed(scores)}.values())[::-1]
    scores.sort(key=lambda score: -len(score.figure.lstrip("0")))
    main = main_task_metrics([describe(f"eval_{score.key}") for score in scores], "eval")
    return next((score for metric in main for score in scores if metric.key == f"eval_{score.key}"), scores[0])
