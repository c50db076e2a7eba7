"""Prepare what a cell showed for the readers of scores: as plain lines, and with only the scores on held-out data."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from html import unescape
from itertools import pairwise
from typing import NamedTuple

from generator.model.main_metrics import PRINTED_NAME, is_same_figure, measure_name, rounds_to
from generator.model.run import Run
from generator.readers.comparisons.grids import MOST_ROWS, Grid
from generator.readers.loops.lines import ESCAPE_CODE
from generator.readers.names import phases_in
from generator.readers.notebook_code import MEASURING_CALL, REPORT_CALL, statements, takes_one_example

MOST_CHARACTERS = 1_000_000  # that are searched of an output
LONGEST_RESULTS = 500  # in characters, of one evaluation

# DataFrames, bars and nested scores

_HTML_CELL = re.compile(r"<t[dh]\b[^<>]*+>([^<]*+)")
_TABLE_OF_ONE_ROW = re.compile(  # by pandas, which ends the headings in a backslash if it wraps the table
    r"(?m)^ {2,}(?P<headings>\S.{0,300}?)\\?\n0 {2,}(?P<cells>\S.{0,300})$(?!\n1 )"
)
# `'rouge-1': {'r': 0.3, 'p': 0.4, 'f': 0.35}`, `'rouge1': Score(…, fmeasure=0.35)`, or the middle of three such
_NESTED_ROUGE = re.compile(
    r"(?i)[{ ]?'rouge[-_]?(?P<kind>\w{1,4})':\s*+(?:\{|Score\(|AggregateScore\(low=Score\([^\n]{0,200}?mid=Score\()"
    r"[^{}]{0,200}?\b(?:f|f1|fmeasure)'?[:=] ?(?:np\.float\d\d\()?(?P<figure>\d++\.\d++)"
    r"(?:(?:(?!rouge)[^{}]){0,120}?\}|[^\n']*+),?"
)
# Other ways to write a score, each with the line that the readers know.
_RESPELLINGS = tuple(
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), plain)
    for pattern, plain in (
        (r"^ *+[|│] *+([a-z][^|│\n]{0,40}?) *+[|│] *+(\d++\.\d++%?) *+[|│] *+$", r"\1: \2"),  # a row of two cells
        (r"^ *+((?:test|val)[_/]\S{1,30}+) {3,}+(\d++\.\d++) *+$", r"\1: \2"),  # as Lightning's `test()` prints
        (r"\b(f1|precision|recall)(?:[ -]score)? ?\((macro|micro|weighted)(?: avg| average)?\)", r"\2 \1"),
        (
            r"^ *+(accuracy|f1|auc|loss)(?: score)? (train(?:ing)?|test(?:ing)?|validation)(?: data| ?set)? ?:",
            r"\2 \1:",
        ),
        (r"\bauc[ -]roc\b", "roc_auc"),
        (r"\*\*([a-z][^*\n]{1,40}+)\*\*(?=:? *+\d)|\btf\.Tensor\((\d++\.\d++), shape=\(\)[^)\n]{0,30}+\)", r"\1\2"),
        (  # a figure before its name
            r"^(?:(?:the|our|this) (?:final |best )?(?:model|network) )?(?:(?:achieve[ds]|got|has|reached) (?:an? )?)?"
            r"(\d++(?:\.\d++)? ?%) ((?:test |validation )?accuracy(?: on (?:the )?(?:test|validation) \w++)?)[.!]?$",
            r"\2: \1",
        ),
        (r"^(?:the|our|this) (?:final |best )?(?:model|network) (?:achieve[ds]|got|has|reached) an? (?=\w)", ""),
        (r"^((?:test|val\w*+) )loss(?:,| and) (?:\1)?(acc\w*+) ?: ?\[([\d.]++), ([\d.]++)\]", r"\1loss: \3, \1\2: \4"),
        (r"\bR(?:²|\^2|[ -]squared)(?: score)?", "R2"),
        (r"\bscore: (\d++\.\d++) (r?mse|mae)$", r"\2: \1"),
        (r"^( *+[a-z][a-z\d -]{1,30}+:) *+\n *+(\d++\.\d++%?) *+$(?!\n *+\d)", r"\1 \2"),  # a figure below its name
    )
)
_COUNT_OF_CORRECT = re.compile(  # `Got 7398 / 10000 correct (73.98)`, `Correct: 7398/10000`
    r"(?im)^ *+(?P<data>test |validation )?(?:got |(?P<named>correct(?: predictions)? ?: ?))?"
    r"(?P<right>\d{1,9}+) ?(?:/|out of) ?(?P<all>[1-9]\d{1,8}+)(?(named)| correct)(?: \([\d.]++ ?%?\))? *+$"
)
_EPOCH_BAR = re.compile(
    r"\r?Epochs?: ++\d{1,3}%\|[^|\n]{0,200}+\| *+(\d{1,6})/(\d{1,6}) \[[^\]\n=]{0,60}+\]"
)  # by tqdm
_LOSS_LABEL = re.compile(r"(?im)^[a-z ]{0,30}loss: (?=\d)")
_FIGURE = re.compile(r"-?\d+\.\d+(?:e-?\d+)?")


def html_grid(html: str) -> Grid:
    """Return the cells of a DataFrame that was displayed with all its rows. Its index's name has a line of its own."""
    lines = [list(map(unescape, _HTML_CELL.findall(line))) for line in html.split("<tr", MOST_ROWS + 3)[1:]]
    if len(lines) > 1 and len(lines[0]) == len(lines[1]) and not "".join(lines[1][1:]).strip():
        lines[:2] = [[*lines[1][:1], *lines[0][1:]]]
    return [] if any(line[:1] == ["..."] for line in lines) else lines


def epoch_lines(grid: Grid) -> str:
    """Write a table with a row for each epoch, from the first on, as lines such as `Epoch 1 | Valid Loss: 0.61`."""
    headings = [heading.strip().lower().replace(".", "") for heading in grid[0]] if grid else []
    if "epoch" not in headings or len(set(map(len, grid))) > 1 or not 1 < len(grid) - 1 <= MOST_ROWS:
        return ""
    epochs = [line[headings.index("epoch")].strip() for line in grid[1:]]
    if not any(epochs == [str(first + index) for index in range(len(epochs))] for first in (0, 1)):
        return ""
    headings = [re.sub(r"\baccur\b", "accuracy", heading) for heading in headings]
    lines = []
    for epoch, line in zip(epochs, grid[1:], strict=True):
        figures = [f"{name}: {cell}" for name, cell in zip(headings, line, strict=True) if _FIGURE.fullmatch(cell)]
        lines.append(" | ".join([f"Epoch {epoch}", *figures]) + "\n")
    return "".join(lines)


def with_counted_epochs(text: str) -> str:
    """Replace a bar over the epochs by a heading for each, if every epoch printed the same lines with no counter.

    The bar goes to another stream than the lines, so its place among them doesn't show their epoch.
    """
    bars = _EPOCH_BAR.findall(text) if "Epoch" in text and len(text) <= MOST_CHARACTERS else []
    if not bars or "epoch" in (rest := _EPOCH_BAR.sub("\n", text)).lower():
        return text
    done, planned = bars[-1]
    first = _LOSS_LABEL.search(rest)
    before, *epochs = re.split(rf"(?m)^(?={re.escape(first[0])})", rest) if first else [rest]
    if not epochs or len(epochs) != int(done):
        return text
    return before + "".join(f"Epoch {number}/{planned}\n{lines}" for number, lines in enumerate(epochs, 1))


_SERIES_OF_RUNS = re.compile(r"(?i)\b(?:k?fold|seed|cv\b|cross.?val)")
_LINE_OF_A_MEAN = re.compile(r"(?im)^(?=.*(?:\b(?:mean|average|avg|cv)\b|±|\+/-))(?P<label>[^:=\n]{1,80}+)[:=].*\d\.\d")


def without_means_of_runs(text: str) -> str:
    """End the output of several folds or seeds before their means, which would pass for the last one's scores.

    A mean over one run's batches or classes differs: the earlier runs printed its label too.
    """
    if not _SERIES_OF_RUNS.search(text):
        return text
    last_epoch = max((line.end() for line in re.finditer(r"(?i)\bepoch\W{0,3}\d.*", text)), default=len(text))
    means = (line for line in _LINE_OF_A_MEAN.finditer(text, last_epoch) if not re.search(r"\b\d+\b", line["label"]))
    return text[: next((line.start() for line in means if line["label"] not in text[:last_epoch]), None)]


# In a UUID or a hash, `5f1-75` would pass for an F1 of 75.
_HEX_ID = re.compile(r"(?i)\b[\da-f]{8}(?:(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=\d*+[a-f])[\da-f]{16,}+)\b")


_NUMBER_IN_LABEL = r"\b\d[\d,.]{0,9}+%?[ -]++"
_LABEL_WITH_NUMBER = re.compile(
    rf"(?i)(?<![a-z])(?P<metric>(?:{PRINTED_NAME}|loss)(?: score)? (?:for|with|on|using|over) )"
    rf"(?P<rest>{_NUMBER_IN_LABEL}(?!(?:epoch|batch|step|iter|iteration|fold)\b)[a-z][^:=,|\n]{{0,80}}?)"
    r"(?=(?:[:=]| is | was ) *+\d)"
)
# What a model ranks first for one example: `Top 1 movie ID: 2571`, `Top-1 probability: 0.93`.
_RANKED_ITEM = re.compile(
    rf"(?i)\btop[ _-]?\d{{1,3}}+(?![^:=\n]{{0,40}}(?:{PRINTED_NAME}|err|loss))"
    r"(?:[ _][^:=,\d\n]{0,40}(?:similarity|prob(?:ability)?|confidence|distance) ?[:=] *+[\d.]++"
    r"|(?:[ _][^:=,\d\n]{1,40}+[:=] *+\d++|[:=] *+\d{4,}+)(?!\.\d| ?[%/]))"
)


def without_false_figures(text: str) -> str:
    """Drop the numbers that would pass for scores: the 10 in `Accuracy for 10 epochs: 0.9`, and a ranked item's."""
    text = _RANKED_ITEM.sub("", text)
    return _LABEL_WITH_NUMBER.sub(lambda label: label["metric"] + re.sub(_NUMBER_IN_LABEL, "", label["rest"]), text)


def with_scores_as_lines(text: str) -> str:
    """Rewrite each DataFrame of one row, nested ROUGE score and unusual spelling as lines such as `Test F1: 0.91`."""

    def as_lines(table: re.Match[str]) -> str:
        headings, cells = (re.split(r" {2,}", part.strip()) for part in table.groups())
        return "\n".join(map("{}: {}".format, headings, cells)) if len(headings) == len(cells) else table[0]

    def as_accuracy(count: re.Match[str]) -> str:
        return f"{count['data'] or ''}accuracy: {int(count['right']) / int(count['all']):.4f}"

    text = without_false_figures(_HEX_ID.sub("", ESCAPE_CODE.sub("", text)))
    if "accuracy" not in text.lower():  # or else the count only repeats it, or is a class's
        text = _COUNT_OF_CORRECT.sub(as_accuracy, text)
    for spelling, plain in _RESPELLINGS:
        text = spelling.sub(plain, text)
    return _NESTED_ROUGE.sub(r"\nrouge\g<kind>: \g<figure>\n", _TABLE_OF_ONE_ROW.sub(as_lines, text))


EXACT_FIGURE = re.compile(r"(?<![\d.:])(?:\d\.\d{4,20}+|\d\d\.\d{2,20}+)")  # as exact as those of a bar


def without_overruled_bar(text: str) -> str:
    """Drop Keras 3's last bar if it shares no figure with the results below it. It then shows means over batches."""
    above, bar, rest = text.rpartition("━")
    in_bar, _, below = rest.partition("\n")
    printed = EXACT_FIGURE.findall(below[:LONGEST_RESULTS]) if bar and "val_" not in in_bar else []
    shown = EXACT_FIGURE.findall(in_bar[:LONGEST_RESULTS])
    if not printed or any(is_same_figure(figure, result) for figure in shown for result in printed):
        return text
    return above.rpartition("\n")[0] + f"\n{below}"


# scikit-learn's classification reports

# A report on several labels for each example has no accuracy, and its support counts the labels.
_TOTALS = re.compile(
    r"(?m)^(?: *+accuracy ++(?P<accuracy>\d\.\d++) ++(?P<support>\d{1,9})(?:\.0)? *+\r?\n)?"
    r" *+macro avg(?: ++\d\.\d++){2} ++(?P<macro>\d\.\d++) .*+\n"
    r" *+weighted avg(?: ++\d\.\d++){2} ++(?P<weighted>\d\.\d++)"
)


class _Report(NamedTuple):
    """The totals of a classification report, as printed, and where they stand in the text."""

    accuracy: str | None
    f1_scores: tuple[str, str]
    examples: int | None
    span: tuple[int, int]

    def agrees_with(self, key: str, value: float) -> bool | None:
        """Tell whether the report has this score. Return None if it has no score of that kind."""
        measure = measure_name(key)
        figures = [self.accuracy] if measure == "accuracy" else self.f1_scores if "f1" in measure else ()
        agreements = [rounds_to(value, figure) for figure in figures if figure]
        return any(agreements) if agreements else None

    def is_of(self, scores: Mapping[str, float]) -> bool:
        """Tell whether the report repeats one of these scores, and contradicts none."""
        return {self.agrees_with(key, value) for key, value in scores.items()} - {None} == {True}


def _reports_in(text: str) -> Iterator[_Report]:
    for found in _TOTALS.finditer(text) if "macro avg" in text else ():
        examples = int(found["support"]) if found["support"] else None
        yield _Report(found["accuracy"], (found["macro"], found["weighted"]), examples, found.span())


def _without(reports: Collection[_Report], text: str) -> str:
    spans = [(0, 0), *sorted(report.span for report in reports), (len(text), len(text))]
    return "".join(text[end:start] for (_, end), (start, _) in pairwise(spans))


def _results_by_split(run: Run) -> list[dict[str, float]]:
    by_split: dict[frozenset[str], dict[str, float]] = defaultdict(dict)
    for key, value in run.history.after_training.items():
        by_split[frozenset(phases_in(key))][key] = value
    return list(by_split.values())


def with_report_sizes(run: Run, text: str) -> Run:
    """Give the run's results the support of the report that repeats them, as their number of examples."""
    reports = list(_reports_in(text))
    sizes: dict[str, int] = {}
    for scores in _results_by_split(run) if reports else ():
        supports = {report.examples for report in reports if report.is_of(scores)}
        if len(supports) == 1 and (examples := supports.pop()):
            sizes |= dict.fromkeys(scores, examples)
    return replace(run, history=replace(run.history, result_sizes={**sizes, **run.history.result_sizes}))


def without_reports_of(runs: Collection[Run], text: str) -> str:
    """Drop the totals of each report that repeats a run's results, since its other figures are that run's too."""
    reports = list(_reports_in(text))
    results = [scores for run in runs for scores in _results_by_split(run)] if reports else []
    return _without([report for report in reports if any(map(report.is_of, results))], text)


# Scores on the training data, or on one example

_FITTED_DATA = re.compile(r"\.fit\(\s*+(\w++)(?=[,)])(?:,\s*+(\w++)(?=[,)]))?")
_ONE_PREDICTION = re.compile(r"(?i)\b(?:predict(?:ion|ed)|generated|reference|ground truth)\b[^:\n]{0,20}:")
FEWEST_EXAMPLES = 10  # in a report; one on fewer is a demonstration
_TOTAL_SUPPORT = re.compile(r"weighted avg(?: ++\d\.\d++){3} ++(\d{1,9})")
_SHOWS_A_DOCUMENT = re.compile(r"(?m)^!(?:cat|head|tail) .{0,200}\.md\b")  # such as the README
_OTHER_DATA = re.compile(r"(?i)(?<![a-z.])(?:test|val|dev)(?!u|ice)|fold|cv\b")


def held_out_part(text: str, code: str) -> str:
    """Drop the output of a cell that only measures a few examples or training data, or else the reports on that."""
    is_demonstration = max(map(int, _TOTAL_SUPPORT.findall(text)), default=FEWEST_EXAMPLES) < FEWEST_EXAMPLES
    if is_demonstration or _SHOWS_A_DOCUMENT.search(code) or (takes_one_example(code) and _ONE_PREDICTION.search(text)):
        return ""
    if ("train" not in code.lower() and ".fit(" not in code) or "cross_val" in code:
        return text
    code = statements(code)
    report_calls = REPORT_CALL.findall(code)
    calls = report_calls or MEASURING_CALL.findall(code)
    fitted_data = {name for pair in _FITTED_DATA.findall(code) for name in pair} - {""}
    are_on_training = [_are_training_data(arguments, fitted_data) for arguments in calls]
    if not any(are_on_training):
        return text
    if all(are_on_training) and not _OTHER_DATA.search(code):
        return ""
    reports = list(_reports_in(text))
    rounds, left_over = divmod(len(reports), len(calls))  # a loop may make the calls for each of several models
    if left_over or (all(are_on_training) and not report_calls):
        return text
    return _without([report for report, is_on in zip(reports, are_on_training * rounds, strict=True) if is_on], text)


def _are_training_data(arguments: str, fitted_data: Collection[str]) -> bool:
    """Tell whether a call's arguments are named as training data or, with no such name, were given to `fit()`."""
    splits = phases_in(arguments)  # training's prefix is empty
    return splits == {""} if splits else arguments.partition(",")[0].strip() in fitted_data
